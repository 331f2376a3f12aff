//! `cargo xtask test`

use std::collections::BTreeSet;
use std::time::Instant;

use anyhow::{Result, ensure};
use cargo_metadata::TargetKind;
use rayon::prelude::*;
use toolchain::Toolchain;

use crate::workspace;

/// Cargo unifies features, so the compile-fail tests run apart from the others.
const UI_TESTS: &str = "ui-tests";

pub fn run() -> Result<()> {
    let tools = Toolchain::pinned()?;
    let test = format!("test --workspace --exclude {UI_TESTS} --no-fail-fast");
    let built = tools.rust("cargo", test.split(' ').chain(["--no-run"])).unchecked().run()?;
    ensure!(built.status.success(), "the tests do not build");

    let run_step = |step: String| {
        let start = Instant::now();
        let cargo = tools.rust("cargo", step.split(' ')).env("RUSTDOCFLAGS", "-Dwarnings");
        let output = cargo.stderr_to_stdout().stdout_capture().unchecked().run()?;
        println!("\n$ cargo {step}\n{}", String::from_utf8_lossy(&output.stdout));
        Ok((output.status.success(), start.elapsed().as_secs(), step))
    };
    // Many tests wait for their turn at one device build, so a single step would leave cores idle.
    let results: Vec<_> = steps(tools, &test)?.into_iter().par_bridge().map(run_step).collect::<Result<_>>()?;
    for (passed, seconds, step) in &results {
        println!("{:<6} {seconds:>4} s  cargo {step}", if *passed { "ok" } else { "FAILED" });
    }
    let failures = results.iter().filter(|(passed, ..)| !passed).count();
    ensure!(failures == 0, "{failures} of {} steps failed", results.len());
    Ok(())
}

/// Cargo's arguments for each step. The short ones come last, where they fill the gaps.
fn steps(tools: &Toolchain, test: &str) -> Result<Vec<String>> {
    let (ui, packages): (Vec<_>, Vec<_>) = workspace::packages(tools)?.into_iter().partition(|it| it.name == UI_TESTS);
    let targets = packages.iter().flat_map(|package| &package.targets).filter(|target| target.test);
    let choices = BTreeSet::from_iter(targets.map(|target| match target.kind[..] {
        [TargetKind::Test] => format!("--test={}", target.name),
        [TargetKind::Bin] => format!("--bin={}", target.name),
        _ => "--lib".to_owned(),
    }));
    let mut steps = Vec::from_iter(choices.iter().rev().map(|choice| format!("{test} {choice}")));
    steps.push(format!("{test} --doc"));

    // The workspace's features make most operations native. With none, the emulation runs for all of them.
    steps.push("test --package nvptx-atomics --lib --no-default-features --features half".to_owned());

    let features = ui.iter().flat_map(|package| package.features.keys()).filter(|&name| name != "default");
    let features = features.map(String::as_str).chain([""]);
    steps.extend(features.map(|name| format!("test --package {UI_TESTS} --no-default-features --features={name}")));

    let published = packages.iter().filter(|package| package.publish.is_none());
    let published: String = published.map(|package| format!(" --package {}", package.name)).collect();
    steps.push(format!("doc --no-deps --all-features{published}"));
    Ok(steps)
}
