//! `cargo xtask clippy`

use anyhow::{Context, Result};
use example_runner::KERNELS;
use toolchain::{Target, Toolchain};

use crate::workspace;

pub fn run() -> Result<()> {
    let tools = Toolchain::pinned()?;
    let oldest = Target::all().next().context("no target")?;
    let newest = Target::all().next_back().context("no target")?;

    eprintln!("Linting nvptx-atomics for {}", oldest.name());
    tools.clippy(&["nvptx-atomics"], &oldest, &["half"])?;

    // The workspace's crates that these depend on are linted with them.
    let mut kernels = workspace::packages(tools)?;
    kernels.retain(|package| {
        let uses = |name| workspace::dependency(package, name).is_some();
        uses("nvptx-atomics") && uses("nvptx-kernel") && !uses("launch")
    });
    let names = Vec::from_iter(kernels.iter().map(|package| package.name.as_str()));
    eprintln!("Linting {} for {}", names.join(", "), newest.name());
    tools.clippy(&names, &newest, &["nvptx-atomics/half", &format!("{KERNELS}/default")])
}
