//! The suite itself: it covers the crate, and its sample builds.

mod coverage;

use std::sync::LazyLock;

use anyhow::Result;
use conformance::plan::{Machine, Module, plan};
use conformance::ptx;
use rayon::prelude::*;
use toolchain::Toolchain;

static PLAN: LazyLock<Vec<Module>> = LazyLock::new(|| plan(Machine::Simulator));

fn sample() -> impl Iterator<Item = &'static Module> {
    PLAN.iter().filter(|module| module.name.contains("sample"))
}

#[test]
fn the_sample_builds_and_assembles() -> Result<()> {
    sample()
        .par_bridge()
        .try_for_each(|module| Toolchain::pinned()?.assemble(&ptx::build(module)?, module.target.0).map(drop))
}
