//! What `cargo xtask gpu` runs.

use anyhow::Result;
use clap::Parser;
use conformance::Options;
use launch::Gpu;

fn main() -> Result<()> {
    let options = Options::parse();
    let gpu = Gpu::open()?;
    let capability = gpu.capability().0;
    let plan = options.plan(capability)?;
    let ptx = conformance::ptx::build(&plan)?;
    // SAFETY: the PTX was just built.
    unsafe { conformance::run(&gpu, capability, &plan, &ptx) }
}
