//! How lanes find those with the same cell, combine their values, and have one of them issue the atomic.

use super::lanes::{CAN_GROUP, Lanes, combine, highest};
use crate::{
    Atomic, Generic, Relaxed, Scope, Shared, Space, Value,
    form::same,
    op::{self, Access, Operation},
    space::is_on_stack,
    value::recast,
};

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
pub unsafe fn update<Op: Operation, T: Value>(cell: &Atomic<T, impl Scope, impl Space>, value: T) -> T {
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

/// Adds 1 for each lane, and returns this lane's previous value.
///
/// # Safety
/// The cell supports [`op::Increment`].
#[inline(always)]
pub unsafe fn increment<T: Value>(cell: &Atomic<T, impl Scope, impl Space>) -> T {
    // SAFETY: the caller vouches for the operation, and no collective is under a branch.
    unsafe {
        if !can_gather(cell) {
            return cell.execute::<op::Increment, _>([recast(1u32); 2], Relaxed);
        }
        let gathering = Gathering::at::<op::Increment>(cell);
        let peers = gathering.peers();
        let first = gathering.issue::<op::Increment>(peers, recast(peers.count_ones()));
        combine::<op::Add, T>(first, recast(gathering.lanes.below(peers).count_ones()))
    }
}
