//! Runs jobs on the shared memory of a cluster of two blocks. Each block holds the other's region.

use nvptx_atomics::{Acquire, Cluster, Ptr, Relaxed, Release, Shared, SharedCluster, cluster, mapa, mbarrier};
use nvptx_kernel::thread;

use super::declare::shared;
use super::jobs::{Calls, Work, copy_region, staged};
use super::layout::{REGION, SLOTS};
use super::phases;

/// How often to ask whether the announced bytes have arrived.
const POLLS: u32 = 1 << 20;

shared!(fn announced() -> [u64; 1]);

/// As [`Work::run`]. A job's cell is in the region of either block of its cluster.
///
/// If an mbarrier never gets its bytes, its region is left as it was at the start.
///
/// # Safety
/// As for [`Work::run`], in clusters of two blocks.
#[inline(always)]
pub unsafe fn run(work: Work, calls: impl Calls) {
    // SAFETY: the caller's contract. No block ends while the other may touch its shared memory.
    unsafe {
        let held = work.memory.add((thread::block_idx().x as usize ^ 1) * SLOTS);
        copy_region(held, staged());
        let bar = Shared::ptr(announced());
        if thread::idx().x == 0 {
            mbarrier::init(bar, 1);
        }
        cluster::sync();
        if let Some((job, result)) = work.job() {
            let offset = (*job).offset as usize;
            let cell = at_holder(staged().cast::<u8>().add(offset % REGION), offset / REGION);
            calls((*job).case, cell.as_ptr(), job.cast(), result.cast());
        }
        cluster::sync();
        if thread::idx().x == 0 {
            mbarrier::arrive(bar, Release, Cluster);
        }
        let is_complete = (0..POLLS).any(|_| mbarrier::test_wait_parity(bar, false, Acquire, Cluster));
        copy_region(if is_complete { staged() } else { held }, held);
        cluster::sync();
    }
}

/// A script: each thread reads the index that its twin in the other block left in shared memory.
///
/// # Safety
/// The whole cluster makes this call, and `meet` is its barrier.
pub unsafe fn trade_indices(meet: impl Fn()) -> u32 {
    // SAFETY: barriers part the write from the read, and the read from the end of the block.
    unsafe {
        let own = staged().cast::<u32>().add(thread::idx().x as usize);
        *own = thread::index() as u32;
        meet();
        let found = *at_holder(own, thread::block_idx().x as usize).as_ptr();
        meet();
        found
    }
}

/// A script: the same, with a remote arrival between the write and the read. Only `fence_init` publishes the mbarrier.
///
/// # Safety
/// The whole cluster of two blocks of 64 threads makes this call.
pub unsafe fn await_twin(fence_init: impl Fn()) -> u32 {
    // SAFETY: the mbarrier parts the write from the read, and a barrier the read from the end of the block.
    unsafe {
        let (bar, own) = (Shared::ptr(announced()), staged().cast::<u32>().add(thread::idx().x as usize));
        if thread::idx().x == 0 {
            mbarrier::init(bar, 64);
            fence_init();
        }
        cluster::arrive(Relaxed);
        cluster::wait();
        *own = thread::index() as u32;
        mbarrier::arrive_remote(mapa(bar, cluster::rank() ^ 1), Release, Cluster);
        mbarrier::wait_parity(bar, false, Acquire, Cluster);
        let found = *at_holder(own, thread::block_idx().x as usize).as_ptr();
        cluster::sync();
        found
    }
}

/// A script: [`phases::count`], where `act` is given the mbarrier of this thread's twin in the other block.
///
/// # Safety
/// As for that function, and the whole cluster makes this call.
pub unsafe fn count(act: impl Fn(Ptr<u64, SharedCluster>)) -> u32 {
    // SAFETY: barriers part the twin's use of an mbarrier from its owner's.
    unsafe {
        phases::count(|bar| {
            cluster::sync();
            act(mapa(bar, cluster::rank() ^ 1));
            cluster::sync();
            0
        })
    }
}

/// The mbarrier of the block that holds this block's region, after telling it to expect `bytes` more.
///
/// # Safety
/// The caller is a job of [`run`].
#[inline(always)]
pub unsafe fn expect_bytes(bytes: u32) -> Ptr<u64, SharedCluster> {
    // SAFETY: `run` has set up both mbarriers.
    unsafe {
        let remote = at_holder(announced(), thread::block_idx().x as usize);
        mbarrier::expect_tx(remote, bytes, Relaxed, Cluster);
        remote
    }
}

/// # Safety
/// `local` is in shared memory, and `region` is one of this cluster's.
#[inline(always)]
unsafe fn at_holder<T: nvptx_atomics::Value>(local: *mut T, region: usize) -> Ptr<T, SharedCluster> {
    // SAFETY: the caller's contract.
    unsafe { mapa(Shared::ptr(local), ((region ^ 1) & 1) as u32) }
}
