//! Counts bytes, and checks the counts against a plain loop.

use std::io::Read;

use anyhow::{Context, Result};
use example_kernels::histogram::{self, BINS};
use launch::{Device, Program, launch};

use crate::{ensure_same, problem_size, seeded, skewed};

/// Bytes for each launch. An input may be larger than the device's memory.
const CHUNK: u64 = 64 << 20;

/// The number of times that each byte occurs in `input`. A wrong count is an error.
///
/// # Safety
/// `program` is the `histogram` example, loaded on `device`.
pub unsafe fn count(device: &Device, program: &Program, mut input: impl Read) -> Result<Vec<u64>> {
    let totals = device.upload(&[0; BINS])?;
    let mut expected = [0; BINS];
    let mut chunk = Vec::new();
    loop {
        chunk.clear();
        let read = input.by_ref().take(CHUNK).read_to_end(&mut chunk);
        if read.context("cannot read the input")? == 0 {
            break;
        }
        let (bytes, grid) = (device.upload(&chunk)?, device.full_grid());
        // SAFETY: the length is the buffer's, and there is a total for each bin.
        unsafe { launch!(program, grid, histogram::count_bytes(bytes.const_ptr(), bytes.len(), totals.ptr())) }?;
        for &byte in &chunk {
            expected[usize::from(byte)] += 1;
        }
    }
    let counts = totals.read()?;
    ensure_same("count", &counts, &expected)?;
    Ok(counts)
}

pub(crate) fn run(device: &Device, program: &Program) -> Result<String> {
    let mut rng = seeded();
    let bytes: Vec<_> = (0..problem_size(device)).map(|_| skewed(&mut rng, BINS) as u8).collect();
    // SAFETY: the contract of `Example::run`.
    unsafe { count(device, program, bytes.as_slice()) }?;
    Ok(format!("the counts of {} bytes match a plain loop", bytes.len()))
}
