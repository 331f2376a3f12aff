//! Refuses a device build whose cargo features promise more than its target gives.

use nvptx_atomics_spec::{Level, Table, Version};
use std::{env, fs, path::PathBuf, process::Command};

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    if env::var("CARGO_CFG_TARGET_ARCH").is_ok_and(|arch| arch == "nvptx64")
        // The macros report a bad table, with its lines.
        && let Ok(table) = Table::try_builtin()
        && let Ok(level) = table.level(enabled_features(table))
        && let Some((target, version)) = probe()
        && let Some(message) = mismatch(table, &level, &target, version)
    {
        println!("cargo::error={message}");
    }
}

fn enabled_features(table: &Table) -> impl Iterator<Item = String> {
    let features = table.cargo_features().into_iter().map(|(name, _)| name);
    features.filter(|name| env::var_os(format!("CARGO_FEATURE_{}", name.to_uppercase())).is_some())
}

/// The header that rustc gives an empty module under this build's flags. Several targets set no `cfg`, and the
/// defaults change between releases, so nothing else tells. `None` if the back end writes no PTX.
fn probe() -> Option<(String, Version)> {
    let folder = PathBuf::from(env::var_os("OUT_DIR")?);
    let (source, module) = (folder.join("probe.rs"), folder.join("probe.ptx"));
    fs::write(&source, "#![feature(no_core)]\n#![no_core]\n").ok()?;
    let flags = env::var("CARGO_ENCODED_RUSTFLAGS").ok()?;
    let run = Command::new(env::var_os("RUSTC")?)
        .args(flags.split('\x1f').filter(|flag| !flag.is_empty()))
        .args(["--crate-type=lib", "--cap-lints=allow", "--target", &env::var("TARGET").ok()?])
        .arg(format!("--emit=asm={}", module.display()))
        .arg(source)
        .current_dir(folder)
        .output();
    run.ok().filter(|run| run.status.success())?;
    let ptx = fs::read_to_string(module).ok()?;
    let directive = |name| ptx.lines().find_map(|line| line.strip_prefix(name)?.trim().split(',').next());
    Some((directive(".target")?.to_owned(), directive(".version")?.parse().ok()?))
}

fn mismatch(table: &Table, level: &Level, target: &str, version: Version) -> Option<String> {
    let promised = table.broken_promise(level, target);
    // A `+ptxNN` below a target's own version aborts LLVM, so it is asked for only above that.
    let needs_version = level.ptx > promised.map_or(version, |promised| promised.ptx);
    let feature = promised.map(|promised| promised.name.clone()).or(needs_version.then(|| level.ptx.feature()))?;
    let cpu = promised.map(|promised| format!("-C target-cpu={}", promised.name));
    let ptx = needs_version.then(|| format!("-C target-feature=+ptx{}", level.ptx.number()));
    let flags = Vec::from_iter(cpu.into_iter().chain(ptx)).join(" ");
    Some(format!(
        "the feature `{feature}` is on, but this build targets {target} with PTX {version}. Set `{flags}` in RUSTFLAGS \
         or .cargo/config.toml, in place of any other target flags, or turn the feature off (`default-features = false` drops sm_70 and ptx_70). \
         `cargo tree -e features -i nvptx-atomics` shows which dependant enables it"
    ))
}
