//! Compiles one source text against `nvptx-atomics`, for callers that visit many targets.
//!
//! Cargo builds the library's dependencies once. From there rustc is called directly: once for each
//! target's copy of the library, and once for each source.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use cargo_metadata::Message;
use duct::Expression;
use walkdir::WalkDir;

use crate::cargo::{OLDEST_TARGET, target_folder};
use crate::{DEVICE_TRIPLE, Target, Toolchain, cache, capture, once, workspace_root};

/// How much to optimise.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Profile {
    Release,
    /// No optimisation, with overflow checks and debug assertions.
    Debug,
}

/// What the library and a source may import.
pub(crate) struct Dependencies {
    flags: Vec<String>,
    /// Changes with the table, the macros and the library's source.
    fingerprint: String,
}

impl Toolchain {
    /// Compiles `source` to self-contained PTX. The error holds rustc's messages, with `source`'s line numbers.
    ///
    /// `source` is the root of a `no_std` crate that has a panic handler and the features `abi_ptx`,
    /// `asm_experimental_arch` and `stdarch_nvptx`. It can use `kernel_support`, `half`, and
    /// `nvptx_atomics` with `target`'s features and `half`.
    pub fn compile(&self, source: &str, target: &Target, profile: Profile) -> Result<String> {
        let library = self.library(target, profile)?;
        let scratch = tempfile::tempdir()?;
        fs::write(scratch.path().join("kernels.rs"), source)?;
        let compile = |output: &str| -> Result<String> {
            let arguments = vec![
                "kernels.rs".to_owned(),
                "--crate-type=cdylib".to_owned(),
                "-Zcrate-attr=no_std".to_owned(),
                "-Zcrate-attr=feature(abi_ptx, asm_experimental_arch, stdarch_nvptx)".to_owned(),
                "-Awarnings".to_owned(),
                "-Ccodegen-units=1".to_owned(),
                format!("--extern=nvptx_atomics={}", library.display()),
                output.to_owned(),
            ];
            capture(&self.rustc(scratch.path(), arguments, target, profile)?)
                .with_context(|| format!("the source does not compile for {target}"))?;
            Ok(fs::read_to_string(scratch.path().join("kernels.ptx"))?)
        };
        // Linking costs a second or more, and most sources refer to nothing outside themselves.
        let unlinked = compile("--emit=asm=kernels.ptx")?;
        if unlinked.contains(".extern") {
            return compile("-Clto");
        }
        Ok(unlinked)
    }

    fn library(&self, target: &Target, profile: Profile) -> Result<PathBuf> {
        let folder = target_folder().join(format!("libraries/{target}-{profile:?}"));
        cache::ensure(&folder, &self.dependencies()?.fingerprint, |_| {
            let root = workspace_root().join("intrinsics/src/lib.rs");
            let mut arguments = vec![
                root.display().to_string(),
                "--crate-name=nvptx_atomics".to_owned(),
                "--crate-type=rlib".to_owned(),
            ];
            let level = target.level()?;
            let features = level.features().iter().map(String::as_str).chain(["half"]);
            arguments.extend(features.map(|name| format!("--cfg=feature={name:?}")));
            fs::create_dir(&folder)?;
            capture(&self.rustc(&folder, arguments, target, profile)?)
                .with_context(|| format!("nvptx-atomics does not compile for {target}"))?;
            Ok(())
        })?;
        Ok(folder.join("libnvptx_atomics.rlib"))
    }

    fn rustc(
        &self,
        folder: &Path,
        mut arguments: Vec<String>,
        target: &Target,
        profile: Profile,
    ) -> Result<Expression> {
        let level = match profile {
            Profile::Release => "-Copt-level=3",
            Profile::Debug => "-Copt-level=0",
        };
        let common = ["--edition=2024", "-Zunstable-options", "--target", DEVICE_TRIPLE, level];
        arguments.extend(common.map(String::from));
        arguments.extend(self.device_flags(target)?);
        arguments.extend_from_slice(&self.dependencies()?.flags);
        Ok(self.rust_in(folder, "rustc", arguments).env("RUSTC_BOOTSTRAP", "1"))
    }

    fn dependencies(&self) -> Result<&Dependencies> {
        once(&self.dependencies, || {
            let build = self.cargo_for_device(
                &["build", "--release", "--message-format=json-render-diagnostics"],
                &["nvptx-atomics", "kernel-support"],
                &Target::new(OLDEST_TARGET)?,
                &["nvptx-atomics/half"],
                &[],
            )?;
            let messages = capture(&build).context("cannot build nvptx-atomics for the device")?;
            Dependencies::from_cargo(&messages)
        })
    }
}

impl Dependencies {
    fn from_cargo(messages: &str) -> Result<Self> {
        let search = ["release/deps", &format!("{DEVICE_TRIPLE}/release/deps")]
            .map(|deps| format!("-Ldependency={}", target_folder().join(deps).display()));
        let mut flags = search.to_vec();
        let mut inputs = Vec::new();
        for message in Message::parse_stream(messages.as_bytes()) {
            let Message::CompilerArtifact(artifact) = message? else { continue };
            let (name, file) = (&artifact.target.name, &artifact.filenames[0]);
            let options = match name.as_str() {
                "half" | "nvptx_atomics_macros" => "",
                // Linked even when unused, for its panic handler.
                "kernel_support" => "force:",
                _ => continue,
            };
            flags.push(format!("--extern={options}{name}={file}"));
            inputs.push(PathBuf::from(file));
        }
        for file in WalkDir::new(workspace_root().join("intrinsics/src")).sort_by_file_name() {
            inputs.push(file?.into_path());
        }
        inputs.sort();
        let dated = inputs.iter().map(|file| Ok((file, fs::metadata(file)?.modified()?)));
        let fingerprint = cache::fingerprint(dated.collect::<Result<Vec<_>>>()?);
        Ok(Self { flags, fingerprint })
    }
}
