//! Checks every form, method and ordering of nvptx-atomics by running it.
//!
//! [`plan`] lists the tests and writes their kernels, and [`ptx::build`] compiles those with the tool chain. [`run`]
//! needs none: it has workers (`campaign`) run each test and judge it ([`check`]), and prints a `report`.

mod by_name;
mod campaign;
pub mod check;
mod multicast;
pub mod plan;
pub mod ptx;
mod report;

use std::collections::BTreeSet;
use std::fmt::Write;
use std::path::PathBuf;
use std::time::Duration;
use std::{fs, thread};

use anyhow::{Result, ensure};
use launch::Device;
use launch::isolate::Supervisor;

pub use campaign::serve;
use plan::Module;

/// For one kernel's tests, or for the driver to compile one module.
const PATIENCE: Duration = Duration::from_secs(60);
/// Each has a context of its own on the GPU.
const MOST_WORKERS: usize = 8;

/// Check every form, method and ordering by running it
#[derive(clap::Parser)]
pub struct Options {
    /// Run only the modules whose name contains this, such as `sample`, `sm_60`, `warp` or `sm_90/litmus`
    pub filter: Option<String>,
    /// Run on the simulator, with less contention
    #[arg(long)]
    pub simulate: bool,
    /// Stop after this long. The most telling cases come first
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..))]
    pub seconds: Option<u32>,
    /// The folder for conformance.log and conformance.md
    #[arg(long, default_value = "target/conformance")]
    pub out: PathBuf,
}

impl Options {
    /// For workers that are this program again. Its time starts now.
    pub fn supervisor(&self) -> Result<Supervisor> {
        let workers = thread::available_parallelism()?.get().min(MOST_WORKERS);
        Ok(Supervisor { workers, ..Supervisor::new(PATIENCE, self.seconds)? })
    }

    fn choose<'a>(&self, plan: &'a [Module]) -> Result<Vec<&'a Module>> {
        let filter = self.filter.as_deref().unwrap_or("");
        let chosen = Vec::from_iter(plan.iter().filter(|module| module.name.contains(filter)));
        let names = Vec::from_iter(BTreeSet::from_iter(plan.iter().map(|module| module.name.as_str()))).join(", ");
        ensure!(!chosen.is_empty(), "no module's name contains `{filter}`; the names are {names}");
        Ok(chosen)
    }
}

/// Runs the chosen part of `plan`, and prints and writes what ran and what did not. A failure is an error.
///
/// The supervisor's workers must call [`serve`].
///
/// # Safety
/// For a GPU, `ptx` gives what [`ptx::build`] does.
pub unsafe fn run(
    options: &Options,
    supervisor: &Supervisor,
    plan: &[Module],
    ptx: impl Fn(&Module) -> Result<String> + Sync,
) -> Result<()> {
    let (device, remark) = describe(&Device::open(options.simulate)?);
    let (modules, log) = (options.choose(plan)?, options.out.join("conformance.log"));
    // SAFETY: the caller's contract.
    let (report, unrun) = unsafe { campaign::run(supervisor, options.simulate, &modules, ptx, &log) }?;

    let mut text = format!("Conformance on {device}\n\n{report}");
    for ((instruction, reason), forms) in plan::left_out(plan) {
        writeln!(text, "Not run: {forms} of {instruction}, which {reason}.")?;
    }
    text += &remark;
    if unrun > 0 {
        writeln!(text, "Time ran out with {unrun} kernels or cases still to run.")?;
    }
    let (runs, failures) = (report.runs(), report.failures.len());
    text += &format!("\n{}", report.listed_failures());
    if failures == 0 && runs > 0 {
        writeln!(text, "All {runs} runs passed on {device}.")?;
    }
    print!("{text}");
    fs::write(options.out.join("conformance.md"), text)?;
    ensure!(failures == 0, "{failures} conformance checks failed; {} has them all", log.display());
    ensure!(runs > 0, "nothing ran; give it more `--seconds`");
    Ok(())
}

/// Its name and, for a GPU, a line on `multimem`.
fn describe(device: &Device) -> (String, String) {
    let remark = match device {
        Device::Gpu(gpu) => match multicast::probe(gpu) {
            Ok(()) => "This GPU can create a multicast object, but the suite does not map one.\n".to_owned(),
            Err(error) => format!("There is no multicast object: {error:#}.\n"),
        },
        Device::Simulator(_) => String::new(),
    };
    (device.to_string(), remark)
}
