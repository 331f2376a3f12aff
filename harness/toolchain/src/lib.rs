//! The pinned Rust and CUDA tools, and what they make of a kernel: Rust → PTX → machine code.
//!
//! ```no_run
//! use toolchain::{Profile, Target, Toolchain};
//!
//! let tools = Toolchain::pinned()?;
//! let target = Target::new("sm_90")?.with_ptx(83);
//! let ptx = tools.build_crate("example-kernels", &["histogram"], &target)?;
//! let sass = tools.disassemble(&tools.assemble(&ptx, "sm_90")?)?;
//! println!("{} instructions", sass["count_bytes"].len());
//!
//! let source = "#[nvptx_kernel::kernel] fn k() { nvptx_atomics::nanosleep(9) }";
//! println!("{}", tools.compile(source, &target, Profile::Release)?);
//! # anyhow::Ok(())
//! ```
//!
//! Every method may be called from several threads and processes at once.

pub mod cache;
mod cargo;
mod cuda;
mod environment;
mod rustc;
mod sass;
mod sysroot;
mod target;

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use anyhow::{Context, Result, ensure};
use duct::Expression;

pub use cuda::Diagnostic;
pub use duct;
pub use nvptx_atomics_build::{Built, Kernels};
pub use rustc::Profile;
pub use sass::{Instruction, Sass};
pub use target::Target;

/// rustc's name for the device.
pub const DEVICE_TRIPLE: &str = "nvptx64-nvidia-cuda";

/// The root of the checkout.
pub fn workspace_root() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).ancestors().nth(2).expect("harness/toolchain")
}

/// A Rust that can build for the device, and NVIDIA's tools.
pub struct Toolchain {
    /// Where `cargo` and `rustc` are.
    rust_bin: PathBuf,
    /// Where `ptxas` and its companions are.
    cuda_bin: PathBuf,
    version: OnceLock<String>,
    dependencies: rustc::DependenciesByCpu,
}

impl Toolchain {
    fn new(rust_bin: PathBuf, cuda_bin: PathBuf) -> Self {
        Self { rust_bin, cuda_bin, version: OnceLock::new(), dependencies: Default::default() }
    }

    /// The folder of `cargo` and `rustc`. In the pinned tool chain it holds every other program too.
    pub fn rust_bin(&self) -> &Path {
        &self.rust_bin
    }

    /// One of Rust's programs, such as `cargo`, set up to run in the checkout and to start only
    /// programs of the same Rust.
    pub fn rust<A: Into<OsString>>(&self, program: &str, arguments: impl IntoIterator<Item = A>) -> Expression {
        self.rust_in(workspace_root(), program, arguments)
    }

    /// As [`Toolchain::rust`], in another folder.
    pub fn rust_in(&self, folder: &Path, program: &str, words: impl IntoIterator<Item: Into<OsString>>) -> Expression {
        let mut path = OsString::from(&self.rust_bin);
        path.push(if cfg!(windows) { ";" } else { ":" });
        path.push(std::env::var_os("PATH").unwrap_or_default());
        duct::cmd(self.rust_bin.join(program), words)
            .dir(folder)
            .env("PATH", path)
            // An outer cargo points this at its own compiler library, which decides the sysroot.
            .env_remove("LD_LIBRARY_PATH")
            .env("CARGO", self.rust_bin.join("cargo"))
            .env("RUSTC", self.rust_bin.join("rustc"))
            .env("RUSTDOC", self.rust_bin.join("rustdoc"))
    }
}

/// Runs `command` quietly and returns its output. A failure's error holds what it printed.
pub fn capture(command: &Expression) -> Result<String> {
    let output = command.stdout_capture().stderr_capture().unchecked().run();
    let output = output.with_context(|| format!("cannot start {command:?}"))?;
    let errors = String::from_utf8_lossy(&output.stderr);
    ensure!(output.status.success(), "{}\n{errors}", output.status);
    Ok(String::from_utf8(output.stdout)?)
}

/// `OnceLock::get_or_try_init`, which is not stable. Racing threads may each call `make`.
fn once<T>(cell: &OnceLock<T>, make: impl FnOnce() -> Result<T>) -> Result<&T> {
    cell.get().map_or_else(|| make().map(|value| cell.get_or_init(|| value)), Ok)
}
