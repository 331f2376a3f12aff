//! `cargo xtask build-time`

use std::fs;
use std::path::Path;
use std::process::Command;
use std::time::Instant;

use anyhow::{Context, Result, ensure};
use toolchain::{DEVICE_TRIPLE, Target, Toolchain, workspace_root};
use wait4::{ResUse, Wait4};

use crate::workspace;

pub fn run(runs: u8) -> Result<()> {
    let (tools, scratch) = (Toolchain::pinned()?, tempfile::tempdir()?);
    write_syn_user(tools, scratch.path())?;
    // No one target has every feature, since `a` and `f` targets exclude each other.
    let target = Target::all().next_back().context("no target")?;
    let on_device = format!("check --target={DEVICE_TRIPLE} --features=half,{}", target.features().join(","));
    let ours = (workspace_root(), "nvptx-atomics");

    println!("{:<36} {:>8} {:>15} {:>9} {:>12}", "", "median", "range", "CPU time", "peak memory");
    for (label, (folder, package), job, flags) in [
        ("build syn", (scratch.path(), "syn"), "build", Vec::new()),
        ("check, host, every feature", ours, "check --all-features", Vec::new()),
        (&format!("check, device, {target}+half"), ours, &on_device, tools.device_flags(&target)?),
    ] {
        // The seconds that a command on the package takes, those of its processes, and their peak memory.
        let measure = |command: &str| {
            let (mut cargo, start) = (Command::new(tools.rust_bin().join("cargo")), Instant::now());
            cargo.args(command.split(' ')).args(["--quiet", "--package", package]).current_dir(folder);
            cargo.env_remove("LD_LIBRARY_PATH").env("RUSTC", tools.rust_bin().join("rustc"));
            cargo
                .env("CARGO_TARGET_DIR", scratch.path().join("target"))
                .env("CARGO_ENCODED_RUSTFLAGS", flags.join("\x1f"));
            // As for any dependency from a registry, it is not incremental.
            cargo.env("CARGO_INCREMENTAL", "0").envs(flags.first().map(|_| ("RUSTC_BOOTSTRAP", "1")));
            let ResUse { status, rusage } = cargo.spawn()?.wait4()?;
            ensure!(status.success(), "`cargo {command}` failed");
            Ok([start.elapsed().as_secs_f64(), (rusage.utime + rusage.stime).as_secs_f64(), rusage.maxrss as f64 / 1e6])
        };
        // This builds the dependencies.
        measure(job)?;
        let mut figures = [const { Vec::new() }; 3];
        for _ in 0..runs {
            measure("clean").and(measure(&format!("clean --target={DEVICE_TRIPLE}")))?;
            figures.iter_mut().zip(measure(job)?).for_each(|(all, figure)| all.push(figure));
        }
        figures.iter_mut().for_each(|all| all.sort_by(f64::total_cmp));
        let ([times, cpu_times, peaks], middle, last) = (figures, usize::from(runs) / 2, usize::from(runs) - 1);
        let range = format!("{:.2} to {:.2} s", times[0], times[last]);
        println!(
            "{label:<36} {:>6.2} s {range:>15} {:>7.2} s {:>9.0} MB",
            times[middle], cpu_times[middle], peaks[last]
        );
    }
    Ok(())
}

/// A crate that needs syn as the macros do. Cargo builds a macro's dependencies without debug information.
fn write_syn_user(tools: &Toolchain, folder: &Path) -> Result<()> {
    let macros = workspace::packages(tools)?.into_iter().find(|package| package.name == "nvptx-atomics-macros");
    let syn = macros.as_ref().and_then(|it| workspace::dependency(it, "syn")).context("the macros do not use syn")?;
    let (version, features, defaults) = (&syn.req, &syn.features, syn.uses_default_features);
    let manifest = format!(
        "package = {{ name = 'syn-user', edition = '2024' }}
         lib.path = 'lib.rs'
         dependencies.syn = {{ version = '{version}', features = {features:?}, default-features = {defaults} }}
         profile.dev.debug = false
         [workspace]"
    );
    fs::write(folder.join("Cargo.toml"), manifest)?;
    Ok(fs::write(folder.join("lib.rs"), "")?)
}
