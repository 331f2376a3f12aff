//! Builds the three contenders.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Result, ensure};
use serde::{Deserialize, Serialize};
use toolchain::{Sass, Target, Toolchain};

use crate::cases::CASES;
use crate::source::{Kernel, sources};

/// The three ways in which each kernel is written, in the order of every array of three here.
pub const CONTENDERS: [&str; 3] = ["nvptx-atomics", "built-in", "libcu++"];
pub const OURS: usize = 0;
pub const BUILTIN: usize = 1;
pub const LIBCUDACXX: usize = 2;

/// The same kernels, written by each contender.
#[derive(Serialize, Deserialize)]
pub struct Ptx(pub [String; 3]);

impl Ptx {
    /// Builds them with the pinned tool chain, for a GPU's compute capability: 90 for an H100.
    pub fn build(capability: u32) -> Result<Self> {
        let level = target(capability)?.level()?;
        let cases = CASES.iter().filter(|it| it.name == it.kernel.name && it.gate.iter().all(|gate| level.meets(gate)));
        Self::of("bench", capability, cases.map(|case| &case.kernel))
    }

    /// The whole kernels, and these. `name` is for the build's folder.
    pub(crate) fn of<'a>(name: &str, capability: u32, kernels: impl IntoIterator<Item = &'a Kernel>) -> Result<Self> {
        let (tools, target, [ours, builtin, libcudacxx]) =
            (Toolchain::pinned()?, target(capability)?, sources(kernels));
        let ours = tools.build_source(&format!("{name}-{capability}"), &ours, &target)?;
        Ok(Self([ours, tools.nvcc(&builtin, target.name())?, tools.nvcc(&libcudacxx, target.name())?]))
    }

    /// The names of each one's kernels.
    pub fn kernels(&self) -> [BTreeSet<String>; 3] {
        let name = |entry: &str| entry.split('(').next().unwrap_or_default().to_owned();
        self.0.each_ref().map(|text| text.split(".entry ").skip(1).map(name).collect())
    }

    /// Each one's kernels, through one ptxas.
    pub fn machine_code(&self, sm: &str) -> Result<Vec<BTreeMap<String, Sass>>> {
        let tools = Toolchain::pinned()?;
        self.0.iter().map(|ptx| tools.disassemble(&tools.assemble(ptx, sm)?)).collect()
    }
}

/// Only these targets change the kernels; a newer GPU's driver compiles their PTX.
fn target(capability: u32) -> Result<Target> {
    ensure!(capability >= 70, "the benchmark needs a GPU of sm_70 or newer, not sm_{capability}");
    Ok(match capability {
        90.. => Target::new("sm_90")?.with_ptx(83),
        80.. => Target::new("sm_80")?,
        _ => Target::new("sm_70")?.with_ptx(70),
    })
}
