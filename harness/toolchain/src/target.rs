//! What to build for.

use std::fmt;

use anyhow::{Error, Result};
use nvptx_atomics_spec::{Level, Table};

/// The newest PTX that the pinned ptxas reads.
const NEWEST_ASSEMBLED_PTX: u32 = 88;

/// A `target-cpu` and a PTX version.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Target {
    name: String,
    own_ptx: u32,
    ptx: u32,
}

impl Target {
    /// A target such as `sm_90a`, at its own PTX version. The error lists the valid names.
    pub fn new(name: &str) -> Result<Self> {
        Ok(Table::builtin().target(name).map_err(Error::msg)?.into())
    }

    /// A target as `--sm` takes it: `90a` or `sm_90a`.
    pub fn from_flag(text: &str) -> Result<Self> {
        Self::new(&format!("sm_{}", text.trim_start_matches("sm_")))
    }

    /// Every target, the oldest first.
    pub fn all() -> impl DoubleEndedIterator<Item = Self> {
        Table::builtin().targets().iter().map(Self::from)
    }

    /// Raises the PTX version to at least `version`: 83 for 8.3.
    pub fn with_ptx(mut self, version: u32) -> Self {
        self.ptx = self.ptx.max(version);
        self
    }

    pub fn name(&self) -> &str {
        &self.name
    }

    /// The PTX version of the output: 83 for 8.3.
    pub fn ptx(&self) -> u32 {
        self.ptx
    }

    /// Whether the pinned ptxas reads this target's PTX.
    pub fn assembles(&self) -> bool {
        self.ptx <= NEWEST_ASSEMBLED_PTX
    }

    /// Whether a GPU of this compute capability runs it: 90 for 9.0.
    pub fn runs_on_gpu(&self, capability: u32) -> bool {
        Table::builtin().target(&self.name).is_ok_and(|target| target.runs_on(&format!("sm_{capability}a")))
    }

    /// The features of `nvptx-atomics` that promise this target and its PTX version.
    pub fn features(&self) -> Vec<String> {
        vec![self.name.clone(), format!("ptx_{}", self.ptx)]
    }

    /// Those features, and all that they enable.
    pub fn level(&self) -> Result<Level> {
        Table::builtin().level(self.features()).map_err(Error::msg)
    }

    /// The flags that select this target.
    pub fn rustflags(&self) -> Vec<String> {
        let version = (self.ptx > self.own_ptx).then(|| format!("-Ctarget-feature=+ptx{}", self.ptx));
        [format!("-Ctarget-cpu={}", self.name)].into_iter().chain(version).collect()
    }
}

impl From<&nvptx_atomics_spec::Target> for Target {
    fn from(target: &nvptx_atomics_spec::Target) -> Self {
        Self { name: target.name.clone(), own_ptx: target.ptx.number(), ptx: target.ptx.number() }
    }
}

impl fmt::Display for Target {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.features().join("+"))
    }
}
