//! Each emulation against plain arithmetic, at every width and position.

use super::{Memory, run, run_in};
use crate::{
    Global, Gpu, Packed, Relaxed, Shared,
    emulate::{
        algorithms::cas_loop,
        ordered, unshared,
        word::{Field, Hardware},
    },
    op::*,
    value::Arithmetic,
};
use proptest::{num, prelude::*, test_runner::RngSeed};
use std::format;

/// Checks every integer operation on `$old` at `$index` among `$neighbour`s.
macro_rules! check_integers {
    ($old:expr, $value:expr, $neighbour:expr, $index:expr, $length:literal $(, $unsigned:ident)?) => {{
        let (old, value, index) = ($old, $value, $index);
        let with = |middle| {
            let mut cells = [$neighbour; $length];
            cells[index] = middle;
            cells
        };
        assert_eq!(run::<Add, _, $length>(with(old), index, value), (old, with(old.wrapping_add(value))));
        assert_eq!(run::<Sub, _, $length>(with(old), index, value), (old, with(old.wrapping_sub(value))));
        assert_eq!(run::<Mul, _, $length>(with(old), index, value), (old, with(old.wrapping_mul(value))));
        assert_eq!(run::<And, _, $length>(with(old), index, value), (old, with(old & value)));
        assert_eq!(run::<Or, _, $length>(with(old), index, value), (old, with(old | value)));
        assert_eq!(run::<Xor, _, $length>(with(old), index, value), (old, with(old ^ value)));
        assert_eq!(run::<Nand, _, $length>(with(old), index, value), (old, with(!(old & value))));
        assert_eq!(run::<Min, _, $length>(with(old), index, value), (old, with(if value < old { value } else { old })));
        assert_eq!(run::<Max, _, $length>(with(old), index, value), (old, with(if value > old { value } else { old })));
        assert_eq!(run::<Swap, _, $length>(with(old), index, value), (old, with(value)));
        let exchanged = run_in::<CompareExchange, Global, _, $length>(with(old), index, [value, !value]);
        assert_eq!(exchanged, (old, with(if old == value { !value } else { old })));
        $(
            let $unsigned = run::<Inc, _, $length>(with(old), index, value);
            assert_eq!($unsigned, (old, with(if old < value { old + 1 } else { 0 })));
            let down = run::<Dec, _, $length>(with(old), index, value);
            assert_eq!(down, (old, with(if (1..=value).contains(&old) { old - 1 } else { value })));
        )?
    }};
}

fn byte_cases() -> impl Iterator<Item = (u8, u8, usize)> {
    (0..4 << 16).map(|case: usize| (case as u8, (case >> 8) as u8, case >> 16))
}

#[test]
fn every_pair_of_unsigned_bytes_in_every_position() {
    byte_cases().for_each(|(old, value, index)| check_integers!(old, value, 0xa5 ^ old, index, 4, unsigned));
}

#[test]
fn every_pair_of_signed_bytes_in_every_position() {
    byte_cases().for_each(|(old, value, index)| check_integers!(old as i8, value as i8, 0x5a ^ value as i8, index, 4));
}

#[test]
fn small_values_do_not_carry_borrow_or_sign_extend() {
    assert_eq!(run::<Add, u8, 4>([255, 7, 7, 7], 0, 1), (255, [0, 7, 7, 7]));
    assert_eq!(run::<Add, i16, 2>([1, 5], 0, -3), (1, [-2, 5]));
    assert_eq!(run::<Min, u8, 4>([0, 200, 0, 0], 1, 100), (200, [0, 100, 0, 0]));
    assert_eq!(run_in::<CompareExchange, Shared, i8, 4>([0, 0, -1, 0], 2, [-1, 4]), (-1, [0, 0, 4, 0]));
    assert_eq!(run::<Nand, bool, 4>([true; 4], 3, true), (true, [true, true, true, false]));
    assert_eq!(run::<Nand, bool, 4>([false; 4], 1, true), (false, [false, true, false, false]));
    assert_eq!((run::<Min, i32, 1>([1], 0, !0).1, run::<Min, u32, 1>([1], 0, !0).1), ([-1], [1]));
}

#[test]
fn a_packed_add_in_shared_memory_goes_by_pieces() {
    let (old, value) = (Packed::new([1.0f32, 2.0, 3.0, 4.0]), Packed::new([10.0, 20.0, 30.0, 40.0]));
    assert_eq!(run_in::<Add, Shared, _, 1>([old], 0, [value; 2]), (old, [Packed::new([11.0, 22.0, 33.0, 44.0])]));
}

#[test]
fn a_stack_cell_takes_plain_accesses() {
    let mut cell = 1u32;
    // SAFETY: the cell is a local.
    let seen = unsafe {
        [
            unshared::<Store, _>(&raw mut cell, [2, 0]),
            unshared::<CompareExchange, _>(&raw mut cell, [9, 8]),
            unshared::<CompareExchange, _>(&raw mut cell, [2, 7]),
            unshared::<Sub, _>(&raw mut cell, [3, 0]),
            unshared::<Load, _>(&raw mut cell, [0, 0]),
        ]
    };
    assert_eq!((seen, cell), ([1, 2, 2, 7, 4], 4));
}

/// The loop that adds `f64` below sm_60, whatever the features are.
fn looped_add(old: f64, value: f64) -> (f64, f64) {
    let mut bits = old.to_bits();
    // SAFETY: the word is a local.
    let word = unsafe { Hardware::<u64, Gpu, Global>::new(&raw mut bits) };
    (cas_loop(Field::new(word, 0), Arithmetic::Add, value), f64::from_bits(bits))
}

#[test]
fn a_loop_on_a_nan_ends() {
    let (old, new) = looped_add(f64::NAN, 1.0);
    assert!(old.is_nan() && new.is_nan());
}

