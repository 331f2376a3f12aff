//! What `cargo xtask bench` runs.

use clap::Parser;
use launch::campaign::{self, Options, Supervisor};

fn main() -> anyhow::Result<()> {
    if campaign::is_worker() {
        return bench::serve();
    }
    let options = Options::parse();
    let supervisor = Supervisor::new(&options)?;
    let ptx = bench::Ptx::build(supervisor.card.capability)?;
    // SAFETY: the PTX was just built.
    unsafe { bench::run(&options, supervisor, &ptx) }
}
