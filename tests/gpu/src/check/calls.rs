//! Runs the cases of one kernel.

use anyhow::Result;
use launch::Grid;
use nvptx_atomics_spec::Scope;

use super::batch::Batch;
use super::verify::Finished;
use super::{Loaded, Run};
use crate::layout::{EXIT, Place, SLOTS};
use crate::plan::{Case, Op, Team};

/// The threads that contend, on a GPU and on the simulator. A CAS loop's cost grows with the square of a block.
const CONTENDERS: [Grid; 2] = [Grid::new(400, SLOTS as u32), Grid::new(2, 64)];
/// The blocks whose lanes form patterns, likewise. Two blocks have every pattern.
const PATTERN_BLOCKS: [usize; 2] = [400, 4];

/// # Safety
/// `kernel` has `cases`.
pub unsafe fn check(loaded: &Loaded, kernel: &str, cases: &[Case], only: Option<usize>) -> Result<Vec<Run>> {
    let (scale, mut runs) = (loaded.device().scale(0, 1), Vec::new());
    let mut run = |check: &str, batch: Batch, devices: usize| -> Result<()> {
        // SAFETY: the caller's contract, and each batch is made for the kernel's cases.
        let (memory, results) = unsafe { launch(loaded, kernel, &batch, devices) }?;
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
            run("edge values", Batch::edges(&cases, place), 1)?;
        }
        let cases = choose(|case| case.team != Team::Thread);
        if !cases.is_empty() {
            run("lane patterns", Batch::lanes(&cases, place, PATTERN_BLOCKS[scale]), 1)?;
        }
        if place != Place::Stack {
            for case in choose(|case| case.contended && !matches!(case.op, Op::Load | Op::Wait)) {
                let devices =
                    if (place, case.1.scope) == (Place::Global, Scope::Sys) { loaded.programs.len() } else { 1 };
                run("contention", Batch::contended(case, place, CONTENDERS[scale]), devices)?;
            }
        }
    }
    Ok(runs)
}

/// Gives each of the `devices` an equal share of the blocks. Returns the memory and the results.
///
/// # Safety
/// Each job meets the contract of its case in `kernel`.
unsafe fn launch(loaded: &Loaded, kernel: &str, batch: &Batch, devices: usize) -> Result<(Vec<u128>, Vec<u128>)> {
    let (device, stream) = (loaded.device(), &loaded.device().stream);
    let (memory, jobs) = (stream.clone_htod(&batch.memory)?, stream.clone_htod(&batch.jobs)?);
    let results = stream.alloc_zeros::<u128>(jobs.len())?;
    let grid = Grid::new((batch.blocks() / devices) as u32, batch.block_jobs as u32);
    let grid = if batch.place == Place::Remote { grid.in_clusters(2) } else { grid };
    let arguments = |number| {
        let (first, memory) = (number * grid.size(), device.address(&memory, 0));
        vec![batch.place as u64, memory, device.address(&jobs, first), device.address(&results, first)]
    };
    // SAFETY: the caller's contract.
    unsafe { loaded.run(kernel, grid, devices, arguments) }?;
    Ok((stream.clone_dtoh(&memory)?, stream.clone_dtoh(&results)?))
}
