//! What `cargo xtask gpu` runs.

use anyhow::Result;
use clap::Parser;
use conformance::Options;
use conformance::plan::{Machine, plan};
use launch::{Gpu, isolate};

fn main() -> Result<()> {
    if isolate::is_worker() {
        return conformance::serve();
    }
    let options = Options::parse();
    let supervisor = options.supervisor()?;
    let machine = if options.simulate { Machine::Simulator } else { Machine::Gpu(Gpu::open()?.capability().0) };
    // SAFETY: each module's PTX is built from it.
    unsafe { conformance::run(&options, &supervisor, &plan(machine), conformance::ptx::build) }
}
