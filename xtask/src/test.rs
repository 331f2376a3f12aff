//! `cargo xtask test`

use std::time::Instant;

use anyhow::{Result, ensure};
use toolchain::Toolchain;

use crate::workspace;

/// Cargo unifies features, so the compile-fail tests run apart from the others.
const UI_TESTS: &str = "ui-tests";

/// Run every test with the pinned tool chain. No GPU is needed
#[derive(clap::Args)]
pub struct Args {}

pub fn run(Args {}: Args) -> Result<()> {
    let tools = Toolchain::pinned()?;
    let mut steps = vec![format!("test --workspace --exclude {UI_TESTS} --no-fail-fast")];

    // The workspace's features make most operations native. With none, the emulation runs for all of them.
    steps.push("test --package nvptx-atomics --lib --no-default-features --features half".to_owned());

    let ui = format!("test --package {UI_TESTS} --no-default-features");
    steps.push(ui.clone());
    let package = workspace::package(tools, UI_TESTS)?;
    let features = package.features.keys().filter(|&name| name != "default");
    steps.extend(features.map(|name| format!("{ui} --features {name}")));

    let published = workspace::packages(tools)?.into_iter().filter(|package| package.publish.is_none());
    let published: String = published.map(|package| format!(" --package {}", package.name)).collect();
    steps.push(format!("doc --no-deps --all-features{published}"));

    let (mut summary, mut failures) = (String::new(), 0);
    for step in &steps {
        eprintln!("\n$ cargo {step}");
        let start = Instant::now();
        let cargo = tools.rust("cargo", step.split(' ')).env("RUSTDOCFLAGS", "-Dwarnings");
        let passed = cargo.unchecked().run()?.status.success();
        failures += usize::from(!passed);
        let verdict = if passed { "ok" } else { "FAILED" };
        summary += &format!("\n{verdict:<6} {:>4} s  cargo {step}", start.elapsed().as_secs());
    }
    println!("{summary}");
    ensure!(failures == 0, "{failures} of {} steps failed", steps.len());
    Ok(())
}
