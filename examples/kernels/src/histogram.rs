//! Counts bytes. Each block counts its share in shared memory, and then adds its bins to the totals.

use kernel_support::{block_stride, grid_stride, kernel, shared};
use nvptx_atomics::{block, nvptx_atomics};

/// One bin for each value of a byte.
pub const BINS: usize = 256;

// Neither has a result, so each is a `red`, which the thread does not wait for.
#[nvptx_atomics]
mod ops {
    /// # Safety
    /// `bin` is in shared memory.
    #[op(add, space = shared, scope = cta)]
    pub unsafe fn count(bin: *mut u32, n: u32);

    /// # Safety
    /// `total` is in global memory.
    #[op(add, space = global)]
    pub unsafe fn merge(total: *mut u64, n: u64);
}

shared!(fn bins() -> [u32; BINS]);

kernel!(
    /// Adds to `totals` the number of times that each value occurs in `bytes`.
    ///
    /// # Safety
    /// `bytes` has `len` elements, fewer than 2³². `totals` has [`BINS`], in global memory.
    pub unsafe fn count_bytes(bytes: *const u8, len: usize, totals: *mut u64) {
        let bins = bins();
        for bin in block_stride(BINS) {
            // SAFETY: until the barrier, the bin is this thread's alone.
            unsafe { bins.add(bin).write(0) };
        }
        // SAFETY: every thread of the block comes here.
        unsafe { block::sync() };

        for i in grid_stride(len) {
            // SAFETY: `i` is below `len`, and every byte has a bin.
            unsafe { ops::count(bins.add(usize::from(*bytes.add(i))), 1) };
        }
        // SAFETY: every thread of the block comes here.
        unsafe { block::sync() };

        for bin in block_stride(BINS) {
            // SAFETY: the barrier ended all writes to the bins, and every bin has a total.
            unsafe { ops::merge(totals.add(bin), u64::from(*bins.add(bin))) };
        }
    }
);
