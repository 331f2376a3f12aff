//! What `cargo xtask gpu` runs.

use clap::Parser;
use conformance::plan::{Machine, plan};
use launch::campaign::{self, Options, Supervisor};

fn main() -> anyhow::Result<()> {
    if campaign::is_worker() {
        return conformance::serve();
    }
    let options = Options::parse();
    let supervisor = Supervisor::new(&options)?;
    let machine = if options.simulate { Machine::Simulator } else { Machine::Gpu(supervisor.card.capability) };
    // SAFETY: each module's PTX is built from it.
    unsafe { conformance::run(&options, &supervisor, &plan(machine), conformance::ptx::build) }
}
