//! `cargo xtask gpu`

use anyhow::{Result, ensure};
use launch::Gpu;
use toolchain::Toolchain;

/// Check every form, method and ordering on the GPU
#[derive(clap::Args)]
pub struct Args {
    /// Run only the modules whose name contains this, such as `sm_60`, `warp` or `sm_90/litmus`
    filter: Option<String>,
}

/// Starts an optimised build of the suite, which judges about a billion calls.
pub fn run(Args { filter }: Args) -> Result<()> {
    Gpu::open()?;
    let arguments = ["run", "--release", "--package=conformance", "--"].into_iter().chain(filter.as_deref());
    let finished = Toolchain::pinned()?.rust("cargo", arguments).unchecked().run()?;
    ensure!(finished.status.success(), "the conformance suite failed");
    Ok(())
}
