//! The code around each atomic. `peers/shapes.cuh` has the same in CUDA C++: keep the two alike.

use core::{array, hint::assert_unchecked};

use nvptx_atomics::block;
use nvptx_kernel::thread;

/// Threads in a block.
pub const BLOCK: usize = 256;
/// Cells in each block's shared memory.
pub const BINS: usize = 1024;
/// Operations for each thread in shared memory, so that they outweigh copying the cells in and out.
pub const TILE: usize = 16;
/// How often a thread repeats something, so that loading the operands costs next to nothing.
pub const BURST: usize = 16;

/// `cells`, `keys`, `values`, `out` and `last`.
///
/// Operation `i` is `out[i] = op(&cells[keys[i & last]], values[i & last])`, so a larger grid makes more passes over
/// the same input.
pub type Arguments<T> = (*mut T, *const u32, *const T, *mut T, u32);

/// Takes a cell, its key and a value. If it returns `()`, then `out` is left alone.
pub trait Op<T, R>: Fn(*mut T, usize, T) -> R {}
impl<T, R, F: Fn(*mut T, usize, T) -> R> Op<T, R> for F {}

/// Lets LLVM move an array with one instruction, as nvcc does a `float4`.
///
/// # Safety
/// `element` must be aligned to its size.
#[inline(always)]
unsafe fn aligned<T>(element: *const T) -> *mut T {
    // SAFETY: the caller's contract.
    unsafe { assert_unchecked(element.addr() & size_of::<T>().saturating_sub(1) == 0) };
    element.cast_mut()
}

/// Does operation `first + offset`.
///
/// # Safety
/// The arrays must be aligned to their elements' size, and hold the operation's elements and the cell that it names.
#[inline(always)]
unsafe fn step<T, R>((cells, keys, values, out, last): Arguments<T>, first: u32, offset: usize, op: impl Op<T, R>) {
    let input = (first & last) as usize + offset;
    // SAFETY: the caller's contract.
    unsafe {
        let key = keys.add(input).read() as usize;
        let old = op(cells.add(key), key, aligned(values.add(input)).read());
        aligned(out.cast::<R>().add(first as usize + offset)).write(old);
    }
}

/// One operation for each thread.
///
/// # Safety
/// As for `step`, for every thread of the grid.
#[inline(always)]
pub unsafe fn in_global<T, R>(arguments: Arguments<T>, op: impl Op<T, R>) {
    // SAFETY: the caller's contract.
    unsafe { step(arguments, (thread::block_idx().x as usize * BLOCK + thread::idx().x as usize) as u32, 0, op) }
}

/// Copies one thread's share of the bins. It reads them all first, as nvcc does, which knows that the two cannot overlap.
///
/// # Safety
/// Both must be aligned to the element's size, and be this thread's first element of [`BINS`].
#[inline(always)]
unsafe fn copy_bins<T>(from: *const T, to: *mut T) {
    // SAFETY: the caller's contract.
    unsafe {
        let share: [T; BINS / BLOCK] = array::from_fn(|n| aligned(from.add(n * BLOCK)).read());
        for (n, value) in share.into_iter().enumerate() {
            aligned(to.add(n * BLOCK)).write(value);
        }
    }
}

/// Copies the block's cells to shared memory, does [`TILE`] operations for each thread, and copies them back.
///
/// # Safety
/// As for `step`, for every operation. `cells` must hold [`BINS`] cells for each block, as `bins` does, and keys be below that.
#[inline(always)]
pub unsafe fn in_shared<T, R>((cells, keys, values, out, last): Arguments<T>, bins: *mut T, op: impl Op<T, R>) {
    let (block, thread) = (thread::block_idx().x as usize, thread::idx().x as usize);
    let first = (block * BLOCK * TILE + thread) as u32;
    // SAFETY: the caller's contract. Each thread copies its own bins, and barriers part that from the atomics.
    unsafe {
        let own = cells.add(block * BINS).add(thread);
        copy_bins(own, bins.add(thread));
        block::sync();
        for n in 0..TILE {
            step((bins, keys, values, out, last), first, n * BLOCK, &op);
        }
        block::sync();
        copy_bins(bins.add(thread), own);
    }
}

/// [`BURST`] times, adds to the next block's cells with plain accesses and then waits [`BURST`] times for the grid.
///
/// # Safety
/// `cells` and `values` must hold a word for each thread, and `wait` be a barrier of the whole grid.
#[inline(always)]
pub unsafe fn in_turn((cells, _, values, ..): Arguments<u32>, wait: impl Op<u32, ()>) {
    let mut block = thread::block_idx().x;
    for round in 0..(BURST * BURST) as u32 {
        if round.is_multiple_of(BURST as u32) {
            block = if block + 1 == thread::grid_dim().x { 0 } else { block + 1 };
            let i = (block * BLOCK as u32 + thread::idx().x) as usize;
            // SAFETY: the caller's contract. Between two barriers, a cell has one thread.
            unsafe { *cells.add(i) = (*cells.add(i)).wrapping_add(*values.add(i)) };
        }
        wait(cells, 0, 0);
    }
}
