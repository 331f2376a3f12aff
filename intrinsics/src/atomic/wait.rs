//! Waiting for another thread's store.

use crate::{
    Atomic, Generic, Gpu, LoadOrder, Relaxed, Scope, Space, Supports, Value,
    form::{Lower, exists},
    nanosleep, op,
};

/// The sleep between polls doubles between these, to leave the memory system to the thread that is awaited.
const SHORTEST_SLEEP_NS: u32 = 32;
const LONGEST_SLEEP_NS: u32 = 1024;

impl<T: Value, S: Scope, A: Space> Atomic<T, S, A> {
    /// Polls until the cell's bits differ from those of `old`, and returns what it then holds.
    ///
    /// See [`wait_until`](Self::wait_until) for the rules.
    ///
    /// ```
    /// # use nvptx_atomics::*;
    /// let ready = Atomic::new(0u32);
    /// std::thread::scope(|threads| {
    ///     threads.spawn(|| ready.store(7, Release));
    ///     assert_eq!(ready.wait(0, Acquire), 7);
    /// });
    /// ```
    #[inline(always)]
    #[track_caller]
    pub fn wait(&self, old: T, order: impl LoadOrder) -> T
    where
        Self: Supports<op::Wait>,
    {
        self.wait_until(|value| T::to_operand(value) != T::to_operand(old), order)
    }

    /// Polls until `ready` accepts the value, and returns that value. `order` is `Relaxed`, `Acquire` or `SeqCst`.
    ///
    /// It needs `sm_70`, since lanes of an older warp cannot wait for each other, and sleeps between polls from
    /// `ptx_63`. No one need notify it. The thread that it waits for must be running: a block that is not yet
    /// resident may never start.
    ///
    /// ```
    /// # use nvptx_atomics::*;
    /// let arrived = Atomic::new(0u32);
    /// std::thread::scope(|threads| {
    ///     for _ in 0..3 {
    ///         threads.spawn(|| arrived.store_add(1, Release));
    ///     }
    ///     assert_eq!(arrived.wait_until(|count| count >= 3, Acquire), 3);
    /// });
    /// ```
    ///
    /// # Panics
    /// If `order` is `core`'s `Release` or `AcqRel`.
    #[inline(always)]
    #[track_caller]
    pub fn wait_until(&self, mut ready: impl FnMut(T) -> bool, order: impl LoadOrder) -> T
    where
        Self: Supports<op::Wait>,
    {
        let mut sleep = SHORTEST_SLEEP_NS;
        loop {
            // SAFETY: the bound gives an operation.
            let value = unsafe { self.read(order) };
            if ready(value) {
                return value;
            }
            if const { exists::<nanosleep, u32, Generic, Gpu>() } {
                // SAFETY: the form exists, and any duration is valid.
                unsafe { nanosleep::lower::<u32, Generic, Relaxed, Gpu>(&[sleep.into()]) };
                sleep = LONGEST_SLEEP_NS.min(sleep * 2);
            }
        }
    }
}
