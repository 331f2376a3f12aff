//! The workspace's packages: what `cargo metadata` says of them, and running one.

use std::ffi::OsString;

use anyhow::{Context, Result, ensure};
use serde_json::Value;
use toolchain::{Toolchain, capture};

/// Runs an optimised build of `package`. If that fails, the error is `failure`.
pub fn run_optimised(package: &str, arguments: impl IntoIterator<Item: Into<OsString>>, failure: &str) -> Result<()> {
    let command = ["run", "--release", "--package", package, "--"].map(OsString::from);
    let arguments = command.into_iter().chain(arguments.into_iter().map(Into::into));
    let finished = Toolchain::pinned()?.rust("cargo", arguments).unchecked().run()?;
    ensure!(finished.status.success(), "{failure}");
    Ok(())
}

pub struct Package(Value);

impl Package {
    pub fn all(tools: &Toolchain) -> Result<Vec<Self>> {
        let query = tools.rust("cargo", ["metadata", "--no-deps", "--format-version=1"]);
        let mut metadata: Value = serde_json::from_str(&capture(&query)?)?;
        let packages: Vec<_> = serde_json::from_value(metadata["packages"].take())?;
        Ok(packages.into_iter().map(Self).collect())
    }

    pub fn named(tools: &Toolchain, name: &str) -> Result<Self> {
        let found = Self::all(tools)?.into_iter().find(|package| package.name() == name);
        found.with_context(|| format!("the workspace has no package `{name}`"))
    }

    pub fn name(&self) -> &str {
        self.0["name"].as_str().unwrap_or_default()
    }

    pub fn is_published(&self) -> bool {
        self.0["publish"].is_null()
    }

    pub fn features(&self) -> impl Iterator<Item = &str> {
        let features = self.0["features"].as_object().into_iter().flatten();
        features.map(|(name, _)| name.as_str())
    }

    /// An entry of `[dependencies]`.
    pub fn dependency(&self, name: &str) -> Option<&Value> {
        let mut all = self.0["dependencies"].as_array()?.iter();
        all.find(|entry| entry["name"] == name && entry["kind"].is_null())
    }
}
