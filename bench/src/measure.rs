//! What a worker does: checks each contender on a task, and times it or counts its work.

use anyhow::{Context, Result};
use launch::{Device, Program, campaign};

use crate::layout::Layout;
use crate::measurement::Measurement;
use crate::plan::Task;
use crate::ptx::{CONTENDERS, Ptx};
use crate::{cases, timing, whole, workload};

/// A worker's whole life.
pub fn serve() -> Result<()> {
    let load = |device: Device, ptx: &Ptx| {
        anyhow::Ok((ptx.0.iter().map(|text| device.load(text)).collect::<Result<Vec<_>>>()?, device))
    };
    let prepare = |(simulate, ptx): (bool, Ptx)| {
        Ok(((!simulate).then(|| load(Device::open(false)?, &ptx)).transpose()?, ptx.kernels(), ptx))
    };
    campaign::serve(prepare, |(gpu, kernels, ptx), task: Task| {
        let (programs, device) = match gpu {
            Some(gpu) => gpu,
            // A system of its own, so that a task's counts do not depend on what ran before it. As on a GPU, most of a grid
            // starts after its first blocks have ended.
            None => &load(Device::simulated(0, |simulator| simulator.lockstep().multiprocessors(1))?, ptx)?,
        };
        // SAFETY: the contract of `run`, which sends the PTX.
        unsafe { measure(device, programs, |contender, name| kernels[contender].contains(name), task) }
    })
}

/// # Safety
/// On a GPU, `programs` must be loaded from what [`Ptx::build`] gave.
unsafe fn measure(
    device: &Device,
    programs: &[Program],
    has: impl Fn(usize, &str) -> bool,
    task: Task,
) -> Result<Measurement> {
    let job = match task.layout {
        Layout::Whole => (whole::KERNELS[task.number].2)(device, whole::KERNELS[task.number].0)?,
        layout => workload::job(device, &cases::CASES[task.number], layout)?,
    };
    let entrants = Vec::from_iter((0..CONTENDERS.len()).filter(|&n| has(n, job.kernel)));
    let time = |passes, turns: &[usize]| {
        // SAFETY: the caller's contract, and `race` keeps to the most passes.
        let timed = unsafe { job.time(&Vec::from_iter(turns.iter().map(|&turn| &programs[turn])), passes) };
        anyhow::Ok((device.finish()?, timed?))
    };

    let ([mut passes, most_passes], mut timings, mut counts) = (job.passes, [None; 3], [None; 3]);
    for &n in &entrants {
        let (work, (_, buffers)) = time(passes, &[n]).context(CONTENDERS[n])?;
        let left = buffers.iter().map(|buffer| device.stream.clone_dtoh(buffer)).collect::<Result<Vec<_>, _>>()?;
        (job.check)(n, &left).context(CONTENDERS[n])?;
        counts[n] = device.card.is_simulated.then_some([work.atomics, work.failed_cas, work.instructions]);
    }
    if !device.card.is_simulated {
        (passes, timings) = timing::race(&entrants, most_passes, |passes, turns| Ok(time(passes, turns)?.1.0))?;
    }
    Ok(Measurement { kernel: task.name, layout: task.layout, operations: passes * job.operations, timings, counts })
}
