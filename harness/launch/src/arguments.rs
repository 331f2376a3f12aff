//! Kernel arguments, as tuples.

use std::ffi::c_void;

use crate::Grid;

/// A tuple of up to ten pointers and plain values.
pub trait Arguments: Copy {
    /// A host function that takes these arguments.
    type HostKernel: Copy + Sync;

    /// Each argument's address, which is how the driver takes them.
    fn addresses(&mut self) -> Vec<*mut c_void>;

    /// # Safety
    /// The arguments must meet `kernel`'s contract.
    unsafe fn call(self, kernel: Self::HostKernel);
}

macro_rules! tuples {
    () => {};
    ($first:ident: $First:ident $(, $rest:ident: $Rest:ident)*) => {
        impl<$First: Copy, $($Rest: Copy),*> Arguments for ($First, $($Rest),*) {
            type HostKernel = unsafe fn($First, $($Rest),*);

            fn addresses(&mut self) -> Vec<*mut c_void> {
                let ($first, $($rest),*) = self;
                vec![std::ptr::from_mut($first).cast(), $(std::ptr::from_mut($rest).cast()),*]
            }

            unsafe fn call(self, kernel: Self::HostKernel) {
                let ($first, $($rest),*) = self;
                // SAFETY: the caller's contract.
                unsafe { kernel($first, $($rest),*) }
            }
        }
        tuples!($($rest: $Rest),*);
    };
}
tuples!(a: A, b: B, c: C, d: D, e: E, f: F, g: G, h: H, i: I, j: J);

/// # Safety
/// Every thread of `grid` may call `kernel` with `arguments` at once.
pub(crate) unsafe fn run_on_host<A: Arguments>(grid: Grid, arguments: A, kernel: A::HostKernel) {
    struct Broadcast<A>(A);
    // SAFETY: the caller allows every thread a copy of the arguments.
    unsafe impl<A> Sync for Broadcast<A> {}

    let arguments = &Broadcast(arguments);
    kernel_support::host::run_grid(grid.blocks as usize, grid.threads as usize, move || {
        // SAFETY: the caller's contract.
        unsafe { arguments.0.call(kernel) }
    });
}
