//! Integers, floats, `bool` and pointers as values.

use super::{Arithmetic, Raw, Repr, Value, derived::Field};
use crate::form::no_such_form;

macro_rules! scalar {
    ($ty:ty as $bits:ty: $word:ty, $signed:ty, $float:literal, $($items:item)*) => {
        #[diagnostic::do_not_recommend]
        impl Value for $ty {
            type Checked = Self;
        }

        // SAFETY: a number or a `bool` has no padding, and may be zero.
        #[diagnostic::do_not_recommend]
        unsafe impl Field for $ty {}

        impl Repr for $ty {
            type AsBits = $bits;
            type AsWord = $word;
            type AsSignedWord = $signed;
            type AsElement = Self;
            type AsPiece = Self;
            const HOLDS_FLOATS: bool = $float;

            $(#[inline(always)] $items)*
        }
    };
}

macro_rules! integers {
    ($($ty:ty as $bits:ty: $word:ty, $signed:ty;)*) => {$(
        impl Raw for $ty {
            #[inline(always)]
            fn to_operand(value: Self) -> u128 {
                value as $bits as u128
            }

            #[inline(always)]
            fn from_operand(raw: u128) -> Self {
                raw as Self
            }
        }

        scalar! { $ty as $bits: $word, $signed, false,
            fn after_update(operation: Arithmetic, old: Self, operand: Self) -> Self {
                match operation {
                    Arithmetic::Add => old.wrapping_add(operand),
                    Arithmetic::Sub => old.wrapping_sub(operand),
                    Arithmetic::Mul => old.wrapping_mul(operand),
                    Arithmetic::Inc => if old >= operand { 0 } else { old.wrapping_add(1) },
                    Arithmetic::Dec => if old == 0 || old > operand { operand } else { old.wrapping_sub(1) },
                    Arithmetic::Min | Arithmetic::Minimum => old.min(operand),
                    Arithmetic::Max | Arithmetic::Maximum => old.max(operand),
                    Arithmetic::And => old & operand,
                    Arithmetic::Or => old | operand,
                    Arithmetic::Xor => old ^ operand,
                    Arithmetic::Nand => !(old & operand),
                    Arithmetic::Swap => operand,
                    Arithmetic::Neg => operand.wrapping_neg(),
                    Arithmetic::Abs => no_such_form(),
                }
            }
        }
    )*};
}

integers! {
    u8 as u8: u32, i32;
    i8 as u8: u32, i32;
    u16 as u16: u32, i32;
    i16 as u16: u32, i32;
    u32 as u32: u32, i32;
    i32 as u32: u32, i32;
    u64 as u64: u64, i64;
    i64 as u64: u64, i64;
    usize as u64: u64, i64;
    isize as u64: u64, i64;
    u128 as u128: u128, i128;
    i128 as u128: u128, i128;
}

macro_rules! floats {
    ($($ty:ty as $bits:ty: $word:ty, $signed:ty;)*) => {$(
        impl Raw for $ty {
            #[inline(always)]
            fn to_operand(value: Self) -> u128 {
                value.to_bits().into()
            }

            #[inline(always)]
            fn from_operand(raw: u128) -> Self {
                Self::from_bits(raw as $bits)
            }
        }

        scalar! { $ty as $bits: $word, $signed, true,
            fn after_update(operation: Arithmetic, old: Self, operand: Self) -> Self {
                #[cfg(target_arch = "nvptx64")]
                if let Some(new) = super::hardware::compute(operation, old, operand) {
                    return new;
                }
                // `min` and `max` of `core` may return either zero.
                let choose = |wins: bool| if !operand.is_nan() && (old.is_nan() || wins) { operand } else { old };
                let spread = |wins: bool| if !old.is_nan() && (operand.is_nan() || wins) { operand } else { old };
                match operation {
                    Arithmetic::Add => old + operand,
                    Arithmetic::Sub => old - operand,
                    Arithmetic::Mul => old * operand,
                    Arithmetic::Min => choose(operand.total_cmp(&old).is_lt()),
                    Arithmetic::Max => choose(operand.total_cmp(&old).is_gt()),
                    Arithmetic::Minimum => spread(operand.total_cmp(&old).is_lt()),
                    Arithmetic::Maximum => spread(operand.total_cmp(&old).is_gt()),
                    Arithmetic::Swap => operand,
                    Arithmetic::Abs => Self::from_bits(operand.to_bits() & <$bits>::MAX >> 1),
                    Arithmetic::Neg => -operand,
                    _ => no_such_form(),
                }
            }

            fn has_nan_bits(value: Self) -> bool {
                value.is_nan()
            }
        }
    )*};
}

floats! {
    f32 as u32: u32, i32;
    f64 as u64: u64, i64;
}

#[cfg(feature = "half")]
floats! {
    half::f16 as u16: u32, i32;
    half::bf16 as u16: u32, i32;
}

impl Raw for bool {
    #[inline(always)]
    fn to_operand(value: Self) -> u128 {
        value.into()
    }

    #[inline(always)]
    fn from_operand(raw: u128) -> Self {
        raw as u8 != 0
    }
}

scalar! { bool as u8: u32, i32, false,
    fn after_update(operation: Arithmetic, old: Self, operand: Self) -> Self {
        u8::after_update(operation, old.into(), operand.into()) & 1 == 1
    }
}

impl<U> Raw for *mut U {
    #[inline(always)]
    fn to_operand(value: Self) -> u128 {
        // Rust-CUDA casts a shared static's pointer to its offset, unless an offset, even of 0, has made it generic.
        value.cast::<u8>().wrapping_add(0).expose_provenance() as u128
    }

    #[inline(always)]
    fn from_operand(raw: u128) -> Self {
        core::ptr::with_exposed_provenance_mut(raw as usize)
    }
}

#[diagnostic::do_not_recommend]
impl<U> Value for *mut U {
    type Checked = Self;
}

impl<U> Repr for *mut U {
    type AsBits = u64;
    type AsWord = u64;
    type AsSignedWord = i64;
    type AsElement = Self;
    type AsPiece = Self;
    const HOLDS_FLOATS: bool = false;

    #[inline(always)]
    fn after_update(operation: Arithmetic, old: Self, operand: Self) -> Self {
        super::recast(u64::after_update(operation, super::recast(old), super::recast(operand)))
    }
}
