//! Which instructions the loops and scans compute with. The conformance suite checks their results.

use crate::{emitted::Module, targets::target};
use calls::Method;
use nvptx_atomics_spec::{Order, Scope, Space};
use rayon::prelude::*;
use std::collections::BTreeSet;
use toolchain::Profile;

const TARGETS: [(&str, u32); 4] = [("sm_50", 60), ("sm_60", 62), ("sm_80", 70), ("sm_90", 78)];

const BY_F32: &str = "cvt.f32.f16 cvt.rn.f16.f32";
const MIN_BY_F32: &str = "cvt.f32.f16 cvt.rn.f16.f32 min.f32";

/// On each target, as the PTX manual's gates allow. Rust's own `f32` arithmetic is not listed.
const EXPECTED: [(&str, &str, [&str; 4]); 7] = [
    ("fetch_mul", "f16", [BY_F32, "mul.rn.f16", "mul.rn.f16", "mul.rn.f16"]),
    ("fetch_mul", "[f16;8]", [BY_F32, "mul.rn.f16x2", "mul.rn.f16x2", "mul.rn.f16x2"]),
    ("fetch_mul", "bf16", ["", "", "fma.rn.bf16", "mul.rn.bf16"]),
    ("fetch_sub", "[bf16;2]", ["", "", "fma.rn.bf16x2", ""]),
    ("fetch_min", "f16", [MIN_BY_F32, MIN_BY_F32, "min.f16", "min.f16"]),
    ("fetch_max", "[bf16;4]", ["max.f32", "max.f32", "max.bf16x2", "max.bf16x2"]),
    ("fetch_maximum", "[f16;2]", ["", "", "max.NaN.f16x2", "max.NaN.f16x2"]),
];

#[test]
fn halves_use_the_best_arithmetic_that_the_target_has() {
    let statements = EXPECTED.map(|(name, ty, _)| {
        Method::named(name).unwrap().call(ty.parse().unwrap(), Space::Global, Scope::Gpu, Order::Relaxed).statement()
    });
    TARGETS.into_par_iter().enumerate().for_each(|(column, (sm, ptx))| {
        let module = Module::compile(&statements, 1, &target(sm, ptx), Profile::Release);
        for (index, (name, ty, expected)) in EXPECTED.into_iter().enumerate() {
            let found = BTreeSet::from_iter(module.arithmetic(index));
            assert_eq!(Vec::from_iter(found).join(" "), expected[column], "{name} of {ty} on {sm}");
        }
    });
}
