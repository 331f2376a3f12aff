//! Scripts for the barriers of a block of up to 128 threads, in which warps meet in pairs.

use nvptx_atomics::block;
use nvptx_kernel::thread;

use super::declare::shared;

shared!(fn traded() -> [u32; 128]);

/// The number of the barrier for this thread's pair of warps.
#[inline(always)]
pub fn pair() -> u32 {
    1 + thread::idx().x / 64
}

/// Each thread reads the index that its twin in the other warp left in shared memory.
///
/// # Safety
/// The whole block makes this call, and `meet` is a barrier for both warps.
#[inline(always)]
pub unsafe fn trade(meet: impl Fn()) -> u32 {
    // SAFETY: the barrier parts the write from the read.
    unsafe {
        *traded().add(thread::idx().x as usize) = thread::index() as u32;
        meet();
        *traded().add(thread::idx().x as usize ^ 32)
    }
}

/// The first warp of a pair leaves its indices and `arrive`s. The second waits, and reads them.
///
/// # Safety
/// The whole block makes this call, and `arrive` is an arrival at the pair's barrier.
#[inline(always)]
pub unsafe fn hand_over(arrive: impl Fn()) -> u32 {
    // SAFETY: the barrier parts the write from the other warp's read.
    unsafe {
        let slot = traded().add(thread::idx().x as usize & !32);
        if thread::idx().x & 32 == 0 {
            *slot = thread::idx().x;
            arrive();
        } else {
            block::sync_named(pair(), 64);
        }
        *slot
    }
}

/// From bit 0 up: the verdict when nobody says yes, when only the one who `is_chosen` does, when all others do, and when all do.
#[inline(always)]
pub fn votes(is_chosen: bool, vote: impl Fn(bool) -> bool) -> u32 {
    let verdict = |says_yes| u32::from(vote(says_yes));
    verdict(false) | verdict(is_chosen) << 1 | verdict(!is_chosen) << 2 | verdict(true) << 3
}
