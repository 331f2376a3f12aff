//! `cargo xtask sass`

use anyhow::{Result, ensure};
use bench::sass;

/// Compare the machine code of this crate with that of CUDA C++
#[derive(clap::Args)]
pub struct Args {
    /// Also list the code of the operations whose name contains this, such as "f32 max"
    operation: Option<String>,
}

pub fn run(Args { operation }: Args) -> Result<()> {
    let mut comparisons = sass::compare()?;
    if let Some(wanted) = operation {
        let names: Vec<_> = comparisons.iter().map(|row| row.name).collect();
        comparisons.retain(|row| row.name.contains(&wanted));
        ensure!(!comparisons.is_empty(), "no operation's name contains `{wanted}`; the names are {names:?}");
        for row in &comparisons {
            for (way, code) in &row.ways {
                if let Some(code) = code {
                    println!("// {}: {way}\n{code}", row.name);
                }
            }
        }
    }
    println!("{}", sass::tables(&comparisons));
    Ok(())
}
