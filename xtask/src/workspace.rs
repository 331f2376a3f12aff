//! The workspace's packages: what `cargo metadata` says of them, and running one.

use std::ffi::OsString;

use anyhow::{Result, ensure};
use cargo_metadata::{Dependency, DependencyKind, MetadataCommand, Package};
use launch::{Device, campaign::Options};
use toolchain::{Toolchain, capture};

/// Runs an optimised build of the `program` of a package. Judging a billion calls would take hours otherwise.
pub fn run_optimised([package, program]: [&str; 2], arguments: impl IntoIterator<Item = OsString>) -> Result<()> {
    let command = ["run", "--release", "--package", package, "--bin", program, "--"].map(OsString::from);
    let finished = Toolchain::pinned()?.rust("cargo", command.into_iter().chain(arguments)).unchecked().run()?;
    ensure!(finished.status.success(), "`{program}` failed");
    Ok(())
}

pub fn run_campaign(package: &str, options: &Options) -> Result<()> {
    // A missing GPU is reported before the long build.
    Device::open(options.simulate)?;
    run_optimised([package; 2], options.arguments()?)
}

pub fn packages(tools: &Toolchain) -> Result<Vec<Package>> {
    let query = tools.rust("cargo", ["metadata", "--no-deps", "--format-version=1"]);
    Ok(MetadataCommand::parse(capture(&query)?)?.packages)
}

/// An entry of the package's `[dependencies]`.
pub fn dependency<'a>(package: &'a Package, name: &str) -> Option<&'a Dependency> {
    package.dependencies.iter().find(|entry| entry.name == name && entry.kind == DependencyKind::Normal)
}
