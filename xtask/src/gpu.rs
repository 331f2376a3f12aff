//! `cargo xtask gpu`

use anyhow::Result;
use launch::Gpu;

use crate::workspace::run_optimised;

/// Check every form, method and ordering on the GPU
#[derive(clap::Args)]
pub struct Args {
    /// Run only the modules whose name contains this, such as `sm_60`, `warp` or `sm_90/litmus`
    filter: Option<String>,
}

/// Starts an optimised build of the suite, which judges about a billion calls.
pub fn run(Args { filter }: Args) -> Result<()> {
    Gpu::open()?;
    run_optimised("conformance", filter, "the conformance suite failed")
}
