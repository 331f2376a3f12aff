//! `cargo xtask clippy`

use anyhow::{Context, Result};
use toolchain::{Target, Toolchain};

use crate::workspace::Package;

/// Run clippy, with warnings denied, on the code that only a device build compiles
#[derive(clap::Args)]
pub struct Args {}

pub fn run(Args {}: Args) -> Result<()> {
    let tools = Toolchain::pinned()?;
    let oldest = Target::all().next().context("no target")?;
    let newest = Target::all().next_back().context("no target")?;

    let packages = Package::all(tools)?;
    let is_kernel = |package: &&Package| {
        let uses = |name| package.dependency(name).is_some();
        uses("nvptx-atomics") && uses("kernel-support") && !uses("launch")
    };
    let kernels: Vec<_> = packages.iter().filter(is_kernel).map(Package::name).collect();

    // The workspace's crates that these depend on are linted with them.
    for (packages, target) in [(vec!["nvptx-atomics"], oldest), (kernels, newest)] {
        eprintln!("Linting {} for {}", packages.join(", "), target.name());
        tools.clippy(&packages, &target, &["nvptx-atomics/half"])?;
    }
    Ok(())
}
