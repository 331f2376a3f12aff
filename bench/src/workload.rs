//! The input of one measurement, and running a kernel on it with its results checked.

use anyhow::Result;
use bench_kernels::{Arguments, BINS, BLOCK, Kernel, Shape, TILE};
use launch::sim::Counts;
use launch::{Buffer, Device, Grid, Program};
use nvptx_atomics::ExactSum;
use rayon::prelude::*;

use crate::OURS;
use crate::cases::Case;
use crate::layout::{Layout, SIMULATED_BLOCKS, Scale};
use crate::verify::{Expectation, Outcome};

/// They show a write beside the last cell.
const SPARE_CELLS: usize = 4;
/// What `out` holds before a checked run, so that one contender cannot pass on another's results.
const POISON: u8 = 0xa5;

/// One kernel's buffers on a device, for one layout.
pub struct Workload<'a> {
    case: &'a Case,
    pub kernel: &'a Kernel,
    /// Of a checked run.
    pub passes: usize,
    /// Whether a larger grid makes more passes.
    pub can_repeat: bool,
    expectation: Expectation<'a>,
    pub initial: Vec<u8>,
    cell_count: usize,
    cells: Buffer<u8>,
    keys: Buffer<u32>,
    values: Buffer<u8>,
    out: Buffer<u8>,
}

impl<'a> Workload<'a> {
    pub fn new(device: &Device, scale: Scale, case: &'a Case, kernel: &'a Kernel, layout: Layout) -> Result<Self> {
        let can_repeat = !case.is_rising && kernel.shape != Shape::Cooperative;
        let passes = if can_repeat { scale.passes } else { 1 };
        let mut keys = layout.keys(scale);
        keys.truncate(match (kernel.shape, device) {
            (Shape::Global, _) => layout.cells(scale) * case.operations_per_cell / (case.burst * passes),
            (Shape::Cooperative, Device::Gpu(gpu)) => gpu.multiprocessors() as usize * BLOCK,
            (Shape::Cooperative, Device::Simulator(_)) => SIMULATED_BLOCKS as usize * BLOCK,
            (Shape::Shared, _) => usize::MAX,
        });
        let values = (case.model.operands)(keys.len() * case.lanes());

        let mut targets = keys.repeat(passes);
        let mut cell_count = layout.cells(scale) + SPARE_CELLS;
        if kernel.shape == Shape::Shared {
            for (block, keys) in targets.chunks_mut(BLOCK * TILE).enumerate() {
                keys.iter_mut().for_each(|key| *key += (block * BINS) as u32);
            }
            cell_count = targets.len() / (BLOCK * TILE) * BINS;
        }
        let lanes = case.lanes() as u32;
        let elements = targets.iter().flat_map(|cell| cell * lanes..(cell + 1) * lanes).collect();
        let initial = match case.is_exact_sum {
            true => vec![0; cell_count * size_of::<ExactSum>()],
            false => case.model.initial.repeat(cell_count * case.lanes()),
        };
        Ok(Self {
            cells: device.upload(&initial)?,
            keys: device.upload(&keys)?,
            values: device.upload(&values)?,
            out: device.upload(&vec![POISON; if kernel.returns { values.len() * passes } else { 0 }])?,
            expectation: Expectation::new(&case.model, cell_count * case.lanes(), elements, values.repeat(passes)),
            case,
            kernel,
            passes,
            can_repeat,
            initial,
            cell_count,
        })
    }

    /// The number of operations in one pass.
    pub fn operations(&self) -> usize {
        self.keys.len() * self.case.burst
    }

    pub fn grid(&self, passes: usize) -> Grid {
        let grid = |operations| Grid::new((passes * self.keys.len() / operations) as u32, BLOCK as u32);
        match self.kernel.shape {
            Shape::Global => grid(BLOCK),
            Shape::Shared => grid(BLOCK * TILE),
            Shape::Cooperative => grid(BLOCK).cooperative(),
        }
    }

    /// With the grid, these meet the kernel's contract if `cells` and `out` have room for its passes.
    pub fn arguments(&self, cells: &Buffer<u8>, out: &Buffer<u8>) -> Arguments {
        let (len, last) = (self.cell_count as u32, self.keys.len() as u32 - 1);
        (cells.ptr(), self.keys.ptr(), self.values.ptr(), out.ptr(), len, last)
    }

    /// Runs a contender's kernel once, and checks every cell and every returned value.
    ///
    /// # Safety
    /// `program` must be that contender's, loaded on the workload's device.
    pub unsafe fn verify(&self, contender: usize, program: &Program) -> Result<Option<Counts>> {
        self.cells.write(&self.initial)?;
        self.out.write(&vec![POISON; self.out.len()])?;
        let arguments = self.arguments(&self.cells, &self.out);
        // SAFETY: the caller's contract, and `new` sized the buffers for this kernel and these passes.
        let counts = unsafe { program.run(self.kernel.name, self.grid(self.passes), arguments) }?;

        let mut cells = self.cells.read()?;
        if self.case.is_exact_sum && contender == OURS {
            cells = totals(&cells);
        }
        cells.truncate(self.cell_count * self.kernel.value_size);
        let returned = self.kernel.returns.then(|| self.out.read()).transpose()?;
        self.expectation.verify(&Outcome { cells, returned }).map(|()| counts)
    }
}

/// The bytes of each `ExactSum`'s total.
fn totals(sums: &[u8]) -> Vec<u8> {
    let total = |bytes: &[u8]| {
        // SAFETY: the chunk is as long as a sum, and any bytes are one.
        let sum = unsafe { bytes.as_ptr().cast::<ExactSum>().read_unaligned() };
        sum.total().to_le_bytes()
    };
    sums.par_chunks_exact(size_of::<ExactSum>()).flat_map_iter(total).collect()
}
