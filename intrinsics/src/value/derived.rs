//! Users' own types as values: what `#[derive(Value)]` expands to, and what follows from it.

use super::{Arithmetic, Packed, Raw, Repr, Value, Vector, recast};
use crate::form::Listed;

/// A type that is accessed as the integer of its size.
///
/// # Safety
/// It has the size and the alignment of `Bits` and no padding, and all-zero bytes are a valid value.
pub unsafe trait Derived: Copy {
    /// An unsigned integer.
    type Bits: Value;
    /// The type itself. A blanket impl that named `Self` would give `Value::Checked` for any type at all.
    type Checked;

    /// How many of its bytes are not padding. It is here because a field's type may name `Self`.
    const FILLED: usize;

    /// [`Field::expose`] on each field.
    fn expose(&mut self);
}

/// What a derived struct can hold.
///
/// # Safety
/// It has no padding, and all-zero bytes are a valid value.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be a field of a `Value`",
    label = "expected `bool`, an integer, a float, a `*mut` pointer, a type that derives `Value`, or an array of those"
)]
pub unsafe trait Field {
    /// Lets any pointers in it survive a journey as integers. It is called at both ends.
    #[inline(always)]
    fn expose(&mut self) {}
}

// SAFETY: zero is the null pointer.
#[diagnostic::do_not_recommend]
unsafe impl<U> Field for *mut U {
    #[inline(always)]
    fn expose(&mut self) {
        *self = recast(*self);
    }
}

// SAFETY: an array adds nothing to its elements.
#[diagnostic::do_not_recommend]
unsafe impl<T: Field, const N: usize> Field for [T; N] {
    #[inline(always)]
    fn expose(&mut self) {
        for element in self {
            element.expose();
        }
    }
}

// SAFETY: it is an array of floats that fills its alignment.
#[diagnostic::do_not_recommend]
unsafe impl<T, const N: usize> Field for Packed<T, N> where [T; N]: Vector {}

// SAFETY: `Derived` promises the same.
#[diagnostic::do_not_recommend]
unsafe impl<T: Derived> Field for T {
    #[inline(always)]
    fn expose(&mut self) {
        Derived::expose(self);
    }
}

/// An array of as many bytes as an unsigned integer.
pub trait Width {
    /// That integer.
    type Bits: Value;
}

macro_rules! widths {
    ($($bits:ty)*) => {$(
        impl Width for [u8; size_of::<$bits>()] {
            type Bits = $bits;
        }
    )*};
}

widths!(u8 u16 u32 u64 u128);

/// The size of a `T`. If no integer has that, it is a size that one has, so that the derive's own error is the only one.
pub const fn width<T>() -> usize {
    if size_of::<T>() < 16 { size_of::<T>().next_power_of_two() } else { 16 }
}

/// Whether every byte of `value` is zero.
///
/// # Safety
/// `T` has no padding.
pub const unsafe fn is_zero<T>(value: &T) -> bool {
    // SAFETY: the caller vouches that every byte is initialised.
    let mut bytes = unsafe { core::slice::from_raw_parts(core::ptr::from_ref(value).cast::<u8>(), size_of::<T>()) };
    while let [0, rest @ ..] = bytes {
        bytes = rest;
    }
    bytes.is_empty()
}

#[repr(C)]
union Overlay<T: Derived> {
    value: T,
    bits: T::Bits,
}

#[diagnostic::do_not_recommend]
impl<T: Derived> Value for T {
    type Checked = <T as Derived>::Checked;
}

#[diagnostic::do_not_recommend]
impl<T: Derived> Listed for T {
    const TABLE_ID: usize = T::Bits::TABLE_ID;
}

#[diagnostic::do_not_recommend]
impl<T: Derived> Raw for T {
    #[inline(always)]
    fn to_operand(mut value: Self) -> u128 {
        Derived::expose(&mut value);
        // SAFETY: the sizes are equal, and there is no padding.
        Raw::to_operand(unsafe { Overlay { value }.bits })
    }

    #[inline(always)]
    fn from_operand(raw: u128) -> Self {
        // SAFETY: no operation computes on such a type, so the bits are zero or those of a value that was stored.
        let mut value = unsafe { Overlay::<T> { bits: Raw::from_operand(raw) }.value };
        Derived::expose(&mut value);
        value
    }
}

#[diagnostic::do_not_recommend]
impl<T: Derived> Repr for T {
    type AsBits = T::Bits;
    type AsWord = <T::Bits as Repr>::AsWord;
    type AsSignedWord = <T::Bits as Repr>::AsSignedWord;
    type AsElement = T::Bits;
    type AsPiece = T::Bits;
    const HOLDS_FLOATS: bool = false;

    #[inline(always)]
    fn after_update(operation: Arithmetic, _: Self, operand: Self) -> Self {
        match operation {
            Arithmetic::Swap => operand,
            _ => crate::form::no_such_form(),
        }
    }
}
