//! Float arithmetic by the device's own instructions, where Rust's would be longer. All of `half`'s is software.

use super::{Arithmetic, Value};
use crate::{
    Generic, Gpu, Relaxed,
    form::{Lower, exists},
    table::internal::{fadd, fmax, fmax_nan, fmin, fmin_nan, fmul, fsub},
};

/// What `operation` makes of the two, unless the target has nothing better than Rust's operators for a `T`.
#[inline(always)]
pub fn compute<T: Value>(operation: Arithmetic, left: T, right: T) -> Option<T> {
    let operands = &[T::to_operand(left), T::to_operand(right)];
    let direct = match operation {
        Arithmetic::Add => instruction::<fadd, T>(operands),
        Arithmetic::Sub => instruction::<fsub, T>(operands),
        Arithmetic::Mul => instruction::<fmul, T>(operands),
        Arithmetic::Min => instruction::<fmin, T>(operands),
        Arithmetic::Max => instruction::<fmax, T>(operands),
        Arithmetic::Minimum => instruction::<fmin_nan, T>(operands),
        Arithmetic::Maximum => instruction::<fmax_nan, T>(operands),
        _ => None,
    };
    #[cfg(feature = "half")]
    let direct = direct.or_else(|| halves::indirectly::<T>(operation, *operands));
    direct.map(T::from_operand)
}

#[inline(always)]
fn instruction<F: Lower, T: Value>(operands: &[u128]) -> Option<u128> {
    if const { exists::<F, T, Generic, Gpu>() } {
        // SAFETY: the form exists, and it only computes.
        Some(unsafe { F::lower::<T, Generic, Relaxed, Gpu>(operands) })
    } else {
        None
    }
}

/// The fallbacks below each gate. They give the same bits as the instruction.
#[cfg(feature = "half")]
mod halves {
    use super::instruction;
    use crate::{
        Generic, Gpu, Value,
        form::{exists, same},
        table::internal::{fma, fmax, fmin, narrow, widen},
        value::{Arithmetic, Raw},
    };
    use half::{bf16, f16};

    const BF16_ONES: u128 = 0x3f80_3f80;
    const NEGATIVE_ZEROS: u128 = 0x8000_8000;

    #[inline(always)]
    pub fn indirectly<T: Value>(operation: Arithmetic, [left, right]: [u128; 2]) -> Option<u128> {
        if const { same::<T::AsElement, bf16>() && exists::<fma, T, Generic, Gpu>() } {
            match operation {
                Arithmetic::Add => instruction::<fma, T>(&[left, BF16_ONES, right]),
                Arithmetic::Sub => instruction::<fma, T>(&[right, BF16_ONES | NEGATIVE_ZEROS, left]),
                Arithmetic::Mul => instruction::<fma, T>(&[left, right, NEGATIVE_ZEROS]),
                _ => None,
            }
        } else if const { same::<T, bf16>() } {
            let [left, right] = [(left as u32) << 16, (right as u32) << 16];
            in_f32(operation, [left.into(), right.into()]).map(round_to_bf16)
        } else if const { same::<T, f16>() } {
            let operands = [instruction::<widen, T>(&[left])?, instruction::<widen, T>(&[right])?];
            instruction::<narrow, T>(&[Raw::to_operand(in_f32(operation, operands)?)])
        } else {
            None
        }
    }

    /// An `f32` has over twice a half's precision, so rounding its result again gives the nearest half.
    #[inline(always)]
    fn in_f32(operation: Arithmetic, operands: [u128; 2]) -> Option<f32> {
        let (left, right) = (f32::from_operand(operands[0]), f32::from_operand(operands[1]));
        match operation {
            Arithmetic::Add => Some(left + right),
            Arithmetic::Sub => Some(left - right),
            Arithmetic::Mul => Some(left * right),
            Arithmetic::Min => instruction::<fmin, f32>(&operands).map(f32::from_operand),
            Arithmetic::Max => instruction::<fmax, f32>(&operands).map(f32::from_operand),
            _ => None,
        }
    }

    /// To the nearest, with ties to even, and unlike `bf16::from_f32` with no branch.
    #[inline(always)]
    fn round_to_bf16(value: f32) -> u128 {
        let bits = value.to_bits();
        let rounded = bits.wrapping_add(0x7fff + (bits >> 16 & 1)) >> 16;
        if value.is_nan() { Raw::to_operand(bf16::NAN) } else { rounded.into() }
    }
}
