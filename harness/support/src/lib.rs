//! What every kernel needs besides atomics: an entry point, thread indices, shared memory and a panic handler. On the
//! host all of it compiles, so that kernels are linted and their launches are type-checked, but none of it runs: the
//! simulator does that.
//!
//! ```
//! #![cfg_attr(target_arch = "nvptx64", no_std, feature(abi_ptx, asm_experimental_arch))]
//! use kernel_support::{kernel, shared, thread_index};
//!
//! shared!(fn slots() -> [u32; 2]);
//!
//! kernel!(
//!     /// Each of two threads passes its index through shared memory.
//!     pub unsafe fn pass(out: *mut u32) {
//!         let me = thread_index();
//!         unsafe { slots().add(me).write(me as u32) };
//!         unsafe { out.add(me).write(slots().add(me).read()) };
//!     }
//! );
//! # fn main() {}
//! ```
//!
//! Grids and blocks have one dimension.

#![cfg_attr(target_arch = "nvptx64", no_std, feature(stdarch_nvptx))]

/// Defines functions that have a body on the device, and panic on the host.
macro_rules! on_device {
    ($($(#[$doc:meta])* fn $name:ident() = $intrinsic:ident;)*) => {$(
        $(#[$doc])*
        #[inline(always)]
        pub fn $name() -> usize {
            #[cfg(target_arch = "nvptx64")]
            // SAFETY: reading a special register has no precondition.
            return unsafe { core::arch::nvptx::$intrinsic() as usize };
            #[cfg(not(target_arch = "nvptx64"))]
            off_device()
        }
    )*};
}

on_device! {
    /// This thread's index in its block: `threadIdx.x`.
    fn thread_index() = _thread_idx_x;
    /// The number of threads in a block: `blockDim.x`.
    fn block_size() = _block_dim_x;
    /// This block's index in the grid: `blockIdx.x`.
    fn block_index() = _block_idx_x;
    /// The number of blocks in the grid: `gridDim.x`.
    fn block_count() = _grid_dim_x;
}

#[doc(hidden)]
#[cfg(not(target_arch = "nvptx64"))]
pub fn off_device<T>() -> T {
    panic!("a kernel cannot run on the host; build it to PTX and launch that on the simulator")
}

#[cfg(target_arch = "nvptx64")]
#[panic_handler]
fn panic(_: &core::panic::PanicInfo) -> ! {
    // SAFETY: a trap ends the kernel, and the driver reports it to the host.
    unsafe { core::arch::nvptx::trap() }
}

/// This thread's index in its warp.
#[inline(always)]
pub fn lane_index() -> usize {
    thread_index() % 32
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

/// Defines kernels: PTX entry points on the device, and on the host plain functions that only give their signatures.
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
                address = $crate::off_device();
            }
            address.cast()
        }
    };
}
