//! The conformance suite, the examples and the benchmark as one executable that carries its PTX.
//!
//! `cargo xtask bundle` builds this, and has it `pack` a copy of itself.

mod archive;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::time::Duration;
use std::{env, fs};

use anyhow::{Context, Result, ensure};
use clap::Parser;
use conformance::plan::{Machine, Module, plan};
use example_runner::{EXAMPLES, Example, KERNELS};
use launch::isolate::{self, Supervisor};
use launch::{Capability, Device, Gpu};
use rayon::prelude::*;
use toolchain::{Target, Toolchain};

use archive::Archive;

/// The text that holds the compute capability that the rest was built for.
const CAPABILITY: &str = "capability";
const EXAMPLE_PATIENCE: Duration = Duration::from_secs(30);
const CONTENDERS: [&str; 3] = ["bench/ours.ptx", "bench/builtin.ptx", "bench/libcudacxx.ptx"];

/// Checks and times nvptx-atomics on this machine's GPU. It needs only the driver.
#[derive(Parser)]
enum Command {
    Conformance(conformance::Options),
    /// Run each example for each of its targets, and check its result
    Examples,
    Bench(bench::Options),
    #[command(hide = true)]
    Pack {
        capability: u32,
        out: PathBuf,
    },
}

fn main() -> Result<()> {
    let command = Command::parse();
    let executable = env::current_exe()?;
    if let Command::Pack { capability, out } = &command {
        return pack(&executable, *capability, out);
    }
    match command {
        Command::Conformance(_) if isolate::is_worker() => return conformance::serve(),
        Command::Examples if isolate::is_worker() => return serve_examples(),
        _ => {}
    }
    let archive = Archive::open(&executable)?;
    let built_for = Capability(archive.text(CAPABILITY)?.parse()?);
    let gpu = Gpu::open()?;
    let own = gpu.capability();
    ensure!(
        own >= built_for,
        "this bundle needs {built_for} or newer; make one with `cargo xtask bundle --sm {}`",
        own.0
    );
    match command {
        Command::Conformance(options) => {
            let ptx = |module: &Module| archive.text(&module_file(module));
            // SAFETY: this executable packed the PTX of this plan.
            unsafe { conformance::run(&options, &options.supervisor()?, Machine::Gpu(built_for.0), ptx) }
        }
        Command::Bench(options) => {
            let [ours, builtin, libcudacxx] = CONTENDERS.map(|name| archive.text(name));
            let ptx = bench::Ptx { ours: ours?, builtin: builtin?, libcudacxx: libcudacxx? };
            // SAFETY: this executable packed the benchmark's PTX.
            unsafe { bench::run(&gpu, &ptx, &options) }
        }
        _ => run_examples(&gpu, built_for, &archive),
    }
}

fn pack(executable: &Path, capability: u32, out: &Path) -> Result<()> {
    let mut texts = BTreeMap::from([(CAPABILITY.to_owned(), capability.to_string())]);
    eprintln!("Building the benchmark and the examples");
    let contenders = bench::Ptx::build(capability)?;
    texts.extend(CONTENDERS.map(String::from).into_iter().zip(contenders.texts().map(String::from)));
    for (example, target) in examples(Capability(capability)) {
        let ptx = Toolchain::pinned()?.build_features(
            KERNELS,
            &[example.feature],
            &Target::new(target)?.with_ptx(example.ptx),
        )?;
        texts.insert(example_file(example.name, target), ptx);
    }
    eprintln!("Building the conformance suite");
    let build = |module: &Module| Ok((module_file(module), conformance::ptx::build(module)?));
    texts.extend(plan(Machine::Gpu(capability)).par_iter().with_max_len(1).map(build).collect::<Result<Vec<_>>>()?);

    archive::pack(executable, &texts, out)?;
    println!("Wrote {}, {:.1} MB, for sm_{capability} or newer.", out.display(), fs::metadata(out)?.len() as f64 / 1e6);
    Ok(())
}

fn run_examples(gpu: &Gpu, built_for: Capability, archive: &Archive) -> Result<()> {
    println!("Examples on {gpu}");
    let groups = examples(built_for).map(|(example, target)| vec![(example.name, target)]).collect();
    let ptx = |&(name, target): &(&str, &str)| archive.text(&example_file(name, target));
    let mut failed = Vec::new();
    Supervisor::new(EXAMPLE_PATIENCE, None)?.run(groups, ptx, |(name, target), outcome: Result<String, _>| {
        failed.extend(outcome.is_err().then(|| format!("{name} for {target}")));
        println!("{name} for {target}: {}", outcome.unwrap_or_else(|stop| format!("FAILED: {stop}")));
        Ok(Vec::new())
    })?;
    ensure!(failed.is_empty(), "these examples failed: {}", failed.join(", "));
    Ok(())
}

fn serve_examples() -> Result<()> {
    let device = Device::Gpu(Gpu::open()?);
    isolate::serve(Ok, |ptx: &String, (name, _): (String, String)| {
        // SAFETY: this executable packed the example's PTX.
        unsafe { Example::named(&name).context("no such example")?.run(&device, ptx) }
    })
}

/// Each example, with each of its targets that such a GPU runs.
fn examples(capability: Capability) -> impl Iterator<Item = (&'static Example, &'static str)> {
    let all = EXAMPLES.iter().flat_map(|example| example.targets.iter().map(move |target| (example, *target)));
    all.filter(move |(_, target)| capability.runs(target))
}

fn example_file(name: &str, target: &str) -> String {
    format!("examples/{name}-{target}.ptx")
}

fn module_file(module: &Module) -> String {
    format!("conformance/{}.ptx", module.name)
}
