//! The cargo features that choose a target, as the types that a gate error prints.
//!
//! They are public only because rustc shortens the path of a public type.

pub use crate::table::features::*;

/// Any one of these features will do.
pub struct OneOf<Features>(core::marker::PhantomData<Features>);
