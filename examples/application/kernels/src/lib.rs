//! The device's code. For the host, as under `cargo test --workspace`, this crate is empty.
#![cfg(target_arch = "nvptx64")]
#![no_std]
#![feature(abi_ptx, asm_experimental_arch, stdarch_nvptx)]

use core::arch::{asm, global_asm, nvptx};
use nvptx_atomics::{Acquire, Atomic, Cta, Gpu, Relaxed, Release, Shared, block, fence, warp};

/// Adds up `values` in one launch. Each block sums its share, and the last to finish adds up the blocks' sums.
///
/// # Safety
/// There is a thread for each of the `len` values, and a cell in `sums` for each block. `finished` starts at 0.
#[unsafe(no_mangle)]
pub unsafe extern "ptx-kernel" fn sum(
    values: *const u32,
    len: u32,
    sums: *mut u64,
    finished: *mut u32,
    total: *mut u64,
) {
    // SAFETY: the caller vouches for the pointers, and every thread of a block reaches both barriers.
    unsafe {
        let (thread, threads) = (nvptx::_thread_idx_x() as usize, nvptx::_block_dim_x() as usize);
        let (this_block, blocks) = (nvptx::_block_idx_x() as usize, nvptx::_grid_dim_x() as usize);
        let (block_sum, finished) = (shared_cell(), Atomic::<u32>::from_ptr(finished));

        if thread == 0 {
            block_sum.store(0, Relaxed);
        }
        block::sync();
        let index = this_block * threads + thread;
        if index < len as usize {
            warp::store_add(block_sum, u64::from(*values.add(index)));
        }
        block::sync();

        if thread == 0 {
            *sums.add(this_block) = block_sum.load(Relaxed);
            // Weaken this ordering, and `cargo test` reports the race.
            if finished.fetch_add(1, Release) as usize == blocks - 1 {
                fence(Acquire, Gpu);
                *total = (0..blocks).map(|other| *sums.add(other)).sum();
            }
        }
    }
}

// Rust has no syntax for shared memory.
global_asm!(".shared .align 8 .b8 SHARED_CELL[8];");

/// A cell that each block has to itself.
///
/// # Safety
/// It holds garbage until the block has stored to it.
unsafe fn shared_cell() -> &'static Atomic<u64, Cta, Shared> {
    let address: *mut u64;
    // SAFETY: the cell is declared above, in this block's shared memory.
    unsafe {
        asm!("cvta.shared.u64 {}, SHARED_CELL;", out(reg64) address, options(pure, nomem, nostack));
        Atomic::from_ptr(address)
    }
}

#[panic_handler]
fn panic(_: &core::panic::PanicInfo) -> ! {
    // SAFETY: a trap ends the kernel, and the launch fails.
    unsafe { nvptx::trap() }
}
