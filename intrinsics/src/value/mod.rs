//! The types that can be accessed atomically: their bits, and what each operation computes on them.

pub mod derived;
#[cfg(target_arch = "nvptx64")]
mod hardware;
mod packed;
mod scalar;

pub use packed::{Packed, Vector};

use crate::form::Listed;

/// A type that can be accessed atomically.
///
/// - `bool`, every integer, `*mut U`, `f32` and `f64`.
/// - `f16` and `bf16`, with the feature `half`.
/// - An array of 2, 4 or 8 `f32`, `f16` or `bf16`, of up to 16 bytes, either plain or as a [`Packed`]. It is atomic on
///   each element, and must be aligned to its whole size.
/// - Your own types, with [`#[derive(Value)]`](macro@crate::Value).
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be accessed atomically",
    label = "expected `bool`, an integer, a float, a `*mut` pointer or a float array of 4, 8 or 16 bytes",
    note = "a struct or an enum can `#[derive(Value)]`",
    note = "`f16` and `bf16` need the feature `half` of nvptx-atomics"
)]
pub trait Value: Repr {
    /// The type itself. Asking for it keeps later checks silent about a type that is no `Value`.
    #[doc(hidden)]
    type Checked;
}

/// An operand of the generated code, which passes everything as bits.
///
/// A supertrait's functions can be called wherever its subtrait is a bound, unless it is private to the crate.
pub(crate) trait Raw: Copy {
    /// The bits, zero-extended.
    fn to_operand(value: Self) -> u128;

    /// The value in the low bits. For a derived type, they are zero or came from `to_operand`.
    fn from_operand(raw: u128) -> Self;
}

/// What the crate knows of a [`Value`].
pub(crate) trait Repr: Raw + Listed {
    /// The unsigned integer of the same size.
    type AsBits: Value;
    /// The unsigned integer of the same size, or `u32` if that is larger; for an array, of each piece.
    type AsWord: Value + PartialEq;
    /// The signed integer of the same size as `AsWord`.
    type AsSignedWord: Value;
    /// What the host accesses at once: a plain array's element, or else the whole.
    type AsElement: Value;
    /// What emulation handles at once: 32 bits of an array, or the scalar.
    type AsPiece: Value;
    const HOLDS_FLOATS: bool;
    const IS_ARRAY: bool = false;

    /// The value that `operation` leaves in a cell that held `old`.
    fn after_update(operation: Arithmetic, old: Self, operand: Self) -> Self;

    #[inline(always)]
    #[cfg_attr(not(any(target_arch = "nvptx64", test)), expect(dead_code))]
    fn has_nan_bits(_: Self) -> bool {
        false
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Arithmetic {
    Add,
    Sub,
    Mul,
    Inc,
    Dec,
    Min,
    Max,
    /// The lesser, or a NaN if either is one.
    Minimum,
    /// The greater, or a NaN if either is one.
    Maximum,
    And,
    Or,
    Xor,
    Nand,
    Swap,
    /// The operand's magnitude.
    Abs,
    /// The operand's negation.
    Neg,
}

/// The same bits as another type, truncated or zero-extended.
#[inline(always)]
pub fn recast<T: Raw, U: Raw>(value: T) -> U {
    U::from_operand(T::to_operand(value))
}

/// Replaces each word of a number or an array by what `f` makes of its index and its bits.
///
/// Shifts would do, but Rust-CUDA's emulation of a 128-bit shift looks undefined for a distance of zero.
#[inline(always)]
pub fn map_words<T: Raw>(value: T, mut f: impl FnMut(usize, u32) -> u32) -> T {
    // SAFETY: any bits are integers.
    let [a, b, c, d] = unsafe { core::mem::transmute::<u128, [u32; 4]>(T::to_operand(value)) };
    // Without MIR jump threading, an iterator's loop would not be unrolled, and the words would go to the stack.
    let words = [
        f(0, a),
        if const { size_of::<T>() > 4 } { f(1, b) } else { b },
        if const { size_of::<T>() > 8 } { f(2, c) } else { c },
        if const { size_of::<T>() > 12 } { f(3, d) } else { d },
    ];
    // SAFETY: any bits are an integer.
    T::from_operand(unsafe { core::mem::transmute::<[u32; 4], u128>(words) })
}

/// The operand of an `add` in the space `A`.
///
/// In shared memory ptxas adds a pair of halves by a loop, which takes a wrong upper half if the pair is part of a wider
/// register. Multiplying by one gives it a register of its own.
#[cfg(target_arch = "nvptx64")]
#[inline(always)]
#[cfg_attr(not(feature = "half"), expect(clippy::extra_unused_type_parameters))]
pub fn addend<T: Value, A: crate::Space>(raw: u128) -> u128 {
    #[cfg(feature = "half")]
    {
        use crate::{Generic, Shared, form::same};
        if const { T::IS_ARRAY && size_of::<T>() == 4 && (same::<A, Shared>() || same::<A, Generic>()) } {
            let ones = if const { same::<T, [half::f16; 2]>() } { 0x3c00_3c00 } else { 0x3f80_3f80 };
            return T::to_operand(T::after_update(Arithmetic::Mul, T::from_operand(raw), T::from_operand(ones)));
        }
    }
    raw
}

/// The operand that makes an `add` subtract.
#[cfg(target_arch = "nvptx64")]
#[inline(always)]
pub fn negate<T: Value>(raw: u128) -> u128 {
    let value = T::from_operand(raw);
    T::to_operand(T::after_update(Arithmetic::Neg, value, value))
}
