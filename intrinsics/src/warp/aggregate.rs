//! Atomic adds in which the lanes that hit one cell combine first.

use super::lanes::{CAN_GROUP, Lanes, combine, highest};
use crate::{
    Atomic, Generic, Packed, Relaxed, Scope, Space, Supports, Value, form::same, op::Add, space::is_on_stack,
    value::Vector,
};

/// "A warp can combine its adds to this cell": an [`Atomic`] of a 32- or 64-bit integer or float, or of [`Packed`].
#[diagnostic::on_unimplemented(message = "`{Self}` is not an `Atomic`", label = "expected `&Atomic<T, Scope, Space>`")]
pub trait Aggregate: Supports<Add> {
    /// The type in the cell.
    type Value: Value;

    /// Returns this lane's previous value if `FETCH`.
    #[doc(hidden)]
    fn aggregated_add<const FETCH: bool>(&self, value: Self::Value) -> Self::Value;
}

#[diagnostic::on_unimplemented(
    message = "a warp cannot combine adds of `{Self}`",
    label = "expected a 32- or 64-bit integer or float, or `Packed`",
    note = "the cell's own `store_add` and `fetch_add` take the other types",
    note = "in generic code, bound the cell with `warp::Aggregate<Value = {Self}>`"
)]
pub trait Summable: Value {}

#[diagnostic::do_not_recommend]
impl<T: Copy, const N: usize> Summable for Packed<T, N> where [T; N]: Vector {}

impl<T: Summable, S: Scope, A: Space> Aggregate for Atomic<T, S, A>
where
    Self: Supports<Add>,
{
    type Value = T;

    #[inline(always)]
    fn aggregated_add<const FETCH: bool>(&self, value: T) -> T {
        let add = |value| {
            if FETCH {
                self.fetch_add(value, Relaxed)
            } else {
                self.store_add(value, Relaxed);
                value
            }
        };
        // A stack cell has the same address in every lane, but each lane's is its own.
        if const { !CAN_GROUP } || (const { same::<A, Generic>() } && is_on_stack(self.as_ptr())) {
            return add(value);
        }
        let tag = const { u32::from_le_bytes([T::TABLE_ID as u8, S::TABLE_ID as u8, A::TABLE_ID as u8, FETCH as u8]) };
        // SAFETY: the tag names this instantiation, and every branch around a collective below is uniform.
        let lanes = unsafe { Lanes::active(tag) };
        let address = self.as_ptr().addr() as u64;
        // Lanes usually walk an array in order, which a shuffle and a vote can tell without `match`.
        if lanes.keys_rise(address as u32) {
            return add(value);
        }

        // The last of a cell's lanes gets their total.
        let (peers, sum) = if lanes.all_have(address) {
            let sum = match (FETCH, lanes.is_whole_warp()) {
                (false, _) => lanes.reduce::<Add, T>(value),
                (true, true) => lanes.scan_whole_warp::<Add, T>(value),
                (true, false) => lanes.scan::<Add, T>(value, lanes.mask),
            };
            (lanes.mask, sum)
        } else {
            let peers = lanes.peers(address);
            if !lanes.any(peers != 1 << lanes.own) {
                return add(value);
            }
            (peers, lanes.scan::<Add, T>(value, peers))
        };

        // Another lane adds for this one, so barriers keep that add between this lane's own accesses.
        lanes.sync();
        let old = if lanes.own == highest(peers) { add(sum) } else { sum };
        lanes.sync();
        if !FETCH {
            return value;
        }
        let (old, earlier) = (lanes.read(old, highest(peers)), lanes.read(sum, lanes.previous(peers)));
        if lanes.own == peers.trailing_zeros() { old } else { combine::<Add, T>(old, earlier) }
    }
}

/// Adds `value` to `cell`, relaxed. Lanes that are here together and hit one cell add up their values, and one of
/// them issues the atomic.
///
/// Any lanes may call it, with any cells. Without both `sm_70` and `ptx_62` it is the cell's own `store_add`.
///
/// A lane's later load sees its own add. A fence does not pair with it, because another lane may be the one that
/// writes: signal with a separate `Release` operation after it. Floats are summed in a tree, so they round
/// differently from adds made one at a time.
///
/// ```
/// use nvptx_atomics::{Atomic, warp};
///
/// let total = Atomic::new(1.0f32);
/// warp::store_add(&total, 0.5);
/// assert_eq!(total.into_inner(), 1.5);
/// ```
#[inline(always)]
pub fn store_add<T, C: Aggregate<Value = T>>(cell: &C, value: T) {
    cell.aggregated_add::<false>(value);
}

/// As [`store_add`], and each lane gets its own previous value, as if the lanes had added in lane order.
///
/// For floats that is the cell's old value plus the sum of the earlier lanes' values.
///
/// ```
/// use nvptx_atomics::{Atomic, warp};
///
/// let next_slot = Atomic::new(10u32);
/// assert_eq!(warp::fetch_add(&next_slot, 2), 10);
/// assert_eq!(next_slot.into_inner(), 12);
/// ```
#[inline(always)]
pub fn fetch_add<T, C: Aggregate<Value = T>>(cell: &C, value: T) -> T {
    cell.aggregated_add::<true>(value)
}
