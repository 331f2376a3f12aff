//! Every row and method just below its gate and at it, as `cargo check` sees it: on the host, with stable Rust.

use crate::{
    emitted::tools,
    targets::{level, one_step_below, target, target_at},
};
use calls::{METHODS, PRELUDE};
use cargo_metadata::{Message, diagnostic::Diagnostic};
use nvptx_atomics_spec::{Gate, Level, Order, Scope, Space, Table, Type};
use rayon::prelude::*;
use std::{
    collections::{BTreeMap, BTreeSet},
    fs,
};
use toolchain::{Target, capture, workspace_root};

#[test]
fn a_call_fails_with_one_error_just_below_its_gate_and_passes_at_it() {
    let mut by_level = BTreeMap::<Level, Vec<(Gate, String)>>::new();
    let probes = probes();
    for (gate, statements) in &probes {
        // A lower SM is tried with the newest PTX, so that few sets of features serve every gate.
        let is_lower_sm = |lower: &Target| lower.name() != target_at(gate).name();
        let below = one_step_below(gate).into_iter().map(|it| if is_lower_sm(&it) { it.with_ptx(90) } else { it });
        let below = below.filter(|lower| gate.only.is_empty() || ["sm_100", "sm_120a"].contains(&lower.name()));
        for target in below.chain([target_at(gate)]) {
            by_level.entry(level(&target)).or_default().extend(statements.iter().map(|it| (gate.clone(), it.clone())));
        }
    }
    // ptxas 12.9 does not know these, so this is their only check.
    for unassembled in [target("sm_88", 90), target("sm_110", 90)] {
        let all = probes.iter().map(|(gate, statements)| (gate.clone(), statements[0].clone()));
        by_level.entry(level(&unassembled)).or_default().extend(all);
    }

    let dependencies = dependencies();
    by_level.into_par_iter().for_each(|(level, probes)| {
        let mut errors = check(&dependencies, &level, probes.iter().map(|(_, statement)| statement));
        for (index, (gate, statement)) in probes.iter().enumerate() {
            let found = errors.remove(&index).unwrap_or_default();
            let context = format!("{statement} on sm_{} with PTX {}: {found:?}", level.sm, level.ptx);
            let sm_is_low = !gate.targets().iter().any(|name| level.has(name));
            let Some(feature) =
                sm_is_low.then(|| gate.targets().remove(0)).or((level.ptx < gate.ptx).then(|| gate.ptx.feature()))
            else {
                assert!(found.is_empty(), "{context}");
                continue;
            };
            let [message] = &found[..] else { panic!("expected one error for {context}") };
            assert!(
                message.split_once("needs the feature").is_some_and(|(_, named)| named.contains(&feature)),
                "{context}"
            );
        }
        assert_eq!(errors, BTreeMap::new());
    });
}

/// For each gate, one call of every row and every method that some choice puts at that gate.
fn probes() -> BTreeMap<Gate, Vec<String>> {
    let mut probes = BTreeMap::<Gate, Vec<String>>::new();
    let mut add = |calls: Vec<(Gate, calls::Call)>| {
        for (gate, call) in BTreeMap::from_iter(calls) {
            probes.entry(gate).or_default().push(call.statement());
        }
    };
    for function in Table::builtin().functions() {
        for row in function.rows() {
            add(function.forms_of(row).iter().map(|form| (form.gate(), calls::intrinsic(form))).collect());
        }
    }
    let places = [(Space::Generic, Scope::Gpu), (Space::Global, Scope::Sys), (Space::SharedCluster, Scope::Cluster)];
    for (method, ty) in METHODS.iter().flat_map(|method| Type::all().map(move |ty| (method, ty))) {
        let call =
            |(space, scope)| Some((method.gate(ty, space, scope)?, method.call(ty, space, scope, Order::SeqCst)));
        add(places.into_iter().filter_map(call).collect());
    }
    probes
}

/// rustc's flags for the library's dependencies, which cargo builds once.
fn dependencies() -> Vec<String> {
    let folder = format!("{}/gates", env!("CARGO_TARGET_TMPDIR"));
    let arguments =
        ["check", "--package=nvptx-atomics", "--features=half", "--message-format=json", "--target-dir", &folder];
    let messages = capture(&tools().rust("cargo", arguments)).unwrap();
    let externs = Message::parse_stream(messages.as_bytes()).filter_map(|message| {
        let Message::CompilerArtifact(artifact) = message.unwrap() else { return None };
        let (name, file) = (artifact.target.name.as_str(), &artifact.filenames[0]);
        ["half", "portable_atomic", "nvptx_atomics_macros"].contains(&name).then(|| format!("--extern={name}={file}"))
    });
    externs.chain([format!("-Ldependency={folder}/debug/deps")]).collect()
}

/// The error messages of each statement that has any.
fn check<'a>(
    dependencies: &[String],
    level: &Level,
    statements: impl Iterator<Item = &'a String>,
) -> BTreeMap<usize, Vec<String>> {
    let scratch = tempfile::tempdir().unwrap();
    let rustc = |arguments: Vec<String>| {
        let common = ["--edition=2024", "--crate-type=lib", "--emit=metadata", "-Awarnings"].map(String::from);
        tools()
            .rust_in(scratch.path(), "rustc", [&arguments, &common[..], dependencies].concat())
            .env_remove("RUSTC_BOOTSTRAP")
    };
    let library =
        [workspace_root().join("intrinsics/src/lib.rs").display().to_string(), "--crate-name=nvptx_atomics".into()];
    let features = BTreeSet::from_iter(level.features().iter().map(String::as_str).chain(["half"]));
    capture(&rustc(library.into_iter().chain(features.iter().map(|name| format!("--cfg=feature={name:?}"))).collect()))
        .unwrap();

    let functions = statements.enumerate().map(|(index, statement)| {
        format!("unsafe fn f{index}(cell: *mut u8, input: *const u8, out: *mut u8) {{ {statement} }}\n")
    });
    fs::write(scratch.path().join("probes.rs"), PRELUDE.to_owned() + &String::from_iter(functions)).unwrap();
    let arguments = ["probes.rs", "--extern=nvptx_atomics=libnvptx_atomics.rmeta", "--error-format=json"];
    let output = rustc(arguments.map(String::from).into()).stderr_capture().unchecked().run().unwrap();

    let mut errors = BTreeMap::<usize, Vec<String>>::new();
    for line in String::from_utf8(output.stderr).unwrap().lines() {
        let diagnostic: Diagnostic = serde_json::from_str(line).unwrap();
        if let Some(span) = diagnostic.spans.iter().find(|span| span.is_primary) {
            assert_eq!(span.file_name, "probes.rs", "an error is not at the user's line: {line}");
            let index = span.line_start - PRELUDE.lines().count() - 1;
            errors.entry(index).or_default().push(diagnostic.message);
        }
    }
    assert_eq!(output.status.success(), errors.is_empty());
    errors
}
