//! Which operations a cell has, and how each is lowered. Every answer comes from the table.

use super::enabled::{ScopeStandIn, SpaceStandIn};
use crate::{
    Atomic, Global, Gpu, Relaxed, Scope, Space, Value, atom,
    form::{exists, same},
    gate::{EnabledOn, Gated, Need},
    op::{self, Access, Operation, Takes},
    table::gates::atomic_shared_stores,
    value::Arithmetic,
};

/// Holds if the cell has the operation [`Op`](crate::op) with the selected features.
///
/// Code that is generic over the value's type needs one such bound for each operation that it uses. If only the scope
/// or the space is generic, [`EnabledScope`](crate::EnabledScope) and [`EnabledSpace`](crate::EnabledSpace) are enough.
///
/// ```
/// use nvptx_atomics::*;
///
/// fn bump<T: Value, S: Scope, A: Space>(cell: &Atomic<T, S, A>, by: T)
/// where
///     Atomic<T, S, A>: Supports<op::Add>,
/// {
///     cell.store_add(by, Relaxed);
/// }
///
/// let cell = Atomic::new(1.5f32);
/// bump(&cell, 1.0);
/// assert_eq!(cell.into_inner(), 2.5);
///
/// const { assert!(<Atomic<f32> as Supports<op::Add>>::NATIVE) };
/// const { assert!(!<Atomic<u8> as Supports<op::Add>>::NATIVE) };
/// ```
#[diagnostic::on_unimplemented(
    message = "`{Self}` does not support `{Op}`",
    note = "in generic code, add `where {Self}: Supports<{Op}>`"
)]
pub trait Supports<Op>: Sealed {
    /// Whether the operation is one PTX instruction on the device, apart from any fences. If not, it is emulated.
    ///
    /// For a `Generic` cell, it is true only if that holds in both global memory and the block's own shared memory. If
    /// the cell may be in another block's, the answer for `SharedCluster` applies. A host build gives the same answer
    /// as a device build.
    const NATIVE: bool;
}

pub(crate) trait Sealed {}

impl<T, S, A> Sealed for Atomic<T, S, A> {}

type Floor<Op, W, S, A> = <<Op as Operation>::Floor as Gated<W, A, Relaxed, S>>::Need;

impl<Op: Operation, T: Value + Takes<Op>, S: Scope, A: Space> Supports<Op> for Atomic<T, S, A>
where
    S: ScopeStandIn<T::Word>,
    A: SpaceStandIn<T::Word>,
    Op::Floor: Gated<T::Word, A::Space, Relaxed, S::Scope>,
    <Floor<Op, T::Word, S::Scope, A::Space> as Need>::Else<Op::Need>: EnabledOn<Op, T, S, A>,
{
    const NATIVE: bool =
        if works_on_bits::<Op>() { is_native::<Op, T::AsBits, S, A>() } else { is_native::<Op, T, S, A>() };
}

const fn is_native<Op: Operation, T: Value, S: Scope, A: Space>() -> bool {
    match lowering::<Op, T, S, A>() {
        Lowering::Native => true,
        Lowering::StoreBySwap => exists::<atom::exch, T, A, Gpu>(),
        _ => false,
    }
}

/// Whether the generic instructions for `Op` are wrong in another block's shared memory, on a target that can reach it.
#[cfg(target_arch = "nvptx64")]
pub const fn fails_in_other_blocks<Op: Operation, T: Value, S: Scope>() -> bool {
    use crate::{Generic, SharedCluster};
    exists::<atom::cas, u32, SharedCluster, S>()
        && lowering::<Op, T::AsPiece, S, Generic>() as u8 != lowering::<Op, T::AsPiece, S, SharedCluster>() as u8
}

/// Whether `Op` treats every type as the unsigned integer of its size.
pub const fn works_on_bits<Op: Operation>() -> bool {
    use Arithmetic::{And, Or, Swap, Xor};
    matches!(Op::ACCESS, Access::CompareExchange | Access::Update(Swap | And | Or | Xor))
}

/// The ways to carry out an operation, the best first.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Lowering {
    /// Its own instruction.
    Native,
    /// A swap, where a store to shared memory is not atomic with the atomics.
    StoreBySwap,
    /// Each 32 bits of an array on their own.
    Pieces,
    /// One logic instruction on the word around a small value.
    Masked,
    /// An integer minimum or maximum on a float's bits.
    FloatBits,
    /// An integer maximum on a float's bits where that cannot replace a NaN, and else a CAS loop.
    FloatBitsOrLoop,
    /// A CAS loop.
    Loop,
}

pub const fn lowering<Op: Operation, T: Value, S: Scope, A: Space>() -> Lowering {
    let on_word = exists::<Op::Native, T::AsWord, A, S>();
    let is_float_word = T::HOLDS_FLOATS && !T::IS_ARRAY && size_of::<T>() == size_of::<T::AsWord>();
    let compares_bits = is_float_word && exists::<<op::Max as Operation>::Native, T::AsWord, A, S>();
    match Op::ACCESS {
        Access::Store if !atomic_shared_stores::MET && !same::<A, Global>() => Lowering::StoreBySwap,
        _ if exists::<Op::Native, T, A, S>() => Lowering::Native,
        _ if size_of::<T>() > size_of::<T::AsPiece>() => Lowering::Pieces,
        Access::Update(Arithmetic::And | Arithmetic::Or | Arithmetic::Xor) if on_word => Lowering::Masked,
        Access::Update(Arithmetic::Min | Arithmetic::Max) if compares_bits => Lowering::FloatBits,
        Access::Update(Arithmetic::Minimum | Arithmetic::Maximum) if compares_bits => Lowering::FloatBitsOrLoop,
        _ => Lowering::Loop,
    }
}
