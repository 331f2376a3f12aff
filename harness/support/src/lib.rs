//! What every kernel needs besides atomics: an entry point, thread indices, a block barrier, shared
//! memory and a panic handler. Each has a twin on the host, so one source runs on both.
//!
//! ```
//! #![cfg_attr(target_arch = "nvptx64", no_std, feature(abi_ptx, asm_experimental_arch))]
//! use kernel_support::{kernel, shared, sync_threads, thread_index};
//!
//! shared!(fn slots() -> [u32; 2]);
//!
//! kernel!(
//!     /// Two threads trade their indices through shared memory.
//!     pub unsafe fn trade(out: *mut u32) {
//!         let me = thread_index();
//!         unsafe { slots().add(me).write(me as u32) };
//!         sync_threads();
//!         unsafe { out.add(me).write(slots().add(1 - me).read()) };
//!     }
//! );
//! # fn main() {}
//! ```
//!
//! Grids and blocks have one dimension.

#![cfg_attr(target_arch = "nvptx64", no_std, feature(stdarch_nvptx))]

#[cfg(target_arch = "nvptx64")]
mod device;
#[cfg(not(target_arch = "nvptx64"))]
pub mod host;

#[cfg(target_arch = "nvptx64")]
use device as back_end;
#[cfg(not(target_arch = "nvptx64"))]
use host as back_end;

pub use back_end::{block_count, block_index, block_size, sync_threads, thread_index};

/// The lanes in a warp. A host thread is a warp of its own.
const WARP_SIZE: usize = if cfg!(target_arch = "nvptx64") { 32 } else { 1 };

/// This thread's index in its warp.
#[inline(always)]
#[allow(clippy::modulo_one, reason = "on the host")]
pub fn lane_index() -> usize {
    thread_index() % WARP_SIZE
}

/// This thread's index in the whole grid.
#[inline(always)]
pub fn global_index() -> usize {
    block_index() * block_size() + thread_index()
}

/// The number of threads in the whole grid.
#[inline(always)]
pub fn grid_size() -> usize {
    block_count() * block_size()
}

/// This thread's share of `0..len`, divided among the whole grid.
#[inline(always)]
pub fn grid_stride(len: usize) -> impl Iterator<Item = usize> {
    stride(global_index(), grid_size(), len)
}

/// This thread's share of `0..len`, divided among its block.
#[inline(always)]
pub fn block_stride(len: usize) -> impl Iterator<Item = usize> {
    stride(thread_index(), block_size(), len)
}

// `step_by` would cost a division and a panic branch.
#[inline(always)]
fn stride(mut next: usize, step: usize, len: usize) -> impl Iterator<Item = usize> {
    core::iter::from_fn(move || {
        let index = next;
        next += step;
        (index < len).then_some(index)
    })
}

/// Defines kernels: PTX entry points on the device, and plain functions on the host.
///
/// The crate needs `feature(abi_ptx)` on the device.
#[macro_export]
macro_rules! kernel {
    ($($(#[$attribute:meta])* pub unsafe fn $name:ident $parameters:tt $body:block)*) => {$(
        $(#[$attribute])*
        #[cfg(target_arch = "nvptx64")]
        #[unsafe(no_mangle)]
        pub unsafe extern "ptx-kernel" fn $name $parameters $body

        $(#[$attribute])*
        #[cfg(not(target_arch = "nvptx64"))]
        pub unsafe fn $name $parameters $body
    )*};
}

/// Declares an array in shared memory, and a function that gives its first element's generic address.
///
/// The array is uninitialised and aligned to 16 bytes. Its name must be unique in the PTX file, and
/// the crate needs `feature(asm_experimental_arch)` on the device.
#[macro_export]
macro_rules! shared {
    ($(#[$attribute:meta])* $visibility:vis fn $name:ident() -> [$element:ty; $len:expr]) => {
        #[cfg(target_arch = "nvptx64")]
        ::core::arch::global_asm!(
            concat!(".shared .align 16 .b8 shared_", stringify!($name), "[{}];"),
            const size_of::<[$element; $len]>(),
        );

        $(#[$attribute])*
        #[inline(always)]
        $visibility fn $name() -> *mut $element {
            let address: *mut u8;
            #[cfg(target_arch = "nvptx64")]
            // SAFETY: this only takes the address of the array declared above.
            unsafe {
                ::core::arch::asm!(
                    concat!("cvta.shared.u64 {}, shared_", stringify!($name), ";"),
                    out(reg64) address,
                    options(pure, nomem, nostack),
                );
            }
            #[cfg(not(target_arch = "nvptx64"))]
            {
                address = $crate::host::shared(stringify!($name), size_of::<[$element; $len]>());
            }
            address.cast()
        }
    };
}
