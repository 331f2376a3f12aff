//! Where the tools come from: the environment of `environment.yml`, or what is installed already.

use std::path::{Path, PathBuf};
use std::sync::OnceLock;
use std::{env, fs};

use anyhow::{Context, Result, bail};
use duct::cmd;

use crate::{Toolchain, cache, capture, once, workspace_root};

const INSTALL_CONDA: &str = "install micromamba, mamba or conda, and put it on PATH \
    (https://mamba.readthedocs.io/en/latest/installation/micromamba-installation.html)";

impl Toolchain {
    /// The tools of `environment.yml`, created on first use. Tests and measurements use only these.
    pub fn pinned() -> Result<&'static Self> {
        Self::try_pinned()?.with_context(no_conda)
    }

    /// Another release of Rust, created on first use from conda's `packages`, such as `rust=1.88` or `rust, rust-src`.
    /// It has none of NVIDIA's tools.
    pub fn other_rust(packages: &str) -> Result<Self> {
        let text = format!("channels: [conda-forge, nodefaults]\ndependencies: [{packages}]\n");
        Self::from_environment(&text)?.with_context(no_conda)
    }

    /// The pinned tools or, where there is no conda, a Rust and a ptxas that are installed already.
    pub fn pinned_or_installed() -> Result<&'static Self> {
        static INSTALLED: OnceLock<Toolchain> = OnceLock::new();
        Self::try_pinned()?.map_or_else(|| once(&INSTALLED, installed), Ok)
    }

    fn try_pinned() -> Result<Option<&'static Self>> {
        static PINNED: OnceLock<Option<Toolchain>> = OnceLock::new();
        let file = workspace_root().join("environment.yml");
        let create = || Self::from_environment(&fs::read_to_string(file)?);
        Ok(once(&PINNED, create)?.as_ref())
    }

    fn from_environment(text: &str) -> Result<Option<Self>> {
        let bin = conda_prefix(text)?.map(|prefix| prefix.join("bin"));
        Ok(bin.map(|bin| Self::new(bin.clone(), bin)))
    }
}

fn no_conda() -> String {
    format!("cannot create the pinned tool chain: {INSTALL_CONDA}")
}

/// Where the environment that `text` describes is. `None` if it is missing and nothing can create it.
fn conda_prefix(text: &str) -> Result<Option<PathBuf>> {
    let key = cache::fingerprint(text.as_bytes());
    let prefix = cache::user_folder(&format!("env-{key}"))?;
    let created = cache::ensure(&prefix, &key, |lock| {
        let conda =
            ["micromamba", "mamba", "conda"].into_iter().map(which::which).reduce(Result::or).expect("three names")?;
        eprintln!("Creating the tool chain in {}", prefix.display());
        let file = prefix.with_extension("yml");
        fs::write(&file, text)?;
        cmd!(&conda, "env", "create", "--yes", "-p", &prefix, "-f", &file)
            // The installer shares the lock, in case it outlives this process.
            .stdin_file(lock.try_clone()?)
            .stdout_to_stderr()
            .run()
            .with_context(|| format!("{} cannot create the tool chain", conda.display()))?;
        Ok(())
    });
    match created {
        Err(error) if error.is::<which::Error>() => Ok(None),
        created => created.map(|()| Some(prefix)),
    }
}

fn installed() -> Result<Toolchain> {
    let rust = [cmd!("rustc", "--print", "sysroot"), cmd!("rustc", "+nightly", "--print", "sysroot")]
        .iter()
        .filter_map(|query| capture(&query.env("RUSTUP_AUTO_INSTALL", "0").env_remove("LD_LIBRARY_PATH")).ok())
        .map(|sysroot| PathBuf::from(sysroot.trim()))
        .find(|sysroot| builds_for_the_device(sysroot));
    let in_cuda_path = |_| {
        let bin = env::var_os("CUDA_PATH").map(|cuda| Path::new(&cuda).join("bin"));
        which::which_in("ptxas", bin, ".")
    };
    let ptxas = which::which("ptxas").or_else(in_cuda_path).ok();

    if let (Some(sysroot), Some(cuda_bin)) = (&rust, ptxas.as_deref().and_then(Path::parent)) {
        return Ok(Toolchain::new(sysroot.join("bin"), cuda_bin.to_owned()));
    }
    let missing = [
        rust.is_none().then_some("run `rustup component add rust-src llvm-tools`"),
        ptxas.is_none().then_some("install the CUDA toolkit, with `ptxas` on PATH or under CUDA_PATH"),
    ];
    let missing: Vec<_> = missing.into_iter().flatten().collect();
    bail!("no tool chain for the GPU was found. Either {INSTALL_CONDA}; or {}", missing.join(", and "))
}

fn builds_for_the_device(sysroot: &Path) -> bool {
    let rustlib = sysroot.join("lib/rustlib");
    let has_llvm = |host: fs::DirEntry| which::which_in("llc", Some(host.path().join("bin")), ".").is_ok();
    rustlib.join("src/rust/library").is_dir() && fs::read_dir(rustlib).is_ok_and(|hosts| hosts.flatten().any(has_llvm))
}
