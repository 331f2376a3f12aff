//! Runs the cases of one kernel.

use anyhow::Result;
use gpu_cases::{Case, Kernel, Op, Team};
use gpu_kernels::harness::{EXIT, Job, Place};
use launch::{Buffer, Device, Grid};

use crate::Loaded;
use crate::batch::Batch;
use crate::report::Report;
use crate::verify::Finished;

/// With 256 threads in each, these blocks have 102,400.
const CONTENDING_BLOCKS: usize = 400;

/// The device's copies of a batch, which are kept for the next of the same size.
struct Buffers {
    memory: Buffer<u128>,
    jobs: Buffer<Job>,
    results: Buffer<u128>,
}

/// # Safety
/// `loaded` has `kernel`.
pub unsafe fn check(loaded: &Loaded<'_>, kernel: &Kernel, report: &mut Report) -> Result<()> {
    let warp_size = loaded.device.warp_size() as usize;
    let blocks = if warp_size > 1 { CONTENDING_BLOCKS } else { 2 };
    let mut buffers = None;
    let mut run = |check, batch: Batch| -> Result<()> {
        // SAFETY: the caller's contract, and each batch is made for the kernel's cases.
        let (memory, results) = unsafe { launch(loaded, kernel, &batch, &mut buffers) }?;
        let mistakes = Finished { cases: &kernel.cases, batch: &batch, memory, results, warp_size }.mistakes();
        let mut calls = vec![0; kernel.cases.len()];
        batch.jobs.iter().filter(|job| job.case != EXIT).for_each(|job| calls[job.case as usize] += 1);
        for (number, case) in kernel.cases.iter().enumerate().filter(|(number, _)| calls[*number] > 0) {
            let mistake = mistakes.get(&(number as u32)).map(|mistake| format!("in {:?}: {mistake}", batch.place));
            report.record(loaded.module, check, &case.name, calls[number], mistake);
        }
        Ok(())
    };
    for place in [Place::Global, Place::Shared, Place::Stack, Place::Remote] {
        let choose = |wanted: fn(&Case) -> bool| {
            Vec::from_iter((0..).zip(&kernel.cases).filter(|(_, case)| case.places.contains(&place) && wanted(case)))
        };
        let cases = choose(|case| matches!(case.team, Team::Thread | Team::Aggregate));
        if !cases.is_empty() {
            run("edge values", Batch::edges(&cases, place))?;
        }
        let cases = choose(|case| case.team != Team::Thread);
        if !cases.is_empty() {
            run("lane patterns", Batch::lanes(&cases, place, blocks / 2 * 2, warp_size))?;
        }
        if place != Place::Stack {
            for case in choose(|case| case.contended && !matches!(case.op, Op::Load | Op::Wait)) {
                run("contention", Batch::contended(case, place, blocks, warp_size > 1))?;
            }
        }
    }
    Ok(())
}

/// Returns the memory and the results.
///
/// # Safety
/// `loaded` has `kernel`, and each job meets the contract of its case.
unsafe fn launch(
    loaded: &Loaded<'_>,
    kernel: &Kernel,
    batch: &Batch,
    kept: &mut Option<Buffers>,
) -> Result<(Vec<u128>, Vec<u128>)> {
    let device = loaded.device;
    let Buffers { memory, jobs, results } = match kept {
        Some(kept) if (kept.memory.len(), kept.jobs.len()) == (batch.memory.len(), batch.jobs.len()) => {
            kept.memory.write(&batch.memory)?;
            kept.jobs.write(&batch.jobs)?;
            kept
        }
        _ => kept.insert(Buffers {
            memory: device.upload(&batch.memory)?,
            jobs: device.upload(&batch.jobs)?,
            results: device.upload(&vec![0; batch.jobs.len()])?,
        }),
    };
    let threads = if matches!(device, Device::Host) { 2 } else { batch.block_jobs };
    let grid = Grid::new(batch.blocks() as u32, threads as u32);
    let arguments = (batch.place, memory.ptr(), jobs.const_ptr(), results.ptr(), batch.block_jobs);
    let twin = loaded.twin(loaded.host.calls, &kernel.name, |_, _, _, _, _| ())?;
    // SAFETY: the caller's contract.
    unsafe { loaded.program.launch(grid, arguments, &kernel.name, twin) }?;
    Ok((memory.read()?, results.read()?))
}
