//! Runs one test, and judges its results.
//!
//! For a kernel of calls that is: make jobs (`batch`), launch them (`calls`), and judge what they did (`verify`) by
//! plain arithmetic (`model`).

mod batch;
mod calls;
mod litmus;
mod model;
mod values;
mod verify;

use anyhow::Result;
use launch::{Device, Program};
use serde::{Deserialize, Serialize};

use crate::plan::{Module, Script, Test, kernel_name};

/// The words of `memory` in a script.
const SCRIPT_WORDS: usize = 4096;

/// One case under one check, in one place.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Run {
    pub check: String,
    pub case: String,
    /// For a litmus test, its trials.
    pub calls: usize,
    pub mistake: Option<String>,
    /// The trials of a litmus test that had the weak outcome.
    pub weak: usize,
    /// Whether the simulator found a race in a litmus test.
    pub raced: bool,
}

/// A module that is ready to run.
pub struct Loaded<'a> {
    module: &'a Module,
    device: Device,
    program: Program,
}

impl<'a> Loaded<'a> {
    /// # Safety
    /// On a GPU, `ptx` was built from `module`.
    pub unsafe fn new(device: Device, module: &'a Module, ptx: &str) -> Result<Self> {
        Ok(Self { module, program: device.load(ptx)?, device })
    }

    /// Runs the module's test number `index`, or `only` one of its cases. A kernel's fault is the error.
    pub fn check(&self, index: usize, only: Option<usize>) -> Result<Vec<Run>> {
        let kernel = kernel_name(index);
        // SAFETY: by `new`'s contract, this kernel is that test's.
        unsafe {
            match &self.module.tests[index] {
                Test::Calls(calls) => calls::check(self, &kernel, &calls.cases, only),
                Test::Litmus(litmus) => litmus::check(self, &kernel, litmus),
                Test::Script(script) => self.check_script(&kernel, script),
            }
        }
    }

    /// # Safety
    /// `kernel` is `script`'s.
    unsafe fn check_script(&self, kernel: &str, script: &Script) -> Result<Vec<Run>> {
        let memory = self.device.upload(&[0u32; SCRIPT_WORDS])?;
        let out = self.device.upload(&vec![u32::MAX; script.grid.size()])?;
        // SAFETY: the caller's contract, and both buffers are as a script expects.
        unsafe { self.program.run(kernel, script.grid, (memory.ptr(), out.ptr())) }?;
        let mistake = (0..).zip(out.read()?).find_map(|(thread, found)| {
            let expected = (script.expected)(thread);
            (found != expected).then(|| format!("gave thread {thread} the value {found}, not {expected}"))
        });
        let (check, case) = ("script".to_owned(), script.name.clone());
        Ok(vec![Run { check, case, calls: out.len(), mistake, ..Run::default() }])
    }

    fn is_gpu(&self) -> bool {
        matches!(self.device, Device::Gpu(_))
    }
}
