//! Compiles one source text against `nvptx-atomics` as a build by hand would, for callers that visit many targets.
//!
//! Cargo builds the library's dependencies. From there rustc is called directly: once for each target's copy of the
//! libraries, and once for each source.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use anyhow::{Context, Result};
use cargo_metadata::Message;
use duct::Expression;
use nvptx_atomics_spec::Table;
use walkdir::WalkDir;

use crate::cargo::target_folder;
use crate::{DEVICE_TRIPLE, Target, Toolchain, cache, capture, once, workspace_root};

/// Each `target-cpu` costs a build of `core`, so a target between these is compiled as the one before it. The features
/// alone choose the library's instructions, and the header is then made to name the true target.
const CPUS: [&str; 6] = ["sm_20", "sm_35", "sm_60", "sm_70", "sm_80", "sm_90"];

/// Each library's name, its sources, and the flags that import the one before it.
const LIBRARIES: [(&str, &str, &[&str]); 2] =
    [("nvptx_atomics", "intrinsics/src", &[]), ("nvptx_kernel", "kernel/src", &["-L.", "--extern=nvptx_atomics"])];

/// How much to optimise.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Profile {
    Release,
    /// No optimisation, with overflow checks and debug assertions.
    Debug,
}

type Build<'a> = (&'a Target, Profile);
pub(crate) type DependenciesByCpu = [OnceLock<Dependencies>; CPUS.len()];

/// What the libraries and a source may import.
pub(crate) struct Dependencies {
    flags: Vec<String>,
    /// Changes with the table, the macros and the library's source.
    fingerprint: String,
}

impl Toolchain {
    /// Compiles `source` to self-contained PTX. The error holds rustc's messages, with `source`'s line numbers.
    ///
    /// `source` is the root of a `no_std` crate that has a panic handler and the features `abi_ptx`,
    /// `asm_experimental_arch` and `stdarch_nvptx`. It can use `nvptx_kernel`, `half`, and
    /// `nvptx_atomics` with `target`'s features and `half`.
    pub fn compile(&self, source: &str, target: &Target, profile: Profile) -> Result<String> {
        let scratch = tempfile::tempdir()?;
        let compile = |output: &str| -> Result<String> {
            self.run_rustc_on(scratch.path(), source, (target, profile), &[output])?;
            let ptx = fs::read_to_string(scratch.path().join("kernels.ptx"))?;
            Ok(ptx.replacen(&format!(".target {}", CPUS[cpu_for(target)]), &format!(".target {}", target.name()), 1))
        };
        // Linking costs a second or more, and most sources refer to nothing outside themselves.
        let unlinked = compile("--emit=asm=kernels.ptx")?;
        if unlinked.contains(".extern") { compile("-Clto") } else { Ok(unlinked) }
    }

    /// The path of every function that the kernels of `source` can reach, with its generic arguments. `source` is as for
    /// [`compile`](Self::compile).
    pub fn reachable_functions(&self, source: &str, target: &Target) -> Result<Vec<String>> {
        let flags = ["-Zprint-mono-items", "--emit=llvm-bc", "-Cno-prepopulate-passes"];
        let printed = self.run_rustc_on(tempfile::tempdir()?.path(), source, (target, Profile::Debug), &flags)?;
        let paths = printed.lines().filter_map(|line| line.strip_prefix("MONO_ITEM fn ")?.split(" @@").next());
        Ok(paths.map(str::to_owned).collect())
    }

    /// Returns what rustc printed.
    fn run_rustc_on(&self, folder: &Path, source: &str, build: Build<'_>, flags: &[&str]) -> Result<String> {
        fs::write(folder.join("kernels.rs"), source)?;
        let libraries = format!("-L{}", self.libraries(build)?.display());
        let attributes = ["-Zcrate-attr=no_std", "-Zcrate-attr=feature(abi_ptx, asm_experimental_arch, stdarch_nvptx)"];
        // `nvptx_kernel` is linked even when unused, for its panic handler.
        let imports = [&libraries, "--extern=nvptx_atomics", "--extern=force:nvptx_kernel"];
        let arguments = ["kernels.rs", "--crate-type=cdylib", "-Awarnings", "-Ccodegen-units=1"];
        let rustc = self.rustc(folder, build, &[&arguments[..], &attributes, &imports, flags].concat())?;
        capture(&rustc).with_context(|| format!("the source does not compile for {}", build.0))
    }

