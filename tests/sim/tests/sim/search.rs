//! The exhaustive search: what it gives, what it takes as a wait, and what it gives up on.

use std::collections::BTreeSet;

use nvptx_atomics_sim::FaultKind::{Address, Hang, Misuse, Race, Trap};
use nvptx_atomics_sim::{Error, LaunchConfig, Search};

use crate::support::{FIRST_LINE, Test, kernel, module_text, roles};

/// The first `len` words of each `data` that an execution leaves.
#[track_caller]
fn outcomes(test: &Test, len: usize) -> Vec<Vec<u32>> {
    BTreeSet::from_iter(test.proved().iter().map(|run| run.data[..len].to_vec())).into_iter().collect()
}

#[track_caller]
fn undecided(test: &Test) -> String {
    match test.search() {
        Err(Error::Undecided(message)) => message,
        other => panic!("it gave {:?}", other.map(|runs| runs.len())),
    }
}

/// Loads a cell into a word of `data`.
fn load(order: &str, cell: &str, word: u32) -> String {
    format!("ld.{order}.gpu.u32 %r1, [{cell}]; st.u32 [%data+{}], %r1;", 4 * word)
}

fn store(order: &str, cell: &str, value: u32) -> String {
    format!("st.{order}.gpu.u32 [{cell}], {value};")
}

/// Every row of `len` zeros and ones, but for `missing`.
fn all_but(len: usize, missing: &[&[u32]]) -> Vec<Vec<u32>> {
    let rows = (0..1 << len).map(|bits: u32| Vec::from_iter((0..len).rev().map(|bit| bits >> bit & 1)));
    rows.filter(|row| !missing.contains(&&row[..])).collect()
}

#[test]
fn the_manuals_litmus_tests_give_exactly_their_outcomes() {
    let (read, write) = (|cell, word| load("relaxed", cell, word), |cell| store("relaxed", cell, 1));
    let passing =
        |release, acquire| roles(&[write("x") + &store(release, "y", 1), load(acquire, "y", 0) + &read("x", 1)]);
    assert_eq!(outcomes(&passing("relaxed", "acquire"), 2), all_but(2, &[]));
    assert_eq!(outcomes(&passing("release", "acquire"), 2), all_but(2, &[&[1, 0]]));

    for (fence, is_forbidden) in [("fence.acq_rel.gpu;", false), ("fence.sc.cta;", false), ("fence.sc.gpu;", true)] {
        let buffering = roles(&[write("x") + fence + &read("y", 0), write("y") + fence + &read("x", 1)]);
        assert_eq!(outcomes(&buffering, 2), all_but(2, &[&[0, 0][..]][..is_forbidden.into()]), "{fence}");
        let readers = roles(&[
            write("x"),
            write("y"),
            read("x", 0) + fence + &read("y", 1),
            read("y", 2) + fence + &read("x", 3),
        ]);
        assert_eq!(outcomes(&readers, 4), all_but(4, &[&[1, 0, 1, 0][..]][..is_forbidden.into()]), "{fence}");
    }
    assert_eq!(outcomes(&roles(&[write("x"), read("x", 0) + &read("x", 1)]), 2), all_but(2, &[&[1, 0]]));
}

#[test]
fn load_buffering_is_left_out() {
    let side = |from, word, to| load("relaxed", from, word) + &store("relaxed", to, 1);
    assert_eq!(outcomes(&roles(&[side("x", 0, "y"), side("y", 1, "x")]), 2), all_but(2, &[&[1, 1]]));
}

#[test]
fn a_store_that_one_thread_has_read_can_still_be_late_for_another() {
    let relay = load("relaxed", "x", 0) + &store("relaxed", "y", 1);
    let runs = roles(&[store("relaxed", "x", 1), relay, load("relaxed", "y", 1) + &store("relaxed", "x", 2)]).proved();
    assert!(runs.iter().any(|run| run.data[..2] == [1, 1] && run.cells[0] == 1));
}

