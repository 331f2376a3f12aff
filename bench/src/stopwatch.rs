//! Times launches on a GPU.

use anyhow::{Result, bail};
use bench_kernels::Shape;
use launch::cudarc::driver::{result, sys::CUevent_flags};
use launch::{Buffer, Gpu, Program};

use crate::workload::Workload;

/// The most bytes of values in one launch, which is also what it can return.
const ROOM: usize = 1 << 29;

/// A GPU, with room for the cells and results of many passes.
pub struct Stopwatch {
    pub gpu: Gpu,
    cells: Buffer<u8>,
    out: Buffer<u8>,
}

impl Stopwatch {
    pub fn new(gpu: Gpu) -> Result<Self> {
        let zeros = vec![0; ROOM];
        // In shared memory, each pass has a cell for every four values.
        Ok(Self { cells: gpu.upload(&zeros[..ROOM / 4])?, out: gpu.upload(&zeros)?, gpu })
    }

    pub fn most_passes(workload: &Workload) -> usize {
        if workload.can_repeat { ROOM / (workload.operations() * workload.kernel.value_size) } else { 1 }
    }

    /// The microseconds of each turn, in which that contender makes `passes` passes on fresh cells.
    ///
    /// # Safety
    /// `programs` must be the contenders, and `passes` at most [`Self::most_passes`].
    pub unsafe fn time(
        &self,
        workload: &Workload,
        programs: &[Program],
        passes: usize,
        turns: &[usize],
    ) -> Result<Vec<f64>> {
        let initial = self.gpu.upload(&workload.initial)?;
        let copies = if workload.kernel.shape == Shape::Shared { passes } else { 1 };
        assert!(copies * initial.len() <= self.cells.len(), "the cells fit");
        let event = || self.gpu.context().new_event(Some(CUevent_flags::CU_EVENT_DEFAULT));
        let laps: Vec<_> = turns.iter().map(|_| Ok((event()?, event()?))).collect::<Result<_>>()?;

        // Nothing waits until all is queued, so the GPU is not idle between two events while the host launches.
        let stream = self.gpu.context().default_stream();
        for (&turn, (start, end)) in turns.iter().zip(&laps) {
            let Program::Gpu(module) = &programs[turn] else { bail!("only a GPU has times") };
            let kernel = module.kernel(workload.kernel.name)?;
            for copy in 0..copies {
                let to = self.cells.ptr() as u64 + (copy * initial.len()) as u64;
                // SAFETY: both are device memory of this length, and outlive the queued copy.
                unsafe { result::memcpy_dtod_async(to, initial.ptr() as u64, initial.len(), result::stream::null()) }?;
            }
            start.record(&stream)?;
            // SAFETY: the caller's contract; the buffers outlive the queued kernel.
            unsafe { kernel.enqueue(workload.grid(passes), workload.arguments(&self.cells, &self.out)) }?;
            end.record(&stream)?;
        }
        self.gpu.synchronize()?;
        laps.iter().map(|(start, end)| Ok(f64::from(start.elapsed_ms(end)?) * 1e3)).collect()
    }
}
