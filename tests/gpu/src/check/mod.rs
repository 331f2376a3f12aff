//! Runs one test, and judges its results.
//!
//! For a kernel of calls that is: make jobs (`batch`), launch them (`calls`), and judge what they did (`verify`) by
//! plain arithmetic ([`launch::model`]).

mod batch;
mod calls;
mod litmus;
mod values;
mod verify;

use anyhow::Result;
use launch::{Device, Grid, Program};
use serde::{Deserialize, Serialize};

use crate::plan::{Script, Test, kernel_name};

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
pub struct Loaded {
    /// With a peer, the threads of a `Sys` case are spread over the two. All buffers are on the first.
    programs: Vec<(Program, Device)>,
}

impl Loaded {
    pub fn new(device: Device, ptx: &str) -> Result<Self> {
        let devices = [device.peer()?, Some(device)].into_iter().rev().flatten();
        Ok(Self { programs: devices.map(|device| Ok((device.load(ptx)?, device))).collect::<Result<_>>()? })
    }

    /// Runs `test`, or `only` one of its cases. A kernel's fault is the error.
    ///
    /// # Safety
    /// On a GPU, the PTX was built from a module that has `test` at `index`.
    pub unsafe fn check(&self, index: usize, test: &Test, only: Option<usize>) -> Result<Vec<Run>> {
        let kernel = kernel_name(index);
        // SAFETY: the caller's contract.
        unsafe {
            match test {
                Test::Calls(calls) => calls::check(self, &kernel, &calls.cases, only),
                Test::Litmus(litmus) => litmus::check(self, &kernel, litmus),
                Test::Script(script) => self.check_script(&kernel, script),
            }
        }
    }

    /// # Safety
    /// `kernel` is `script`'s.
    unsafe fn check_script(&self, kernel: &str, script: &Script) -> Result<Vec<Run>> {
        let (device, stream) = (self.device(), &self.device().stream);
        let (memory, out) =
            (stream.alloc_zeros::<u32>(SCRIPT_WORDS)?, stream.clone_htod(&vec![u32::MAX; script.grid.size()])?);
        // SAFETY: the caller's contract, and both buffers are as a script expects.
        unsafe { self.run(kernel, script.grid, 1, |_| [&memory, &out].map(|it| device.address(it, 0)).into()) }?;
        let found = stream.clone_dtoh(&out)?;
        let wrong = found.iter().zip(&script.expected).enumerate().find(|(_, (found, right))| found != right);
        let mistake =
            wrong.map(|(thread, (found, right))| format!("gave thread {thread} the value {found}, not {right}"));
        let (check, case) = ("script".to_owned(), script.name.clone());
        Ok(vec![Run { check, case, calls: out.len(), mistake, ..Run::default() }])
    }

    fn device(&self) -> &Device {
        &self.programs[0].1
    }

    /// Runs `kernel` on that many `devices` at once, and waits. `words` gets each one's number.
    ///
    /// # Safety
    /// As for [`Device::launch`].
    unsafe fn run(&self, kernel: &str, grid: Grid, devices: usize, words: impl Fn(usize) -> Vec<u64>) -> Result<()> {
        // The buffers are filled before a peer starts.
        self.device().finish()?;
        let programs = &self.programs[..devices];
        for (number, (program, device)) in programs.iter().enumerate() {
            // SAFETY: the caller's contract.
            unsafe { device.launch(program, kernel, grid, &words(number)) }?;
        }
        programs.iter().try_for_each(|(_, device)| device.finish().map(drop))
    }
}
