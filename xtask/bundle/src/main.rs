//! The conformance suite, the examples and the benchmark as one executable that carries its PTX.
//!
//! `cargo xtask bundle` builds this, and has it `pack` a copy of itself.

mod archive;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::{env, fs};

use anyhow::{Result, ensure};
use clap::Parser;
use example_runner::{EXAMPLES, Example, KERNELS};
use launch::{Capability, Device, Gpu};
use toolchain::{Target, Toolchain};

use archive::Archive;

/// The text that holds the compute capability that the rest was built for.
const CAPABILITY: &str = "capability";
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
    let mut archive = Archive::open(&executable)?;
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
            let plan = options.plan(built_for.0)?;
            let ptx = plan.iter().map(|module| archive.text(&module_file(&module.name)));
            // SAFETY: this executable packed the PTX of this plan.
            unsafe { conformance::run(&gpu, built_for.0, &plan, &ptx.collect::<Result<Vec<_>>>()?) }
        }
        Command::Bench(options) => {
            let [ours, builtin, libcudacxx] = CONTENDERS.map(|name| archive.text(name));
            let ptx = bench::Ptx { ours: ours?, builtin: builtin?, libcudacxx: libcudacxx? };
            // SAFETY: this executable packed the benchmark's PTX.
            unsafe { bench::run(&gpu, &ptx, &options) }
        }
        _ => run_examples(&Device::Gpu(gpu), built_for, &mut archive),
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
        texts.insert(example_file(example, target), ptx);
    }
    let plan = conformance::Options::default().plan(capability)?;
    texts.extend(plan.iter().map(|module| module_file(&module.name)).zip(conformance::ptx::build(&plan)?));

    archive::pack(executable, &texts, out)?;
    println!("Wrote {}, {:.1} MB, for sm_{capability} or newer.", out.display(), fs::metadata(out)?.len() as f64 / 1e6);
    Ok(())
}

fn run_examples(device: &Device, built_for: Capability, archive: &mut Archive) -> Result<()> {
    println!("Examples on {device}");
    let mut failures = 0;
    for (example, target) in examples(built_for) {
        // SAFETY: this executable packed the example's PTX.
        let outcome = unsafe { example.run(device, &archive.text(&example_file(example, target))?) };
        failures += usize::from(outcome.is_err());
        println!("{} for {target}: {}", example.name, outcome.unwrap_or_else(|error| format!("FAILED: {error:#}")));
    }
    ensure!(failures == 0, "{failures} examples failed");
    Ok(())
}

/// Each example, with each of its targets that such a GPU runs.
fn examples(capability: Capability) -> impl Iterator<Item = (&'static Example, &'static str)> {
    let all = EXAMPLES.iter().flat_map(|example| example.targets.iter().map(move |target| (example, *target)));
    all.filter(move |(_, target)| capability.runs(target))
}

fn example_file(example: &Example, target: &str) -> String {
    format!("examples/{}-{target}.ptx", example.name)
}

fn module_file(name: &str) -> String {
    format!("conformance/{name}.ptx")
}
