//! Counts bytes, and checks the counts against a plain loop.

use anyhow::Result;
use example_kernels::histogram::{self, BINS};
use launch::{Device, Program, launch};

use crate::{ensure_same, problem_size, seeded, skewed};

/// The number of times that each byte occurs in `input`, which is shorter than 4 GiB. A wrong count is an error.
///
/// # Safety
/// `program` is the `histogram` example, loaded on `device`.
pub unsafe fn count(device: &Device, program: &Program, input: &[u8]) -> Result<Vec<u64>> {
    let (bytes, totals, grid) = (device.upload(input)?, device.upload(&[0; BINS])?, device.full_grid());
    // SAFETY: the length is the buffer's, and there is a total for each bin.
    unsafe { launch!(program, grid, histogram::count_bytes(bytes.const_ptr(), bytes.len(), totals.ptr())) }?;
    let mut expected = [0; BINS];
    for &byte in input {
        expected[usize::from(byte)] += 1;
    }
    let counts = totals.read()?;
    ensure_same("count", &counts, &expected)?;
    Ok(counts)
}

pub(crate) fn run(device: &Device, program: &Program) -> Result<String> {
    let mut rng = seeded();
    let bytes: Vec<_> = (0..problem_size(device)).map(|_| skewed(&mut rng, BINS) as u8).collect();
    // SAFETY: the contract of `Example::run`.
    unsafe { count(device, program, &bytes) }?;
    Ok(format!("the counts of {} bytes match a plain loop", bytes.len()))
}
