//! The emulations. Each is relaxed, compares bits rather than values, and returns the old value.

use super::word::{Field, Word};
use crate::{
    Value,
    op::{self, Access, Operation},
    value::{Arithmetic, Raw, recast},
};

/// Any update, by a CAS on the word.
#[inline(always)]
pub fn cas_loop<W: Word, T: Value>(field: Field<W, T>, operation: Arithmetic, operand: T) -> T {
    let mut seen = field.word.load();
    loop {
        let old = field.get(seen);
        let found = field.word.cas(seen, field.set(seen, T::after_update(operation, old, operand)));
        if found == seen {
            return old;
        }
        seen = found;
    }
}

/// A strong CAS of a small value: a neighbour's write makes it try again, never fail.
#[inline(always)]
pub fn compare_exchange<W: Word, T: Value>(field: Field<W, T>, expected: T, new: T) -> T {
    let mut seen = field.word.load();
    while field.holds(seen, expected) {
        let found = field.word.cas(seen, field.set(seen, new));
        if found == seen {
            break;
        }
        seen = found;
    }
    field.get(seen)
}

/// `and`, `or` or `xor` of a small value, with the operation's identity in the rest of the word.
#[inline(always)]
pub fn masked<Op: Operation, W: Word, T: Value>(field: Field<W, T>, operand: T) -> T {
    let identity = if matches!(Op::ACCESS, Access::Update(Arithmetic::And)) { u128::MAX } else { 0 };
    field.get(field.word.apply::<Op, _>(field.set(Raw::from_operand(identity), operand)))
}

/// Float minimum or maximum, by one integer atomic.
///
/// As signed integers, the bits of any float compare rightly with those of a positive one. As unsigned integers
/// they compare in reverse with those of a negative one. A NaN lies beyond the infinity of its sign, so one at the
/// winning end stays in the cell; then nothing has changed, and the loop starts afresh.
#[inline(always)]
pub fn float_extreme<W: Word, T: Value>(field: Field<W, T>, operation: Arithmetic, operand: T) -> T {
    let is_max = operation == Arithmetic::Max;
    if !T::has_nan_bits(operand) {
        let (word, unsigned, signed) =
            (field.word, recast::<_, W::Bits>(operand), recast::<_, T::AsSignedWord>(operand));
        let old: T = match (is_max, is_negative(operand)) {
            (true, false) => recast(word.apply::<op::Max, _>(signed)),
            (true, true) => recast(word.apply::<op::Min, _>(unsigned)),
            (false, false) => recast(word.apply::<op::Min, _>(signed)),
            (false, true) => recast(word.apply::<op::Max, _>(unsigned)),
        };
        if !T::has_nan_bits(old) || is_negative(old) == is_max {
            return old;
        }
    }
    cas_loop(field, operation, operand)
}

/// Float minimum or maximum in which a NaN wins.
///
/// An integer atomic that moves the cell towards zero would also replace a NaN of that sign, and putting it back would
/// be a second step that others can see. So that takes the loop. Away from zero, an integer maximum leaves every NaN in
/// place: unsigned for a positive operand, and signed for a negative one. It leaves a number of the other sign too,
/// which a CAS then replaces; once one has, no thread needs another.
#[inline(always)]
pub fn float_extreme_or_nan<W: Word, T: Value>(field: Field<W, T>, operation: Arithmetic, operand: T) -> T {
    let is_max = operation == Arithmetic::Maximum;
    if is_negative(operand) == is_max {
        return cas_loop(field, operation, operand);
    }
    let (word, unsigned, signed) = (field.word, recast::<_, W::Bits>(operand), recast::<_, T::AsSignedWord>(operand));
    loop {
        let bits = if is_max { word.apply::<op::Max, _>(unsigned) } else { recast(word.apply::<op::Max, _>(signed)) };
        let old = field.get(bits);
        if is_negative(old) != is_max || T::has_nan_bits(old) || word.cas(bits, unsigned) == bits {
            return old;
        }
    }
}

#[inline(always)]
fn is_negative<T: Value>(float: T) -> bool {
    T::to_operand(float) & const { 1 << (8 * size_of::<T>() - 1) } != 0
}
