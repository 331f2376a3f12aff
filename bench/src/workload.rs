//! The job of one operation in one layout.

use anyhow::Result;
use launch::Device;
use nvptx_atomics::ExactSum;
use nvptx_kernel::host::Config;
use rayon::prelude::*;

use crate::cases::{Case, Operands};
use crate::job::{Buffers, Job, Use};
use crate::kernels::shapes::{BINS, BLOCK, TILE};
use crate::layout::{Layout, Scale};
use crate::ptx::OURS;
use crate::source::Shape;

/// They show a write beside the last cell.
const SPARE_CELLS: usize = 4;
/// What the results are before a launch, so that a kernel which returns none cannot pass.
const POISON: u8 = 0xa5;
/// The most bytes of values in one launch, which is also what it can return.
const ROOM: usize = 1 << 29;

pub fn job<'a>(device: &'a Device, case @ Case { kernel, ty, row, .. }: &'a Case, layout: Layout) -> Result<Job<'a>> {
    let (scale, is_sum) = (device.scale(Scale::GPU, Scale::SIMULATOR), row.operands == Operands::Straddling);
    let can_repeat = row.operands != Operands::Rising && kernel.shape != Shape::Cooperative;
    let (passes, mut keys) = (if can_repeat { scale.passes } else { 1 }, layout.keys(scale));
    keys.truncate(match kernel.shape {
        Shape::Global => layout.cells(scale) * row.operations_per_cell / (row.burst * passes),
        Shape::Cooperative => device.scale(device.card.multiprocessors as usize, 4) * BLOCK,
        Shape::Shared => usize::MAX,
    });
    let (len, values) = (keys.len(), case.operands(keys.len() * ty.elements()));

    // In shared memory each block has cells of its own, which it copies out at its end.
    let (is_shared, mut targets) = (kernel.shape == Shape::Shared, keys.repeat(passes));
    let block_operations = if is_shared { BLOCK * TILE } else { BLOCK };
    let cells = if is_shared { len / block_operations * BINS } else { layout.cells(scale) + SPARE_CELLS };
    for (block, keys) in targets.chunks_mut(block_operations).enumerate().filter(|_| is_shared) {
        keys.iter_mut().for_each(|key| *key += (block * BINS) as u32);
    }
    let lanes = ty.elements() as u32;
    let mut calls = Vec::from_iter(targets.iter().flat_map(|cell| cell * lanes..(cell + 1) * lanes).zip(0..));
    calls.par_sort_unstable();
    let initial = if is_sum { vec![0; size_of::<ExactSum>()] } else { case.initial().repeat(ty.elements()) };

    let results = vec![POISON; if kernel.returns { values.len() } else { 1 }];
    let usage = if is_shared { Use::CellsOfEachPass } else { Use::Cells };
    let buffers = Buffers::new(device).writes_as(usage, &initial.repeat(cells))?.reads(&keys)?.reads(&values)?;
    let buffers = buffers.writes_as(Use::ResultsOfEachPass, &results)?.values([cells, len - 1]);
    let grid = move |passes| {
        let config = Config::new((passes * len / block_operations) as u32, BLOCK as u32);
        if kernel.shape == Shape::Cooperative { config.cooperative() } else { config }
    };
    let check = move |contender, left: &[Vec<u8>]| {
        let found = match is_sum {
            true if contender == OURS => &totals(&left[0]),
            true => &left[0][..cells * ty.bytes()],
            false => &left[0],
        };
        case.check(&calls, [&values, found], kernel.returns.then_some(&left[1]))
    };
    let operations = len * row.burst;
    let passes = [passes, if can_repeat { ROOM / (operations * ty.bytes()) } else { 1 }];
    Ok(Job { buffers, kernel: &kernel.name, grid: Box::new(grid), operations, passes, check: Box::new(check) })
}

/// The bytes of each `ExactSum`'s total.
fn totals(sums: &[u8]) -> Vec<u8> {
    // SAFETY: the chunk is as long as a sum, and any bytes are one.
    let total = |bytes: &[u8]| unsafe { bytes.as_ptr().cast::<ExactSum>().read_unaligned() }.total().to_le_bytes();
    sums.par_chunks_exact(size_of::<ExactSum>()).flat_map_iter(total).collect()
}
