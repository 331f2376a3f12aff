//! Scripts for the mbarriers of a block of 64 threads.

use core::sync::atomic::Ordering;

use nvptx_atomics::mbarrier::{self, Phase};
use nvptx_atomics::{Acquire, Cta, Order, Ptr, Release, Shared, block};
use nvptx_kernel::thread;

use super::declare::shared;

pub type Bar = Ptr<u64, Shared>;

const THREADS: usize = 64;
const ARRIVALS: u32 = 5;

shared!(fn bars() -> [u64; THREADS]);
shared!(fn messages() -> [u32; THREADS]);

pub fn is_relaxed<O: Order>(_: O) -> bool {
    matches!(O::ORDERING, Ordering::Relaxed)
}

/// Gives `act` this thread's own mbarrier, which awaits five arrivals. The digits of the result are what `act`
/// returned, the arrivals that the phase then lacked, and those that the next phase needed.
///
/// # Safety
/// `act` leaves the phase short of arrivals, and of no bytes.
pub unsafe fn count(act: impl Fn(Bar) -> u32) -> u32 {
    // SAFETY: the mbarrier is this thread's, and each arrival is awaited.
    unsafe {
        let bar = Shared::ptr(bars().add(thread::idx().x as usize));
        mbarrier::init(bar, ARRIVALS);
        let returned = act(bar);
        let lacking = |parity| {
            let mut arrivals = 0;
            while arrivals <= ARRIVALS && !mbarrier::test_wait_parity(bar, parity, Acquire, Cta) {
                mbarrier::arrive(bar, Release, Cta);
                arrivals += 1;
            }
            arrivals
        };
        100 * returned + 10 * lacking(false) + lacking(true)
    }
}

/// As [`pass`], polling with `is_complete`. The result is spoilt if that says yes to a phase that cannot be complete.
///
/// # Safety
/// The whole block makes this call, and `is_complete` is a test of the phase with `order`.
pub unsafe fn ask(order: impl Order, is_complete: impl Fn(Bar, Phase, bool) -> bool) -> u32 {
    // SAFETY: the second mbarrier is for thread 0 alone, and a block barrier makes up for a relaxed test.
    unsafe {
        let idle = Shared::ptr(bars().add(1));
        let is_early = thread::idx().x == 0 && {
            mbarrier::init(idle, 2);
            is_complete(idle, mbarrier::arrive(idle, Release, Cta), false)
        };
        let passed = pass(|bar, phase, parity| {
            while !is_complete(bar, phase, parity) {}
            if is_relaxed(order) {
                block::sync();
            }
        });
        if is_early { u32::MAX } else { passed }
    }
}

/// Each thread trades its index with its twin in the other warp three times, with only an mbarrier between a write
/// and a read. So it ends with its twin's.
///
/// # Safety
/// The whole block makes this call, and `wait` acquires the phase that it is given.
pub unsafe fn pass(wait: impl Fn(Bar, Phase, bool)) -> u32 {
    // SAFETY: an even phase parts the writes from the reads, and an odd one the reads from the next writes.
    unsafe {
        let bar = Shared::ptr(bars());
        if thread::idx().x == 0 {
            mbarrier::init(bar, THREADS as u32);
        }
        block::sync();
        let mut held = thread::index() as u32;
        for _ in 0..3 {
            *messages().add(thread::idx().x as usize) = held;
            wait(bar, mbarrier::arrive(bar, Release, Cta), false);
            held = *messages().add(thread::idx().x as usize ^ 32);
            wait(bar, mbarrier::arrive(bar, Release, Cta), true);
        }
        held
    }
}
