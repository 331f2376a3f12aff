//! Float instructions, against Rust's own arithmetic and the `half` crate's.

use half::{bf16, f16};
use proptest::prelude::*;

use crate::integers::check_rows;
use crate::support::Instruction;

/// Bits of every class, and ordinary values close enough to cancel and to tie.
fn operand(bits: u32, encode: fn(f64) -> u64) -> impl Strategy<Value = [u64; 4]> {
    let special =
        prop::sample::select(&[0.0, -0.0, 1.0, 0.5, 2.5, -1.5, f64::INFINITY, f64::NEG_INFINITY, f64::NAN][..]);
    let subnormal = (0..64u64, 0..2u64).prop_map(move |(low, sign)| low | sign << (bits - 1));
    prop::array::uniform4(prop_oneof![
        any::<u64>(),
        (-300.0..300.0).prop_map(encode),
        special.prop_map(encode),
        subnormal
    ])
}

macro_rules! formats {
    ($($name:ident: $T:ty, $Bits:ty, $narrow:expr;)*) => {$(
        #[test]
        fn $name() {
            let (ty, bits, narrow): (_, _, fn(f64) -> $T) = (stringify!($T), <$Bits>::BITS, $narrow);
            let (value, rows) = (|bits: u64| <$T>::from_bits(bits as $Bits), || operand(<$Bits>::BITS, |x| ($narrow)(x).to_bits() as u64));
            let encode = |result: $T| if result.is_nan() { <$Bits>::MAX as u64 >> 1 } else { result.to_bits() as u64 };
            // An `f64` NaN has a payload, which has a test of its own.
            let scalar = |result: $T| (bits < 64 || !result.is_nan()).then(|| encode(result));
            let binary = |op: &str, expected: fn($T, $T) -> $T| {
                check_rows(&format!("{op}.{ty} %d, %a, %b"), bits, &[bits; 2], rows(), |[a, b, ..]| scalar(expected(value(a), value(b))));
                if bits == 16 {
                    let text = format!("mov.b32 %r1, {{%a, %c}}; mov.b32 %r2, {{%b, %e}}; {op}.{ty}x2 %d, %r1, %r2");
                    let half = |a, b| encode(expected(value(a), value(b)));
                    check_rows(&text, 32, &[16; 4], rows(), |[a, b, c, e]| Some(half(a, b) | half(c, e) << 16));
                }
            };
            binary("add.rn", |a, b| a + b);
            binary("sub", |a, b| a - b);
            binary("mul.rn", |a, b| a * b);
            binary("min", |a, b| if b.is_nan() || !a.is_nan() && a.total_cmp(&b).is_lt() { a } else { b });
            binary("max.NaN", |a, b| if a.is_nan() || !b.is_nan() && a.total_cmp(&b).is_gt() { a } else { b });
            let relations: [(_, fn($T, $T) -> bool); 6] = [
                ("lt", |a, b| a < b),
                ("ltu", |a, b| a < b || a.is_nan() || b.is_nan()),
                ("ne", |a, b| a != b && !a.is_nan() && !b.is_nan()),
                ("neu", |a, b| a != b),
                ("ge", |a, b| a >= b),
                ("nan", |a, b| a.is_nan() || b.is_nan()),
            ];
            for (name, holds) in relations {
                check_rows(&format!("setp.{name}.{ty} %d, %a, %b"), 1, &[bits; 2], rows(), |[a, b, ..]| Some(holds(value(a), value(b)).into()));
            }
            let roundings: [(_, fn(f64) -> f64); 4] = [("rni", f64::round_ties_even), ("rzi", f64::trunc), ("rmi", f64::floor), ("rpi", f64::ceil)];
            for (name, round) in roundings {
                let rounded = |a| round(value(a).into());
                check_rows(&format!("cvt.{name}.{ty}.{ty} %d, %a"), bits, &[bits], rows(), |[a, ..]| scalar(narrow(rounded(a))));
                let defined = |a| !rounded(a).is_nan() || bits < 64;
                check_rows(&format!("cvt.{name}.s32.{ty} %d, %a"), 32, &[bits], rows(), |[a, ..]| defined(a).then(|| rounded(a) as i32 as u64));
                check_rows(&format!("cvt.{name}.u16.{ty} %d, %a"), 16, &[bits], rows(), |[a, ..]| defined(a).then(|| rounded(a) as u16 as u64));
            }
            let singles = || operand(32, |x| (x as f32).to_bits().into());
            if bits != 32 {
                let expected = |[a, ..]: [u64; 4]| scalar(narrow(f32::from_bits(a as u32).into()));
                check_rows(&format!("cvt.rn.{ty}.f32 %d, %a"), bits, &[32], singles(), expected);
            }
            check_rows(&format!("cvt.rn.{ty}.s16 %d, %a"), bits, &[16], rows(), |[a, ..]| Some(encode(narrow((a as i16).into()))));
        }
    )*};
}

