//! The threads that an operation is atomic and ordered with.

use crate::form::Listed;
use core::fmt::Debug;

/// [`Cta`], [`Cluster`], [`Gpu`] or [`Sys`].
///
/// Two operations on one location are atomic with each other only if each one's scope holds the other's thread.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a scope",
    label = "expected `Cta`, `Cluster`, `Gpu` or `Sys`"
)]
pub trait Scope: Listed + Copy + Debug + Default + Send + Sync + 'static {}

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
    #[doc(alias = "thread_scope_device")]
    Gpu;
    /// The threads of every device and of the host.
    ///
    /// A read-modify-write is atomic across GPUs, or with the host, only over a link that has native atomics: ask
    /// CUDA for `cudaDevP2PAttrNativeAtomicSupported` or `cudaDevAttrHostNativeAtomicSupported`.
    #[doc(alias = "thread_scope_system")]
    Sys;
}
