//! Litmus tests. Each pair of threads is one trial, on two locations `x` and `y` that start at zero.

use nvptx_atomics::{Atomic, Relaxed, Sys, block};
use nvptx_kernel::thread;

use super::declare::shared;
use super::layout::{BLOCK_TRIALS, LINE, Spread};

/// The bound on every spin.
const POLLS: u32 = 4096;

#[derive(Clone, Copy)]
pub struct Trials {
    pub x: *mut u32,
    pub y: *mut u32,
    /// A zero for each trial, where its threads meet.
    pub gates: *mut u32,
    /// The two values that each trial read.
    pub outcomes: *mut [u32; 2],
    pub spread: *const Spread,
}

struct Trial {
    x: *mut u32,
    y: *mut u32,
    is_first: bool,
    provokes: bool,
    backlog: u32,
    outcome: *mut u32,
}

shared!(fn locations() -> [[u32; BLOCK_TRIALS * LINE as usize]; 2]);

impl Trials {
    /// One thread stores to `x` and then `write`s `y`. The other `read`s `y` and then loads `x`, until `y` is set.
    /// The outcome is `[y, x]`, and the weak one has only `y` set.
    ///
    /// # Safety
    /// The fields are as described, with room for the spread, and the scopes of the calls hold both threads.
    #[inline(always)]
    pub unsafe fn message_passing(self, write: impl Fn(*mut u32), read: impl Fn(*mut u32) -> bool) {
        // SAFETY: the caller's contract.
        unsafe {
            let Trial { x, y, is_first, provokes, backlog, outcome } = self.meet();
            if is_first {
                for _ in 0..backlog {
                    plain::store(x, 0);
                }
                plain::store(x, 1);
                return write(y);
            }
            if !provokes {
                if (0..POLLS).any(|_| read(y)) {
                    outcome.cast::<[u32; 2]>().write([1, plain::load(x)]);
                }
                return;
            }
            // With no branch between them, the hardware is free to swap the loads. The early loads of `x` race, which lets
            // ptxas reuse their value after an acquire. So it must not know that their address is the same.
            let zero = (*self.spread).provokes - 1;
            for poll in 1..=POLLS {
                let (flag, data) = (read(y), plain::load(x.add((poll * zero) as usize)));
                if flag {
                    return outcome.cast::<[u32; 2]>().write([1, data]);
                }
            }
        }
    }

    /// Each thread `write`s one location and then `read`s the other. In the weak outcome neither is seen set.
    ///
    /// # Safety
    /// As for [`Trials::message_passing`].
    #[inline(always)]
    pub unsafe fn store_buffering(self, write: impl Fn(*mut u32), read: impl Fn(*mut u32) -> bool) {
        // SAFETY: the caller's contract.
        unsafe {
            let Trial { x, y, is_first, backlog, outcome, .. } = self.meet();
            let (own, other) = if is_first { (x, y) } else { (y, x) };
            for _ in 0..backlog {
                plain::store(own, 0);
            }
            write(own);
            *outcome.add(usize::from(is_first)) = read(other).into();
        }
    }

    /// Finds this thread's trial, may bring its locations into the caches, and waits a while for the other thread.
    ///
    /// # Safety
    /// As for [`Trials::message_passing`].
    #[inline(always)]
    unsafe fn meet(self) -> Trial {
        // SAFETY: the caller's contract.
        unsafe {
            let Spread { first_thread, role_bit, strides, shared, provokes, backlog } = *self.spread;
            let (strides, shared, provokes) = (strides.map(|it| it as usize), shared.map(|it| it != 0), provokes != 0);
            if shared[0] || shared[1] {
                thread::block_stride(2 * BLOCK_TRIALS * LINE as usize)
                    .for_each(|word| *locations().cast::<u32>().add(word) = 0);
                block::sync();
            }
            let (thread, low) = (first_thread as usize + thread::index(), (1 << role_bit) - 1);
            let trial = (thread >> 1) & !low | thread & low;
            let locate = |which: usize, global: *mut u32| match shared[which] {
                true => locations().add(which).cast::<u32>().add(trial % BLOCK_TRIALS * strides[which]),
                false => global.add(trial * strides[which]),
            };
            let (x, y) = (locate(0, self.x), locate(1, self.y));
            // Both are zero until the threads meet. Using them makes the loads finish first.
            let arrival = if provokes { 1 + (plain::load(x) & plain::load(y) & 2) } else { 1 };
            // Each thread has half of the gate, since the oldest targets have no update at the scope `Sys`.
            let (role, gate) = (thread >> role_bit & 1, self.gates.add(trial).cast::<u16>());
            Atomic::<u16, Sys>::from_ptr(gate.add(role)).store(arrival as u16, Relaxed);
            (0..POLLS).any(|_| Atomic::<u16, Sys>::from_ptr(gate.add(1 - role)).load(Relaxed) != 0);
            Trial { x, y, is_first: role == 0, provokes, backlog, outcome: self.outcomes.add(trial).cast() }
        }
    }
}

/// The ordinary, cached accesses that an ordering must cover. In Rust a race on them would be undefined.
mod plain {
    use core::arch::asm;

    /// # Safety
    /// `word` is valid.
    #[inline(always)]
    pub unsafe fn load(word: *mut u32) -> u32 {
        let value;
        // SAFETY: the caller's contract.
        unsafe { asm!("ld.ca.u32 {}, [{}];", out(reg32) value, in(reg64) word) };
        value
    }

    /// # Safety
    /// `word` is valid.
    #[inline(always)]
    pub unsafe fn store(word: *mut u32, value: u32) {
        // SAFETY: the caller's contract.
        unsafe { asm!("st.wb.u32 [{}], {};", in(reg64) word, in(reg32) value) };
    }
}
