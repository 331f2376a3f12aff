//! A script for `ExactSum`.

use kernel_support::{block_index, sync_threads, thread_index};
use nvptx_atomics::ExactSum;

/// The sum of a block's thread indices, added among huge terms that cancel.
///
/// # Safety
/// `memory` has room for a sum for each block, whose size is even. The whole block makes this call.
#[inline(always)]
pub unsafe fn exact(memory: *mut u32) -> u32 {
    // SAFETY: the caller's contract, and a barrier parts the write from every other use.
    let sum = unsafe {
        let own = memory.cast::<ExactSum>().add(block_index());
        if thread_index() == 0 {
            own.write(ExactSum::new());
        }
        sync_threads();
        ExactSum::from_ptr(own)
    };
    sum.add([3e38, -3e38][thread_index() % 2]);
    sum.add(thread_index() as f32);
    sync_threads();
    sum.total() as u32
}