formats! {
    halves: f16, u16, |x: f64| f16::from_f32(x as f32);
    brain_floats: bf16, u16, |x: f64| bf16::from_f32(x as f32);
    singles: f32, u32, |x: f64| x as f32;
    doubles: f64, u64, |x: f64| x;
}

fn single(bits: u64) -> f32 {
    f32::from_bits(bits as u32)
}

#[track_caller]
fn check_singles(text: &str, operands: usize, expected: impl Fn([f32; 4]) -> f32) {
    let expected = |row: [u64; 4]| {
        Some(expected(row.map(single))).filter(|result| !result.is_nan()).map(|result| result.to_bits().into())
    };
    check_rows(text, 32, &[32; 4][..operands], operand(32, |x| (x as f32).to_bits().into()), expected);
}

/// The neighbour of `exact` that a directed rounding chooses.
fn directed(mode: &str, exact: f64) -> f32 {
    let nearest = exact as f32;
    match (mode, f64::from(nearest)) {
        ("rp", rounded) if rounded < exact => nearest.next_up(),
        ("rm", rounded) if rounded > exact => nearest.next_down(),
        ("rz", _) => directed(if exact < 0.0 { "rp" } else { "rm" }, exact),
        _ => nearest,
    }
}

#[test]
fn rounding_modes() {
    for mode in ["rn", "rz", "rm", "rp"] {
        // A product of singles is exact as a double. A quotient or a root is too close to be misrounded.
        check_singles(&format!("mul.{mode}.f32 %d, %a, %b"), 2, |[a, b, ..]| {
            directed(mode, f64::from(a) * f64::from(b))
        });
        check_singles(&format!("div.{mode}.f32 %d, %a, %b"), 2, |[a, b, ..]| {
            directed(mode, f64::from(a) / f64::from(b))
        });
        check_singles(&format!("sqrt.{mode}.f32 %d, %a"), 1, |[a, ..]| directed(mode, f64::from(a).sqrt()));
        check_singles(&format!("rcp.{mode}.f32 %d, %a"), 1, |[a, ..]| directed(mode, f64::from(a).recip()));
        check_singles(&format!("cvt.{mode}.f32.u32 %d, %a"), 1, |[a, ..]| directed(mode, a.to_bits().into()));
        let narrowed = |[a, ..]: [u64; 4]| {
            Some(f64::from_bits(a)).filter(|a| !a.is_nan()).map(|a| directed(mode, a).to_bits().into())
        };
        check_rows(&format!("cvt.{mode}.f32.f64 %d, %a"), 32, &[64], operand(64, f64::to_bits), narrowed);
    }
    check_singles("add.rp.f32 %d, 0f3f800000, 0f00000001", 0, |_| 1f32.next_up());
    check_singles("fma.rm.f32 %d, 0f00000001, 0f80000001, 1.0", 0, |_| 1f32.next_down());
}

/// These results are an H200's.
#[test]
fn ftz_flushes_what_only_a_subnormals_rounding_would_make_normal() {
    check_singles("mul.rn.f32 %d, 0f3c000000, 0f03ffffff", 0, |_| f32::MIN_POSITIVE);
    check_singles("mul.rn.ftz.f32 %d, 0f3c000000, 0f03ffffff", 0, |_| 0.0);
    check_singles("div.rm.ftz.f32 %d, 0f80800000, 0f3f800001", 0, |_| -0.0);
    check_singles("mul.rn.ftz.f32 %d, 0f3f800000, 0f00800000", 0, |_| f32::MIN_POSITIVE);
}

#[test]
fn modifiers_and_the_rest() {
    let flush = |x: f32| if x.is_subnormal() { 0f32.copysign(x) } else { x };
    check_singles("fma.rn.f32 %d, %a, %b, %c", 3, |[a, b, c, _]| a.mul_add(b, c));
    check_singles("add.ftz.f32 %d, %a, %b", 2, |[a, b, ..]| flush(flush(a) + flush(b)));
    check_singles("add.sat.f32 %d, %a, %b", 2, |[a, b, ..]| if a + b > 0.0 { (a + b).min(1.0) } else { 0.0 });
    check_singles("copysign.f32 %d, %a, %b", 2, |[a, b, ..]| b.copysign(a));
    check_singles("abs.f32 %r1, %a; neg.f32 %d, %r1", 1, |[a, ..]| -a.abs());
    check_singles(
        "ex2.approx.f32 %r1, 3.0; lg2.approx.f32 %r2, 0.25; rsqrt.approx.f32 %r3, 4.0; fma.rn.f32 %d, %r1, %r2, %r3",
        0,
        |_| -15.5,
    );
    check_singles(
        "testp.finite.f32 %p1, %a; selp.f32 %d, 1.0, 2.0, %p1",
        1,
        |[a, ..]| if a.is_finite() { 1.0 } else { 2.0 },
    );
    check_singles("cvt.rn.f16x2.f32 %r1, %a, 1.0; mov.b32 {%h1, %h2}, %r1; cvt.f32.f16 %d, %h2", 1, |[a, ..]| {
        f16::from_f32(a).into()
    });
    check_singles("cvt.rn.satfinite.f16.f32 %h1, %a; cvt.f32.f16 %d, %h1", 1, |[a, ..]| {
        f16::from_f32(a.clamp(-65504.0, 65504.0)).into()
    });
    // Two halves multiply exactly as singles, so adding the negated rounded product leaves the error of the first.
    let error = "cvt.rn.f16.f32 %h1, 0f3f802000; mul.rn.f16 %h2, %h1, %h1; neg.f16 %h2, %h2; fma.rn.f16 %h3, %h1, %h1, %h2; cvt.f32.f16 %d, %h3";
    check_singles(error, 0, |_| 2f32.powi(-20));
}

