//! `cargo xtask bench`

use std::path;

use anyhow::Result;
pub use bench::Options as Args;
use launch::Device;

use crate::workspace::run_optimised;

/// Starts an optimised build of the benchmark: checking its results would take minutes otherwise.
pub fn run(Args { filter, simulate, seconds, out }: Args) -> Result<()> {
    Device::open(simulate)?;
    let out = out.map(path::absolute).transpose()?;
    let arguments = [
        filter,
        simulate.then(|| "--simulate".to_owned()),
        seconds.map(|seconds| format!("--seconds={seconds}")),
        out.map(|out| format!("--out={}", out.display())),
    ];
    run_optimised("bench", arguments.into_iter().flatten(), "the benchmark failed")
}
