//! Builds the three contenders.

use std::collections::BTreeSet;

use anyhow::{Result, ensure};
use launch::sim;
use serde::{Deserialize, Serialize};
use toolchain::{Target, Toolchain};

/// The same kernels, written in three ways.
#[derive(Serialize, Deserialize)]
pub struct Ptx {
    pub ours: String,
    pub builtin: String,
    pub libcudacxx: String,
}

impl Ptx {
    /// Builds them with the pinned tool chain, for a GPU's compute capability: 90 for an H100.
    pub fn build(capability: u32) -> Result<Self> {
        ensure!(capability >= 70, "the benchmark needs a GPU of sm_70 or newer, not sm_{capability}");
        // Only these targets change the kernels; a newer GPU's driver compiles their PTX.
        let target = match capability {
            90.. => Target::new("sm_90")?.with_ptx(83),
            80.. => Target::new("sm_80")?,
            _ => Target::new("sm_70")?.with_ptx(70),
        };
        let tools = Toolchain::pinned()?;
        let shapes = include_str!("../peers/shapes.cuh");
        let peer = |source: &str| tools.nvcc(&source.replace("#include \"shapes.cuh\"", shapes), target.name());
        Ok(Self {
            ours: tools.build_crate("bench-kernels", &target)?,
            builtin: peer(include_str!("../peers/builtin.cu"))?,
            libcudacxx: peer(include_str!("../peers/libcudacxx.cu"))?,
        })
    }

    /// Ours, the built-ins' and libcu++'s.
    pub fn texts(&self) -> [&str; 3] {
        [&self.ours, &self.builtin, &self.libcudacxx]
    }

    /// The names of each one's kernels.
    pub fn kernels(&self) -> Result<Vec<BTreeSet<String>>> {
        let names = |text| Ok(sim::Module::from_ptx(text)?.kernels().map(String::from).collect());
        self.texts().into_iter().map(names).collect()
    }
}
