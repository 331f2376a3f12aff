//! Uses of barriers and mbarriers that the manual forbids, each beside the nearest that it allows.

use nvptx_atomics_sim::FaultKind::Misuse;

use crate::support::{Test, kernel};

const MEET: &str = "barrier.cluster.arrive; barrier.cluster.wait;";
const INIT: &str = "mbarrier.init.shared.b64 [tile], 1;";
const ARRIVE: &str = "mbarrier.arrive.shared.b64 %d1, [tile];";
const WAIT: &str = "mbarrier.test_wait.shared.b64 %p1, [tile], %d1;";
const INVALIDATE: &str = "mbarrier.inval.shared.b64 [tile];";

/// Each case has a wrong body, words of its report, and a right body.
#[track_caller]
fn check(cases: &[(impl AsRef<str>, &str, impl AsRef<str>)], launch: impl Fn(&str) -> Test) {
    for (wrong, words, right) in cases {
        launch(wrong.as_ref()).seeds(8).always(Misuse).say(words);
        launch(right.as_ref()).seeds(8).clean();
    }
}

#[test]
fn an_mbarriers_life() {
    let (overwrite, two) = ("st.shared.u64 [tile], 0;", INIT.replace('1', "2"));
    let arrive = |how: &str| format!("mbarrier.arrive{how};");
    let cases = [
        (ARRIVE.to_owned(), "not initialised", [INIT, ARRIVE].concat()),
        ([INIT, INVALIDATE, ARRIVE].concat(), "not initialised", [INIT, ARRIVE, INVALIDATE].concat()),
        ([INIT, INIT].concat(), "while it is valid", [INIT, INVALIDATE, INIT].concat()),
        (INIT.replace('1', "0"), "1 to 1048575 arrivals", INIT.replace('1', "1048575")),
        ([INIT, overwrite, ARRIVE].concat(), "overwritten", [INIT, INVALIDATE, overwrite, INIT, ARRIVE].concat()),
        ([INIT, ARRIVE, ARRIVE].concat(), "before any wait", [INIT, ARRIVE, WAIT, ARRIVE].concat()),
        (
            [INIT, ARRIVE, WAIT, "mov.u64 %d2, %d1;", ARRIVE, &WAIT.replace("%d1", "%d2")].concat(),
            "neither the mbarrier's current one nor the one before",
            [INIT, ARRIVE, WAIT, ARRIVE, WAIT].concat(),
        ),
        (
            INIT.to_owned() + &arrive(".shared.b64 _, [tile], 2"),
            "has 1 left",
            two.clone() + &arrive(".shared.b64 _, [tile], 2"),
        ),
        (
            INIT.to_owned() + &arrive(".noComplete.shared.b64 %d1, [tile], 1"),
            "`.noComplete`",
            two + &arrive(".noComplete.shared.b64 %d1, [tile], 1"),
        ),
        (
            INIT.to_owned() + &arrive(".expect_tx.shared.b64 _, [tile], 1048576"),
            "at most 1048575 bytes",
            INIT.to_owned() + &arrive(".expect_tx.shared.b64 _, [tile], 1048575"),
        ),
    ];
    check(&cases, kernel);
}

#[test]
fn another_blocks_mbarrier() {
    // `%r1` and `%d3` are the other block's tile.
    let pair = |body: &str| {
        let other = "xor.b32 %r2, %block, 1; mapa.shared::cluster.u32 %r1, %tile, %r2;
            cvta.shared.u64 %d3, tile; mapa.u64 %d3, %d3, %r2;";
        kernel(&format!("{INIT} {other} {MEET} {body} {MEET}")).grid(2, 1).cluster(2)
    };
    let send = |mbarrier: &str| {
        format!(
            "st.async.weak.shared::cluster.mbarrier::complete_tx::bytes.b32 [%r1+16], 5, [{mbarrier}];
            mbarrier.arrive.expect_tx.shared.b64 %d1, [tile], 4;
            again: mbarrier.try_wait.acquire.cluster.shared.b64 %p1, [tile], %d1; @!%p1 bra again;"
        )
    };
    let arrive = "mbarrier.arrive.release.cluster.b64 _, [%d3];";
    let cases = [
        ("mbarrier.try_wait.parity.b64 %p1, [%d3], 0;".to_owned(), "in another block", arrive.to_owned()),
        (arrive.replace('_', "%d1"), "in another block", arrive.to_owned()),
        (send("%tile"), "not in the block of its destination", send("%r1")),
    ];
    check(&cases, pair);
}

