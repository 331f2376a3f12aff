//! The inner cargo: which GPU the features name, and the build for it.

use crate::lines::Lines;
use crate::outputs::{Messages, is_builtins, read};
use crate::rust::{self, Rust, absolute, capture};
use crate::{Built, DEVICE, Error, Kernels};
use nvptx_atomics_spec::Table;
use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::UNIX_EPOCH;

/// What the build needs, whatever the application's release profile says.
const PROFILE: [&str; 5] = [
    // At some lower levels rustc inlines too little for the library to keep a barrier from being copied.
    "opt-level=3",
    // These make one whole module. Without them the linker also spends seconds on all of `core`.
    "lto='fat'",
    "codegen-units=1",
    "incremental=false",
    "strip='none'",
];

/// This pass copies a barrier or a warp collective into the arms of a branch.
const NO_JUMP_THREADING: &str = "-Zmir-enable-passes=-JumpThreading";

pub fn compile(kernels: &Kernels, output: &Path) -> Result<Built, Error> {
    let (folder, output) = (absolute(&kernels.folder)?, absolute(output)?);
    if !folder.join("Cargo.toml").is_file() {
        return Err(Error::new(format!("{} has no Cargo.toml; name the kernel crate's folder", folder.display())));
    }
    let cache = absolute(kernels.cache.as_ref().unwrap_or(&output))?;
    let rust = Rust::new(kernels, &folder)?;
    rust.check_components(kernels.sysroot.is_none())?;
    let flags = rustflags(kernels, &rust)?;

    let mut cargo = for_package(kernels, &rust, "rustc");
    cargo.args(["--release", "--lib", "--crate-type=cdylib", "--message-format=json"]);
    cargo.args(kernels.sysroot.is_none().then_some("-Zbuild-std=core"));
    let debug = if kernels.source_lines { "debug='line-tables-only'" } else { "debug=false" };
    cargo.args(PROFILE.iter().chain([&debug]).map(|setting| format!("--config=profile.release.{setting}")));
    // The outer cargo holds the locks of its own two folders.
    cargo.arg("--target-dir").arg(&output).env("CARGO_BUILD_BUILD_DIR", &cache);
    cargo.env("CARGO_ENCODED_RUSTFLAGS", flags.join("\x1f")).env("CARGO_INCREMENTAL", "0");
    // A cache has one file for every `cdylib` of a name, which may be another crate's by now. A flag that differs each
    // time has this crate, and no other, built afresh.
    let now = UNIX_EPOCH.elapsed().unwrap_or_default().as_nanos();
    cargo.args(["--", &format!("--check-cfg=cfg(built_at_{now})")]);
    let lines = kernels.source_lines.then(|| Lines::new(&output));
    cargo.args(lines.iter().flat_map(Lines::rustc_arguments));

    let run = rust::output(&mut cargo)?;
    let messages = Messages::parse(&run.stdout);
    let Some(module) = messages.module.as_ref().filter(|_| run.status.success()) else {
        let log = messages.errors.concat() + &String::from_utf8_lossy(&run.stderr);
        return Err(Error { cause: format!("the kernels in {} do not build", folder.display()), log });
    };

    let mut locate = rust.cargo();
    locate.args(["locate-project", "--workspace", "--message-format=plain"]);
    let workspace = PathBuf::from(capture(&mut locate, "cannot find the kernels' workspace")?.trim());
    let mut inputs = messages.inputs(module)?;
    inputs.extend([workspace.with_file_name("Cargo.lock"), workspace]);
    inputs.retain(|input| !input.starts_with(&cache) && !input.starts_with(&output));
    let mut warnings = messages.warnings;
    warnings.extend(about_added_flags(messages.flag_warnings, kernels, &flags));
    let builtins = messages.builtins.or_else(|| builtins_in(kernels.sysroot.as_ref()?));
    Ok(Built {
        name: module.file_stem().unwrap_or_default().to_string_lossy().into(),
        ptx: read(module)?,
        ptx_with_lines: lines.map(|lines| lines.module(&rust, builtins.as_deref(), &flags)).transpose()?,
        warnings,
        inputs,
    })
}

/// The warnings that the user can act on. That this crate's own `+ptxNN` is unstable is not one.
fn about_added_flags(warnings: BTreeSet<String>, kernels: &Kernels, flags: &[String]) -> Vec<String> {
    let mut own = flags.iter().filter(|flag| !kernels.rustflags.contains(flag));
    let own = own.find_map(|flag| Some(format!("`{}`", flag.strip_prefix("-Ctarget-feature=+")?)));
    let is_own = |warning: &String| own.as_ref().is_some_and(|feature| warning.contains(feature));
    warnings.into_iter().filter(|warning| !kernels.rustflags.is_empty() && !is_own(warning)).collect()
}

fn builtins_in(sysroot: &Path) -> Option<PathBuf> {
    let libraries = sysroot.join(format!("lib/rustlib/{DEVICE}/lib")).read_dir().ok()?;
    libraries.flatten().map(|library| library.path()).find(|library| is_builtins(library))
}

fn for_package(kernels: &Kernels, rust: &Rust, command: &str) -> Command {
    let mut cargo = rust.cargo();
    cargo.args([command, "--quiet", "--color=never", "--target", DEVICE]);
    cargo.args(kernels.package.iter().map(|name| format!("--package={name}")));
    cargo.args(kernels.no_default_features.then_some("--no-default-features"));
    cargo.args(kernels.features.iter().map(|feature| format!("--features={feature}")));
    cargo
}

fn rustflags(kernels: &Kernels, rust: &Rust) -> Result<Vec<String>, Error> {
    let table = Table::builtin();
    // `cargo metadata` would add the features that the rest of the workspace enables.
    let mut tree = for_package(kernels, rust, "tree");
    tree.args(["--edges=normal,no-proc-macro", "--prefix=none", "--format={lib} {f}"]);
    let tree = capture(&mut tree, "cannot resolve the kernels' dependencies")?;
    let features = Vec::from_iter(tree.lines().filter_map(|line| line.strip_prefix("nvptx_atomics ")));
    if features.is_empty() {
        return Err(Error::new(format!(
            "{} does not depend on nvptx-atomics, whose features name the GPU. Run `cargo add nvptx-atomics --features \
             sm_80` there, with your oldest GPU",
            kernels.folder.display()
        )));
    }
    let features = features.iter().flat_map(|list| list.split([',', ' ']));
    let gates = features.filter(|name| name.starts_with("sm_") || name.starts_with("ptx_"));
    let level = table.level(gates).map_err(|unknown| Error::new(format!("update nvptx-atomics-build: {unknown}")))?;
    let target = table.oldest_target(&level).map_err(Error::new)?;
    rust.check_target(&target.name)?;

    let mut flags = target.rustflags(level.ptx);
    flags.push(NO_JUMP_THREADING.to_owned());
    if let Some(sysroot) = &kernels.sysroot {
        flags.push(format!("--sysroot={}", absolute(sysroot)?.display()));
    }
    flags.extend_from_slice(&kernels.rustflags);
    Ok(flags)
}
