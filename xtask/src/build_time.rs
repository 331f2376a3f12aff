//! `cargo xtask build-time`

use std::fs;
use std::path::Path;
use std::process::Command;
use std::time::Instant;

use anyhow::{Context, Result, ensure};
use toolchain::{DEVICE_TRIPLE, Target, Toolchain, workspace_root};
use wait4::{ResourceUsage, Wait4};

use crate::workspace;

/// Measure `cargo check` of nvptx-atomics once its dependencies are built, beside a build of syn
#[derive(clap::Args)]
pub struct Args {
    /// How often to repeat each measurement
    #[arg(long, default_value_t = 5, value_parser = clap::value_parser!(u8).range(1..))]
    runs: u8,
}

/// A cargo command that rebuilds one package.
struct Job<'a> {
    label: String,
    folder: &'a Path,
    package: &'a str,
    command: String,
    /// Empty for the host.
    device_flags: Vec<String>,
}

pub fn run(Args { runs }: Args) -> Result<()> {
    let tools = Toolchain::pinned()?;
    let scratch = tempfile::tempdir()?;
    write_syn_user(tools, scratch.path())?;
    // No one target has every feature, since `a` and `f` targets exclude each other.
    let target = Target::all().next_back().context("no target")?;

    let check = |label, features: &str, device_flags| Job {
        label,
        folder: workspace_root(),
        package: "nvptx-atomics",
        command: format!("check {features}"),
        device_flags,
    };
    let jobs = [
        Job {
            label: "build syn".to_owned(),
            folder: scratch.path(),
            package: "syn",
            command: "build".to_owned(),
            device_flags: Vec::new(),
        },
        check("check, host, every feature".to_owned(), "--all-features", Vec::new()),
        check(
            format!("check, device, {target}+half"),
            &format!("--target={DEVICE_TRIPLE} --features=half,{}", target.features().join(",")),
            tools.device_flags(&target)?,
        ),
    ];

    let output = scratch.path().join("target");
    println!("{:<36} {:>8} {:>15} {:>9} {:>12}", "", "median", "range", "CPU time", "peak memory");
    for job in jobs {
        // This builds the dependencies.
        job.cargo(tools, &output, &job.command)?;
        let (mut times, mut cpu_times, mut peak) = (Vec::new(), Vec::new(), 0);
        for _ in 0..runs {
            job.cargo(tools, &output, "clean")?;
            job.cargo(tools, &output, &format!("clean --target={DEVICE_TRIPLE}"))?;
            let start = Instant::now();
            let used = job.cargo(tools, &output, &job.command)?;
            times.push(start.elapsed().as_secs_f64());
            cpu_times.push(used.utime + used.stime);
            peak = peak.max(used.maxrss);
        }
        times.sort_by(f64::total_cmp);
        let (least, median, most) = (times[0], times[times.len() / 2], times[times.len() - 1]);
        cpu_times.sort();
        let cpu_time = cpu_times[cpu_times.len() / 2].as_secs_f64();
        let range = format!("{least:.2} to {most:.2} s");
        println!("{:<36} {median:>6.2} s {range:>15} {cpu_time:>7.2} s {:>9} MB", job.label, peak / 1_000_000);
    }
    Ok(())
}

impl Job<'_> {
    /// Runs a cargo command on the package, and returns what its processes used.
    fn cargo(&self, tools: &Toolchain, output: &Path, command: &str) -> Result<ResourceUsage> {
        let mut cargo = Command::new(tools.rust_bin().join("cargo"));
        cargo
            .args(command.split(' '))
            .args(["--quiet", "--package", self.package])
            .current_dir(self.folder)
            .env_remove("LD_LIBRARY_PATH")
            .env("RUSTC", tools.rust_bin().join("rustc"))
            .env("CARGO_TARGET_DIR", output)
            .env("CARGO_ENCODED_RUSTFLAGS", self.device_flags.join("\x1f"))
            // As for any dependency from a registry.
            .env("CARGO_INCREMENTAL", "0");
        if !self.device_flags.is_empty() {
            cargo.env("RUSTC_BOOTSTRAP", "1");
        }
        let ended = cargo.spawn()?.wait4()?;
        ensure!(ended.status.success(), "`cargo {command}` failed");
        Ok(ended.rusage)
    }
}

/// A crate that needs syn as the macros do. Cargo builds a macro's dependencies without debug information.
fn write_syn_user(tools: &Toolchain, folder: &Path) -> Result<()> {
    let macros = workspace::package(tools, "nvptx-atomics-macros")?;
    let syn = workspace::dependency(&macros, "syn").context("the macros do not use syn")?;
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
