//! `cargo xtask sass`

use anyhow::{Result, ensure};
use toolchain::Toolchain;

/// Compare the machine code of this crate, CUDA's built-ins and libcu++, for sm_90
#[derive(clap::Args)]
pub struct Args {
    /// Also list the code of the operations whose name contains this, such as "f32 max"
    operation: Option<String>,
}

pub fn run(Args { operation }: Args) -> Result<()> {
    let mut comparisons = bench_sass::compare(Toolchain::pinned()?)?;
    if let Some(wanted) = operation {
        let names: Vec<_> = comparisons.iter().map(|row| row.operation).collect();
        comparisons.retain(|row| row.operation.contains(&wanted));
        ensure!(!comparisons.is_empty(), "no operation's name contains `{wanted}`; the names are {names:?}");
        for row in &comparisons {
            for (way, code) in row.columns() {
                if let Some(code) = code {
                    println!("// {}: {way}\n{code}", row.operation);
                }
            }
        }
    }
    println!("{}", bench_sass::table(&comparisons));
    Ok(())
}
