//! The code around each atomic. `peers/shapes.cuh` has the same in CUDA C++: keep the two alike.

use core::hint::assert_unchecked;

use kernel_support::{block_index, shared, thread_index};
use nvptx_atomics::block;

/// Threads in a block.
pub const BLOCK: usize = 256;
/// Cells in each block's shared memory.
pub const BINS: usize = 1024;
/// Operations for each thread in shared memory, so that they outweigh copying the cells in and out.
pub const TILE: usize = 16;

/// `cells`, `keys`, `values` and `out`. Operation `i` is `out[i] = op(&cells[keys[i]], values[i])`.
pub type Arguments = (*mut u8, *const u32, *const u8, *mut u8);

/// One kernel, for the host to find in the PTX.
pub struct Kernel {
    pub name: &'static str,
    /// Whether each block works on its own [`BINS`] cells in shared memory.
    pub shared: bool,
    /// Whether it writes `out`.
    pub returns: bool,
    pub value_size: usize,
}

shared!(fn shared_bins() -> [u128; BINS]);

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

/// Does operation `i`. An `op` that returns `()` leaves `out` alone.
///
/// # Safety
/// The arrays must be aligned to their elements' size, and hold element `i` and the cell that it names.
#[inline(always)]
unsafe fn step<T, R>((cells, keys, values, out): Arguments, i: usize, op: impl Fn(*mut T, T) -> R) {
    // SAFETY: the caller's contract.
    unsafe {
        let cell = cells.cast::<T>().add(keys.add(i).read() as usize);
        let old = op(cell, aligned(values.cast::<T>().add(i)).read());
        aligned(out.cast::<R>().add(i)).write(old);
    }
}

/// One operation for each thread.
///
/// # Safety
/// As for [`step`], for every thread of the grid.
#[inline(always)]
pub unsafe fn in_global<T, R>(arguments: Arguments, op: impl Fn(*mut T, T) -> R) {
    let i = (block_index() * BLOCK + thread_index()) as u32;
    // SAFETY: the caller's contract.
    unsafe { step(arguments, i as usize, op) }
}

/// Copies the block's cells to shared memory, does [`TILE`] operations for each thread, and copies them back.
///
/// # Safety
/// As for [`step`], for every operation. `cells` must hold [`BINS`] cells for each block, and keys be below that.
#[inline(always)]
pub unsafe fn in_shared<T, R>((cells, keys, values, out): Arguments, op: impl Fn(*mut T, T) -> R) {
    let bins = shared_bins().cast::<T>();
    let (block, thread) = (block_index(), thread_index());
    let first = (block * BLOCK * TILE + thread) as u32 as usize;
    // SAFETY: the caller's contract. Each thread copies its own bins, and barriers part that from the atomics.
    unsafe {
        let own = cells.cast::<T>().add(block * BINS).add(thread);
        for n in 0..BINS / BLOCK {
            bins.add(thread + n * BLOCK).write(aligned(own.add(n * BLOCK)).read());
        }
        block::sync();
        for n in 0..TILE {
            step((bins.cast(), keys, values, out), first + n * BLOCK, &op);
        }
        block::sync();
        for n in 0..BINS / BLOCK {
            aligned(own.add(n * BLOCK)).write(bins.add(thread + n * BLOCK).read());
        }
    }
}

/// Defines the constant `NAME`, a list of kernels called `NAME_VARIANT`.
macro_rules! kernels {
    ($name:ident: $T:ty, $($variant:ident = $op:expr),+ $(,)?) => {
        pub const $name: &[Kernel] = &[$(kernels!(@$variant $name, $T, $op)),+];
    };
    (@used $($rest:tt)*) => { kernels!(@ "_used", in_global, false, true, $($rest)*) };
    (@unused $($rest:tt)*) => { kernels!(@ "_unused", in_global, false, false, $($rest)*) };
    (@shared_used $($rest:tt)*) => { kernels!(@ "_shared_used", in_shared, true, true, $($rest)*) };
    (@shared_unused $($rest:tt)*) => { kernels!(@ "_shared_unused", in_shared, true, false, $($rest)*) };
    (@ $suffix:literal, $shape:ident, $shared:literal, $returns:literal, $name:ident, $T:ty, $op:expr) => {{
        /// # Safety
        /// As for its shape.
        #[inline(always)]
        #[cfg_attr(not(target_arch = "nvptx64"), expect(dead_code, reason = "the host only lints it"))]
        unsafe fn body(cells: *mut u8, keys: *const u32, values: *const u8, out: *mut u8) {
            // SAFETY: the caller's contract makes each cell valid, in the shape's space, and only atomically accessed.
            unsafe { $crate::shapes::$shape::<$T, _>((cells, keys, values, out), $op) }
        }

        /// # Safety
        /// As for its shape.
        #[cfg(target_arch = "nvptx64")]
        #[unsafe(export_name = concat!(stringify!($name), $suffix))]
        unsafe extern "ptx-kernel" fn entry(cells: *mut u8, keys: *const u32, values: *const u8, out: *mut u8) {
            // SAFETY: the caller's contract.
            unsafe { body(cells, keys, values, out) }
        }

        Kernel {
            name: concat!(stringify!($name), $suffix),
            shared: $shared,
            returns: $returns,
            value_size: size_of::<$T>(),
        }
    }};
}
pub(crate) use kernels;
