//! A count of arrivals.

use super::{counter::Counter, from_ptr};
use crate::{AcqRel, Acquire, Atomic, Generic, Gpu, Relaxed, Scope, Space, Supports, Sys, op::Wait};

/// Tells the last of some threads that it is the last, and lets any thread wait for that.
///
/// ```
/// use nvptx_atomics::{Atomic, Relaxed, sync::Latch};
///
/// static PARTS: [Atomic<u32>; 2] = [const { Atomic::new(0) }; 2];
/// static DONE: Latch = Latch::new();
///
/// /// Gives the total to whoever finishes last. No thread waits.
/// fn finish(part: usize, sum: u32) -> Option<u32> {
///     PARTS[part].store(sum, Relaxed);
///     DONE.arrive(2).then(|| PARTS.iter().map(|part| part.load(Relaxed)).sum())
/// }
///
/// assert_eq!([finish(1, 30), finish(0, 12)], [None, Some(42)]);
/// ```
#[repr(transparent)]
pub struct Latch<S = Gpu, A = Generic> {
    arrived: Atomic<u32, S, A>,
}

impl Latch {
    /// A latch with no arrivals, for the threads of one device.
    pub const fn new() -> Self {
        Self { arrived: Atomic::new(0) }
    }
}

impl Latch<Sys> {
    /// A latch with no arrivals, for every device and the host. [`Sys`] says when that is atomic.
    pub const fn new_sys() -> Self {
        Self { arrived: Atomic::new_sys(0) }
    }
}

impl Default for Latch {
    fn default() -> Self {
        Self::new()
    }
}

impl<S: Scope, A: Space> Latch<S, A> {
    from_ptr!();

    /// Arrives, and says whether this is the last of `parties` arrivals. The last sees all that the others did before
    /// theirs.
    #[inline(always)]
    #[doc(alias = "count_down")]
    pub fn arrive(&self, parties: u32) -> bool
    where
        Atomic<u32, S, A>: Supports<Wait>,
    {
        self.arrived.advance(1, AcqRel).wrapping_add(1) == parties
    }

    /// Waits for `parties` arrivals, and sees all that came before them. Their threads must be
    /// [resident](super#residency).
    #[inline(always)]
    pub fn wait(&self, parties: u32)
    where
        Atomic<u32, S, A>: Supports<Wait>,
    {
        self.arrived.wait_until(|arrived| arrived >= parties, Acquire);
    }

    /// Forgets the arrivals, and orders nothing.
    ///
    /// A thread that has yet to return from `wait` would miss them, so this is for the last arrival where no thread
    /// waits, or for a later launch. To meet again and again, use a [`Barrier`](super::Barrier).
    #[inline(always)]
    pub fn reset(&self)
    where
        Atomic<u32, S, A>: Supports<Wait>,
    {
        self.arrived.set(0, Relaxed);
    }
}
