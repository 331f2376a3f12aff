//! `cargo xtask bench`

use std::path::{self, PathBuf};

use anyhow::Result;
use launch::Gpu;

use crate::workspace::run_optimised;

/// Time this crate, CUDA's built-ins and libcu++ on the GPU
#[derive(clap::Args)]
pub struct Args {
    /// Run only the kernels whose name contains this, such as `warp` or `max_f32`
    filter: Option<String>,
    /// The folder for bench.md, bench.csv and bench.svg [default: target/bench]
    #[arg(long)]
    out: Option<PathBuf>,
}

/// Starts an optimised build of the benchmark: checking its results would take minutes otherwise.
pub fn run(Args { filter, out }: Args) -> Result<()> {
    Gpu::open()?;
    let mut arguments = Vec::from_iter(filter);
    if let Some(out) = out {
        arguments.push(format!("--out={}", path::absolute(out)?.display()));
    }
    run_optimised("bench", arguments, "the benchmark failed")
}
