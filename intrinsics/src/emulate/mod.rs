//! Runs an operation in a known space: as its own instruction, or else built from those that the target has.
//!
//! Emulation is relaxed inside and fences once around the whole, so a CAS that fails at its first load still
//! acquires. An update always writes, even a value that is already there, so it releases and is a write for a
//! fence to pair with.

mod algorithms;
#[cfg(test)]
mod tests;
mod word;

use crate::{
    Acquire, Cluster, Cta, Gpu, Order, Relaxed, Release, Scope, SeqCst, Shared, Space, Value,
    atomic::{Lowering, lowering},
    form::{Lower, fence, same},
    op::{self, Access, Operation},
    order::{acquires, releases},
    value::{Raw, map_words, recast},
};
use word::{Field, Hardware};

/// Whether `Op` on a `T` at `S` in `A` has the given lowering, as a constant that prunes the other branches.
macro_rules! lowers_to {
    ($lowering:ident) => {
        const { matches!(lowering::<Op, T, S, A>(), Lowering::$lowering) }
    };
}

/// Returns the old value, if `Op` reads.
///
/// # Safety
/// `cell` meets the contract of [`Atomic::from_ptr`](crate::Atomic::from_ptr), is not on the stack, and supports
/// `Op` with the ordering `O`.
#[inline(always)]
pub unsafe fn ordered<Op: Operation, T: Value, S: Scope, A: Space, O: Order>(cell: *mut T, operands: [T; 2]) -> T {
    if lowers_to!(Native) {
        // SAFETY: the form exists, and the caller vouches for the rest.
        return unsafe { native::<Op, T, S, A, O>(cell, operands) };
    }
    if const { same::<O, SeqCst>() } {
        fence::<SeqCst, S>();
    } else if const { releases(O::ORDERING) } {
        fence::<Release, S>();
    }
    // SAFETY: the caller's promise is the same. Only shared memory needs the swap, and `Gpu` holds all its users.
    let old = unsafe {
        if lowers_to!(StoreBySwap) {
            pieces::<op::Swap, T, Gpu, A>(cell, operands)
        } else {
            pieces::<Op, T, S, A>(cell, operands)
        }
    };
    if const { Op::READS && acquires(O::ORDERING) } {
        fence::<Acquire, S>();
    }
    old
}

/// The same with plain accesses, for the stack, where atomic instructions are undefined and no ordering can be seen.
///
/// # Safety
/// `cell` is valid, and no other thread can access it.
#[inline(always)]
pub unsafe fn unshared<Op: Operation, T: Value>(cell: *mut T, [first, second]: [T; 2]) -> T {
    // SAFETY: the caller vouches for the cell.
    let cell = unsafe { &mut *cell };
    let new = match Op::ACCESS {
        Access::Store => first,
        Access::CompareExchange if T::to_operand(*cell) == T::to_operand(first) => second,
        Access::Update(operation) => T::after_update(operation, *cell, first),
        Access::Load | Access::CompareExchange => return *cell,
    };
    core::mem::replace(cell, new)
}

/// # Safety
/// As for [`ordered`], and the form exists.
#[inline(always)]
unsafe fn native<Op: Operation, T: Value, S: Scope, A: Space, O: Order>(cell: *mut T, [first, second]: [T; 2]) -> T {
    // SAFETY: the caller's promise is the instruction's contract.
    T::from_operand(unsafe {
        Op::Native::lower::<T, A, O, S>(&[Raw::to_operand(cell), T::to_operand(first), T::to_operand(second)])
    })
}

/// A relaxed operation on each 32 bits of an array, or on the whole of a scalar.
///
/// # Safety
/// As for [`ordered`].
#[inline(always)]
unsafe fn pieces<Op: Operation, T: Value, S: Scope, A: Space>(cell: *mut T, [first, second]: [T; 2]) -> T {
    let cell = cell.cast::<T::AsPiece>();
    if const { size_of::<T>() == size_of::<T::AsPiece>() } {
        // SAFETY: the caller's promise is the same.
        return recast(unsafe { piece::<Op, _, S, A>(cell, [recast(first), recast(second)]) });
    }
    // SAFETY: a piece is inside the cell, and an array is atomic per element.
    map_words(first, |index, word| recast(unsafe { piece::<Op, _, S, A>(cell.add(index), [recast(word); 2]) }))
}

/// Whether the rest of a small value's word may belong to blocks that are outside the scope.
pub const fn excludes_neighbours<S: Scope, A: Space>() -> bool {
    (same::<S, Cta>() || same::<S, Cluster>()) && !same::<A, Shared>()
}

/// # Safety
/// As for [`ordered`].
#[inline(always)]
unsafe fn piece<Op: Operation, T: Value, S: Scope, A: Space>(cell: *mut T, operands: [T; 2]) -> T {
    // SAFETY: the caller's promise is the same, and a wider scope is always sound.
    unsafe {
        if lowers_to!(Native) {
            native::<Op, T, S, A, Relaxed>(cell, operands)
        } else if const { size_of::<T>() < 4 && excludes_neighbours::<S, A>() } {
            on_word::<Op, T, Gpu, A>(cell, operands)
        } else {
            on_word::<Op, T, S, A>(cell, operands)
        }
    }
}

/// # Safety
/// As for [`ordered`].
#[inline(always)]
unsafe fn on_word<Op: Operation, T: Value, S: Scope, A: Space>(cell: *mut T, [first, second]: [T; 2]) -> T {
    let offset = if const { size_of::<T>() < 4 } { cell.addr() % 4 } else { 0 };
    // SAFETY: the cell's contract covers the aligned word around it.
    let word = unsafe { Hardware::<T::AsWord, S, A>::new(cell.map_addr(|address| address - offset).cast()) };
    let field = Field::<_, T>::new(word, offset as u32 * 8);
    match Op::ACCESS {
        _ if lowers_to!(Masked) => algorithms::masked::<Op, _, _>(field, first),
        Access::Update(operation) if lowers_to!(FloatBits) => algorithms::float_extreme(field, operation, first),
        Access::Update(operation) if lowers_to!(FloatBitsOrLoop) => {
            algorithms::float_extreme_or_nan(field, operation, first)
        }
        _ if const { matches!(Op::ACCESS, Access::CompareExchange) } => {
            algorithms::compare_exchange(field, first, second)
        }
        Access::Update(operation) if lowers_to!(Loop) => algorithms::cas_loop(field, operation, first),
        _ => crate::form::no_such_form(),
    }
}
