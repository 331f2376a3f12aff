//! The conformance suite and then the benchmark, within one limit of time.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Instant;

use anyhow::{Result, ensure};

/// The suite's share of the time. The benchmark also gets whatever that leaves unused.
const CONFORMANCE_SHARE: f64 = 0.5;

/// Run the conformance suite and then the benchmark, into one folder, within eight minutes
#[derive(clap::Args)]
pub struct Options {
    /// Stop after this long. The most telling cases of each come first
    #[arg(long, value_name = "N", default_value_t = 465, value_parser = clap::value_parser!(u32).range(1..))]
    seconds: u32,
    /// The folder for the results of both
    #[arg(long, default_value = "nvptx-atomics-results")]
    out: PathBuf,
    /// Run on the simulator
    #[arg(long)]
    pub simulate: bool,
}

/// Each part is a process of its own, so that the second runs whatever becomes of the first.
pub fn run(executable: &Path, Options { seconds, out, simulate }: &Options) -> Result<()> {
    let (start, mut failed) = (Instant::now(), Vec::new());
    for (part, share) in [("conformance", CONFORMANCE_SHARE), ("bench", 1.0)] {
        let left = (f64::from(*seconds) - start.elapsed().as_secs_f64()) * share;
        let mut command = Command::new(executable);
        command.args([part, &format!("--seconds={}", (left as u32).max(1)), "--out"]).arg(out);
        if !command.args(simulate.then_some("--simulate")).status()?.success() {
            failed.push(part);
        }
    }
    ensure!(failed.is_empty(), "{} failed; the results are in {}", failed.join(" and "), out.display());
    println!("Nothing failed in {} s; the results are in {}", start.elapsed().as_secs(), out.display());
    Ok(())
}

#[test]
fn the_benchmark_runs_although_the_suite_has_failed() {
    let _turn = crate::SPAWNING.lock();
    let options = Options { seconds: 9, out: "results".into(), simulate: false };
    let error = run(Path::new("false"), &options).unwrap_err();
    assert_eq!(error.to_string(), "conformance and bench failed; the results are in results");
    run(Path::new("true"), &options).unwrap();
}
