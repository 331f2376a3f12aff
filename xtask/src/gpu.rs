//! `cargo xtask gpu`

use std::path::{self, PathBuf};

use anyhow::Result;
use launch::Device;

use crate::workspace::run_optimised;

/// Check every form, method and ordering by running it
#[derive(clap::Args)]
pub struct Args {
    /// Run only the modules whose name contains this, such as `sample`, `sm_60`, `warp` or `sm_90/litmus`
    filter: Option<String>,
    /// Run on the simulator, with less contention and with the forms that an H100 lacks
    #[arg(long)]
    simulate: bool,
    /// Stop after this long. The most telling cases come first
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..))]
    seconds: Option<u32>,
    /// The folder for conformance.log and conformance.md [default: target/conformance]
    #[arg(long)]
    out: Option<PathBuf>,
}

/// Starts an optimised build of the suite, which judges about a billion calls.
pub fn run(Args { filter, simulate, seconds, out }: Args) -> Result<()> {
    Device::open(simulate)?;
    let mut arguments = Vec::from_iter(filter);
    arguments.extend(simulate.then(|| "--simulate".to_owned()));
    arguments.extend(seconds.map(|seconds| format!("--seconds={seconds}")));
    if let Some(out) = out {
        arguments.push(format!("--out={}", path::absolute(out)?.display()));
    }
    run_optimised("conformance", arguments, "the conformance suite failed")
}
