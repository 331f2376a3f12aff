//! Device builds through cargo.
//!
//! `-Zbuild-std` would rebuild `core` for each target. `core` is bitcode until a kernel is linked,
//! so with the pinned Rust one copy for the oldest target serves them all. An installed Rust gets one for each
//! target: from 1.97 it has no sm_20, and every crate must have the same `target-cpu`.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use duct::Expression;
use nvptx_atomics_build::{Built, Kernels};

use crate::{DEVICE_TRIPLE, Target, Toolchain, cache, capture, once, workspace_root};

pub(crate) const OLDEST_TARGET: &str = "sm_20";

/// Apart from the host's, whose lock the cargo that runs a test may hold.
pub(crate) fn target_folder() -> PathBuf {
    workspace_root().join("target/device")
}

impl Toolchain {
    /// Builds a package of the workspace to PTX, optimised.
    ///
    /// The package depends on `nvptx-atomics` without default features, and gets `target`'s.
    pub fn build_crate(&self, package: &str, target: &Target) -> Result<String> {
        self.build_features(package, &[], target)
    }

    /// As [`Toolchain::build_crate`], with these of the package's own features and no others.
    pub fn build_features(&self, package: &str, features: &[&str], target: &Target) -> Result<String> {
        Ok(Self::build(self.kernels(workspace_root())?, package, features, target)?.ptx)
    }

    /// As [`Toolchain::build_features`], with a second module that has source lines, for the simulator.
    pub fn build_with_lines(&self, package: &str, features: &[&str], target: &Target) -> Result<Built> {
        Self::build(self.kernels(workspace_root())?.source_lines(), package, features, target)
    }

    /// The builder for the crate in `folder`, with this Rust and the dependencies that it has built already.
    pub fn kernels(&self, folder: &Path) -> Result<Kernels> {
        let kernels = Kernels::new(folder).rust(&self.rust_bin).cache(target_folder());
        Ok(if self.is_pinned { kernels.sysroot(self.shared_core()?) } else { kernels })
    }

    fn build(kernels: Kernels, package: &str, features: &[&str], target: &Target) -> Result<Built> {
        let gates = target.features().into_iter().map(|name| format!("nvptx-atomics/{name}"));
        let kernels = kernels.package(package).no_default_features().features(gates).features(features.iter().copied());
        let failure = || format!("cannot build `{package}` for {target}");
        let built = kernels.compile(tempfile::tempdir()?).with_context(failure)?;
        // The builder would raise the target to suit the package's own features.
        let header = format!("\n.target {}\n", target.name());
        ensure!(built.ptx.contains(&header), "{}: its features need a newer target", failure());
        Ok(built)
    }

    /// Runs clippy, with warnings denied, on the device code of packages as in [`Toolchain::build_crate`].
    /// They also get `features`, which are spelt as for cargo's `--features`.
    pub fn clippy(&self, packages: &[&str], target: &Target, features: &[&str]) -> Result<()> {
        let deny = ["--", "-Dwarnings"];
        let clippy = self.cargo_for_device(&["clippy"], packages, target, features, &deny)?;
        capture(&clippy).with_context(|| format!("clippy rejects {packages:?} for {target}"))?;
        Ok(())
    }

    /// rustdoc's JSON for `nvptx-atomics` on the device, with `target`'s features and `half`.
    pub fn reference(&self, target: &Target) -> Result<String> {
        let json = ["--", "-Zunstable-options", "--output-format=json"];
        let rustdoc = self.cargo_for_device(&["rustdoc", "--release"], &["nvptx-atomics"], target, &["half"], &json)?;
        let rustdoc = rustdoc.env("CARGO_ENCODED_RUSTDOCFLAGS", self.device_flags(target)?.join("\x1f"));
        capture(&rustdoc).context("cannot document nvptx-atomics")?;
        Ok(fs::read_to_string(target_folder().join(DEVICE_TRIPLE).join("doc/nvptx_atomics.json"))?)
    }

    pub(crate) fn cargo_for_device(
        &self,
        command: &[&str],
        packages: &[&str],
        target: &Target,
        features: &[&str],
        trailing: &[&str],
    ) -> Result<Expression> {
        let mut arguments: Vec<_> = command.iter().map(ToString::to_string).collect();
        arguments.extend(["--no-default-features".to_owned(), format!("--target={DEVICE_TRIPLE}")]);
        arguments.extend(packages.iter().map(|name| format!("--package={name}")));
        let gates = target.features().into_iter();
        arguments.extend(gates.map(|name| format!("--features=nvptx-atomics/{name}")));
        arguments.extend(features.iter().map(|name| format!("--features={name}")));
        arguments.extend(trailing.iter().map(ToString::to_string));
        Ok(self
            .rust("cargo", arguments)
            .env("RUSTC_BOOTSTRAP", "1")
            .env("CARGO_TARGET_DIR", target_folder())
            .env("CARGO_INCREMENTAL", "0")
            .env("CARGO_ENCODED_RUSTFLAGS", self.device_flags(target)?.join("\x1f")))
    }

    /// rustc's flags for `target`, with which it needs no `-Zbuild-std`.
    pub fn device_flags(&self, target: &Target) -> Result<Vec<String>> {
        let mut flags = target.rustflags();
        flags.push(format!("--sysroot={}", self.shared_core()?.display()));
        Ok(flags)
    }

    fn shared_core(&self) -> Result<&PathBuf> {
        once(&self.core, || self.device_sysroot())
    }

    fn device_sysroot(&self) -> Result<PathBuf> {
        let version = capture(&self.rust("rustc", ["-vV"]))?;
        let key = cache::fingerprint((&version, &self.rust_bin));
        let sysroot = cache::user_folder(&format!("core-{key}"))?;
        cache::ensure(&sysroot, &key, |_| self.build_core(&sysroot))?;
        Ok(sysroot)
    }

    fn build_core(&self, sysroot: &Path) -> Result<()> {
        eprintln!("Building `core` for the device, once");
        let stub = tempfile::tempdir()?;
        let manifest = "package = { name = 'stub', edition = '2024' }\nlib.path = 'lib.rs'\n[workspace]";
        fs::write(stub.path().join("Cargo.toml"), manifest)?;
        fs::write(stub.path().join("lib.rs"), "#![no_std]")?;
        let arguments = ["build", "--release", "-Zbuild-std=core", "--target", DEVICE_TRIPLE];
        let build = self
            .rust_in(stub.path(), "cargo", arguments)
            .env("RUSTC_BOOTSTRAP", "1")
            .env("CARGO_TARGET_DIR", stub.path())
            .env("CARGO_ENCODED_RUSTFLAGS", format!("-Ctarget-cpu={OLDEST_TARGET}"));
        capture(&build).context("cannot build `core` for the device")?;

        let libraries = sysroot.join(format!("lib/rustlib/{DEVICE_TRIPLE}/lib"));
        fs::create_dir_all(&libraries)?;
        for file in fs::read_dir(stub.path().join(DEVICE_TRIPLE).join("release/deps"))? {
            let file = file?;
            fs::copy(file.path(), libraries.join(file.file_name()))?;
        }
        Ok(())
    }
}
