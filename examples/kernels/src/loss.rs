//! A squared-error loss, summed in two ways.
//!
//! An `f32` cell rounds after each add, so its total depends on the order of the threads. `ExactSum` rounds once, so a
//! training run can be repeated bit for bit.

use kernel_support::{grid_stride, kernel};
use nvptx_atomics::{Atomic, ExactSum, Global, Gpu, Relaxed};

/// One sample's loss.
#[inline(always)]
pub fn squared_error(prediction: f32, target: f32) -> f32 {
    (prediction - target) * (prediction - target)
}

kernel!(
    /// Adds each sample's loss to both `exact` and `rounded`.
    ///
    /// # Safety
    /// `samples` has `len` predictions, each followed by its target. The two sums are in global memory.
    pub unsafe fn add_losses(samples: *const [f32; 2], len: usize, exact: *mut ExactSum, rounded: *mut f32) {
        // SAFETY: the caller's contract, and the sums are reached only through atomics.
        let (exact, rounded) = unsafe { (ExactSum::from_ptr(exact), Atomic::<f32, Gpu, Global>::from_ptr(rounded)) };
        for i in grid_stride(len) {
            // SAFETY: the caller's contract.
            let [prediction, target] = unsafe { *samples.add(i) };
            let loss = squared_error(prediction, target);
            exact.add(loss);
            rounded.store_add(loss, Relaxed);
        }
    }
);
