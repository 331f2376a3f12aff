//! The module with source lines. The linker strips them, so this one is rustc's own output, after LTO.

use crate::Error;
use crate::outputs::read;
use crate::rust::{Rust, capture};
use std::path::{Path, PathBuf};

pub struct Lines {
    assembly: PathBuf,
    bitcode: PathBuf,
}

impl Lines {
    pub fn new(folder: &Path) -> Self {
        Self { assembly: folder.join("lines.ptx"), bitcode: folder.join("lines.bc") }
    }

    pub fn rustc_arguments(&self) -> [String; 2] {
        [format!("--emit=asm={}", self.assembly.display()), format!("--emit=llvm-bc={}", self.bitcode.display())]
    }

    /// The whole module. LTO leaves out `compiler_builtins`, so a call such as `memcmp` is linked here from `builtins`.
    pub fn module(&self, rust: &Rust, builtins: Option<&Path>, rustflags: &[String]) -> Result<String, Error> {
        let ptx = read(&self.assembly)?;
        let Some(builtins) = builtins.filter(|_| ptx.contains(".extern .func")) else { return Ok(ptx) };
        let (linked, cause) = (self.bitcode.with_extension("linked.bc"), "cannot link the module with source lines");
        let mut link = rust.tool("llvm-link")?;
        link.args(["--only-needed", "--internalize", "--ignore-non-bitcode", "-o"]);
        capture(link.args([&linked, &self.bitcode, builtins]), cause)?;

        let target = rustflags.iter().filter_map(|flag| match flag.split_once('=')? {
            ("-Ctarget-cpu", cpu) => Some(format!("-mcpu={cpu}")),
            ("-Ctarget-feature", features) => Some(format!("-mattr={features}")),
            _ => None,
        });
        capture(rust.tool("llc")?.args(target).args(["-o", "-"]).arg(linked), cause)
    }
}
