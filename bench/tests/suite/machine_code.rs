//! This crate's machine code, against that of its peers from the same ptxas.

use std::sync::LazyLock;

use bench::sass::{Row, atomics, compare, tables};
use toolchain::Sass;

static ALL: LazyLock<Vec<Row>> = LazyLock::new(|| compare().unwrap());

fn row(name: &str) -> &'static Row {
    ALL.iter().find(|row| row.name == name).expect(name)
}

fn libcudacxx(row: &Row) -> &Sass {
    row.code("libcu++").unwrap()
}

/// Asserts `holds` of `Atomic`'s code for each of `operations`, for `Global` and for `Generic`.
fn each(operations: &[&str], holds: impl Fn(&Sass, &Row) -> bool) {
    for name in operations {
        for way in ["Atomic, Global", "Atomic, Generic"] {
            let (row, code) = (row(name), row(name).code(way).unwrap());
            assert!(!code.has("CALL") && holds(code, row), "{name}, {way}:\n{code}\nlibcu++:\n{}", libcudacxx(row));
        }
    }
}

/// Asserts `holds` of this crate's code and its one peer's, for each of `jobs`.
fn each_job(jobs: &[&str], holds: impl Fn(&Sass, &Sass) -> bool) {
    for name in jobs {
        let [(peer, Some(theirs)), (_, Some(ours))] = &row(name).ways[..] else { panic!("{name} is not a pair") };
        assert!(!ours.has("CALL") && holds(ours, theirs), "{name}:\n{ours}\n{peer}:\n{theirs}");
    }
}

fn is_one_atomic(code: &Sass) -> bool {
    atomics(code).len() == 1 && !code.loops()
}

#[test]
fn native_operations_have_no_overhead_over_the_built_ins() {
    let native = ["u32 add", "u32 add, unused", "f32 add", "f32 add, unused", "i64 min"];
    each(&native, |atomic, row| {
        let (builtin, intrinsic) = (row.code("built-in").unwrap(), row.code("intrinsic").unwrap());
        let matches = |code: &Sass| code.len() <= builtin.len() && atomics(code) == atomics(builtin);
        assert!(matches(intrinsic) && !intrinsic.has("CALL"), "{}:\n{intrinsic}\nbuilt-in:\n{builtin}", row.name);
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
    each(&operations, |code, row| code.len() <= libcudacxx(row).len());
}

#[test]
fn one_atomic_replaces_a_loop_of_libcudacxx() {
    each(&["f32 add", "f32 add, unused", "i64 min", "u8 or"], |code, row| {
        is_one_atomic(code) && libcudacxx(row).loops() && code.len() < libcudacxx(row).len()
    });
}

/// The operand's sign picks one of two integer atomics. Only then comes the loop, and a test for NaN jumps over it.
#[test]
fn float_max_loops_only_for_a_nan() {
    each(&["f32 max", "f64 max"], |code, _| {
        let mut operations: Vec<_> = atomics(code).iter().map(|opcode| opcode.split('.').nth(2)).collect();
        let last = operations.pop();
        operations.sort();

        let is_extreme = |opcode: &str| opcode.starts_with("ATOMG.E.M");
        let after = code.iter().rposition(|step| is_extreme(step.opcode())).unwrap_or(0);
        let before_loop = code[after..].iter().take_while(|step| step.mnemonic() != "LDG");
        let mut nan_test = before_loop.skip_while(|step| !["FSETP", "DSETP"].contains(&step.mnemonic()));
        let skips_loop = nan_test.any(|step| step.text.starts_with('@') && step.mnemonic() == "BRA");

        let straight = !code[..after].iter().any(|step| step.branches_back);
        operations == [Some("MAX"), Some("MIN")] && last == Some(Some("CAS")) && straight && skips_loop
    });
}

#[test]
fn half_arithmetic_and_warp_updates_are_within_a_tenth_of_cuda() {
    let jobs = ["bf16 pair add, sm_80", "f16 max", "f16 multiply", "f16 pair warp::store_add", "warp::fetch_increment"];
    each_job(&jobs, |ours, theirs| 10 * ours.len() <= 11 * theirs.len() && atomics(ours).len() == 1);
}

/// The loop that follows is for a cell at an odd end of the slice.
#[test]
fn a_half_inside_its_slice_gets_one_packed_reduction() {
    each_job(&["f16 store_add_at"], |ours, theirs| {
        let until_loop = Vec::from_iter(ours.iter().take_while(|step| !step.branches_back));
        let reduces_and_ends = until_loop
            .windows(2)
            .any(|pair| pair[0].opcode().starts_with("REDG.E.ADD.F16x2") && pair[1].mnemonic() == "EXIT");
        reduces_and_ends && atomics(ours).len() == 2 && ours.len() <= theirs.len()
    });
}

#[test]
fn a_derived_type_is_as_long_as_its_integer() {
    let types = ["enum of 4 bytes", "struct of 4 bytes", "struct of 8 bytes", "struct of 16 bytes"];
    each_job(&types, |derived, integer| derived.len() == integer.len() && atomics(derived) == atomics(integer));
}

#[test]
fn barriers_and_locks_are_no_longer_than_cudas() {
    let barriers = ["block::sync", "cluster::sync", "mbarrier arrive and wait", "mbarrier, beside cuda::ptx"];
    each_job(&[&barriers[..], &["Semaphore", "Mutex", "Latch"]].concat(), |ours, theirs| ours.len() <= theirs.len());
}

#[test]
fn whole_kernels_are_within_a_tenth_of_cuda_and_name_the_space_of_every_access() {
    let kernels =
        ["histogram", "tiled transpose", "scatter through dynamic shared memory", "union-find", "radix sort pass"];
    let generic_or_local = ["LD", "ST", "ATOM", "RED", "QSPC", "LDL", "STL"];
    each_job(&kernels, |ours, theirs| {
        10 * ours.len() <= 11 * theirs.len() && !generic_or_local.iter().any(|mnemonic| ours.has(mnemonic))
    });
}

#[test]
fn the_manual_has_todays_tables() {
    for table in tables(&ALL).split("\n\n") {
        assert!(include_str!("../../../docs/performance.md").contains(table), "docs/performance.md lacks:\n{table}");
    }
}