/// Checks both kinds of float min and max against a definition by cases.
///
/// Debug output tells the zeros apart and equates NaNs.
macro_rules! check_extremes {
    ($old:expr, $value:expr, $index:expr) => {{
        let (old, value, index) = ($old, $value, $index);
        let (least, greatest) = match (old.is_nan(), value.is_nan()) {
            (true, _) => (value, value),
            (_, true) => (old, old),
            _ if old < value || (old == value && old.is_sign_negative()) => (old, value),
            _ => (value, old),
        };
        let nan = [old, value].into_iter().find(|float| float.is_nan());
        for ((seen, cells), expected) in [
            (run::<Min, _, 2>([old; 2], index, value), least),
            (run::<Max, _, 2>([old; 2], index, value), greatest),
            (run::<Minimum, _, 2>([old; 2], index, value), nan.unwrap_or(least)),
            (run::<Maximum, _, 2>([old; 2], index, value), nan.unwrap_or(greatest)),
        ] {
            assert_eq!([seen.to_bits(), cells[1 - index].to_bits()], [old.to_bits(); 2]);
            assert_eq!(format!("{:?}", cells[index]), format!("{expected:?}"), "of {old:?} and {value:?}");
        }
    }};
}

#[test]
fn float_extremes_of_every_pair_of_edge_values() {
    let magnitudes =
        [0.0, f32::from_bits(1), 1.0, 2.0, 5.0, f32::MAX, f32::INFINITY, f32::NAN, f32::from_bits(0x7f80_0001)];
    let edges = || magnitudes.into_iter().flat_map(|magnitude| [magnitude, -magnitude]);
    for (old, value, index) in edges().flat_map(|old| edges().flat_map(move |value| [(old, value, 0), (old, value, 1)]))
    {
        check_extremes!(old, value, index);
        check_extremes!(f64::from(old), f64::from(value), index);
        #[cfg(feature = "half")]
        check_extremes!(half::f16::from_f32(old), half::f16::from_f32(value), index);
    }
}

/// Any integer, and often a small one or its complement, so that operands meet.
macro_rules! edgy {
    ($ty:ty) => {
        prop_oneof![
            any::<$ty>(),
            0..3 as $ty,
            (0..3 as $ty).prop_map(|small| !small),
            Just(<$ty>::MAX),
            Just(<$ty>::MIN)
        ]
    };
}

macro_rules! wide_integers {
    ($($name:ident: $ty:ty $(, $unsigned:ident)?;)*) => {
        proptest! {
            #![proptest_config(config())]
            $(
                #[test]
                fn $name(old in edgy!($ty), value in edgy!($ty), neighbour: $ty, index in 0..2usize) {
                    check_integers!(old, value, neighbour, index, 2 $(, $unsigned)?);
                }
            )*
        }
    };
}

fn config() -> ProptestConfig {
    ProptestConfig { cases: 2000, rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..Default::default() }
}

wide_integers! {
    any_u16: u16, unsigned;
    any_i16: i16;
    any_u32: u32, unsigned;
    any_i32: i32;
    any_u64: u64, unsigned;
    any_i64: i64;
    any_u128: u128, unsigned;
    any_i128: i128;
}

proptest! {
    #![proptest_config(config())]

    #[test]
    fn any_f32(old in num::f32::ANY | num::f32::SIGNALING_NAN, value in num::f32::ANY, index in 0..2usize) {
        check_extremes!(old, value, index);
    }

    #[test]
    fn any_f64(old in num::f64::ANY | num::f64::SIGNALING_NAN, value in num::f64::ANY, index in 0..2usize) {
        check_extremes!(old, value, index);
        assert_eq!(format!("{:?}", looped_add(old, value)), format!("{:?}", (old, old + value)));
    }

    #[cfg(feature = "half")]
    #[test]
    fn any_half(old: u16, value: u16, index in 0..2usize) {
        use half::{bf16, f16};
        check_extremes!(f16::from_bits(old), f16::from_bits(value), index);
        check_extremes!(bf16::from_bits(old), bf16::from_bits(value), index);

        let (old, value) = (bf16::from_bits(old), bf16::from_bits(value));
        let sum = bf16::from_f32(old.to_f32() + value.to_f32());
        let (_, [pieces]) = run_in::<Add, Shared, _, 1>([Packed::new([old; 8])], 0, [Packed::new([value; 8]); 2]);
        assert_eq!(format!("{pieces:?}"), format!("{:?}", [sum; 8]));
        assert_eq!(format!("{:?}", run::<Add, _, 2>([old; 2], index, value).1[index]), format!("{sum:?}"));
    }
}

#[test]
fn threads_on_neighbouring_bytes_lose_nothing() {
    let word = Memory(crate::Atomic::new(0u32));
    std::thread::scope(|threads| {
        for index in 0..4u8 {
            let word = &word.0;
            threads.spawn(move || {
                let cell = word.as_ptr().cast::<u8>().wrapping_add(index.into());
                for round in 0..20_001u32 {
                    let count = (round as u8).wrapping_mul(index + 1);
                    // SAFETY: every thread accesses the whole word atomically.
                    let seen = unsafe {
                        ordered::<Xor, u8, Gpu, Global, Relaxed>(cell, [0x80; 2]);
                        let back = ordered::<CompareExchange, u8, Gpu, Global, Relaxed>(cell, [count ^ 0x80, count]);
                        [back ^ 0x80, ordered::<Add, u8, Gpu, Global, Relaxed>(cell, [index + 1; 2])]
                    };
                    assert_eq!(seen, [count; 2]);
                }
            });
        }
    });
    // 20,001 is 33 modulo 256.
    assert_eq!(word.0.into_inner().to_le_bytes(), [33, 66, 99, 132]);
}
