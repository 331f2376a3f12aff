//! The conformance suite, the examples and the benchmark as one executable that carries its PTX.
//!
//! `cargo xtask bundle` builds this, and has it `pack` a copy of itself.

mod all;
mod archive;
mod examples;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::{env, fs};

use anyhow::{Result, ensure};
use clap::Parser;
use conformance::plan::{Machine, Module, plan};
use launch::{Capability, Device, isolate};
use rayon::prelude::*;

use archive::Archive;

/// The text that holds the compute capability that the rest was built for.
const CAPABILITY: &str = "capability";
const CONTENDERS: [&str; 3] = ["bench/ours.ptx", "bench/builtin.ptx", "bench/libcudacxx.ptx"];

/// Checks and times nvptx-atomics on this machine's GPU. It needs only the driver.
#[derive(Parser)]
enum Command {
    All(all::Options),
    Conformance(conformance::Options),
    /// Run each example for each of its targets, and check its result
    Examples {
        /// Run on the simulator
        #[arg(long)]
        simulate: bool,
    },
    Bench(bench::Options),
    #[command(hide = true)]
    Pack {
        capability: u32,
        out: PathBuf,
    },
}

fn main() -> Result<()> {
    let executable = env::current_exe()?;
    match Command::parse() {
        Command::Pack { capability, out } => pack(&executable, capability, &out),
        Command::All(options) => {
            open(&executable, options.simulate)?;
            all::run(&executable, &options)
        }
        Command::Conformance(_) if isolate::is_worker() => conformance::serve(),
        Command::Conformance(options) => {
            let supervisor = options.supervisor()?;
            let (archive, built_for, _) = open(&executable, options.simulate)?;
            let ptx = |module: &Module| archive.text(&module_file(module));
            // SAFETY: this executable packed the PTX of this plan.
            unsafe { conformance::run(&options, &supervisor, &plan(Machine::Gpu(built_for.0)), ptx) }
        }
        Command::Examples { simulate } if isolate::is_worker() => examples::serve(&Device::open(simulate)?),
        Command::Examples { simulate } => {
            let (archive, built_for, device) = open(&executable, simulate)?;
            examples::run(&device, built_for, &archive)
        }
        Command::Bench(_) if isolate::is_worker() => bench::serve(),
        Command::Bench(options) => {
            let supervisor = options.supervisor()?;
            let (archive, ..) = open(&executable, options.simulate)?;
            let [ours, builtin, libcudacxx] = CONTENDERS.map(|name| archive.text(name));
            let ptx = bench::Ptx { ours: ours?, builtin: builtin?, libcudacxx: libcudacxx? };
            // SAFETY: this executable packed the benchmark's PTX.
            unsafe { bench::run(&options, &supervisor, &ptx) }
        }
    }
}

/// What the executable carries, the GPU that it was built for, and a device that can run it.
fn open(executable: &Path, simulate: bool) -> Result<(Archive, Capability, Device)> {
    let archive = Archive::open(executable)?;
    let (built_for, device) = (Capability(archive.text(CAPABILITY)?.parse()?), Device::open(simulate)?);
    if let Device::Gpu(gpu) = &device {
        let Capability(own) = gpu.capability();
        ensure!(
            own >= built_for.0,
            "this bundle needs {built_for} or newer; make one with `cargo xtask bundle --sm {own}`"
        );
    }
    Ok((archive, built_for, device))
}

fn pack(executable: &Path, capability: u32, out: &Path) -> Result<()> {
    let mut texts = BTreeMap::from([(CAPABILITY.to_owned(), capability.to_string())]);
    eprintln!("Building the benchmark and the examples");
    let contenders = bench::Ptx::build(capability)?;
    texts.extend(CONTENDERS.map(String::from).into_iter().zip(contenders.texts().map(String::from)));
    texts.extend(examples::build(Capability(capability))?);
    eprintln!("Building the conformance suite");
    let build = |module: &Module| Ok((module_file(module), conformance::ptx::build(module)?));
    texts.extend(plan(Machine::Gpu(capability)).par_iter().with_max_len(1).map(build).collect::<Result<Vec<_>>>()?);

    archive::pack(executable, &texts, out)?;
    println!("Wrote {}, {:.1} MB, for sm_{capability} or newer.", out.display(), fs::metadata(out)?.len() as f64 / 1e6);
    Ok(())
}

fn module_file(module: &Module) -> String {
    format!("conformance/{}.ptx", module.name)
}

/// Tests that start a process take turns. A child of one would hold open the executable that another is writing.
#[cfg(test)]
static SPAWNING: std::sync::Mutex<()> = std::sync::Mutex::new(());
