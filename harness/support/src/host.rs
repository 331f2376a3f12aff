//! Runs a grid on the host, with one operating-system thread for each thread of a resident block.

use std::cell::OnceCell;
use std::collections::HashMap;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Condvar, Mutex};
use std::thread;

/// As on a GPU, the blocks of a larger grid wait until earlier ones end.
const RESIDENT_THREADS: usize = 64;

/// Calls `kernel` once for each thread of the grid. At least two blocks run at a time.
pub fn run_grid(blocks: usize, block_size: usize, kernel: impl Fn() + Sync) {
    let next_block = AtomicUsize::new(0);
    let run_blocks = || {
        loop {
            let index = next_block.fetch_add(1, Ordering::Relaxed);
            if index >= blocks {
                break;
            }
            run_block(index, blocks, block_size, &kernel);
        }
    };
    thread::scope(|scope| {
        for _ in 0..(RESIDENT_THREADS / block_size).max(2).min(blocks) {
            scope.spawn(run_blocks);
        }
    });
}

fn run_block(index: usize, count: usize, size: usize, kernel: &(impl Fn() + Sync)) {
    let block = Arc::new(Block { index, count, size, barrier: Barrier::new(size), shared: Mutex::default() });
    thread::scope(|scope| {
        for index in 0..size {
            let block = &block;
            scope.spawn(move || {
                let _member = Member(&block.barrier);
                let block = Arc::clone(block);
                CURRENT.with(|current| {
                    current.get_or_init(|| Thread { index, block });
                });
                kernel();
            });
        }
    });
}

struct Block {
    index: usize,
    count: usize,
    size: usize,
    barrier: Barrier,
    shared: Mutex<HashMap<&'static str, Vec<SharedChunk>>>,
}

#[derive(Clone)]
#[repr(C, align(16))]
struct SharedChunk([u8; 16]);

struct Thread {
    index: usize,
    block: Arc<Block>,
}

thread_local!(static CURRENT: OnceCell<Thread> = const { OnceCell::new() });

fn current<R>(read: impl FnOnce(&Thread) -> R) -> R {
    CURRENT.with(|thread| read(thread.get().expect("call kernels through `run_grid`")))
}

/// This thread's index in its block: `threadIdx.x`.
pub fn thread_index() -> usize {
    current(|thread| thread.index)
}

/// The number of threads in a block: `blockDim.x`.
pub fn block_size() -> usize {
    current(|thread| thread.block.size)
}

/// This block's index in the grid: `blockIdx.x`.
pub fn block_index() -> usize {
    current(|thread| thread.block.index)
}

/// The number of blocks in the grid: `gridDim.x`.
pub fn block_count() -> usize {
    current(|thread| thread.block.count)
}

/// Waits for the block's other threads, and orders memory among them: `__syncthreads`.
pub fn sync_threads() {
    current(|thread| thread.block.barrier.wait());
}

#[doc(hidden)]
pub fn shared(name: &'static str, bytes: usize) -> *mut u8 {
    // Not zeros, so that a kernel which forgets to clear it fails here too.
    let garbage = || vec![SharedChunk([0xcd; 16]); bytes.div_ceil(size_of::<SharedChunk>())];
    current(|thread| {
        let mut arrays = thread.block.shared.lock().unwrap();
        let array = arrays.entry(name).or_insert_with(garbage);
        array.as_mut_ptr().cast()
    })
}

/// Unlike `std`'s barrier, and like a GPU's, this does not wait for threads that have ended.
struct Barrier {
    state: Mutex<BarrierState>,
    opened: Condvar,
}

struct BarrierState {
    running: usize,
    waiting: usize,
    round: usize,
}

impl Barrier {
    fn new(running: usize) -> Self {
        Self { state: Mutex::new(BarrierState { running, waiting: 0, round: 0 }), opened: Condvar::new() }
    }

    fn wait(&self) {
        let mut state = self.state.lock().unwrap();
        let round = state.round;
        state.waiting += 1;
        self.open_if_full(&mut state);
        drop(self.opened.wait_while(state, |state| state.round == round));
    }

    fn open_if_full(&self, state: &mut BarrierState) {
        if state.waiting == state.running {
            state.waiting = 0;
            state.round += 1;
            self.opened.notify_all();
        }
    }
}

/// Leaves the barrier when its thread returns or panics.
struct Member<'a>(&'a Barrier);

impl Drop for Member<'_> {
    fn drop(&mut self) {
        let mut state = self.0.state.lock().unwrap();
        state.running -= 1;
        self.0.open_if_full(&mut state);
    }
}
