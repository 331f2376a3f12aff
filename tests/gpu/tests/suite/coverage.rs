//! An instruction or a method that no test runs is a failure.

use std::collections::BTreeSet;

use anyhow::Result;
use conformance::plan::{Machine, left_out, plan};
use conformance::ptx;
use nvptx_atomics_spec::Table;
use serde_json::Value;
use toolchain::{Target, Toolchain};

use crate::{PLAN, sample};

#[test]
fn the_simulator_has_a_test_for_every_form() {
    assert_eq!(left_out(&PLAN), [].into());
}

#[test]
fn an_h100_lacks_only_what_it_cannot_run() {
    let left_out = left_out(&plan(Machine::Gpu(90)));
    let instructions = BTreeSet::from_iter(left_out.keys().map(|(instruction, _)| instruction.as_str()));
    assert!(instructions.contains("multimem::red") && !instructions.contains("atom"), "{instructions:?}");
    assert!(left_out.keys().all(|(_, reason)| reason.starts_with("needs ")), "{left_out:?}");
}

#[test]
fn the_sample_has_every_op_and_type() {
    let forms = Vec::from_iter(sample().flat_map(|module| &module.tests).flat_map(|test| test.forms()));
    for function in Table::builtin().functions().filter(|function| !function.instruction.is_internal()) {
        for row in function.rows() {
            let name = function.path() + &row.ty.map_or(String::new(), |ty| format!(" {ty}"));
            let is_it =
                |form: &&String| form.strip_prefix(&name).is_some_and(|rest| rest.is_empty() || rest.starts_with(' '));
            assert!(forms.iter().any(is_it), "the sample has no `{name}`");
        }
    }
}

/// Each part of an opcode, with the opcode's stem: `atom.acquire.gpu` has `atom` with `acquire` and with `gpu`.
fn parts(opcode: &str) -> impl Iterator<Item = (String, String)> {
    let (stem, rest) = opcode.split_once('.').unwrap_or((opcode, ""));
    rest.split('.').map(|part| (stem.to_owned(), part.to_owned()))
}

#[test]
fn the_samples_ptx_has_every_spelling_of_every_target() -> Result<()> {
    let texts: Vec<_> = sample().map(ptx::build).collect::<Result<_>>()?;
    let words = BTreeSet::from_iter(texts.iter().flat_map(|text| text.split([' ', '\t', '\n', ';', '{'])));
    let found = BTreeSet::from_iter(words.into_iter().flat_map(parts));
    let functions = Table::builtin().functions().filter(|function| !function.instruction.is_internal());
    let forms = Vec::from_iter(functions.flat_map(|it| it.rows().take(1).flat_map(move |row| it.forms_of(row))));
    for (sm, version) in BTreeSet::from_iter(PLAN.iter().map(|module| module.target)) {
        let level = Target::new(sm)?.with_ptx(version).level()?;
        for lowering in forms.iter().filter_map(|form| form.lower(&level)) {
            let opcode = lowering.opcode();
            assert!(parts(opcode).all(|part| found.contains(&part)), "the sample lacks a part of `{opcode}`");
        }
    }
    Ok(())
}

/// Each function that can be reached from the item `id` of rustdoc's index, with its type. A trait's have the type "".
fn functions<'a>(index: &'a Value, id: &Value, owner: Option<&'a str>) -> Vec<(Option<&'a str>, &'a str)> {
    let item = &index[id.to_string()];
    let Some((kind, inner)) = item["inner"].as_object().and_then(|it| it.iter().next()) else { return Vec::new() };
    let (members, owner) = match (kind.as_str(), item["name"].as_str()) {
        ("function", Some(name)) => return vec![(owner, name)],
        ("use", _) => return functions(index, &inner["id"], None),
        ("module", _) => (&inner["items"], None),
        ("trait", _) => (&inner["items"], Some("")),
        ("struct" | "enum", name) => (&inner["impls"], name),
        ("impl", _) if inner["trait"].is_null() => (&inner["items"], owner),
        _ => return Vec::new(),
    };
    members.as_array().into_iter().flatten().flat_map(|id| functions(index, id, owner)).collect()
}

#[test]
fn the_sample_calls_every_public_function() -> Result<()> {
    let target = Target::new("sm_100a")?.with_ptx(88);
    let reference: Value = serde_json::from_str(&Toolchain::pinned()?.reference(&target)?)?;
    let functions = BTreeSet::from_iter(functions(&reference["index"], &reference["root"], None));
    assert!(functions.contains(&(Some("Atomic"), "fetch_nand")) && functions.contains(&(None, "reduce_add")));

    let sources: Vec<_> = sample().map(|module| module.source()).collect::<Result<_>>()?;
    let is_called = |(owner, name): &(Option<&str>, &str)| {
        let calls = if owner.is_some() { [".", "::"] } else { [" ", "::"] };
        let calls = calls.map(|before| [format!("{before}{name}("), format!("{before}{name}::<")]).concat();
        let has_call = |source: &&String| calls.iter().any(|call| source.contains(call));
        sources.iter().filter(has_call).any(|source| source.contains(owner.unwrap_or("")))
    };
    let missed = Vec::from_iter(functions.iter().filter(|function| !is_called(function)));
    assert!(missed.is_empty(), "add these to methods.rs, warp.rs or scripts.rs in tests/gpu/src/plan: {missed:?}");
    Ok(())
}
