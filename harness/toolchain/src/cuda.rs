//! NVIDIA's tools: ptxas, nvdisasm and nvcc.

use std::collections::BTreeMap;
use std::{fmt, fs};

use anyhow::{Context, Result};
use duct::cmd;

use crate::{Sass, Toolchain, capture, sass};

/// Machine code, as ptxas writes it.
#[derive(Debug)]
pub struct Cubin(pub Vec<u8>);

/// Why ptxas refused a file.
#[derive(Debug)]
pub struct Rejection {
    pub errors: Vec<Diagnostic>,
}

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
    pub fn assemble(&self, ptx: &str, sm: &str) -> Result<Cubin> {
        let verdict = self.try_assemble(ptx, sm)?;
        verdict.with_context(|| format!("ptxas rejects the PTX for {sm}"))
    }

    /// As [`Toolchain::assemble`], with ptxas's verdict apart from a failure to run it.
    pub fn try_assemble(&self, ptx: &str, sm: &str) -> Result<Result<Cubin, Rejection>> {
        let number = sm.strip_prefix("sm_").and_then(|number| number.parse().ok());
        let sm = if matches!(number, Some(..50u32)) { "sm_50" } else { sm };
        let scratch = tempfile::tempdir()?;
        fs::write(scratch.path().join("in.ptx"), ptx)?;
        let output = cmd!(self.cuda_bin.join("ptxas"), "-arch", sm, "in.ptx", "-o", "out.cubin")
            .dir(scratch.path())
            .stderr_capture()
            .unchecked()
            .run()
            .context("cannot start ptxas")?;
        if output.status.success() {
            return Ok(Ok(Cubin(fs::read(scratch.path().join("out.cubin"))?)));
        }
        let log = String::from_utf8_lossy(&output.stderr);
        let rejection = Rejection::parse(&log, ptx);
        anyhow::ensure!(!rejection.errors.is_empty(), "ptxas: {}\n{log}", output.status);
        Ok(Err(rejection))
    }

    /// Each kernel's machine instructions, by the kernel's name.
    pub fn disassemble(&self, cubin: &Cubin) -> Result<BTreeMap<String, Sass>> {
        let file = tempfile::NamedTempFile::new()?;
        fs::write(&file, &cubin.0)?;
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

    fn run_nvcc(&self, source: &str, sm: &str, options: &'static [&str]) -> Result<String> {
        let scratch = tempfile::tempdir()?;
        fs::write(scratch.path().join("kernels.cu"), source)?;
        let nvcc = cmd!(
            self.cuda_bin.join("nvcc"),
            "--ptx",
            "--std=c++17",
            "--gpu-architecture",
            sm,
            "--compiler-bindir",
            self.cuda_bin.join("x86_64-conda-linux-gnu-g++"),
            "--include-path",
            self.cuda_bin.join("../targets/x86_64-linux/include"),
            "kernels.cu",
        );
        let nvcc = nvcc.before_spawn(move |command| {
            command.args(options);
            Ok(())
        });
        capture(&nvcc.dir(scratch.path())).context("nvcc failed")?;
        Ok(fs::read_to_string(scratch.path().join("kernels.ptx"))?)
    }
}

impl Rejection {
    /// Reads lines such as `ptxas in.ptx, line 30; error   : Unknown modifier '.foo'`.
    fn parse(log: &str, ptx: &str) -> Self {
        let sources: Vec<_> = ptx.lines().collect();
        let diagnostic = |text: &str| {
            let (place, message) = text.split_once(" : ")?;
            let place = place.trim_end();
            let place = place.strip_suffix("error").or(place.strip_suffix("fatal"))?;
            let line = place.split_once(", line ");
            let line = line.and_then(|(_, line)| line.trim_end_matches([';', ' ']).parse().ok());
            let source = line.and_then(|line: usize| sources.get(line.checked_sub(1)?));
            (message != "Ptx assembly aborted due to errors").then(|| Diagnostic {
                line,
                source: source.unwrap_or(&"").trim().to_owned(),
                message: message.to_owned(),
            })
        };
        let errors = log.lines().filter_map(diagnostic).collect();
        Self { errors }
    }
}

impl fmt::Display for Rejection {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        self.errors.iter().try_for_each(|error| match error.line {
            Some(line) => writeln!(f, "line {line}, `{}`: {}", error.source, error.message),
            None => writeln!(f, "{}", error.message),
        })
    }
}

impl std::error::Error for Rejection {}