#[test]
fn each_execution_is_run_once() {
    let count = |body: &str, blocks| kernel(body).grid(blocks, 1).proved().len();
    assert_eq!(count("atom.add.u32 %r1, [%cells], 1; st.u32 [%own], %r1;", 4), 4 * 3 * 2);
    assert_eq!(count("st.relaxed.gpu.u32 [%cells], %block;", 4), 4 * 3 * 2);
    assert_eq!(count("ld.relaxed.gpu.u32 %r1, [%cells]; atom.add.u32 %r2, [%own], %r1;", 100), 1);
    // No add releases anything, so no fence has a reason to wait for one.
    assert!(count("atom.add.u32 %r1, [%cells], 1; fence.acq_rel.gpu;", 4) <= 4 * 3 * 2);
    // One of them writes, and each of the others sees that or does not.
    assert_eq!(count("@%first_block st.relaxed.gpu.u32 [%cells], 1; ld.relaxed.gpu.u32 %r1, [%cells];", 6), 1 << 5);
}

#[test]
fn updates_that_commute_are_reordered_only_for_one_who_can_tell() {
    let histogram = "@%first_thread st.shared.u32 [tile], 0; bar.sync 0; red.shared.add.u32 [tile], 1; bar.sync 0;
        ld.relaxed.cta.shared.u32 %r1, [tile]; @%first_thread atom.add.u32 %r2, [%data], %r1;";
    let runs = kernel(histogram).grid(4, 32).proved();
    assert_eq!((runs.len(), runs[0].data[0]), (1, 128));

    let add = |amount| format!("red.add.u32 [x], {amount};");
    let seen = outcomes(&roles(&[add(1), add(2), add(4), load("relaxed", "x", 0)]), 1);
    assert_eq!(seen.concat(), Vec::from_iter(0..8));
    // The second has observed the first only if it lands second.
    roles(&[add(1), "atom.add.u32 %r1, [x], 2; ld.u32 %r2, [x];".to_owned()]).refuted(Race);
}

#[test]
fn no_old_value_is_forgotten() {
    let writer: String = (1..=20).map(|value| store("relaxed", "x", value)).collect();
    assert_eq!(outcomes(&roles(&[writer, load("relaxed", "x", 0)]), 1).concat(), Vec::from_iter(0..=20));
}

fn locked(lock: &str, unlock: &str) -> Test {
    let body = format!(
        "mov.u32 %r3, 8;
        again: {lock}; setp.eq.u32 %p1, %r1, 0; @%p1 bra held;
        nanosleep.u32 %r3; setp.ge.u32 %p2, %r3, 4096; @%p2 bra again; shl.b32 %r3, %r3, 1; bra again;
        held: ld.u32 %r2, [%data]; add.u32 %r2, %r2, 1; st.u32 [%data], %r2; {unlock};"
    );
    kernel(&body).grid(3, 1)
}

#[test]
fn a_spin_is_a_wait_even_if_it_backs_off() {
    for lock in ["atom.acquire.gpu.cas.b32 %r1, [%cells], 0, 1", "atom.acquire.gpu.exch.b32 %r1, [%cells], 1"] {
        assert_eq!(outcomes(&locked(lock, "st.release.gpu.u32 [%cells], 0"), 1), [[3]]);
        locked(lock, "st.relaxed.gpu.u32 [%cells], 0").refuted(Race);
        locked(lock, "@!%first_block st.release.gpu.u32 [%cells], 0").refuted(Hang);
    }
}

#[test]
fn a_spin_that_misses_a_passing_value_hangs() {
    let waiter = "$wait: ld.acquire.gpu.u32 %r1, [x]; setp.ne.u32 %p1, %r1, 1; @%p1 bra $wait;";
    roles(&[waiter, &(store("release", "x", 1) + &store("release", "x", 2))]).refuted(Hang).say("finds 2");
}

#[test]
fn a_count_of_tries_that_matters_is_followed() {
    let poll = |condition: &str| {
        let poller = format!(
            "mov.u32 %r2, 0; $wait: add.u32 %r2, %r2, 1; ld.relaxed.gpu.u32 %r1, [x]; setp.eq.u32 %p1, %r1, 0;
            {condition} @%p1 bra $wait; st.u32 [%data], %r2;"
        );
        roles(&[poller, store("relaxed", "x", 1)])
    };
    assert_eq!(outcomes(&poll("setp.lt.and.u32 %p1, %r2, 4, %p1;"), 1), [[1], [2], [3], [4]]);
    let message = undecided(&poll(""));
    assert!(message.contains("thread 0 of block 0 polls byte 0") && message.contains("counts its tries"), "{message}");
}

