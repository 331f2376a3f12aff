//! Sequentially consistent atomics, fences and the warp barrier.

use nvptx_atomics::{Cta, Gpu, SeqCst, Sys, fence, nvptx_atomics, warp};

pub use atomics::*;

// Each returns the old value, and needs an aligned cell in global or shared memory.
#[allow(clippy::missing_safety_doc, reason = "all share the contract above")]
#[nvptx_atomics(order = seq_cst)]
mod atomics {
    #[op(add)]
    pub unsafe fn add(cell: *mut u32, value: u32) -> u32;
    #[op(inc)]
    pub unsafe fn inc(cell: *mut u32, limit: u32) -> u32;
    #[op(umax)]
    pub unsafe fn max(cell: *mut u32, value: u32) -> u32;
    #[op(exch)]
    pub unsafe fn exchange(cell: *mut u32, value: u32) -> u32;
    #[op(cas)]
    pub unsafe fn cas(cell: *mut u32, expected: u32, new: u32) -> u32;
    #[op(exch)]
    pub unsafe fn exchange_64(cell: *mut u64, value: u64) -> u64;
    #[op(add)]
    pub unsafe fn add_64(cell: *mut u64, value: u64) -> u64;
}

/// Orders this thread's accesses as its team, which is a block, sees them.
#[inline]
pub fn fence_team() {
    fence(SeqCst, Cta);
}

/// Orders them as the whole device sees them.
#[inline]
pub fn fence_kernel() {
    fence(SeqCst, Gpu);
}

/// Orders them as the host and other devices see them.
#[inline]
pub fn fence_system() {
    fence(SeqCst, Sys);
}

/// Waits for the lanes of `mask`, and orders memory among them.
///
/// # Safety
/// The calling lane is in `mask`, and every other lane in it makes the same call or has exited.
#[inline]
pub unsafe fn sync_warp(mask: u32) {
    // SAFETY: the caller's contract.
    unsafe { warp::sync(mask) }
}
