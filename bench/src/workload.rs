//! The input of one measurement, and running a kernel on it with its results checked.

use anyhow::{Context, Result};
use bench_kernels::{Arguments, BINS, BLOCK, Kernel, TILE};
use fastrand::Rng;
use launch::{Buffer, Device, Grid, Program};

use crate::cases::Case;
use crate::verify::{Expectation, Outcome};

/// How operations are spread over cells.
pub struct Layout {
    pub name: &'static str,
    cells: usize,
    /// The cell of each operation.
    keys: Vec<u32>,
}

pub const ONE: &str = "1";
pub const FEW: &str = "32";
pub const IN_ORDER: &str = "2^20 in order";
pub const SCATTERED: &str = "2^20 scattered";
pub const LAYOUTS: [&str; 5] = [ONE, FEW, "1024", IN_ORDER, SCATTERED];

impl Layout {
    /// Operations pick among few cells at random. They visit `many` cells in turn, so no lanes of a warp share one.
    pub fn all(operations: usize, many: usize) -> Vec<Self> {
        let mut rng = Rng::with_seed(2);
        let in_order: Vec<u32> = (0..many as u32).collect();
        let mut scattered = in_order.clone();
        rng.shuffle(&mut scattered);

        let random = [1, 32, BINS].map(|cells| (cells, (0..operations).map(|_| rng.u32(..cells as u32)).collect()));
        let in_turn = [in_order, scattered].map(|keys| (many, keys.into_iter().cycle().take(operations).collect()));
        let layouts = random.into_iter().chain(in_turn).zip(LAYOUTS);
        layouts.map(|((cells, keys), name)| Self { name, cells, keys }).collect()
    }

    /// Whether the cells fit the kernel's memory.
    fn fits(&self, kernel: &Kernel) -> bool {
        !kernel.shared || self.cells <= BINS
    }
}

/// One kernel's buffers on a device, for one layout.
pub struct Workload<'a> {
    pub kernel: &'a Kernel,
    pub grid: Grid,
    burst: usize,
    expectation: Expectation<'a>,
    pub initial: Vec<u8>,
    pub cells: Buffer<u8>,
    keys: Buffer<u32>,
    values: Buffer<u8>,
    out: Buffer<u8>,
    /// What `out` holds before a checked run, so that one contender cannot pass on another's results.
    poison: Vec<u8>,
}

impl<'a> Workload<'a> {
    /// `operands` has a value for each operation of `layout`, which is a whole number of tiles.
    pub fn new(
        device: &Device,
        case: &'a Case,
        kernel: &'a Kernel,
        layout: &Layout,
        operands: &'a [u8],
    ) -> Result<Self> {
        let mut targets = layout.keys.clone();
        let (blocks, cells) = if kernel.shared {
            for (block, keys) in targets.chunks_mut(BLOCK * TILE).enumerate() {
                keys.iter_mut().for_each(|key| *key += (block * BINS) as u32);
            }
            let blocks = targets.len() / (BLOCK * TILE);
            (blocks, blocks * BINS)
        } else {
            targets.truncate(layout.cells * case.operations_per_cell / case.burst);
            // The spare cells show a write beside the last one.
            (targets.len() / BLOCK, layout.cells + 4)
        };
        let operands = &operands[..targets.len() * kernel.value_size];
        let lanes = case.lanes() as u32;
        let elements = targets.iter().flat_map(|cell| cell * lanes..(cell + 1) * lanes).collect();
        let initial = case.model.initial.repeat(cells * case.lanes());
        let poison = vec![0xa5; if kernel.returns { operands.len() } else { 0 }];
        Ok(Self {
            grid: Grid::new(blocks as u32, BLOCK as u32),
            cells: device.upload(&initial)?,
            keys: device.upload(&layout.keys[..targets.len()])?,
            values: device.upload(operands)?,
            out: device.upload(&poison)?,
            expectation: Expectation::new(&case.model, cells * case.lanes(), elements, operands),
            burst: case.burst,
            kernel,
            initial,
            poison,
        })
    }

    /// The number of atomic operations in one run.
    pub fn operations(&self) -> usize {
        self.keys.len() * self.burst
    }

    /// With [`Self::grid`], these meet the kernel's contract.
    pub fn arguments(&self) -> Arguments {
        (self.cells.ptr(), self.keys.ptr(), self.values.ptr(), self.out.ptr())
    }

    /// Runs `program`'s kernel once, and checks every cell and every returned value.
    ///
    /// # Safety
    /// `program` must be loaded on the workload's device, from this benchmark's kernels or their peers.
    pub unsafe fn verify(&self, program: &Program) -> Result<()> {
        self.cells.write(&self.initial)?;
        self.out.write(&self.poison)?;
        // SAFETY: the caller's contract, and `new` sized the buffers and the grid for this kernel.
        unsafe { program.run(self.kernel.name, self.grid, self.arguments()) }?;
        let outcome =
            Outcome { cells: self.cells.read()?, returned: self.kernel.returns.then(|| self.out.read()).transpose()? };
        let verdict = self.expectation.verify(&outcome);
        verdict.with_context(|| format!("`{}` gave a wrong result", self.kernel.name))
    }
}

/// Calls `visit` with the workload of each kernel that `wanted` picks, in each layout.
pub fn for_each(
    device: &Device,
    layouts: &[Layout],
    wanted: impl Fn(&Kernel) -> bool,
    mut visit: impl FnMut(&Workload, &Layout) -> Result<()>,
) -> Result<()> {
    for case in crate::cases::all().iter().filter(|case| case.kernels.iter().any(&wanted)) {
        let operands = (case.model.operands)(layouts[0].keys.len() * case.lanes());
        for kernel in case.kernels.iter().filter(|kernel| wanted(kernel)) {
            for layout in layouts.iter().filter(|layout| layout.fits(kernel)) {
                let workload = Workload::new(device, case, kernel, layout, &operands)?;
                visit(&workload, layout).with_context(|| format!("with {} cells", layout.name))?;
            }
        }
    }
    Ok(())
}