/// A loop that makes `lap` until `x` is set, and comes after the thread that sets it. Its line is `FIRST_LINE + 3`.
fn polling(lap: &str) -> Test {
    let poller = format!(
        "$wait: ld.relaxed.gpu.u32 %r1, [x]; setp.eq.u32 %p1, %r1, 0; {lap} @%p1 bra $wait; st.u32 [%data], %r0;"
    );
    roles(&[store("relaxed", "x", 1), poller])
}

#[test]
fn a_loop_with_no_end_of_executions_is_named_within_few_runs() {
    let counts = "add.u32 %r0, %r0, 1;";
    for lap in
        ["atom.exch.b32 %r2, [y], 0;", "red.add.u32 [y], 1;", counts, &format!("{counts} st.relaxed.gpu.u32 [y], %r0;")]
    {
        let test = polling(lap);
        let search = Search { most_runs: 500, ..Search::default() };
        let Err(Error::Undecided(message)) = search.outcomes(|device| test.run_on(device).map(drop)) else {
            panic!("it was decided with {lap}");
        };
        assert!(message.contains(&format!("no end to the loop at PTX line {}", FIRST_LINE + 3)), "{message}");
        assert!(message.contains("give the loop a limit") && !message.contains("--runs"), "{message}");
    }
}

#[test]
fn two_threads_that_can_undo_each_other_for_ever_are_given_up_on() {
    let fight = "atom.exch.b32 %r1, [%cells], %block;
        again: atom.exch.b32 %r1, [%cells], %block; setp.ne.u32 %p1, %r1, %block; @%p1 bra again;";
    let message = undecided(&kernel(fight).grid(2, 1));
    assert!(message.contains(&format!("no end to the loop at PTX line {}", FIRST_LINE + 1)), "{message}");
}

#[test]
fn a_loop_with_a_bound_is_searched_to_its_end() {
    let tries = polling("red.add.u32 [y], 1; add.u32 %r0, %r0, 1; setp.lt.and.u32 %p1, %r0, 100, %p1;");
    assert_eq!(outcomes(&tries, 1).concat(), Vec::from_iter(1..=100));
    let claims = "$next: ld.relaxed.gpu.u32 %r1, [x]; setp.ne.u32 %p1, %r1, 0; @%p1 exit;
        atom.add.u32 %r1, [%data], 1; setp.lt.u32 %p1, %r1, 99; @%p1 bra $next;";
    assert_eq!(outcomes(&roles(&[&store("relaxed", "x", 1), claims]), 1).concat(), Vec::from_iter(0..=100));
    // The consumer's registers are the same after each item, and it waits for each.
    let producer = "$next: ld.acquire.gpu.u32 %r1, [x]; setp.ne.u32 %p1, %r1, 0; @%p1 bra $next;
        add.u32 %r0, %r0, 1; st.release.gpu.u32 [x], %r0; setp.lt.u32 %p1, %r0, 30; @%p1 bra $next;";
    let consumer = "$next: ld.acquire.gpu.u32 %r1, [x]; setp.eq.u32 %p1, %r1, 0; @%p1 bra $next;
        red.add.u32 [%data], %r1; st.release.gpu.u32 [x], 0; setp.lt.u32 %p1, %r1, 30; @%p1 bra $next;";
    assert_eq!(outcomes(&roles(&[producer, consumer]), 1), [[30 * 31 / 2]]);
    // Only memory counts these laps.
    let drain = "again: atom.add.u32 %r1, [%own], 1; setp.lt.u32 %p1, %r1, 499; @%p1 bra again;";
    assert_eq!(outcomes(&kernel(drain).grid(2, 1), 2), [[500, 500]]);
}

#[test]
fn a_wider_fence_still_acquires_what_an_unused_update_has_read() {
    // The `ld` races unless the second fence pairs with the release, which the flag shows that the add has followed.
    let reader = |scope| {
        format!(
            "atom.add.u32 %r2, [x], 2; fence.acquire.cta; fence.acquire.{scope};
            $wait: ld.relaxed.gpu.u32 %r1, [y]; setp.eq.u32 %p1, %r1, 0; @%p1 bra $wait;
            setp.eq.u32 %p1, %r1, 1; @%p1 ld.u32 %r0, [z]; st.u32 [%data], %r0;"
        )
    };
    let writer =
        "st.u32 [z], 7; atom.release.gpu.add.u32 %r1, [x], 1; add.u32 %r1, %r1, 1; st.relaxed.gpu.u32 [y], %r1;";
    assert_eq!(outcomes(&roles(&[&reader("gpu"), writer]), 1), [[0], [7]]);
    roles(&[&reader("cta"), writer]).refuted(Race);
}

