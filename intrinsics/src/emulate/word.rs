//! The memory that the emulation algorithms see: one word, and a value's place in it.

use crate::{
    Relaxed, Scope, Space, Value,
    op::{self, Operation},
    value::{Raw, recast},
};
use core::marker::PhantomData;

/// An aligned word of 32 bits or more, with relaxed atomics. The tests put a model checker behind it.
pub trait Word: Copy {
    type Bits: Value + PartialEq;

    fn load(self) -> Self::Bits;

    /// Returns what the word held.
    fn cas(self, expected: Self::Bits, new: Self::Bits) -> Self::Bits;

    /// One instruction, on the word as a `V` of the same size. It must exist.
    fn apply<Op: Operation, V: Value>(self, operand: V) -> V;
}

/// A word that the table's instructions access.
#[derive(Clone, Copy)]
pub struct Hardware<B, S, A>(*mut B, PhantomData<(S, A)>);

impl<B, S, A> Hardware<B, S, A> {
    /// # Safety
    /// While it is used, `word` is valid for atomics at `S` in `A`, and the features allow a CAS on it.
    #[inline(always)]
    pub unsafe fn new(word: *mut B) -> Self {
        Self(word, PhantomData)
    }
}

impl<B: Value, S: Scope, A: Space> Hardware<B, S, A> {
    #[inline(always)]
    fn run<Op: Operation, V: Value>(self, operands: [V; 2]) -> V {
        // SAFETY: `new` vouches for the word, and a form that does not exist panics.
        unsafe { super::native::<Op, V, S, A, Relaxed>(self.0.cast(), operands) }
    }
}

impl<B: Value + PartialEq, S: Scope, A: Space> Word for Hardware<B, S, A> {
    type Bits = B;

    #[inline(always)]
    fn load(self) -> B {
        self.run::<op::Load, B>([B::from_operand(0); 2])
    }

    #[inline(always)]
    fn cas(self, expected: B, new: B) -> B {
        self.run::<op::CompareExchange, B>([expected, new])
    }

    #[inline(always)]
    fn apply<Op: Operation, V: Value>(self, operand: V) -> V {
        self.run::<Op, V>([operand; 2])
    }
}

/// A `T` in a word: the whole of it, or 8 or 16 of its 32 bits.
#[derive(Clone, Copy)]
pub struct Field<W, T> {
    pub word: W,
    shift: u32,
    value: PhantomData<T>,
}

impl<W: Word, T: Value> Field<W, T> {
    const IS_WHOLE: bool = size_of::<T>() == size_of::<W::Bits>();

    #[inline(always)]
    pub fn new(word: W, shift: u32) -> Self {
        Self { word, shift, value: PhantomData }
    }

    /// The field's value in `bits`.
    #[inline(always)]
    pub fn get(self, bits: W::Bits) -> T {
        if Self::IS_WHOLE { recast(bits) } else { recast(recast::<_, u32>(bits) >> self.shift) }
    }

    /// `bits` with the field set to `value`.
    #[inline(always)]
    pub fn set(self, bits: W::Bits, value: T) -> W::Bits {
        if Self::IS_WHOLE {
            return recast(value);
        }
        let mask = u32::MAX >> (32 - 8 * size_of::<T>().min(4)) << self.shift;
        recast(recast::<_, u32>(bits) & !mask | recast::<_, u32>(value) << self.shift)
    }

    /// Whether the field in `bits` has the bits of `value`.
    #[inline(always)]
    pub fn holds(self, bits: W::Bits, value: T) -> bool {
        Raw::to_operand(self.get(bits)) == Raw::to_operand(value)
    }
}
