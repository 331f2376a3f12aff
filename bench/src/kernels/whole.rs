//! The whole kernels that are not examples. `peers/whole.cu` has all five in CUDA C++: keep the two alike.

use nvptx_atomics::{Atomic, Cta, Relaxed, Shared};
use nvptx_kernel::{kernel, sync_threads, thread};

/// The side of the square that a block transposes. A block is as wide.
pub const SIDE: u32 = 32;
/// The height of such a block.
pub const BLOCK_ROWS: u32 = 8;

/// Writes the transpose of `input`, which has `rows` of `columns` values, to `output`.
///
/// # Safety
/// The grid has a block for each square, with the columns along x.
#[kernel]
pub unsafe fn transpose(
    input: &[f32],
    output: *mut [f32],
    rows: u32,
    columns: u32,
    // The spare column puts each row of a column in another bank.
    #[shared] square: *mut [[f32; SIDE as usize + 1]; SIDE as usize],
) {
    let (own, block) = (thread::idx(), thread::block_idx());
    let (left, top) = (block.x * SIDE, block.y * SIDE);
    for step in 0..SIDE / BLOCK_ROWS {
        let y = own.y + step * BLOCK_ROWS;
        if top + y < rows && left + own.x < columns {
            let value = input[(top + y) as usize * columns as usize + (left + own.x) as usize];
            // SAFETY: until the barrier, the element is this thread's alone.
            unsafe { (*square)[y as usize][own.x as usize] = value };
        }
    }
    sync_threads();
    for step in 0..SIDE / BLOCK_ROWS {
        let y = own.y + step * BLOCK_ROWS;
        if left + y < columns && top + own.x < rows {
            // SAFETY: the element was written before the barrier, and each place in `output` has one thread.
            unsafe {
                let value = (*square)[own.x as usize][y as usize];
                (*output)[(left + y) as usize * rows as usize + (top + own.x) as usize] = value;
            }
        }
    }
}

/// Adds each value to the total of its key. A block first gathers its share in `sums`, which has a cell for each total.
#[kernel]
pub fn scatter(keys: &[u32], values: &[f32], totals: &[Atomic<f32>], #[shared] sums: &[Atomic<f32, Cta, Shared>]) {
    for i in thread::grid_stride(keys.len()) {
        sums[keys[i] as usize].store_add(values[i], Relaxed);
    }
    sync_threads();
    for key in thread::block_stride(sums.len()) {
        totals[key].store_add(sums[key].load(Relaxed), Relaxed);
    }
}
