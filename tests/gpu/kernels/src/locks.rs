//! Scripts for the types of `sync`, in a grid of 96 threads.
//!
//! Each guards plain accesses, so that the simulator finds a race if an ordering is too weak. Its counters start just
//! short of wrapping. It is at `place`, which has zeros in the space `A`, and its data is further on in `memory`.

use nvptx_atomics::sync::{Barrier, Latch, Mutex, Semaphore};
use nvptx_atomics::{Atomic, Relaxed, Scope, Space, Supports, block, op::Wait};
use nvptx_kernel::thread;

use super::declare::shared;

const THREADS: u32 = 96;
/// Words of `memory`.
const GATE: usize = 16;
const TALLY: usize = 32;
const DATA: usize = 64;

shared!(fn room() -> [u32; 8]);

/// Zeros in shared memory.
///
/// # Safety
/// The whole block makes this call.
pub unsafe fn cleared() -> *mut u32 {
    // SAFETY: a barrier follows the write.
    unsafe {
        if thread::idx().x == 0 {
            room().cast::<[u32; 8]>().write([0; 8]);
        }
        block::sync();
    }
    room()
}

/// Waits for the grid.
///
/// # Safety
/// As for [`mutex`].
unsafe fn meet(memory: *mut u32) {
    // SAFETY: these words are zeros that nothing else uses.
    unsafe { <Barrier>::from_ptr(memory.add(GATE).cast()).wait_grid() }
}

/// Has one thread give the counters at `place` their first values.
///
/// # Safety
/// As for [`mutex`].
unsafe fn start_at<T>(memory: *mut u32, place: *mut u32, counters: T) {
    // SAFETY: a barrier follows the write.
    unsafe {
        if thread::index() == 0 {
            place.cast::<T>().write(counters);
        }
        meet(memory);
    }
}

/// The sum of the threads' indices, added under the lock. Every eighth thread polls for it.
///
/// # Safety
/// The whole grid makes this call, with a script's `memory`, and is in one `S`.
pub unsafe fn mutex<S: Scope, A: Space>(memory: *mut u32, place: *mut u32) -> u32
where
    Atomic<u32, S, A>: Supports<Wait>,
{
    // SAFETY: equal tickets are an unlocked mutex.
    unsafe {
        start_at(memory, place, [u32::MAX - 40; 2]);
        let sum = Mutex::<u32, S, A>::from_ptr(place.cast());
        let mut held = match thread::index() % 8 {
            0 => loop {
                if let Some(held) = sum.try_lock() {
                    break held;
                }
            },
            _ => sum.lock(),
        };
        *held += thread::index() as u32;
        drop(held);
        meet(memory);
        *sum.lock()
    }
}

/// The same under one permit, and then with five. The result is spoilt if more threads than that are ever inside.
///
/// # Safety
/// As for [`mutex`].
pub unsafe fn semaphore<S: Scope, A: Space>(memory: *mut u32, place: *mut u32) -> u32
where
    Atomic<u64, S, A>: Supports<Wait>,
{
    // SAFETY: one more permit than tickets is a semaphore of one, which guards the sum.
    unsafe {
        start_at(memory, place, [u64::MAX - 40, u64::MAX - 39]);
        let (permits, sum) = (Semaphore::<S, A>::from_ptr(place.cast()), memory.add(DATA));
        let take = || match thread::index() % 8 {
            0 => while !permits.try_acquire() {},
            _ => permits.acquire(),
        };
        take();
        *sum += thread::index() as u32;
        permits.release();
        meet(memory);

        if thread::index() < 4 {
            permits.release();
        }
        let inside = Atomic::<u32>::from_ptr(memory.add(TALLY));
        take();
        let others = inside.fetch_add(1, Relaxed);
        inside.fetch_sub(1, Relaxed);
        permits.release();
        if others < 5 { *sum } else { u32::MAX }
    }
}

