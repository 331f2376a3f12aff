//! What `cargo xtask bench` runs.

use anyhow::Result;
use bench::{Options, Ptx};
use clap::Parser;
use launch::{Gpu, isolate};

/// The simulator runs an H100's code.
const SIMULATED_CAPABILITY: u32 = 90;

fn main() -> Result<()> {
    if isolate::is_worker() {
        return bench::serve();
    }
    let options = Options::parse();
    let supervisor = options.supervisor()?;
    let ptx = Ptx::build(if options.simulate { SIMULATED_CAPABILITY } else { Gpu::open()?.capability().0 })?;
    // SAFETY: the PTX was just built.
    unsafe { bench::run(&options, &supervisor, &ptx) }
}
