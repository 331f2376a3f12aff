//! What `cargo xtask bench` runs.

use anyhow::Result;
use bench::{Options, Ptx};
use clap::Parser;
use launch::Gpu;

fn main() -> Result<()> {
    let options = Options::parse();
    let gpu = Gpu::open()?;
    let ptx = Ptx::build(gpu.capability().0)?;
    // SAFETY: the PTX was just built.
    unsafe { bench::run(&gpu, &ptx, &options) }
}
