//! NVIDIA's tools: ptxas, nvdisasm and nvcc.

use std::collections::BTreeMap;
use std::fs;

use anyhow::{Context, Result, anyhow};
use duct::cmd;

use crate::{Sass, Toolchain, capture, sass};

/// One of ptxas's errors.
#[derive(Debug, PartialEq, Eq)]
pub struct Diagnostic {
    /// Counted from 1. `None` for an error about the whole file.
    pub line: Option<usize>,
    /// The PTX on that line, trimmed.
    pub source: String,
    pub message: String,
}

impl Toolchain {
    /// Assembles `ptx` for the GPU `sm`, which may be newer than the file's `.target`.
    ///
    /// ptxas makes no code for GPUs below sm_50, so those get sm_50's. The file's own `.target` still
    /// decides which instructions it may use.
    pub fn assemble(&self, ptx: &str, sm: &str) -> Result<Vec<u8>> {
        self.try_assemble(ptx, sm)?.map_err(|errors| anyhow!("ptxas rejects the PTX for {sm}: {errors:#?}"))
    }

    /// As [`Toolchain::assemble`], with ptxas's verdict apart from a failure to run it.
    pub fn try_assemble(&self, ptx: &str, sm: &str) -> Result<Result<Vec<u8>, Vec<Diagnostic>>> {
        let number = sm.strip_prefix("sm_").and_then(|number| number.parse().ok());
        let sm = if matches!(number, Some(..50u32)) { "sm_50" } else { sm };
        let scratch = tempfile::tempdir()?;
        fs::write(scratch.path().join("in.ptx"), ptx)?;
        let ptxas = cmd!(self.cuda_bin.join("ptxas"), "-arch", sm, "in.ptx", "-o", "out.cubin").dir(scratch.path());
        let output = ptxas.stderr_capture().unchecked().run().context("cannot start ptxas")?;
        if output.status.success() {
            return Ok(Ok(fs::read(scratch.path().join("out.cubin"))?));
        }
        let (log, sources) = (String::from_utf8_lossy(&output.stderr), Vec::from_iter(ptx.lines()));
        let errors = Vec::from_iter(log.lines().filter_map(|text| Diagnostic::parse(text, &sources)));
        anyhow::ensure!(!errors.is_empty(), "ptxas: {}\n{log}", output.status);
        Ok(Err(errors))
    }

    /// Each kernel's machine instructions, by the kernel's name.
    pub fn disassemble(&self, cubin: &[u8]) -> Result<BTreeMap<String, Sass>> {
        let file = tempfile::NamedTempFile::new()?;
        fs::write(&file, cubin)?;
        let listing = capture(&cmd!(self.cuda_bin.join("nvdisasm"), "-c", file.path()));
        Ok(sass::parse(&listing.context("nvdisasm failed")?))
    }

    /// Compiles CUDA C++17 to PTX for `sm`. libcu++ is on the include path.
    pub fn nvcc(&self, source: &str, sm: &str) -> Result<String> {
        self.run_nvcc(source, sm, &[])
    }

    /// As [`Toolchain::nvcc`], with the lines of `kernels.cu` for the simulator's reports.
    pub fn nvcc_with_lines(&self, source: &str, sm: &str) -> Result<String> {
        self.run_nvcc(source, sm, &["--generate-line-info"])
    }

    fn run_nvcc(&self, source: &str, sm: &str, options: &[&str]) -> Result<String> {
        let (scratch, bin) = (tempfile::tempdir()?, self.cuda_bin.display());
        fs::write(scratch.path().join("kernels.cu"), source)?;
        let compiler = format!("--compiler-bindir={bin}/x86_64-conda-linux-gnu-g++");
        let headers = format!("--include-path={bin}/../targets/x86_64-linux/include");
        let arguments = [&["--ptx", "--std=c++17", "-arch", sm, &compiler, &headers, "kernels.cu"], options].concat();
        capture(&cmd(self.cuda_bin.join("nvcc"), arguments).dir(scratch.path())).context("nvcc failed")?;
        Ok(fs::read_to_string(scratch.path().join("kernels.ptx"))?)
    }
}

impl Diagnostic {
    /// Reads a line such as `ptxas in.ptx, line 30; error   : Unknown modifier '.foo'`.
    fn parse(text: &str, sources: &[&str]) -> Option<Self> {
        let (place, message) = text.split_once(" : ").filter(|it| it.1 != "Ptx assembly aborted due to errors")?;
        let place = place.trim_end().strip_suffix("error").or(place.trim_end().strip_suffix("fatal"))?;
        let line = place.split_once(", line ").and_then(|(_, line)| line.trim_end_matches([';', ' ']).parse().ok());
        let source = line.and_then(|line: usize| sources.get(line.checked_sub(1)?)).unwrap_or(&"");
        Some(Self { line, source: source.trim().to_owned(), message: message.to_owned() })
    }
}