    /// The folder with `nvptx-atomics` and `nvptx-kernel`.
    fn libraries(&self, build @ (target, profile): Build<'_>) -> Result<PathBuf> {
        let folder = target_folder().join(format!("libraries/{target}-{profile:?}"));
        cache::ensure(&folder, &self.dependencies(target)?.fingerprint, |_| {
            fs::create_dir(&folder)?;
            let level = target.level()?;
            let features = level.features().iter().map(String::as_str).chain(["half", "panic-handler"]);
            let features = Vec::from_iter(features.map(|name| format!("--cfg=feature={name:?}")));
            for (name, source, imports) in LIBRARIES {
                let root = workspace_root().join(source).join("lib.rs").display().to_string();
                let own = [&root, "--crate-name", name, "--crate-type=rlib"].into_iter().chain(imports.iter().copied());
                let rustc =
                    self.rustc(&folder, build, &Vec::from_iter(own.chain(features.iter().map(String::as_str))))?;
                capture(&rustc).with_context(|| format!("{name} does not compile for {target}"))?;
            }
            Ok(())
        })?;
        Ok(folder)
    }

    fn rustc(&self, folder: &Path, (target, profile): Build<'_>, own: &[&str]) -> Result<Expression> {
        let level = if profile == Profile::Release { "-Copt-level=3" } else { "-Copt-level=0" };
        let common = ["--edition=2024", "--target", DEVICE_TRIPLE, level];
        let mut arguments = Vec::from_iter(own.iter().chain(&common).map(ToString::to_string));
        arguments.extend(self.device_flags(&Target::new(CPUS[cpu_for(target)])?.with_ptx(target.ptx()))?);
        arguments.extend_from_slice(&self.dependencies(target)?.flags);
        Ok(self.rust_in(folder, "rustc", arguments).env("RUSTC_BOOTSTRAP", "1"))
    }

    fn dependencies(&self, target: &Target) -> Result<&Dependencies> {
        let cpu = cpu_for(target);
        once(&self.dependencies[cpu], || {
            let build =
                "build --release --message-format=json-render-diagnostics --package=nvptx-atomics --features=half";
            let build = self.cargo_for_device(build, &Target::new(CPUS[cpu])?)?;
            let messages = capture(&build).context("cannot build nvptx-atomics for the device")?;
            Dependencies::from_cargo(&messages)
        })
    }
}

/// The place in [`CPUS`] of the newest one whose code `target` runs.
fn cpu_for(target: &Target) -> usize {
    let runs = |cpu: &&str| Table::builtin().target(cpu).is_ok_and(|cpu| cpu.runs_on(target.name()));
    CPUS.iter().rposition(runs).unwrap_or_default()
}

impl Dependencies {
    fn from_cargo(messages: &str) -> Result<Self> {
        let search = ["release/deps", &format!("{DEVICE_TRIPLE}/release/deps")]
            .map(|deps| format!("-Ldependency={}", target_folder().join(deps).display()));
        let mut flags = search.to_vec();
        let mut inputs = Vec::new();
        for message in Message::parse_stream(messages.as_bytes()) {
            match message? {
                Message::CompilerArtifact(it)
                    if ["half", "nvptx_atomics_macros"].contains(&it.target.name.as_str()) =>
                {
                    flags.push(format!("--extern={}={}", it.target.name, it.filenames[0]));
                    inputs.push(PathBuf::from(&it.filenames[0]));
                }
                Message::BuildScriptExecuted(it) if it.package_id.repr.contains("nvptx-atomics@") => {
                    flags.extend(it.cfgs.iter().map(|name| format!("--cfg={name}")));
                }
                _ => {}
            }
        }
        for file in LIBRARIES.iter().flat_map(|(_, source, _)| WalkDir::new(workspace_root().join(source))) {
            inputs.push(file?.into_path());
        }
        inputs.sort();
        let dated = inputs.iter().map(|file| Ok((file, fs::metadata(file)?.modified()?)));
        let fingerprint = cache::fingerprint(dated.collect::<Result<Vec<_>>>()?);
        Ok(Self { flags, fingerprint })
    }
}
