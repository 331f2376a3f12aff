//! Runs jobs on the shared memory of a cluster of two blocks. Each block holds the other's region.

use kernel_support::{block_index, global_index, shared, thread_index};
use nvptx_atomics::{Ptr, Shared, SharedCluster, mapa};

use super::jobs::{Calls, Work, copy_region, staged};
use super::layout::{REGION, SLOTS};

shared!(fn mbarrier() -> [u64; 1]);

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
        let held = work.memory.add((block_index() ^ 1) * SLOTS);
        copy_region(held, staged());
        barriers::start();
        if let Some((job, result)) = work.job() {
            let offset = (*job).offset as usize;
            let cell = at_holder(staged().cast::<u8>().add(offset % REGION), offset / REGION);
            calls((*job).case, cell.as_ptr(), job.cast(), result.cast());
        }
        let is_complete = barriers::finish();
        copy_region(if is_complete { staged() } else { held }, held);
        barriers::sync();
    }
}

/// A script: each thread reads the index that its twin in the other block left in shared memory.
///
/// # Safety
/// The whole cluster makes this call.
#[inline(always)]
pub unsafe fn trade_indices() -> u32 {
    // SAFETY: barriers part the write from the read, and the read from the end of the block.
    unsafe {
        let own = staged().cast::<u32>().add(thread_index());
        *own = global_index() as u32;
        barriers::sync();
        let found = *at_holder(own, block_index()).as_ptr();
        barriers::sync();
        found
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
        let remote = at_holder(mbarrier(), block_index());
        barriers::expect(remote.as_ptr(), bytes);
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

mod barriers {
    use super::mbarrier;
    use core::arch::asm;
    use kernel_support::thread_index;

    const POLLS: u32 = 1 << 20;

    /// # Safety
    /// The whole cluster makes this call.
    #[inline(always)]
    pub unsafe fn sync() {
        // SAFETY: the caller's contract.
        unsafe { asm!("barrier.cluster.arrive; barrier.cluster.wait;") }
    }

    /// # Safety
    /// As for [`sync`].
    #[inline(always)]
    pub unsafe fn start() {
        // SAFETY: one thread sets up the block's mbarrier, before any uses it.
        unsafe {
            if thread_index() == 0 {
                asm!("mbarrier.init.b64 [{}], 1; fence.mbarrier_init.release.cluster;", in(reg64) mbarrier());
            }
            sync();
        }
    }

    /// # Safety
    /// `remote` is the generic address of an mbarrier between [`start`] and [`finish`].
    #[inline(always)]
    pub unsafe fn expect(remote: *mut u64, bytes: u32) {
        // SAFETY: the caller's contract.
        unsafe {
            asm!(
                "{{ .reg .u64 at; cvta.to.shared::cluster.u64 at, {};",
                "mbarrier.expect_tx.relaxed.cluster.shared::cluster.b64 [at], {}; }}",
                in(reg64) remote,
                in(reg32) bytes,
            );
        }
    }

    /// Waits for every job of the cluster, and says whether the bytes that they announced arrived.
    ///
    /// # Safety
    /// As for [`sync`], after [`start`].
    #[inline(always)]
    pub unsafe fn finish() -> bool {
        // SAFETY: the mbarrier is set up, and awaits one arrival.
        unsafe {
            sync();
            if thread_index() == 0 {
                asm!("mbarrier.arrive.b64 _, [{}];", in(reg64) mbarrier());
            }
            (0..POLLS).any(|_| {
                let done: u32;
                asm!(
                    "{{ .reg .pred done; mbarrier.test_wait.parity.acquire.cluster.b64 done, [{}], 0;",
                    "selp.u32 {}, 1, 0, done; }}",
                    in(reg64) mbarrier(),
                    out(reg32) done,
                );
                done != 0
            })
        }
    }
}
