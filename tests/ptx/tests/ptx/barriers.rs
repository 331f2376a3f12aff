//! A barrier between two branches on one condition stays one instruction, and older targets get older spellings.

use crate::{
    emitted::{Module, tools},
    targets::target,
};
use calls::{PRELUDE, kernel};
use toolchain::{Profile, Target};

/// Kernels that tempt a compiler to copy their one `BARRIER`.
const SHAPES: &str = include_str!("shapes.txt");

/// How many instructions that start with `opcode` each shape has, with `barrier` in it.
fn copies(shapes: &str, barrier: &str, opcode: &str, target: &Target) -> Vec<usize> {
    let shapes = shapes.split("\n\n").enumerate().map(|(index, shape)| kernel(&format!("k{index}"), shape));
    let source = PRELUDE.to_owned() + &String::from_iter(shapes).replace("BARRIER", barrier);
    let ptx = tools().compile(&source, target, Profile::Release).unwrap_or_else(|error| panic!("{error:#}"));
    let count = |body: &str| body.lines().filter(|line| line.trim_start().starts_with(opcode)).count();
    ptx.split(".entry").skip(1).map(count).collect()
}

#[test]
fn a_barrier_is_not_copied() {
    let (kepler, volta, hopper) = (target("sm_35", 40), target("sm_70", 60), target("sm_90", 80));
    for (barrier, opcode, target) in [
        ("block::sync()", "bar.sync", &kepler),
        ("block::sync()", "barrier.sync", &volta),
        ("block::sync_named(1, 64)", "barrier.sync", &volta),
        ("*out = block::any(thread == 0) as u8", "barrier.red", &volta),
        ("*out = block::count_named(1, 64, thread == 3) as u8", "bar.red", &kepler),
        ("warp::sync(!0)", "bar.warp.sync", &target("sm_60", 60)),
        ("warp::sync(!0)", "bar.warp.sync", &volta),
        ("cluster::sync()", "barrier.cluster.wait", &hopper),
    ] {
        assert_eq!(
            copies(SHAPES, barrier, opcode, target),
            vec![1; SHAPES.split("\n\n").count()],
            "{barrier} on {target}"
        );
    }
}

#[test]
fn every_shape_does_copy_a_plain_barrier() {
    let found = copies(SHAPES, r#"core::arch::asm!("bar.sync 0;")"#, "bar.sync", &target("sm_70", 60));
    assert!(found.iter().all(|&copies| copies > 1), "{found:?}");
}

#[test]
fn before_sm_70_a_loop_around_a_barrier_is_not_unrolled() {
    let shape =
        "for round in 0..*input.add(kernel_support::thread_index()) as usize { *out.add(round) += 1; BARRIER; }";
    let found = [("sm_60", 60), ("sm_70", 60)]
        .map(|(sm, ptx)| copies(shape, "warp::sync(!0)", "bar.warp.sync", &target(sm, ptx))[0]);
    assert!(matches!(found, [1, (2..)]), "{found:?}");
}

#[test]
fn an_mbarrier_has_the_spelling_of_its_target() {
    let body = "let bar = Shared::ptr(cell.cast::<u64>()); mbarrier::wait(bar, mbarrier::arrive(bar, Release, Cta), Acquire, Cta);";
    for (target, expected) in [
        (target("sm_80", 84), "mbarrier.arrive.shared.b64; mbarrier.test_wait.shared.b64"),
        (target("sm_90", 78), "mbarrier.arrive.shared.b64; mbarrier.try_wait.shared.b64"),
        (target("sm_90", 80), "mbarrier.arrive.release.cta.shared.b64; mbarrier.try_wait.acquire.cta.shared.b64"),
    ] {
        let module = Module::compile(&[body.to_owned()], 1, &target, Profile::Release);
        tools().assemble(&module.ptx, target.name()).unwrap();
        assert_eq!(module.accesses(0)[..2].join("; "), expected, "{target}");
    }
}
