//! The cells that the types of [`sync`](super) count in.

use crate::{Atomic, LoadOrder, Order, Relaxed, Scope, Space, StoreOrder, Supports, Value, op};

pub trait Count: Value + PartialEq {}
impl Count for u32 {}
impl Count for u64 {}

/// A cell that can be waited on, which on every such target can also be loaded, stored, added to and compared.
///
/// With `Atomic`'s own methods a caller would need a bound for each, and a missing feature would give an error for each.
pub trait Counter<T> {
    fn get(&self, order: impl Order + LoadOrder) -> T;
    fn set(&self, value: T, order: impl Order + StoreOrder);
    /// Returns the old value.
    fn advance(&self, by: T, order: impl Order) -> T;
    /// With no result.
    fn signal(&self, by: T, order: impl Order + StoreOrder);
    /// A relaxed compare-exchange.
    fn replace(&self, expected: T, new: T) -> Result<(), T>;
}

impl<T: Count, S: Scope, A: Space> Counter<T> for Atomic<T, S, A>
where
    Self: Supports<op::Wait>,
{
    #[inline(always)]
    fn get(&self, order: impl Order + LoadOrder) -> T {
        // SAFETY: the cell has the operation, and the ordering is a load's.
        unsafe { self.execute::<op::Load, _>([T::from_operand(0); 2], order) }
    }

    #[inline(always)]
    fn set(&self, value: T, order: impl Order + StoreOrder) {
        // SAFETY: the cell has the operation, and the ordering is a store's.
        unsafe { self.execute::<op::Store, _>([value; 2], order) };
    }

    #[inline(always)]
    fn advance(&self, by: T, order: impl Order) -> T {
        // SAFETY: the cell has the operation, which takes any ordering.
        unsafe { self.execute::<op::Add, _>([by; 2], order) }
    }

    #[inline(always)]
    fn signal(&self, by: T, order: impl Order + StoreOrder) {
        // SAFETY: the cell has the operation, and the ordering is a store's.
        unsafe { self.execute::<op::Discard<op::Add>, _>([by; 2], order) };
    }

    #[inline(always)]
    fn replace(&self, expected: T, new: T) -> Result<(), T> {
        // SAFETY: the cell has the operation, which takes any ordering.
        let found = unsafe { self.execute::<op::CompareExchange, _>([expected, new], Relaxed) };
        if found == expected { Ok(()) } else { Err(found) }
    }
}
