//! `cargo xtask sass`

use anyhow::{Result, ensure};
use bench::sass;

pub fn run(operation: Option<String>) -> Result<()> {
    let mut comparisons = sass::compare()?;
    if let Some(wanted) = operation {
        let names: Vec<_> = comparisons.iter().map(|row| row.name).collect();
        comparisons.retain(|row| row.name.contains(&wanted));
        ensure!(!comparisons.is_empty(), "no operation's name contains `{wanted}`; the names are {names:?}");
        for row in &comparisons {
            let ways = row.ways.iter().filter_map(|(way, code)| Some((way, code.as_ref()?)));
            ways.for_each(|(way, code)| println!("// {}: {way}\n{code}", row.name));
        }
    }
    println!("{}", sass::tables(&comparisons));
    Ok(())
}
