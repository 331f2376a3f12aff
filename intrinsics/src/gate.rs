//! The traits whose absence is a user's error message. The table's expansion implements them.
//!
//! They are bounds, not assertions, so that `cargo check` reports them at the user's line.

use crate::{Order, Scope, feature::OneOf};

/// The features that a form lacks: [`Nothing`], a marker such as `sm_90`, or a pair of them.
pub trait Need {
    const MET: bool;
    /// This need, or `N` if there is none.
    type Else<N: Need>: Need;
    type Choose<IfMet, IfNot>;
}

/// Every [`Need`] but [`Nothing`].
pub trait Unmet {}

pub enum Nothing {}

impl Need for Nothing {
    const MET: bool = true;
    type Else<N: Need> = N;
    type Choose<IfMet, IfNot> = IfMet;
}

/// Makes a type stand for features that are not enabled.
macro_rules! unmet {
    ([$($parameter:ident),*] $ty:ty) => {
        impl<$($parameter),*> $crate::gate::Need for $ty {
            const MET: bool = false;
            type Else<N: $crate::gate::Need> = Self;
            type Choose<IfMet, IfNot> = IfNot;
        }

        impl<$($parameter),*> $crate::gate::Unmet for $ty {}
    };
}
pub(crate) use unmet;

unmet!([Sm, Ptx](Sm, Ptx));
unmet!([Features] OneOf<Features>);

/// Declares a trait that only [`Nothing`] implements, so that its error prints the feature as `{Self}`.
macro_rules! enabled {
    ($name:ident<$($parameter:ident),*>, $message:literal) => {
        #[diagnostic::on_unimplemented(
            message = $message,
            label = "needs `{Self}`",
            note = "add it to the `features` of nvptx-atomics in Cargo.toml, or put this code under `#[when(..)]`"
        )]
        pub trait $name<$($parameter),*> {}

        #[diagnostic::do_not_recommend]
        impl<$($parameter),*> $name<$($parameter),*> for Nothing {}
    };
}

enabled!(Enabled<F>, "`{F}` needs the feature `{Self}`");
enabled!(EnabledWith<F, Choices>, "`{F}` with `{Choices}` needs the feature `{Self}`");
enabled!(EnabledOn<Op, T, S, A>, "`{Op}` on `Atomic<{T}, {S}, {A}>` needs the feature `{Self}`");
enabled!(EnabledReduction<T>, "a warp reduction of `{T}` needs the feature `{Self}`");

/// PTX has this function for these choices, on some target. A choice that the function lacks is ignored.
pub trait Gated<T, A, O, S> {
    type Need: Need;
    type Order: Order;
    type Scope: Scope;
}

/// Rows that have the same choices, as tuples of markers, and lack the same features.
pub trait Class {
    type Spaces;
    type Orders;
    type Scopes;
}

/// What a class lacks for one choice of space, ordering and scope.
pub trait Gate<A, O, S> {
    type Need: Need;
}

/// The subject of a function that has no type parameter. An impl on `()` itself would be listed in every error.
pub trait Unit {}

impl Unit for () {}

// A choice passes through its check as `Checked`, and the need as `Then`. When a check fails, both stay unknown and
// the gate stays silent: one mistake, one error.

#[diagnostic::on_unimplemented(
    message = "`{F}` has no form for this type in `{Self}` memory",
    label = "needs a pointer in `{Spaces}`",
    note = "a plain pointer is `Generic`; name its space with a call such as `Global::ptr(raw)`",
    note = "for another block's shared memory, use `Atomic`; a generic pointer would lose updates there",
    note = "in generic code, bound the call with `Has`, or the cell with `Supports`"
)]
pub trait SpaceIn<Spaces, F, T> {
    type Checked;
    type Then<N: Need>: Need;
}

#[diagnostic::on_unimplemented(
    message = "`{Self}` is not an ordering of `{F}`",
    label = "expected one of `{Orders}`",
    note = "in generic code, bound the call with `Has`, or the cell with `Supports`"
)]
pub trait OrderIn<Orders, F> {
    type Checked: Order;
    type Then<N: Need>: Need;
}

#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a scope of `{F}`",
    label = "expected one of `{Scopes}`",
    note = "in generic code, bound the call with `Has`, or the cell with `Supports`"
)]
pub trait ScopeIn<Scopes, F> {
    type Checked: Scope;
    type Then<N: Need>: Need;
}
