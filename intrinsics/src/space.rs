//! Address spaces, and what can be found out about a generic address.

use crate::{Ptr, form::Marker};
use core::fmt::Debug;

/// Where a location is: [`Generic`], [`Global`], [`Shared`], [`SharedCluster`] or [`Multimem`].
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not an address space",
    label = "expected `Generic`, `Global`, `Shared` or `SharedCluster`"
)]
pub trait Space: Marker + Copy + Debug + Default + Send + Sync + 'static {}

macro_rules! spaces {
    ($($(#[$doc:meta])* $name:ident, $place:literal;)*) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
        pub struct $name;

        #[diagnostic::do_not_recommend]
        impl Space for $name {}

        impl $name {
            /// Marks an ordinary pointer as being in this space.
            ///
            /// # Safety
            #[doc = concat!("On the device, `raw` points into ", $place, ".")]
            #[inline(always)]
            pub const unsafe fn ptr<T>(raw: *mut T) -> Ptr<T, Self> {
                // SAFETY: the caller's promise is the same.
                unsafe { Ptr::new(raw) }
            }
        }
    )*};
}

spaces! {
    /// Global or shared memory, whichever the address turns out to be. A plain `*mut T` has this space.
    Generic, "global or shared memory";
    /// Device memory, statics, and host memory that is mapped for the device.
    Global, "global memory";
    /// This block's shared memory.
    Shared, "this block's shared memory";
    /// The shared memory of any block in this cluster. [`mapa`](crate::mapa()) makes such a pointer.
    SharedCluster, "the shared memory of a block in this cluster";
    /// A multicast mapping, which stands for a copy on each of several GPUs. Only [`multimem`](crate::multimem)
    /// can access it.
    Multimem, "a multicast mapping, such as `cuMulticastCreate` gives";
}

#[cfg(target_arch = "nvptx64")]
mod device {
    use crate::{
        Gpu, Relaxed, Space,
        form::{Lower, exists},
        table::internal::cvta,
    };

    // LLVM folds these wherever it can see a pointer's space, which it cannot do for the same test in `asm!`.
    unsafe extern "C" {
        #[link_name = "llvm.nvvm.isspacep.global"]
        safe fn in_global(pointer: *const u8) -> bool;
        #[link_name = "llvm.nvvm.isspacep.local"]
        safe fn in_local(pointer: *const u8) -> bool;
    }

    #[inline(always)]
    pub fn is_global<T>(pointer: *mut T) -> bool {
        in_global(pointer.cast())
    }

    #[inline(always)]
    pub fn is_on_stack<T>(pointer: *mut T) -> bool {
        in_local(pointer.cast())
    }

    /// A generic address as an instruction of space `A` takes it.
    ///
    /// # Safety
    /// The address is in that space.
    #[inline(always)]
    pub unsafe fn address<A: Space>(generic: u128) -> u128 {
        if const { exists::<cvta, u32, A, Gpu>() } {
            // SAFETY: the form exists, and the caller vouches for the space.
            unsafe { cvta::lower::<u32, A, Relaxed, Gpu>(&[generic]) }
        } else {
            generic
        }
    }
}

#[cfg(target_arch = "nvptx64")]
pub use device::{address, is_global, is_on_stack};

/// Whether the location is in a lane's private memory, where atomic instructions are undefined. A host has none.
#[cfg(not(target_arch = "nvptx64"))]
pub fn is_on_stack<T>(_: *mut T) -> bool {
    false
}
