//! The conformance suite, the examples and the benchmark as one executable that carries its PTX.
//!
//! `cargo xtask bundle` builds this, and has it `pack` a copy of itself.

mod all;
mod archive;
mod arithmetic;
mod trials;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::{env, fs};

use anyhow::{Result, ensure};
use clap::Parser;
use conformance::plan::{Machine, Module, plan};
use launch::campaign::{self, Options, Supervisor};
use rayon::prelude::*;

use archive::Archive;

/// The text that holds the compute capability that the rest was built for.
const CAPABILITY: &str = "capability";
const CONTENDERS: [&str; 3] = ["bench/ours.ptx", "bench/builtin.ptx", "bench/libcudacxx.ptx"];

/// Checks and times nvptx-atomics on this machine's GPU. It needs only the driver.
#[derive(Parser)]
enum Command {
    /// Run each of the others, into one folder, by default `nvptx-atomics-results`, within 465 seconds
    All(Options),
    /// Check every form, method and ordering by running it
    Conformance(Options),
    /// Run each example for each of its targets, and check its result
    Examples(Options),
    /// Compare the simulator's results with the GPU's, for every example and every arithmetic instruction
    Compare(Options),
    /// Time this crate, CUDA's built-ins and libcu++
    Bench(Options),
    #[command(hide = true)]
    Pack { capability: u32, out: PathBuf },
}

fn main() -> Result<()> {
    let (executable, command) = (env::current_exe()?, Command::parse());
    // The PTX, if this machine can run it, and the compute capability that it was built for.
    let open = |options: &Options| {
        let (archive, supervisor) = (Archive::open(&executable)?, Supervisor::new(options)?);
        let (built_for, own) = (archive.text(CAPABILITY)?.parse()?, supervisor.card.capability);
        let fits = options.simulate || own >= built_for;
        ensure!(fits, "this bundle needs sm_{built_for} or newer; make one with `cargo xtask bundle --sm {own}`");
        Ok((archive, built_for, supervisor))
    };
    match command {
        Command::Pack { capability, out } => pack(&executable, capability, &out),
        Command::Conformance(_) if campaign::is_worker() => conformance::serve(),
        Command::Bench(_) if campaign::is_worker() => bench::serve(),
        _ if campaign::is_worker() => trials::serve(),
        Command::All(options) => open(&options).and_then(|_| all::run(&executable, options)),
        Command::Conformance(options) => {
            let (archive, built_for, supervisor) = open(&options)?;
            // SAFETY: this executable packed the PTX of this plan.
            unsafe {
                conformance::run(&options, &supervisor, &plan(Machine::Gpu(built_for)), |it| archive.text(&it.name))
            }
        }
        Command::Bench(options) => {
            let (archive, _, supervisor) = open(&options)?;
            let [ours, builtin, libcudacxx] = CONTENDERS.map(|name| archive.text(name));
            // SAFETY: this executable packed the benchmark's PTX.
            unsafe { bench::run(&options, supervisor, &bench::Ptx([ours?, builtin?, libcudacxx?])) }
        }
        Command::Examples(ref options) | Command::Compare(ref options) => {
            let (archive, built_for, supervisor) = open(options)?;
            let examples = trials::examples(built_for, |name, _, _| archive.text(name))?;
            trials::run(options, &supervisor, examples, matches!(command, Command::Compare(_)))
        }
    }
}

fn pack(executable: &Path, capability: u32, out: &Path) -> Result<()> {
    let mut texts = BTreeMap::from([(CAPABILITY.to_owned(), capability.to_string())]);
    eprintln!("Building the benchmark and the examples");
    texts.extend(CONTENDERS.map(String::from).into_iter().zip(bench::Ptx::build(capability)?.0));
    texts.extend(trials::examples(capability, trials::build)?.into_iter().map(|it| (it.name, it.ptx)));
    eprintln!("Building the conformance suite");
    let build = |module: &Module| Ok((module.name.clone(), conformance::ptx::build(module)?));
    texts.extend(plan(Machine::Gpu(capability)).par_iter().with_max_len(1).map(build).collect::<Result<Vec<_>>>()?);

    archive::pack(executable, &texts, out)?;
    println!("Wrote {}, {:.1} MB, for sm_{capability} or newer.", out.display(), fs::metadata(out)?.len() as f64 / 1e6);
    Ok(())
}

/// Tests that start a process take turns. A child of one would hold open the executable that another is writing.
#[cfg(test)]
static SPAWNING: std::sync::Mutex<()> = std::sync::Mutex::new(());
