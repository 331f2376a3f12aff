//! The one path of every method: fix the ordering, find the space, then run the operation.

use super::supports::works_on_bits;
use crate::{
    AcqRel, Acquire, Atomic, Order, Relaxed, Release, Scope, SeqCst, Space, Value,
    form::no_such_form,
    op::{Access, Operation},
    order::AnyOrder,
    value::recast,
};
use core::sync::atomic::Ordering;

impl<T: Value, S: Scope, A: Space> Atomic<T, S, A> {
    /// Returns the old value, if `Op` reads. Only a compare-exchange has two `operands`.
    ///
    /// # Safety
    /// The cell supports `Op`, and `order` is valid for it.
    #[inline(always)]
    pub(crate) unsafe fn execute<Op: Operation, O: AnyOrder>(&self, [first, second]: [T; 2], order: O) -> T {
        // SAFETY: the caller's promise is the same.
        unsafe {
            if const { works_on_bits::<Op>() } {
                recast(self.as_bits().in_order::<Op, O>([recast(first), recast(second)], order))
            } else {
                self.in_order::<Op, O>([first, second], order)
            }
        }
    }

    /// The cell as the unsigned integer of its size.
    ///
    /// # Safety
    /// The cell supports some operation, and whatever is written through the result is a valid `T`.
    #[inline(always)]
    unsafe fn as_bits(&self) -> &Atomic<T::AsBits, S, A> {
        // SAFETY: every type that has an operation is aligned to its size.
        unsafe { Atomic::from_ptr(self.as_ptr().cast()) }
    }

    /// # Safety
    /// As for [`execute`](Self::execute).
    #[inline(always)]
    unsafe fn in_order<Op: Operation, O: AnyOrder>(&self, operands: [T; 2], order: O) -> T {
        let order = O::ordering(order);
        // A typed ordering compiles only its own arm, in debug builds too.
        macro_rules! dispatch {
            ($($name:ident)*) => {$(
                if const { matches!(O::FIXED, Some(Ordering::$name)) }
                    || (const { O::FIXED.is_none() && allows::<Op, $name>() } && matches!(order, Ordering::$name))
                {
                    // SAFETY: the reference makes the location valid, and the rest is the caller's promise.
                    return unsafe { run::<Op, T, S, A, $name>(self.as_ptr(), operands) };
                }
            )*};
        }
        dispatch!(Relaxed Acquire Release AcqRel SeqCst);
        no_such_form()
    }
}

const fn allows<Op: Operation, O: Order>() -> bool {
    match O::ORDERING {
        Ordering::Acquire => Op::READS,
        Ordering::Release => !matches!(Op::ACCESS, Access::Load),
        Ordering::AcqRel => Op::READS && !matches!(Op::ACCESS, Access::Load),
        _ => true,
    }
}

/// # Safety
/// `cell` meets the contract of [`Atomic::from_ptr`], and supports `Op` with the ordering `O`.
#[cfg(target_arch = "nvptx64")]
#[inline(always)]
unsafe fn run<Op: Operation, T: Value, S: Scope, A: Space, O: Order>(cell: *mut T, operands: [T; 2]) -> T {
    use crate::{
        Generic, Global, Shared, SharedCluster,
        atomic::supports::fails_in_other_blocks,
        emulate::{ordered, unshared},
        form::same,
        space,
    };

    // SAFETY: each branch knows the space that it names. A stack has one thread, and what is left is shared memory.
    unsafe {
        if const { same::<A, Generic>() } {
            // Global comes first: for a kernel parameter only this test folds.
            if space::is_global(cell) {
                return ordered::<Op, T, S, Global, O>(cell, operands);
            }
            if space::is_known_shared(cell) {
                return ordered::<Op, T, S, Shared, O>(cell, operands);
            }
            if space::is_on_stack(cell) {
                return unshared::<Op, T>(cell, operands);
            }
            if const { fails_in_other_blocks::<Op, T, S>() } {
                return ordered::<Op, T, S, SharedCluster, O>(cell, operands);
            }
        }
        ordered::<Op, T, S, A, O>(cell, operands)
    }
}

/// # Safety
/// `cell` meets the contract of [`Atomic::from_ptr`], and supports `Op` with the ordering `O`.
#[cfg(not(target_arch = "nvptx64"))]
#[inline(always)]
#[expect(clippy::extra_unused_type_parameters)]
unsafe fn run<Op: Operation, T: Value, S: Scope, A: Space, O: Order>(cell: *mut T, operands: [T; 2]) -> T {
    use crate::{host, value::Raw};

    let operands = &[Raw::to_operand(cell), T::to_operand(operands[0]), T::to_operand(operands[1])];
    // SAFETY: the caller vouches for the location.
    T::from_operand(unsafe {
        match Op::ACCESS {
            Access::Load => host::load::<T, O>(operands),
            Access::Store => host::store::<T, O>(operands),
            Access::CompareExchange => host::cas::<T, O>(operands),
            Access::Update(operation) => host::update::<T, O>(operation, operands),
        }
    })
}
