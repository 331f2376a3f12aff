//! The first parameter of an `#[op]` function. A trait reads its type, because the macro cannot see through an alias.

use crate::{Ptr, Space, Value};

/// What an `#[op]` takes for the space `A`, which it has `NAMED` itself or has as a default.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be the location of this `#[op]`",
    label = "expected `*mut T` or `Ptr<T, _>`",
    note = "only `ld` takes a `*const T`",
    note = "a `Ptr` has its own space; if the `#[op]` has a `space` too, they must agree"
)]
pub trait Location<A: Space, const NAMED: bool, const WRITES: bool> {
    type Value;
    type Space: Space;

    fn raw(location: Self) -> *mut Self::Value;
}

macro_rules! locations {
    ($([$($generics:tt)*] $location:ty, $named:tt, $writes:tt => $space:ty, $raw:expr;)*) => {$(
        #[diagnostic::do_not_recommend]
        impl<A: Space, $($generics)*> Location<A, $named, $writes> for $location {
            type Value = T;
            type Space = $space;

            #[inline(always)]
            fn raw(location: Self) -> *mut T {
                $raw(location)
            }
        }
    )*};
}

locations! {
    [T, const NAMED: bool, const WRITES: bool] *mut T, NAMED, WRITES => A, core::convert::identity;
    [T: Value, const NAMED: bool, const WRITES: bool] &mut T, NAMED, WRITES => A, core::ptr::from_mut;
    [T, const NAMED: bool] *const T, NAMED, false => A, <*const T>::cast_mut;
    [T, const WRITES: bool] Ptr<T, A>, true, WRITES => A, Ptr::as_ptr;
    [T, Own: Space, const WRITES: bool] Ptr<T, Own>, false, WRITES => Own, Ptr::as_ptr;
}

/// `T` and `B` are parameters because a projection in the signature would repeat each error.
///
/// # Safety
/// On the device, a plain pointer points into `A`.
#[inline(always)]
pub unsafe fn locate<A: Space, const NAMED: bool, const WRITES: bool, T, B: Space>(
    location: impl Location<A, NAMED, WRITES, Value = T, Space = B>,
) -> Ptr<T, B> {
    // SAFETY: a `Ptr` keeps its space, and the caller vouches for any other pointer.
    unsafe { Ptr::new(Location::raw(location)) }
}
