//! Times the contenders on one workload.

use std::time::Duration;

use anyhow::Result;
use launch::cudarc::driver::{result, sys::CUevent_flags};
use launch::{Gpu, Kernel};

use crate::workload::Workload;

/// Slow workloads get fewer repeats, to stay near this much time.
const BUDGET: Duration = Duration::from_millis(20);
const REPEATS: (usize, usize) = (5, 41);

/// A kernel's times, in microseconds.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Timing {
    pub median: f64,
    /// The range of the middle half, as a share of the median.
    pub spread: f64,
    pub repeats: usize,
}

impl Timing {
    pub fn of(mut samples: Vec<f64>) -> Self {
        samples.sort_by(f64::total_cmp);
        let quartile = |n: usize| samples[(samples.len() - 1) * n / 4];
        Self { median: quartile(2), spread: (quartile(3) - quartile(1)) / quartile(2), repeats: samples.len() }
    }
}

/// Runs the kernels in turn, each time on fresh cells, and each round starting from the next kernel.
///
/// # Safety
/// Each of `kernels` must be the workload's kernel or a peer of it.
pub unsafe fn race(gpu: &Gpu, workload: &Workload, kernels: &[Kernel]) -> Result<Vec<Timing>> {
    let stream = gpu.context().default_stream();
    let initial = gpu.upload(&workload.initial)?;
    let (from, to) = (initial.ptr() as u64, workload.cells.ptr() as u64);
    // SAFETY: both are device buffers of this length, and outlive the queued copies.
    let reset = || unsafe { result::memcpy_dtod_async(to, from, initial.len(), result::stream::null()) };
    // SAFETY: the caller's contract; the workload outlives the queued kernels.
    let enqueue = |kernel: &Kernel| unsafe { kernel.enqueue(workload.grid, workload.arguments()) };

    let warm_up = gpu.time(|| kernels.iter().try_for_each(|kernel| reset().map(|()| enqueue(kernel))?))?;
    let repeats = (BUDGET.div_duration_f64(warm_up) as usize).clamp(REPEATS.0, REPEATS.1);

    let event = || gpu.context().new_event(Some(CUevent_flags::CU_EVENT_DEFAULT));
    let turns = (0..repeats).flat_map(|round| (0..kernels.len()).map(move |n| (round + n) % kernels.len()));
    let turns: Vec<_> = turns.map(|turn| Ok((turn, event()?, event()?))).collect::<Result<_>>()?;
    // Nothing waits until all is queued, so the GPU is not idle between two events while the host launches.
    for (turn, start, end) in &turns {
        reset()?;
        start.record(&stream)?;
        enqueue(&kernels[*turn])?;
        end.record(&stream)?;
    }
    gpu.synchronize()?;

    let mut samples = vec![Vec::new(); kernels.len()];
    for (turn, start, end) in &turns {
        samples[*turn].push(f64::from(start.elapsed_ms(end)?) * 1e3);
    }
    Ok(samples.into_iter().map(Timing::of).collect())
}

#[test]
fn an_outlier_moves_neither_median_nor_spread() {
    let timing = Timing::of(vec![11.0, 900.0, 8.0, 10.0, 9.0]);
    assert_eq!(timing, Timing { median: 10.0, spread: 0.2, repeats: 5 });
}
