//! A sum in one launch. Each block publishes its part, and whichever is last adds up the parts.

use kernel_support::{block_count, block_index, block_stride, grid_stride, kernel, lane_index, shared, thread_index};
use nvptx_atomics::{AcqRel, Atomic, Cta, Global, Gpu, Relaxed, Shared, block, warp};

shared!(fn block_total() -> [u64; 1]);

/// The sum of `value` over the block.
///
/// # Safety
/// Every thread of the block calls this together.
#[inline(always)]
unsafe fn block_sum(value: u64) -> u64 {
    // SAFETY: the cell is in shared memory, and is reached only through atomics. Every thread is here.
    unsafe {
        let total = Atomic::<u64, Cta, Shared>::from_ptr(block_total());
        if thread_index() == 0 {
            total.store(0, Relaxed);
        }
        block::sync();
        let warp_total = warp::reduce_add(value, u32::MAX);
        if lane_index() == 0 {
            total.store_add(warp_total, Relaxed);
        }
        block::sync();
        let sum = total.load(Relaxed);
        // The next call clears the cell.
        block::sync();
        sum
    }
}

kernel!(
    /// Writes the sum of `values` to `result`, and leaves `arrived` at zero for the next launch.
    ///
    /// # Safety
    /// `values` has `len` elements, and `parts` has one for each block. `arrived` is zero, and is in
    /// global memory.
    pub unsafe fn sum(values: *const u32, len: usize, parts: *mut u64, arrived: *mut u32, result: *mut u64) {
        // SAFETY: the caller's contract. Each block writes only its own part, before its release. The
        // last block reads the parts after its acquire, which its barrier extends to all its threads.
        unsafe {
            let arrived = Atomic::<u32, Gpu, Global>::from_ptr(arrived);
            let part = block_sum(grid_stride(len).map(|i| u64::from(*values.add(i))).sum());

            let mut is_last = false;
            if thread_index() == 0 {
                parts.add(block_index()).write(part);
                let last = block_count() as u32 - 1;
                is_last = arrived.fetch_inc(last, AcqRel) == last;
            }
            if block_sum(is_last.into()) == 0 {
                return;
            }

            let total = block_sum(block_stride(block_count()).map(|i| *parts.add(i)).sum());
            if thread_index() == 0 {
                result.write(total);
            }
        }
    }
);
