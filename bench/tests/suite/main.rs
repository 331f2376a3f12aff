//! All of the benchmark that needs no GPU.

mod counts;
mod isolation;
mod kernels;
mod machine_code;

use std::fs;
use std::sync::LazyLock;
use std::time::Duration;

use anyhow::Result;
use bench::Ptx;
use clap::Parser;
use launch::campaign::{Options, Supervisor};

static SM_90: LazyLock<Ptx> = LazyLock::new(|| Ptx::build(90).unwrap());

/// What a run on the simulator gave and wrote.
struct Run {
    verdict: Result<()>,
    report: String,
    csv: String,
    log: String,
}

/// A case may take `patience` seconds.
fn simulate(ptx: &Ptx, workers: usize, patience: u64) -> Result<Run> {
    let out = tempfile::tempdir()?;
    let folder = format!("--out={}", out.path().display());
    let options = Options::parse_from(["bench", "--simulate", &folder]);
    let (command, patience) = (vec![env!("CARGO_BIN_EXE_bench").into()], Duration::from_secs(patience));
    let supervisor = Supervisor { command, workers, patience, ..Supervisor::new(&options)? };
    // SAFETY: the simulator runs any PTX safely.
    let verdict = unsafe { bench::run(&options, supervisor, ptx) };
    let read = |name| fs::read_to_string(out.path().join(name)).unwrap_or_default();
    Ok(Run { verdict, report: read("counts.md"), csv: read("counts.csv"), log: read("counts.log") })
}
