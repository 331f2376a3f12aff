//! Inserts into an open-addressed table with one compare-and-swap for each probe.
//!
//! An entry has its key in the high half and its value in the low half, so nobody ever sees a key
//! without its value. Keys are not zero, and a slot of zero is empty. The first entry for a key stays.

use kernel_support::{grid_stride, kernel};
use nvptx_atomics::{Atomic, Global, Gpu, Relaxed, nvptx_atomics};

/// The slots that may hold `key`, in the order to try them. `capacity` is a power of two.
#[inline(always)]
pub fn probes(key: u64, capacity: usize) -> impl Iterator<Item = usize> {
    let home = (key.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 32) as usize;
    (0..capacity).map(move |step| (home + step) & (capacity - 1))
}

/// Offers an entry to its slots until one takes it or has its key. Says whether it went in.
///
/// `claim` fills a slot that is empty, and otherwise gives the key that is there.
#[inline(always)]
fn insert(key: u64, capacity: usize, claim: impl Fn(usize) -> Result<(), u64>) -> bool {
    for slot in probes(key, capacity) {
        match claim(slot) {
            Ok(()) => return true,
            Err(resident) if resident == key => return false,
            Err(_) => {}
        }
    }
    false
}

kernel!(
    /// Inserts 32-bit keys with 32-bit values, and records in `inserted` which entries went in.
    ///
    /// # Safety
    /// `entries` and `inserted` have `len` elements. `slots` is in global memory and has `capacity`,
    /// a power of two.
    pub unsafe fn insert_64(entries: *const u64, len: usize, slots: *mut u64, capacity: usize, inserted: *mut bool) {
        // SAFETY: the caller's contract, and the slots are reached only through atomics.
        let slots = unsafe { Atomic::<u64, Gpu, Global>::from_raw_parts(slots, capacity) };
        for i in grid_stride(len) {
            // SAFETY: `i` is below `len`.
            let entry = unsafe { *entries.add(i) };
            let won = insert(entry >> 32, capacity, |slot| {
                let claimed = slots[slot].compare_exchange(0, entry, Relaxed, Relaxed);
                claimed.map(drop).map_err(|resident| resident >> 32)
            });
            // SAFETY: `i` is below `len`, and this thread's alone.
            unsafe { inserted.add(i).write(won) };
        }
    }
);

/// What needs a 128-bit compare-and-swap. On an older target the module is empty.
#[nvptx_atomics]
pub mod wide {
    #[when(all(sm_90, ptx_83))]
    use super::*;

    #[when(all(sm_90, ptx_83))]
    kernel!(
        /// As [`insert_64`], for 64-bit keys with 64-bit values.
        ///
        /// # Safety
        /// As for [`insert_64`].
        pub unsafe fn insert_128(
            entries: *const u128,
            len: usize,
            slots: *mut u128,
            capacity: usize,
            inserted: *mut bool,
        ) {
            // SAFETY: the caller's contract, and the slots are reached only through atomics.
            let slots = unsafe { Atomic::<u128, Gpu, Global>::from_raw_parts(slots, capacity) };
            for i in grid_stride(len) {
                // SAFETY: `i` is below `len`.
                let entry = unsafe { *entries.add(i) };
                let won = insert((entry >> 64) as u64, capacity, |slot| {
                    let claimed = slots[slot].compare_exchange(0, entry, Relaxed, Relaxed);
                    claimed.map(drop).map_err(|resident| (resident >> 64) as u64)
                });
                // SAFETY: `i` is below `len`, and this thread's alone.
                unsafe { inserted.add(i).write(won) };
            }
        }
    );
}
