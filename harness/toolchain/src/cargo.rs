//! Device builds through cargo.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use duct::Expression;
use nvptx_atomics_build::{Built, Kernels};

use crate::sysroot::PANIC_IN_PLACE;
use crate::{DEVICE_TRIPLE, Target, Toolchain, cache, capture, workspace_root};

/// These commands link nothing, so they can see the code that the builder would compile.
const AS_THE_BUILDER: &str = "\x1f--cfg=nvptx_atomics_build";

type Options = fn(Kernels) -> Kernels;

/// Apart from the host's, whose lock the cargo that runs a test may hold.
pub(crate) fn target_folder() -> PathBuf {
    workspace_root().join("target/device")
}

impl Toolchain {
    /// Builds a package of the workspace to PTX, with these of its own features and no others.
    ///
    /// The package depends on `nvptx-kernel`, and on `nvptx-atomics` without default features. That gets `target`'s.
    pub fn build_crate(&self, package: &str, features: &[&str], target: &Target) -> Result<String> {
        Ok(Self::build(self.package(package, features, target)?, target)?.ptx)
    }

    /// As [`Toolchain::build_crate`], with source lines for the simulator's reports.
    pub fn build_with_lines(&self, package: &str, features: &[&str], target: &Target) -> Result<String> {
        let built = Self::build(self.package(package, features, target)?.source_lines(), target)?;
        built.ptx_with_lines.context("the builder gave no source lines")
    }

    /// Builds `source` as the root of a `no_std` crate that can use `nvptx_kernel`, `half`, and `nvptx_atomics` with
    /// `target`'s features and `half`. Sources of one `name` take turns in one folder.
    pub fn build_source(&self, name: &str, source: &str, target: &Target) -> Result<String> {
        Ok(self.build_source_with(name, source, target, |kernels| kernels)?.ptx)
    }

    /// As [`Toolchain::build_source`], with more of the builder's options.
    pub fn build_source_with(&self, name: &str, source: &str, target: &Target, options: Options) -> Result<Built> {
        let folder = target_folder().join("sources").join(name);
        let _turn = cache::lock(&folder)?;
        let [library, kernel] = ["intrinsics", "kernel"].map(|name| workspace_root().join(name));
        let manifest = format!(
            "package = {{ name = 'kernels', edition = '2024' }}
             lib.path = 'kernels.rs'
             [dependencies]
             half = {{ version = '2', default-features = false }}
             nvptx-atomics = {{ path = {library:?}, default-features = false, features = ['half'] }}
             nvptx-kernel.path = {kernel:?}
             [workspace]"
        );
        fs::create_dir_all(&folder)?;
        fs::write(folder.join("Cargo.toml"), manifest)?;
        fs::copy(workspace_root().join("Cargo.lock"), folder.join("Cargo.lock"))?;
        // On one line, so that the source keeps its line numbers.
        fs::write(folder.join("kernels.rs"), format!("#![no_std] #![allow(warnings)] {source}"))?;
        Self::build(options(self.kernels(&folder, target)?), target)
    }

    /// The builder for `target` and the crate in `folder`, with this Rust and what it has built already.
    pub fn kernels(&self, folder: &Path, target: &Target) -> Result<Kernels> {
        let gates = target.features().into_iter().map(|name| format!("nvptx-atomics/{name}"));
        Ok(self.builder(folder).sysroot(self.core(target)?).features(gates))
    }

    /// The builder with this Rust, and a cache in which it builds `core` itself.
    pub fn builder(&self, folder: &Path) -> Kernels {
        Kernels::new(folder).rust(&self.rust_bin).cache(target_folder())
    }

    fn package(&self, package: &str, features: &[&str], target: &Target) -> Result<Kernels> {
        let kernels = self.kernels(workspace_root(), target)?.package(package);
        Ok(kernels.no_default_features().features(features.iter().copied()))
    }

    fn build(kernels: Kernels, target: &Target) -> Result<Built> {
        let built = kernels.compile(tempfile::tempdir()?).with_context(|| format!("cannot build for {target}"))?;
        // The builder would raise the target to suit the package's own features.
        let header = format!("\n.target {}\n", target.name());
        ensure!(built.ptx.contains(&header), "the package's features need a newer target than {target}");
        Ok(built)
    }

    /// Runs clippy, with warnings denied, on the device code of packages as in [`Toolchain::build_crate`].
    /// They also get `features`, which are spelt as for cargo's `--features`.
    pub fn clippy(&self, packages: &[&str], target: &Target, features: &[&str]) -> Result<()> {
        let features = features.iter().map(|name| format!("--features={name}"));
        let arguments =
            packages.iter().map(|name| format!("--package={name}")).chain(features).collect::<Vec<_>>().join(" ");
        let clippy = self.cargo_for_device(&format!("clippy {arguments} -- -Dwarnings"), target)?;
        capture(&clippy).map(drop).with_context(|| format!("clippy rejects {packages:?} for {target}"))
    }

    /// rustdoc's JSON for `nvptx-atomics` on the device, with `target`'s features and `half`.
    pub fn reference(&self, target: &Target) -> Result<String> {
        let json =
            "rustdoc --release --package=nvptx-atomics --features=half -- -Zunstable-options --output-format=json";
        let rustdoc = self.cargo_for_device(json, target)?;
        let rustdoc = rustdoc.env("CARGO_ENCODED_RUSTDOCFLAGS", self.device_flags(target)?.join("\x1f"));
        capture(&rustdoc).context("cannot document nvptx-atomics")?;
        Ok(fs::read_to_string(target_folder().join(DEVICE_TRIPLE).join("doc/nvptx_atomics.json"))?)
    }

    /// Cargo's `command` line, for `target` and with no default features.
    pub(crate) fn cargo_for_device(&self, command: &str, target: &Target) -> Result<Expression> {
        let gates = target.features().join(",nvptx-atomics/");
        let more = format!(" --no-default-features --target={DEVICE_TRIPLE} --features=nvptx-atomics/{gates} ");
        Ok(self
            .rust("cargo", command.replacen(' ', &more, 1).split(' '))
            .env("RUSTC_BOOTSTRAP", "1")
            .env("CARGO_TARGET_DIR", target_folder())
            .env("CARGO_INCREMENTAL", "0")
            .env("CARGO_ENCODED_RUSTFLAGS", self.device_flags(target)?.join("\x1f") + AS_THE_BUILDER))
    }

    /// rustc's flags for `target`, with which it needs no `-Zbuild-std`.
    pub fn device_flags(&self, target: &Target) -> Result<Vec<String>> {
        let mut flags = target.rustflags();
        flags.extend(PANIC_IN_PLACE.map(String::from));
        flags.push(format!("--sysroot={}", self.core(target)?.display()));
        Ok(flags)
    }
}
