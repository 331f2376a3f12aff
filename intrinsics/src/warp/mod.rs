#![doc = include_str!("../modules/warp.md")]

mod aggregate;
mod lanes;
mod reduce;
#[cfg(test)]
mod tests;

pub use aggregate::{Aggregate, fetch_add, store_add};
pub use reduce::{Reduce, reduce_add, reduce_and, reduce_max, reduce_min, reduce_or, reduce_xor};

pub use crate::table::public::warp::*;
