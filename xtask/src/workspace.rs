//! The workspace's packages: what `cargo metadata` says of them, and running one.

use std::ffi::OsString;

use anyhow::{Context, Result, ensure};
use cargo_metadata::{Dependency, DependencyKind, MetadataCommand, Package};
use toolchain::{Toolchain, capture};

/// Runs an optimised build of `package`. If that fails, the error is `failure`.
pub fn run_optimised(package: &str, arguments: impl IntoIterator<Item: Into<OsString>>, failure: &str) -> Result<()> {
    let command = ["run", "--release", "--package", package, "--"].map(OsString::from);
    let arguments = command.into_iter().chain(arguments.into_iter().map(Into::into));
    let finished = Toolchain::pinned()?.rust("cargo", arguments).unchecked().run()?;
    ensure!(finished.status.success(), "{failure}");
    Ok(())
}

pub fn packages(tools: &Toolchain) -> Result<Vec<Package>> {
    let query = tools.rust("cargo", ["metadata", "--no-deps", "--format-version=1"]);
    Ok(MetadataCommand::parse(capture(&query)?)?.packages)
}

pub fn package(tools: &Toolchain, name: &str) -> Result<Package> {
    let found = packages(tools)?.into_iter().find(|package| package.name == name);
    found.with_context(|| format!("the workspace has no package `{name}`"))
}

/// An entry of the package's `[dependencies]`.
pub fn dependency<'a>(package: &'a Package, name: &str) -> Option<&'a Dependency> {
    package.dependencies.iter().find(|entry| entry.name == name && entry.kind == DependencyKind::Normal)
}