/// Twice the sum of the threads' indices: the last to arrive adds them up, and after a reset, every thread does.
///
/// # Safety
/// As for [`mutex`].
pub unsafe fn latch<S: Scope, A: Space>(memory: *mut u32, place: *mut u32) -> u32
where
    Atomic<u32, S, A>: Supports<Wait>,
{
    // SAFETY: the latch parts the writes from the reads.
    unsafe {
        let done = Latch::<S, A>::from_ptr(place.cast());
        let arrive_with = |parts: *mut u32| {
            *parts.add(thread::index()) = thread::index() as u32;
            done.arrive(THREADS)
        };
        let sum = |parts: *mut u32| (0..THREADS as usize).map(|thread| *parts.add(thread)).sum::<u32>();
        let (first, second) = (memory.add(DATA), memory.add(DATA + THREADS as usize));
        if arrive_with(first) {
            *memory.add(TALLY) += sum(first);
            done.reset();
        }
        meet(memory);
        arrive_with(second);
        done.wait(THREADS);
        *memory.add(TALLY) + sum(second)
    }
}

/// Three times over, each thread takes the value of the thread 49 further on.
///
/// # Safety
/// As for [`mutex`], and `wait` is a barrier for the grid.
unsafe fn rotate(memory: *mut u32, wait: impl Fn(bool)) -> u32 {
    let mut held = thread::index() as u32;
    for _ in 0..3 {
        // SAFETY: a barrier parts the writes from the reads, and another the reads from the next writes.
        unsafe {
            *memory.add(DATA + thread::index()) = held;
            wait(true);
            held = *memory.add(DATA + (thread::index() + 49) % THREADS as usize);
            wait(false);
        }
    }
    held
}

/// The state of a barrier two phases before its phase wraps.
const LATE_PHASE: u64 = (u32::MAX as u64 - 1) << 32;

/// [`rotate`], plus 1,000 for each thread that was the last at a round's first wait.
///
/// # Safety
/// As for [`mutex`].
pub unsafe fn barrier<S: Scope, A: Space>(memory: *mut u32, place: *mut u32) -> u32
where
    Atomic<u64, S, A>: Supports<Wait>,
{
    // SAFETY: any phase with no arrivals is a valid barrier, and it parts each write of the tally from the next access.
    unsafe {
        start_at(memory, place, LATE_PHASE);
        let step = Barrier::<S, A>::from_ptr(place.cast());
        let held = rotate(memory, |is_first| {
            if step.wait(THREADS) && is_first {
                *memory.add(TALLY) += 1000;
            }
        });
        held + *memory.add(TALLY)
    }
}

/// [`rotate`], with one barrier that is awaited by block and by thread in turn.
///
/// # Safety
/// As for [`mutex`].
pub unsafe fn grid(memory: *mut u32) -> u32 {
    // SAFETY: any phase with no arrivals is a valid barrier.
    unsafe {
        start_at(memory, memory, LATE_PHASE);
        let step = <Barrier>::from_ptr(memory.cast());
        rotate(memory, |is_first| {
            if is_first {
                step.wait_grid();
            } else {
                step.wait(THREADS);
            }
        })
    }
}

/// The thread's index, plus 1 for each of eight things that locks on its own stack do.
pub fn owned() -> u32 {
    let mut first = Mutex::new(thread::index() as u32);
    *first.get_mut() += 1;
    let second = Mutex::new_sys(first.into_inner());
    *second.lock() += 1;
    let (one, none) = (Semaphore::new(1), Semaphore::new_sys(0));
    let permits = u32::from(one.try_acquire() && !one.try_acquire()) + u32::from(!none.try_acquire());
    let latches = u32::from(Latch::new().arrive(1)) + u32::from(!Latch::new_sys().arrive(2));
    let barriers = u32::from(Barrier::new().wait(1)) + u32::from(Barrier::new_sys().wait(1));
    second.into_inner() + permits + latches + barriers
}
