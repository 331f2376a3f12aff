//! `cargo xtask env`

use anyhow::Result;
use toolchain::Toolchain;

/// Create the pinned tool chain if need be, and print the folder of its programs
#[derive(clap::Args)]
pub struct Args {}

pub fn run(Args {}: Args) -> Result<()> {
    println!("{}", Toolchain::pinned()?.rust_bin().display());
    Ok(())
}