#[test]
fn threads_that_spin_together_wait_together() {
    let by_vote = "ld.acquire.gpu.u32 %r1, [%cells]; setp.eq.u32 %p1, %r1, 0; vote.sync.any.pred %p1, %p1, 3;";
    let by_barrier = "@%first_thread ld.acquire.gpu.u32 %r1, [%cells]; @%first_thread st.shared.u32 [tile], %r1;
        bar.sync 0; ld.shared.u32 %r1, [tile]; bar.sync 0; setp.eq.u32 %p1, %r1, 0;";
    for poll in [by_vote, by_barrier] {
        let body = |flag| {
            format!(
                "@%first_block bra wait; @%first_thread st.u32 [%cells+4], 9; @%first_thread st.release.gpu.u32 [%cells], {flag}; ret;
                wait: {poll} @%p1 bra wait; ld.u32 %r2, [%cells+4]; st.u32 [%own], %r2;"
            )
        };
        assert_eq!(outcomes(&kernel(&body(1)).grid(2, 2), 2), [[9, 9]]);
        kernel(&body(0)).grid(2, 2).refuted(Hang);
    }
}

#[test]
fn lanes_run_together_in_every_way() {
    let masks = outcomes(&kernel("activemask.b32 %r1; st.u32 [%own], %r1;").grid(1, 3), 3);
    assert_eq!(masks, [[1, 2, 4], [1, 6, 6], [3, 3, 4], [5, 2, 5], [7, 7, 7]]);
}

#[test]
fn a_barrier_with_a_count_takes_warps_in_every_order() {
    // Any two warps open it. If those are the two that only arrive, the first waits for ever.
    let body = "shr.u32 %r1, %me, 5; setp.eq.u32 %p1, %r1, 0; @%p1 bra waits; barrier.arrive 1, 64; ret;
        waits: barrier.sync 1, 64;";
    kernel(body).grid(1, 65).refuted(Hang);
    kernel(body).grid(1, 33).proved();
}

#[test]
fn a_block_can_end_before_another_reaches_its_shared_memory() {
    let visit = |ending: &str| {
        let body =
            format!("mapa.shared::cluster.u32 %r1, %tile, 1; @%first_block st.shared::cluster.u32 [%r1], 1; {ending}");
        kernel(&body).grid(2, 1).cluster(2)
    };
    visit("").refuted(Address).say("a block that has ended");
    assert_eq!(visit("barrier.cluster.arrive; barrier.cluster.wait;").proved().len(), 1);
}

#[test]
fn an_asynchronous_store_lands_at_every_time() {
    let receive = |wait: &str| {
        let body = format!(
            "mbarrier.init.shared.b64 [tile], 1; mbarrier.arrive.expect_tx.shared.b64 %d1, [tile], 4;
            barrier.cluster.arrive; barrier.cluster.wait; mapa.shared::cluster.u32 %r1, %tile, 1;
            @%first_block st.async.weak.shared::cluster.mbarrier::complete_tx::bytes.u32 [%r1+16], 7, [%r1];
            @%first_block bra done;
            wait: mbarrier.try_wait.acquire.cluster.shared.b64 %p1, [tile], %d1; {wait}
            @%p1 ld.shared.u32 %r0, [tile+16]; st.u32 [%data], %r0;
            done: barrier.cluster.arrive; barrier.cluster.wait;"
        );
        kernel(&body).grid(2, 1).cluster(2)
    };
    assert_eq!(outcomes(&receive("@!%p1 bra wait;"), 1), [[7]]);
    receive("").refuted(Address).say("an asynchronous operation uses");
}

#[test]
fn a_bulk_reduction_lands_at_every_time_before_its_wait() {
    let reducer = "st.shared.v4.u32 [tile], {1, 1, 1, 1}; fence.proxy.async;
        cp.reduce.async.bulk.global.shared::cta.bulk_group.add.u32 [%data], [tile], 16;
        cp.async.bulk.commit_group; cp.async.bulk.wait_group 0;";
    let other = reducer.replace("add.u32", "max.u32");
    assert_eq!(outcomes(&roles(&[reducer, &other]), 1), [[1], [2]]);
}

