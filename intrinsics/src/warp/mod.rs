#![doc = include_str!("../modules/warp.md")]

mod aggregate;
mod gathering;
mod lanes;
mod reduce;

pub use aggregate::{Aggregate, fetch_add, fetch_increment, store_add, store_and, store_max, store_min, store_or};
pub use reduce::{Reduce, reduce_add, reduce_and, reduce_max, reduce_min, reduce_or, reduce_xor};

pub use crate::table::public::warp::*;
