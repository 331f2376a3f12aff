//! Five faults that real projects shipped. Each kernel has its fault, or its fix if `is_fixed`, and gives each thread
//! a word of `out`. They run as one cluster of two blocks of 32 threads.

use kernel_support::{global_index, kernel, shared, thread_index};
use nvptx_atomics::*;

shared!(fn words() -> [u32; 32]);
shared!(fn bar() -> [u64; 1]);

/// Clears the block's words, and sets up its mbarrier.
#[inline(always)]
unsafe fn start(arrivals: u32) -> (Ptr<u32, Shared>, Ptr<u64, Shared>, u32) {
    let (own, bar) = (Shared::ptr(words()).add(thread_index()), Shared::ptr(bar()));
    *own.as_ptr() = 0;
    if thread_index() == 0 {
        mbarrier::init(bar, arrivals);
    }
    cluster::sync();
    (own, bar, cluster::rank() ^ 1)
}

kernel!(
    /// Writes data, and then arrives on the other block's mbarrier. The scope must hold both blocks.
    pub unsafe fn arrival_at_block_scope(out: *mut u32, memory: *mut u32, is_fixed: u32) {
        let (_, bar, twin) = start(32);
        *memory.add(global_index()) = global_index() as u32;
        if is_fixed != 0 {
            mbarrier::arrive_remote(mapa(bar, twin), Release, Cluster);
        } else {
            mbarrier::arrive_remote(mapa(bar, twin), Release, Cta);
        }
        mbarrier::wait_parity(bar, false, Acquire, Cluster);
        *out.add(global_index()) = *memory.add(global_index() ^ 32);
        cluster::sync();
    }

    /// Both blocks add their words to the first 32 of `out`. A barrier does not order the async proxy.
    pub unsafe fn bulk_with_no_proxy_fence(out: *mut u32, _: *mut u32, is_fixed: u32) {
        *words().add(thread_index()) = global_index() as u32;
        if is_fixed != 0 {
            fence_proxy::async_();
        }
        block::sync();
        if thread_index() == 0 {
            red_bulk::add(Global::ptr(out), Shared::ptr(words()), 128);
            red_bulk::commit();
            red_bulk::wait::<0>();
        }
    }

    /// Sends an update to the other block. A barrier does not wait for it; only the mbarrier does.
    pub unsafe fn read_before_the_bytes(out: *mut u32, _: *mut u32, is_fixed: u32) {
        let (own, bar, twin) = start(32);
        let phase = mbarrier::arrive_expect_tx(bar, 4, Release, Cluster);
        red_async::add(mapa(own, twin), global_index() as u32, mapa(bar, twin));
        cluster::sync();
        if is_fixed != 0 {
            mbarrier::wait(bar, phase, Acquire, Cluster);
        }
        *out.add(global_index()) = *own.as_ptr();
        mbarrier::wait(bar, phase, Acquire, Cluster);
        cluster::sync();
    }

    /// The second block updates the first's words twice. The first has nothing more to do, but must not end.
    pub unsafe fn block_that_ends_early(out: *mut u32, _: *mut u32, is_fixed: u32) {
        let (own, _, twin) = start(1);
        if twin == 0 {
            red::add(mapa(own, twin), global_index() as u32, Relaxed, Cluster);
            *out.add(global_index()) = atom::exch(mapa(own, twin), 0, Relaxed, Cluster);
        }
        if is_fixed != 0 {
            cluster::sync();
        }
    }

    /// Threads trade their indices three times. A bare counter cannot tell one use of a barrier from the next.
    pub unsafe fn barrier_with_no_phase(out: *mut u32, memory: *mut u32, is_fixed: u32) {
        static STEP: sync::Barrier = sync::Barrier::new();
        static ARRIVED: Atomic<u32> = Atomic::new(0);
        let meet = || {
            if is_fixed != 0 {
                STEP.wait(64);
            } else if ARRIVED.fetch_add(1, AcqRel) == 63 {
                ARRIVED.store(0, Release);
            } else {
                ARRIVED.wait_until(|arrived| arrived == 0, Acquire);
            }
        };
        let mut held = global_index() as u32;
        for _ in 0..3 {
            *memory.add(global_index()) = held;
            meet();
            held = *memory.add(global_index() ^ 32);
            meet();
        }
        *out.add(global_index()) = held;
    }
);
