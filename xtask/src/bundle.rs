//! `cargo xtask bundle`

use std::ffi::OsString;
use std::path::{self, PathBuf};

use anyhow::{Result, ensure};
use toolchain::{Target, Toolchain, workspace_root};

/// Pack the conformance suite, the examples and the benchmark as one executable, for a machine with only a driver
#[derive(clap::Args)]
pub struct Args {
    /// The compute capability of the GPU that will run it, from 70 up: 90 for an H100
    #[arg(long, value_name = "NN", default_value_t = 90, value_parser = clap::value_parser!(u32).range(70..))]
    sm: u32,
    /// The executable to write [default: target/nvptx-atomics-gpu]
    #[arg(long)]
    out: Option<PathBuf>,
}

pub fn run(Args { sm, out }: Args) -> Result<()> {
    Target::new(&format!("sm_{sm}"))?;
    let out = path::absolute(out.unwrap_or_else(|| workspace_root().join("target/nvptx-atomics-gpu")))?;
    let command = format!("run --release --package=bundle -- pack {sm}");
    let arguments = command.split(' ').map(OsString::from).chain([out.into()]);
    let finished = Toolchain::pinned()?.rust("cargo", arguments).unchecked().run()?;
    ensure!(finished.status.success(), "no bundle was made");
    Ok(())
}