#[test]
fn a_single_precision_atomic_add_flushes_in_global_memory_only() {
    let flush = |x: f32| if x.is_subnormal() { 0f32.copysign(x) } else { x };
    check_singles("red.add.f32 [%d1], %b; ld.f32 %d, [%d1]", 2, |[a, b, ..]| flush(flush(a) + flush(b)));
    let shared =
        "mad.lo.u32 %r1, %me, 4, %tile; st.shared.f32 [%r1], %a; red.shared.add.f32 [%r1], %b; ld.shared.f32 %d, [%r1]";
    check_singles(shared, 2, |[a, b, ..]| a + b);
}

/// The manual keeps the payload of a double's NaN, and only a double's.
#[test]
fn a_double_nan_keeps_its_payload() {
    const PAYLOAD: u64 = 0x7ff8_0000_1234_5678;
    let one = 1f64.to_bits();
    let texts = ["add.f64 %d, %a, %b", "mul.rz.f64 %d, %b, %a", "div.rn.f64 %d, %a, %b", "fma.rn.f64 %d, %b, %b, %a"];
    for text in texts.into_iter().chain(["sqrt.rn.f64 %d, %a", "red.add.f64 [%d1+8], %a; ld.f64 %d, [%d1+8]"]) {
        // A signalling NaN becomes quiet.
        let rows = [[PAYLOAD, one, 0, 0], [PAYLOAD & !(1 << 51), one, 0, 0]];
        assert_eq!(Instruction::new(text, 64, &[64; 2]).on(&rows), [PAYLOAD; 2], "{text}");
    }
}

#[test]
fn eight_bit_floats() {
    for (ty, fraction_bits, bias, greatest) in [("e4m3x2", 3, 7, 0x7e), ("e5m2x2", 2, 15, 0x7b)] {
        let value = |code: u64| {
            let (exponent, fraction) = ((code & 0x7f) >> fraction_bits, code & ((1 << fraction_bits) - 1));
            let significand = fraction + (u64::from(exponent > 0) << fraction_bits);
            let magnitude = significand as f32 * 2f32.powi(exponent.max(1) as i32 - bias - fraction_bits);
            if code < 0x80 { magnitude } else { -magnitude }
        };
        // The nearest finite value, and of two the even one.
        let nearest = |x: f32| {
            let error = |code: &u64| (f64::from(value(*code)) - f64::from(x.abs().min(1e5))).abs();
            let best = (0..=greatest).min_by(|a, b| error(a).total_cmp(&error(b)).then((a % 2).cmp(&(b % 2))));
            if x.is_nan() { 0x7f } else { best.unwrap() | u64::from(x.is_sign_negative()) << 7 }
        };
        let singles = operand(32, |x| ((x * 4.0).round() as f32 / 32.0).to_bits().into());
        check_rows(&format!("cvt.rn.satfinite.{ty}.f32 %d, %a, %b"), 16, &[32; 2], singles, |[a, b, ..]| {
            Some(nearest(single(a)) << 8 | nearest(single(b)))
        });
        check_rows(&format!("cvt.rn.f16x2.{ty} %d, %a"), 32, &[16], any::<[u64; 4]>(), |[a, ..]| {
            let half = |code: u64| (code & 0x7f <= greatest).then(|| u64::from(f16::from_f32(value(code)).to_bits()));
            Some(half(a >> 8)? << 16 | half(a & 0xff)?)
        });
    }
}

#[test]
fn a_pair_of_singles_is_computed_element_by_element() {
    let single = |bits: u64| f32::from_bits(bits as u32);
    let fused = |operands: [u64; 3], shift: u32| {
        let [a, b, c] = operands.map(|pair| single(pair >> shift));
        Some(a.mul_add(b, c)).filter(|result| !result.is_nan()).map(|result| u64::from(result.to_bits()) << shift)
    };
    check_rows("fma.rn.f32x2 %d, %a, %b, %c", 64, &[64; 3], any::<[u64; 4]>(), |[a, b, c, _]| {
        Some(fused([a, b, c], 0)? | fused([a, b, c], 32)?)
    });
}
