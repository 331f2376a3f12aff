//! This crate's machine code, against that of its peers from the same ptxas.

use std::sync::LazyLock;

use bench_sass::{Comparison, atomics, compare};
use toolchain::{Sass, Toolchain};

static ALL: LazyLock<Vec<Comparison>> = LazyLock::new(|| Toolchain::pinned().and_then(compare).unwrap());

/// Asserts `holds` of `Atomic`'s code for each of `operations`, for `Global` and for `Generic`.
fn each(operations: &[&str], holds: impl Fn(&Sass, &Comparison) -> bool) {
    for name in operations {
        let row = ALL.iter().find(|row| row.operation == *name).expect(name);
        for (space, code) in [("Global", &row.global), ("Generic", &row.generic)] {
            assert!(!code.has("CALL") && holds(code, row), "{name}, {space}:\n{code}\nlibcu++:\n{}", row.libcudacxx);
        }
    }
}

fn is_one_atomic(code: &Sass) -> bool {
    atomics(code).len() == 1 && !code.loops()
}

#[test]
fn native_operations_have_no_overhead_over_the_built_ins() {
    let native = ["u32 add", "u32 add, unused", "f32 add", "f32 add, unused", "i64 min"];
    each(&native, |atomic, row| {
        let (builtin, intrinsic) = (row.builtin.as_ref().unwrap(), row.intrinsic.as_ref().unwrap());
        let matches = |code: &Sass| code.len() <= builtin.len() && atomics(code) == atomics(builtin);
        assert!(matches(intrinsic) && !intrinsic.has("CALL"), "{}:\n{intrinsic}\nbuilt-in:\n{builtin}", row.operation);
        matches(atomic) && is_one_atomic(atomic)
    });
}

#[test]
fn an_add_without_a_result_is_a_reduction() {
    each(&["u32 add, unused", "f32 add, unused"], |code, _| code.has("REDG"));
}

#[test]
fn ordered_adds_and_cas_loops_are_no_longer_than_libcudacxx() {
    let operations = ["u32 add", "u32 add, AcqRel", "u32 add, SeqCst", "u8 add", "i16 max"];
    each(&operations, |code, row| code.len() <= row.libcudacxx.len());
}

#[test]
fn one_atomic_replaces_a_loop_of_libcudacxx() {
    each(&["f32 add", "f32 add, unused", "i64 min", "u8 or"], |code, row| {
        is_one_atomic(code) && row.libcudacxx.loops() && code.len() < row.libcudacxx.len()
    });
}

/// The operand's sign picks one of two integer atomics. Only then comes the loop, and a test for NaN jumps over it.
#[test]
fn float_max_loops_only_for_a_nan() {
    each(&["f32 max", "f64 max"], |code, _| {
        let mut operations: Vec<_> = atomics(code).iter().map(|opcode| opcode.split('.').nth(2)).collect();
        let last = operations.pop();
        operations.sort();

        let steps = &code.instructions;
        let is_extreme = |opcode: &str| opcode.starts_with("ATOMG.E.M");
        let after = steps.iter().rposition(|step| is_extreme(step.opcode())).unwrap_or(0);
        let before_loop = steps[after..].iter().take_while(|step| step.mnemonic() != "LDG");
        let mut nan_test = before_loop.skip_while(|step| !["FSETP", "DSETP"].contains(&step.mnemonic()));
        let skips_loop = nan_test.any(|step| step.text.starts_with('@') && step.mnemonic() == "BRA");

        let straight = !steps[..after].iter().any(|step| step.branches_back);
        operations == [Some("MAX"), Some("MIN")] && last == Some(Some("CAS")) && straight && skips_loop
    });
}
