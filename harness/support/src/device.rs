//! The device's special registers and barrier.

use core::arch::nvptx;

/// This thread's index in its block: `threadIdx.x`.
#[inline(always)]
pub fn thread_index() -> usize {
    // SAFETY: reading a special register has no precondition.
    unsafe { nvptx::_thread_idx_x() as usize }
}

/// The number of threads in a block: `blockDim.x`.
#[inline(always)]
pub fn block_size() -> usize {
    // SAFETY: reading a special register has no precondition.
    unsafe { nvptx::_block_dim_x() as usize }
}

/// This block's index in the grid: `blockIdx.x`.
#[inline(always)]
pub fn block_index() -> usize {
    // SAFETY: reading a special register has no precondition.
    unsafe { nvptx::_block_idx_x() as usize }
}

/// The number of blocks in the grid: `gridDim.x`.
#[inline(always)]
pub fn block_count() -> usize {
    // SAFETY: reading a special register has no precondition.
    unsafe { nvptx::_grid_dim_x() as usize }
}

/// Waits for the block's other threads, and orders memory among them: `__syncthreads`.
#[inline(always)]
pub fn sync_threads() {
    // SAFETY: a barrier that some thread never reaches hangs, and corrupts nothing.
    unsafe { nvptx::_syncthreads() }
}

#[panic_handler]
fn panic(_: &core::panic::PanicInfo) -> ! {
    // SAFETY: a trap ends the kernel, and the driver reports it to the host.
    unsafe { nvptx::trap() }
}
