//! A lock, a semaphore, a latch and a barrier, for any threads of a kernel. They need `sm_70`.
//!
//! | Type | Waits for | In libcu++ |
//! |---|---|---|
//! | [`Mutex`] | its turn | `binary_semaphore` |
//! | [`Semaphore`] | a permit | `counting_semaphore` |
//! | [`Latch`] | everyone, once | `latch` |
//! | [`Barrier`] | everyone, any number of times | `barrier`, and `grid.sync()` of cooperative groups |
//!
//! Each has the scope and space parameters of an [`Atomic`](crate::Atomic). All-zero bytes are a valid new one, so a
//! cleared buffer serves, through `from_ptr`. The number of parties is an argument, because a static cannot know the
//! grid. Lanes of one warp may contend. A waiting thread sleeps between polls, from `ptx_63`.
//!
//! # Residency
//!
//! **Blocks that wait for each other must all be resident.** A GPU starts a block only when it has room, and a waiting
//! block keeps its room, so a larger grid hangs. Launch with `cuLaunchCooperativeKernel`, which refuses such a grid, or
//! size it with `cuOccupancyMaxActiveBlocksPerMultiprocessor`. A lock has no such limit, since its holder is running,
//! and nor has [`Latch::arrive`].

mod barrier;
mod counter;
mod latch;
mod mutex;
mod semaphore;

pub use barrier::Barrier;
pub use latch::Latch;
pub use mutex::{Mutex, MutexGuard};
pub use semaphore::Semaphore;

use crate::{
    Generic, Gpu, Relaxed,
    form::{Lower, exists},
    nanosleep,
};
use core::fmt;

/// The sleep for each thread that is ahead in a line. It is well below a handover, which crosses the chip twice.
const SLEEP_PER_PLACE_NS: u32 = 64;
/// A place further back than this sleeps no longer.
const LAST_PLACE: u32 = 4096;

/// Sleeps, if the features allow that.
#[inline(always)]
pub(crate) fn pause(nanoseconds: u32) {
    if const { exists::<nanosleep, u32, Generic, Gpu>() } {
        // SAFETY: the form exists, and any duration is valid.
        unsafe { nanosleep::lower::<u32, Generic, Relaxed, Gpu>(&[nanoseconds.into()]) };
    }
}

/// Sleeps for longer the further back a thread is, so that the front of a line has the memory system to itself.
#[inline(always)]
fn pause_in_line(place: u32) {
    pause(place.min(LAST_PLACE) * SLEEP_PER_PLACE_NS);
}

/// Prints a type's name alone, since its state may change at any time.
macro_rules! debug {
    ($($name:ident<$($parameter:ident),*>)*) => {$(
        impl<$($parameter),*> fmt::Debug for $name<$($parameter),*> {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.debug_struct(stringify!($name)).finish_non_exhaustive()
            }
        }
    )*};
}

debug!(Barrier<S, A> Latch<S, A> Mutex<T, S, A> Semaphore<S, A>);

/// The method `from_ptr`, for a type whose bytes are its counters, and any data.
macro_rules! from_ptr {
    ($($rule:literal)?) => {
        /// Views memory, such as a cleared buffer, as this type.
        ///
        /// # Safety
        /// For all of `'a`, `ptr` is aligned, valid for reads and writes, and in the space `A`. It is used only as this
        /// type, and only by threads that are all in one `S`. Its bytes began as zeros or as a new one of this type.
        $(#[doc = $rule])?
        #[inline(always)]
        pub const unsafe fn from_ptr<'a>(ptr: *mut Self) -> &'a Self {
            // SAFETY: the caller vouches for the location.
            unsafe { &*ptr }
        }
    };
}
use from_ptr;
