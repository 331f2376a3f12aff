//! OpenMP's simple lock.
//!
//! **Before sm_70, at most one lane of a warp may wait for a lock.** Those GPUs run a warp in lock
//! step: the lane that holds the lock cannot go on to release it while another lane spins.

use nvptx_atomics::nvptx_atomics;

use super::sync;

#[allow(non_camel_case_types, reason = "OpenMP's name")]
pub type omp_lock_t = u32;

const UNSET: omp_lock_t = 0;
const SET: omp_lock_t = 1;

/// # Safety
/// `lock` is in global or shared memory, and nobody holds it.
#[inline]
pub unsafe fn omp_init_lock(lock: *mut omp_lock_t) {
    // SAFETY: the caller's contract.
    unsafe { omp_unset_lock(lock) }
}

/// Takes the lock if it is free, and says whether it did.
///
/// # Safety
/// `lock` is initialised.
#[inline]
pub unsafe fn omp_test_lock(lock: *mut omp_lock_t) -> bool {
    // SAFETY: the caller's contract.
    unsafe { sync::cas(lock, UNSET, SET) == UNSET }
}

/// Waits for the lock, and takes it.
///
/// # Safety
/// `lock` is initialised.
#[inline]
#[nvptx_atomics]
pub unsafe fn omp_set_lock(lock: *mut omp_lock_t) {
    // SAFETY: the caller's contract.
    while !unsafe { omp_test_lock(lock) } {
        #[when(all(sm_70, ptx_63))]
        nvptx_atomics::nanosleep(1000);
    }
}

/// # Safety
/// The caller holds `lock`.
#[inline]
pub unsafe fn omp_unset_lock(lock: *mut omp_lock_t) {
    // Not a store: before sm_70, a store to shared memory is not atomic against the others' `cas`.
    // SAFETY: the caller's contract.
    unsafe { sync::exchange(lock, UNSET) };
}
