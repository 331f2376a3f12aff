//! Atomic updates in which the lanes that hit one cell combine first.

use super::lanes::{CAN_GROUP, Lanes, combine, highest};
use crate::{
    Atomic, Generic, Packed, Relaxed, Scope, Shared, Space, Supports, Value,
    form::same,
    op::{self, Access, Discard, Operation},
    space::is_on_stack,
    value::{Vector, recast},
};

/// "A warp can combine this operation on this cell."
///
/// The cell is an [`Atomic`] of a 32- or 64-bit integer, a float, or [`Packed`], which supports [`Op`](op).
///
/// ```
/// use nvptx_atomics::{Atomic, op, warp};
///
/// fn observe<T: Copy, C>(sum: &C, peak: &C, sample: T)
/// where
///     C: warp::Aggregate<Value = T> + warp::Aggregate<op::Max, Value = T>,
/// {
///     warp::store_add(sum, sample);
///     warp::store_max(peak, sample);
/// }
///
/// let [sum, peak] = [2.0f32; 2].map(Atomic::new);
/// observe(&sum, &peak, 3.0);
/// assert_eq!([sum.into_inner(), peak.into_inner()], [5.0, 3.0]);
/// ```
#[diagnostic::on_unimplemented(message = "`{Self}` is not an `Atomic`", label = "expected `&Atomic<T, Scope, Space>`")]
pub trait Aggregate<Op = op::Add>: Supports<Op> + Cell {
    /// The type in the cell.
    type Value: Value;
}

pub(crate) trait Cell {
    fn as_atomic(&self) -> &Atomic<impl Value, impl Scope, impl Space>;
}

impl<T: Value, S: Scope, A: Space> Cell for Atomic<T, S, A> {
    #[inline(always)]
    fn as_atomic(&self) -> &Atomic<impl Value, impl Scope, impl Space> {
        self
    }
}

#[diagnostic::on_unimplemented(
    message = "a warp cannot combine updates of `{Self}`",
    label = "expected a 32- or 64-bit integer, a float, or `Packed`",
    note = "the cell's own methods take the other types",
    note = "in generic code, bound the cell with `warp::Aggregate<Value = {Self}>`"
)]
pub trait Combinable: Value {}

#[diagnostic::do_not_recommend]
impl<T: Copy, const N: usize> Combinable for Packed<T, N> where [T; N]: Vector {}
#[cfg(feature = "half")]
#[diagnostic::do_not_recommend]
impl Combinable for half::f16 {}
#[cfg(feature = "half")]
#[diagnostic::do_not_recommend]
impl Combinable for half::bf16 {}

impl<Op, T: Combinable, S: Scope, A: Space> Aggregate<Op> for Atomic<T, S, A>
where
    Self: Supports<Op>,
{
    type Value = T;
}

/// Whether lanes may look for others that have the same cell.
#[inline(always)]
fn can_gather<T: Value, S: Scope, A: Space>(cell: &Atomic<T, S, A>) -> bool {
    // A stack cell has the same address in every lane, but each lane's is its own.
    (const { CAN_GROUP }) && !(const { same::<A, Generic>() } && is_on_stack(cell.as_ptr()))
}

/// The lanes that are here together to make the same kind of update, each to a cell of its own choice.
struct Gathering<'a, T, S, A> {
    cell: &'a Atomic<T, S, A>,
    lanes: Lanes,
}

impl<'a, T: Value, S: Scope, A: Space> Gathering<'a, T, S, A> {
    /// # Safety
    /// [`can_gather`] holds, and every caller with this `Op` goes on to the same collectives.
    #[inline(always)]
    unsafe fn at<Op: Operation>(cell: &'a Atomic<T, S, A>) -> Self {
        let tag = const {
            let Access::Update(operation) = Op::ACCESS else { panic!("only updates combine") };
            let kind = (operation as u8) << 2 | (Op::READS as u8) << 1 | Op::COUNTS_LANES as u8;
            u32::from_le_bytes([T::TABLE_ID as u8, S::TABLE_ID as u8, A::TABLE_ID as u8, kind])
        };
        // SAFETY: the tag names this instantiation, and the caller vouches for what follows.
        Self { cell, lanes: unsafe { Lanes::active(tag) } }
    }

    /// The lanes with this lane's cell.
    #[inline(always)]
    fn peers(&self) -> u32 {
        let address = self.cell.as_ptr().addr() as u64;
        // A block's shared memory is far smaller than 4 GiB, so the low word tells its cells apart.
        if const { same::<A, Shared>() } { self.lanes.peers(address as u32) } else { self.lanes.peers(address) }
    }

    /// This lane's peers, and their values combined: those of all in the last peer, and if `Op` reads, those up to
    /// its own in each of the others.
    #[inline(always)]
    fn combine<Op: Operation>(&self, value: T) -> (u32, T) {
        let (lanes, address) = (self.lanes, self.cell.as_ptr().addr() as u64);
        // Lanes usually walk an array in order, which a shuffle and a vote can tell without `match`.
        if lanes.keys_rise(address as u32) {
            (1 << lanes.own, value)
        } else if const { !Op::READS && Lanes::has_redux::<Op, T>() } && lanes.all_have(address) {
            (lanes.mask, lanes.reduce::<Op, T>(value))
        } else if const { Op::READS || !Lanes::has_redux::<Op, T>() } && lanes.is_whole_warp() & lanes.all_have(address)
        {
            let combined =
                if Op::READS { lanes.scan_whole_warp::<Op, T>(value) } else { lanes.reduce_whole_warp::<Op, T>(value) };
            (u32::MAX, combined)
        } else {
            let peers = self.peers();
            (peers, lanes.scan::<Op, T>(value, peers))
        }
    }

