//! The threads that an operation is atomic and ordered with.

use crate::form::Marker;
use core::fmt::Debug;

/// [`Cta`], [`Cluster`], [`Gpu`] or [`Sys`].
///
/// Two operations on one location are atomic with each other only if each one's scope holds the other's thread.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a scope",
    label = "expected `Cta`, `Cluster`, `Gpu` or `Sys`"
)]
pub trait Scope: Marker + Copy + Debug + Default + Send + Sync + 'static {}

macro_rules! scopes {
    ($($(#[$doc:meta])* $name:ident;)*) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
        pub struct $name;

        #[diagnostic::do_not_recommend]
        impl Scope for $name {}
    )*};
}

scopes! {
    /// The threads of one block.
    #[doc(alias = "thread_scope_block")]
    Cta;
    /// The threads of one cluster of blocks.
    Cluster;
    /// The threads of one device. CUDA's built-in atomics have this scope.
    ///
    /// Kernels that were launched in different memory synchronisation domains need [`Sys`].
    #[doc(alias = "thread_scope_device")]
    Gpu;
    /// The threads of every device and of the host.
    ///
    /// A read-modify-write is atomic beyond its own GPU only where CUDA says so: `cudaDevP2PAttrNativeAtomicSupported`
    /// across GPUs, and with the host `cudaDevAttrHostNativeAtomicSupported` for mapped memory,
    /// `cudaDevAttrConcurrentManagedAccess` for managed memory or `cudaDevAttrPageableMemoryAccess` for pageable.
    #[doc(alias = "thread_scope_system")]
    Sys;
}