#[test]
fn an_mbarrier_gets_its_arrivals_in_every_order() {
    let body = "@%first_thread mbarrier.init.shared.b64 [tile], 2; bar.sync 0;
        @%first_thread mbarrier.arrive.noComplete.shared.b64 %d1, [tile], 1;
        @!%first_thread mbarrier.arrive.shared.b64 %d1, [tile];";
    kernel(body).grid(1, 2).refuted(Misuse).say("noComplete");
}

#[test]
fn a_block_that_starts_late_can_still_overtake() {
    let mut test = kernel("atom.add.u32 %r1, [%cells], 1; st.u32 [%own], %r1;").grid(3, 1);
    test.options.resident = 2;
    // The third starts once either of the others has ended, so it is never first.
    assert_eq!(outcomes(&test, 3), [[0, 1, 2], [0, 2, 1], [1, 0, 2], [2, 0, 1]]);
}

#[test]
fn a_test_can_make_several_launches() {
    let test = kernel("add.u32 %r1, %block, 1; atom.exch.b32 %r1, [%cells], %r1; st.u32 [%own], %r1;");
    let found = Search::default().outcomes(|device| {
        let (data, cell) = (device.alloc_zeros::<u32>(2)?, device.alloc_zeros::<u32>(1)?);
        for _ in 0..2 {
            device.launch_builder(&test.kernel).arg(&data).arg(&cell).launch(LaunchConfig::new(2, 1))?;
        }
        device.clone_dtoh(&data)
    });
    let found = found.unwrap();
    assert!(found.executions == 4 && found.values().eq(&[[1, 1], [2, 1], [2, 2]]), "{found:?}");
}

#[test]
fn a_token_replays_its_fault() {
    let trapper = load("relaxed", "y", 0) + "ld.relaxed.gpu.u32 %r2, [x]; setp.gt.u32 %p1, %r1, %r2; @%p1 trap;";
    let test = roles(&[trapper, store("relaxed", "x", 1) + &store("relaxed", "y", 1)]);
    let report = test.refuted(Trap).0;
    let token = report.split_once("(execution ").unwrap().1.split_once(')').unwrap().0;
    let replay = |token| Search::default().replay(token, |device| test.run_on(device).unwrap().faults);
    assert_eq!(replay(token).unwrap()[0].to_string(), report.trim_end());
    assert_eq!(replay("first").unwrap(), []);
    for (token, words) in
        [("0g7", "no execution of this test"), ("99w", "no execution"), ("3w-1w", "not an execution's token")]
    {
        assert!(replay(token).unwrap_err().to_string().contains(words), "{token}");
    }
}

#[test]
#[should_panic(expected = "execution 0w: the second came first")]
fn a_panic_names_its_execution() {
    let test = kernel("atom.add.u32 %r1, [%cells], 1; st.u32 [%own], %r1;").grid(2, 1);
    let check = |device: &_| assert!(test.run_on(device).unwrap().data[0] == 0, "the second came first");
    Search::default().each(check).count();
}

#[test]
fn a_search_that_cannot_finish_says_why() {
    let count = "atom.add.u32 %r1, [%cells], 1; st.u32 [%own], %r1;";
    let limited = |search: Search| {
        let test = kernel(count).grid(5, 1);
        search.outcomes(|device| test.run_on(device).map(drop)).unwrap_err().to_string()
    };
    assert!(limited(Search { most_runs: 100, ..Search::default() }).contains("needs over 100 runs"));
    assert!(limited(Search { most_instructions: 1000, ..Search::default() }).contains("needs over 1000 instructions"));
    assert!(undecided(&kernel("").grid(5, 256)).contains("too many threads"));

    let old = Test::new(&module_text(60, "", count), "k");
    assert!(undecided(&old.clone().grid(1, 2)).contains("build for sm_70"));
    assert_eq!(outcomes(&old.grid(2, 1), 2), [[0, 1], [1, 0]]);
}

#[test]
fn a_plain_load_sees_a_cas_that_its_own_atom_has_observed() {
    // The `cas` writes only if it comes first, and the add then reads it. So nothing races.
    let (adder, claimer) =
        ("atom.add.u32 %r2, [x], 3; ld.u32 %r1, [x]; st.u32 [%data], %r1;", "atom.cas.b32 %r1, [x], 0, 1;");
    for test in [roles(&[adder, claimer]), roles(&[claimer, adder])] {
        assert_eq!(outcomes(&test, 1), [[3], [4]]);
        assert!(test.seeds(200).clean().iter().all(|run| run.data[0] == run.cells[0]));
    }
}