#[test]
fn block_barriers() {
    // `%p1` holds in the first of three warps.
    let block = |body: &str| kernel(&format!("setp.lt.u32 %p1, %me, 32; {body}")).grid(1, 96);
    let cases = [
        ("@%p1 bar.sync 0; @!%p1 bar.sync 0;", "different instructions", "@%p1 barrier.sync 0; @!%p1 barrier.sync 0;"),
        ("@%p1 bar.sync 1; @!%p1 bar.sync 1;", "count of threads", "@%p1 bar.sync 1, 96; @!%p1 bar.sync 1, 96;"),
        ("@%p1 bar.sync 0; @!%p1 bar.sync 0;", "out of the branches", "@%p1 exit; bar.sync 0;"),
        (
            "@%p1 barrier.red.popc.u32 %r1, 0, %p1; @!%p1 barrier.sync 0;",
            "different operations",
            "@%p1 barrier.red.popc.u32 %r1, 0, %p1; @!%p1 barrier.red.popc.u32 %r2, 0, %p1;",
        ),
        ("@%p1 bar.sync 1, 96; @!%p1 bar.sync 1, 128;", "disagree", "@%p1 bar.arrive 1, 96; @!%p1 bar.sync 1, 96;"),
        ("bar.sync 1, 48;", "whole warps", "bar.sync 1, 32;"),
        ("mov.u32 %r1, 16; bar.sync %r1;", "no barrier 16", "bar.sync 15;"),
        ("@%p1 bar.arrive 1, 64; @%p1 bar.arrive 1, 64;", "again", "@%p1 bar.arrive 1, 64; @%p1 bar.arrive 2, 64;"),
        ("barrier.cluster.arrive; barrier.cluster.arrive;", "twice", &[MEET, MEET].concat()),
    ];
    check(&cases, block);
}

#[test]
fn the_sizes_of_asynchronous_copies() {
    let bulk = "cp.async.bulk.global.shared::cta.bulk_group [%data], [tile], %r1;
        cp.async.bulk.commit_group; cp.async.bulk.wait_group 0;";
    let copy = "cp.async.ca.shared.global [tile], [%data], 8, %r1; cp.async.wait_all;";
    let sized = |size: u32, text: &str| format!("mov.u32 %r1, {size}; {text}");
    check(&[(sized(24, bulk), "24 bytes", sized(32, bulk)), (sized(9, copy), "cannot read 9", sized(8, copy))], kernel);
}

/// On an H200, each wrong one lost updates or added the halves as an integer, and each right one did not.
#[test]
fn an_update_that_ptxas_breaks_in_another_blocks_shared_memory() {
    let words = "plain load and store in another block's";
    let cases = [
        ("red.shared::cluster.or.b64 [%r1], 1;", words, "red.shared::cluster.or.b32 [%r1], 1;"),
        ("atom.max.s64 %d1, [%d3], 1;", words, "atom.add.u64 %d1, [%d3], 1;"),
        ("red.shared::cluster.min.u64 [%r1], 1;", words, "red.shared::cluster.min.u64 [%tile], 1;"),
        ("atom.add.noftz.f16x2 %r3, [%d3], %r2;", words, "atom.add.f32 %r3, [%d3], %r2;"),
    ];
    check(&cases, |body| {
        let other = "xor.b32 %r2, %block, 1; mapa.shared::cluster.u32 %r1, %tile, %r2;
            cvt.u64.u32 %d3, %r1; cvta.shared::cluster.u64 %d3, %d3; st.shared.u64 [tile], 0;";
        kernel(&format!("{other} {MEET} {body} {MEET}")).grid(2, 1).cluster(2)
    });
}
