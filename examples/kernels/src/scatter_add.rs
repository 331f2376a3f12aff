//! The gradient of an embedding table: each token adds its row of `upstream` to the row of its key.
//!
//! A few keys are far more common than the rest, so lanes of one warp often meet at a cell.
//! `warp::store_add` sums those in registers, and issues one atomic for them all.

use half::bf16;
use kernel_support::{grid_stride, kernel};
use nvptx_atomics::{Atomic, Global, Gpu, Packed, warp};

/// The cells in a row.
pub const WIDTH: usize = 4;

/// Two columns, added by one instruction from sm_90 and by a CAS loop before it.
pub type Pair = Packed<bf16, 2>;

/// Calls `add` with each of this thread's values, and the cell of `table` that it belongs to.
///
/// # Safety
/// `keys` has `tokens` elements, and `upstream` as many rows. Each key is a row of `table`.
#[inline(always)]
unsafe fn scatter<T: Copy>(
    keys: *const u32,
    upstream: *const T,
    tokens: usize,
    table: *mut T,
    add: impl Fn(*mut T, T),
) {
    for i in grid_stride(tokens * WIDTH) {
        // SAFETY: the caller's contract.
        unsafe {
            let row = *keys.add(i / WIDTH) as usize;
            add(table.add(row * WIDTH + i % WIDTH), *upstream.add(i));
        }
    }
}

kernel!(
    /// # Safety
    /// `keys` has `tokens` elements, and `upstream` as many rows. Each key is a row of `table`, which
    /// is in global memory.
    pub unsafe fn scatter_f32(keys: *const u32, upstream: *const f32, tokens: usize, table: *mut f32) {
        // SAFETY: the caller's contract, and the table is reached only through atomics.
        unsafe {
            scatter(keys, upstream, tokens, table, |cell, value| {
                warp::store_add(Atomic::<f32, Gpu, Global>::from_ptr(cell), value);
            });
        }
    }

    /// # Safety
    /// As for [`scatter_f32`].
    pub unsafe fn scatter_bf16(keys: *const u32, upstream: *const Pair, tokens: usize, table: *mut Pair) {
        // SAFETY: the caller's contract, and the table is reached only through atomics.
        unsafe {
            scatter(keys, upstream, tokens, table, |cell, value| {
                warp::store_add(Atomic::<Pair, Gpu, Global>::from_ptr(cell), value);
            });
        }
    }
);
