//! Runs the cases of one kernel.

use anyhow::Result;
use gpu_kernels::layout::{EXIT, Job, Place, SLOTS};
use launch::{Buffer, Grid};

use super::batch::Batch;
use super::verify::Finished;
use super::{Loaded, Run};
use crate::plan::{Case, Op, Team};

/// The threads that contend, on a GPU and on the simulator. A CAS loop's cost grows with the square of a block.
const CONTENDERS: [Grid; 2] = [Grid::new(400, SLOTS as u32), Grid::new(2, 64)];
/// The blocks whose lanes form patterns, likewise. Two blocks have every pattern.
const PATTERN_BLOCKS: [usize; 2] = [400, 4];

/// The device's copies of a batch, which are kept for the next of the same size.
struct Buffers {
    memory: Buffer<u128>,
    jobs: Buffer<Job>,
    results: Buffer<u128>,
}

/// # Safety
/// `kernel` has `cases`.
pub unsafe fn check(loaded: &Loaded, kernel: &str, cases: &[Case], only: Option<usize>) -> Result<Vec<Run>> {
    let scale = usize::from(!loaded.is_gpu());
    let (mut buffers, mut runs) = (None, Vec::new());
    let mut run = |check: &str, batch: Batch| -> Result<()> {
        // SAFETY: the caller's contract, and each batch is made for the kernel's cases.
        let (memory, results) = unsafe { launch(loaded, kernel, &batch, &mut buffers) }?;
        let mistakes = Finished { cases, batch: &batch, memory, results }.mistakes();
        let mut calls = vec![0; cases.len()];
        batch.jobs.iter().filter(|job| job.case != EXIT).for_each(|job| calls[job.case as usize] += 1);
        for ((number, case), calls) in (0..).zip(cases).zip(calls).filter(|(_, calls)| *calls > 0) {
            let mistake = mistakes.get(&number).map(|mistake| format!("in {:?}: {mistake}", batch.place));
            runs.push(Run { check: check.to_owned(), case: case.name.clone(), calls, mistake, ..Run::default() });
        }
        Ok(())
    };
    let chosen =
        Vec::from_iter((0..).zip(cases).filter(|(number, _)| only.is_none_or(|only| only == *number as usize)));
    for place in [Place::Global, Place::Shared, Place::Stack, Place::Remote] {
        let choose = |wanted: fn(&Case) -> bool| {
            Vec::from_iter(chosen.iter().copied().filter(|(_, case)| case.places.contains(&place) && wanted(case)))
        };
        let cases = choose(|case| matches!(case.team, Team::Thread | Team::Aggregate));
        if !cases.is_empty() {
            run("edge values", Batch::edges(&cases, place))?;
        }
        let cases = choose(|case| case.team != Team::Thread);
        if !cases.is_empty() {
            run("lane patterns", Batch::lanes(&cases, place, PATTERN_BLOCKS[scale]))?;
        }
        if place != Place::Stack {
            for case in choose(|case| case.contended && !matches!(case.op, Op::Load | Op::Wait)) {
                run("contention", Batch::contended(case, place, CONTENDERS[scale]))?;
            }
        }
    }
    Ok(runs)
}

/// Returns the memory and the results.
///
/// # Safety
/// Each job meets the contract of its case in `kernel`.
unsafe fn launch(
    Loaded { device, program, .. }: &Loaded,
    kernel: &str,
    batch: &Batch,
    kept: &mut Option<Buffers>,
) -> Result<(Vec<u128>, Vec<u128>)> {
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
    let grid = Grid::new(batch.blocks() as u32, batch.block_jobs as u32);
    let grid = if batch.place == Place::Remote { grid.in_clusters(2) } else { grid };
    // SAFETY: the caller's contract.
    unsafe { program.run(kernel, grid, (batch.place as u32, memory.ptr(), jobs.const_ptr(), results.ptr())) }?;
    Ok((memory.read()?, results.read()?))
}