    /// Has the last of `peers` update the cell with its `operand`. If `Op` reads, they all get the old value.
    ///
    /// # Safety
    /// The cell supports `Op`, which is the one that gathered the lanes.
    #[inline(always)]
    unsafe fn issue<Op: Operation>(&self, peers: u32, operand: T) -> T {
        let (lanes, leader) = (self.lanes, highest(peers));
        // Another lane writes for this one, so barriers keep that write between this lane's own accesses.
        lanes.sync();
        let mut old = operand;
        if lanes.own == leader {
            // SAFETY: the cell supports `Op`, which takes `Relaxed`.
            old = unsafe { self.cell.execute::<Op, _>([operand; 2], Relaxed) };
        }
        lanes.sync();
        if Op::READS { lanes.read(old, leader) } else { old }
    }
}

/// Returns this lane's previous value, if `Op` reads. Only an add does.
///
/// # Safety
/// The cell supports `Op`.
#[inline(always)]
unsafe fn update<Op: Operation, T: Value>(cell: &Atomic<T, impl Scope, impl Space>, value: T) -> T {
    // SAFETY: the caller vouches for `Op`, and every branch around a collective is uniform.
    unsafe {
        if !can_gather(cell) {
            return cell.execute::<Op, _>([value; 2], Relaxed);
        }
        let gathering = Gathering::at::<Op>(cell);
        let (lanes, (peers, sum)) = (gathering.lanes, gathering.combine::<Op>(value));
        let old = gathering.issue::<Op>(peers, sum);
        if const { !Op::READS } {
            old
        } else if const { !T::HOLDS_FLOATS } {
            combine::<Op, T>(old, combine::<op::Sub, T>(sum, value))
        } else {
            // A float's subtraction would round, so the sum of the earlier lanes comes from the last of them.
            let earlier = lanes.read(sum, highest(lanes.below(peers)));
            if lanes.below(peers) == 0 { old } else { combine::<Op, T>(old, earlier) }
        }
    }
}

/// [`update`] on a cell that is known by its bound. `Run` is `Op`, with or without its result.
#[inline(always)]
fn aggregate<Op, Run: Operation, C: Aggregate<Op>>(cell: &C, value: C::Value) -> C::Value {
    // SAFETY: the bound gives the operation.
    recast(unsafe { update::<Run, _>(cell.as_atomic(), recast(value)) })
}

macro_rules! stores {
    ($($(#[$doc:meta])* $name:ident: $op:ident; $before:literal, $given:literal => $after:literal;)*) => {$(
        $(#[$doc])*
        ///
        /// It is relaxed. Lanes that are here together and hit one cell combine their values, and one of them issues
        /// the atomic. The [module](super) has the rules.
        ///
        /// ```
        /// use nvptx_atomics::{Atomic, warp};
        ///
        #[doc = concat!("let cell = Atomic::new(", $before, ");")]
        #[doc = concat!("warp::", stringify!($name), "(&cell, ", $given, ");")]
        #[doc = concat!("assert_eq!(cell.into_inner(), ", $after, ");")]
        /// ```
        #[inline(always)]
        pub fn $name<T, C: Aggregate<op::$op, Value = T>>(cell: &C, value: T) {
            aggregate::<op::$op, Discard<op::$op>, C>(cell, value);
        }
    )*};
}

stores! {
    /// Adds `value` to `cell`. Floats are summed in a tree, so they round differently from adds made one at a time.
    store_add: Add; "1.0f32", "0.5" => "1.5";
    /// Keeps the lesser of `cell` and `value`. For floats, a NaN loses to a number and −0 is below +0.
    store_min: Min; "1i32", "-1" => "-1";
    /// Keeps the greater of `cell` and `value`. For floats, a NaN loses to a number and −0 is below +0.
    store_max: Max; "1.0f32", "2.5" => "2.5";
    /// Bitwise and of `cell` with `value`.
    store_and: And; "0b1100u32", "0b1010" => "0b1000";
    /// Bitwise or of `cell` with `value`.
    store_or: Or; "0b1100u64", "0b1010" => "0b1110";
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
    aggregate::<op::Add, op::Add, C>(cell, value)
}

/// [`fetch_add`] of 1 to an integer. It counts lanes and needs no scan, so it is the cheap way to take a slot.
///
/// ```
/// use nvptx_atomics::{Atomic, warp};
///
/// let next_slot = Atomic::new(10u32);
/// assert_eq!(warp::fetch_increment(&next_slot), 10);
/// assert_eq!(next_slot.into_inner(), 11);
/// ```
#[inline(always)]
#[doc(alias = "atomicAggInc")]
pub fn fetch_increment<T, C: Aggregate<op::Increment, Value = T>>(cell: &C) -> T {
    increment(cell)
}

#[inline(always)]
fn increment<C: Aggregate<op::Increment>>(cell: &C) -> C::Value {
    let cell = cell.as_atomic();
    // SAFETY: the bound gives the operation, and no collective is under a branch.
    unsafe {
        if !can_gather(cell) {
            return recast(cell.execute::<op::Increment, _>([recast(1u32); 2], Relaxed));
        }
        let gathering = Gathering::at::<op::Increment>(cell);
        let peers = gathering.peers();
        let first = gathering.issue::<op::Increment>(peers, recast(peers.count_ones()));
        recast(combine::<op::Add, _>(first, recast(gathering.lanes.below(peers).count_ones())))
    }
}
