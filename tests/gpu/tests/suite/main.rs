//! The suite's sample passes on the simulator. The suite covers the crate, catches faults and survives them.

mod coverage;
mod isolation;
mod planted;
mod shipped;
mod work;

use std::process::Command;
use std::sync::LazyLock;

use anyhow::Result;
use conformance::plan::{Machine, Module, plan};
use conformance::ptx;
use toolchain::Toolchain;

static PLAN: LazyLock<Vec<Module>> = LazyLock::new(|| plan(Machine::Simulator));

fn sample() -> impl Iterator<Item = &'static Module> {
    PLAN.iter().filter(|module| module.name.contains("sample"))
}

/// Whether it succeeded, and all that it printed.
fn simulate(filter: &str) -> Result<(bool, String)> {
    let out = tempfile::tempdir()?;
    let mut command = Command::new(env!("CARGO_BIN_EXE_conformance"));
    let output = command.args(["--simulate", filter, "--out"]).arg(out.path()).output()?;
    Ok((output.status.success(), String::from_utf8([output.stderr, output.stdout].concat())?))
}

#[test]
fn the_sample_assembles() -> Result<()> {
    let tools = Toolchain::pinned()?;
    sample().try_for_each(|module| tools.assemble(&ptx::build(module)?, module.target.0).map(drop))
}

#[test]
fn the_sample_passes_on_the_simulator() -> Result<()> {
    let (passed, printed) = simulate("sample")?;
    assert!(passed && printed.ends_with("runs passed on the simulator.\n"), "{printed}");
    Ok(())
}

#[test]
fn an_unknown_filter_lists_the_modules() -> Result<()> {
    let (passed, printed) = simulate("sm_99")?;
    assert!(!passed && printed.contains("`sm_99`") && printed.contains("sm_60/litmus"), "{printed}");
    Ok(())
}
