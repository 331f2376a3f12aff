//! Faults with no race, which only some schedules show. Seeds must find each often, a search must find it, and
//! neither may blame its cure.

use nvptx_atomics_sim::FaultKind::{self, Hang, Trap};

use crate::support::{FIRST_LINE, Test, roles};

const SEEDS: u64 = 300;

/// It touches no memory.
fn private_work(laps: u32) -> String {
    format!("mov.u32 %r9, {laps}; $work: sub.u32 %r9, %r9, 1; setp.ne.u32 %p6, %r9, 0; @%p6 bra $work;")
}

/// `threads` gives the texts with the cure or without it. They run as blocks, and as the lanes of one warp.
#[track_caller]
fn check<const N: usize>(kind: FaultKind, percent: u64, threads: impl Fn(bool) -> [String; N]) {
    let launches = |is_cured| {
        let test = Test { data: Vec::new(), ..roles(&threads(is_cured)).seeds(SEEDS) };
        [test.clone(), test.grid(1, N as u32)]
    };
    for test in launches(false) {
        let kinds: Vec<_> = test.runs().into_iter().flat_map(|run| run.faults).map(|fault| fault.kind).collect();
        test.refuted(kind);
        assert!(kinds.iter().all(|&own| own == kind), "{kinds:?}");
        assert!(100 * kinds.len() as u64 >= percent * SEEDS, "{} seeds found it with {:?}", kinds.len(), test.config);
    }
    for test in launches(true) {
        test.proved();
        test.seeds(SEEDS / 3).clean();
    }
}

fn either(is_cured: bool, cure: &'static str, fault: &'static str) -> &'static str {
    if is_cured { cure } else { fault }
}

#[test]
fn two_withdrawals_pass_one_check_of_a_balance_after_long_private_work() {
    check(Trap, 5, |is_cured| {
        let take = either(is_cured, "atom.cas.b32 %r2, [x], 0, 70;", "atom.add.u32 %r2, [x], 70;");
        let withdraw = format!(
            "atom.or.b32 %r1, [x], 0; setp.gt.u32 %p1, %r1, 30; @%p1 exit;
            {take} atom.or.b32 %r2, [x], 0; setp.gt.u32 %p1, %r2, 100; @%p1 trap;"
        );
        [withdraw.clone(), private_work(5000) + &withdraw]
    });
}

/// Atomic work that no other thread shares: adds to one cell in a row, and then a loop over several.
fn own_counting(first_byte: u32, laps: u32) -> String {
    let adds = format!("atom.add.u32 %r8, [%cells+{first_byte}], 1;").repeat(laps as usize);
    format!(
        "{adds} mov.u32 %r9, {laps}; $count: mad.wide.u32 %d9, %r9, 4, %cells; red.add.u32 [%d9+{first_byte}], 1;
        sub.u32 %r9, %r9, 1; setp.ne.u32 %p6, %r9, 0; @%p6 bra $count;"
    )
}

#[test]
fn two_threads_claim_one_slot_after_counting_in_cells_of_their_own() {
    check(Trap, 5, |is_cured| {
        let take = either(is_cured, "atom.cas.b32 %r2, [x], 0, 1; exit;", "atom.add.u32 %r2, [x], 1;");
        let claim = format!(
            "atom.or.b32 %r1, [x], 0; setp.ne.u32 %p1, %r1, 0; @%p1 exit; {take} setp.ne.u32 %p1, %r2, 0; @%p1 trap;"
        );
        [own_counting(64, 4) + &claim, own_counting(132, 28) + &claim]
    });
}

#[test]
fn a_reference_is_taken_after_the_count_has_reached_zero() {
    // `x` counts drops less takes, so 1 means that no reference is left. `y` is set once the object is freed.
    check(Trap, 3, |is_cured| {
        let take = either(is_cured, "atom.cas.b32 %r1, [x], 0, -1;", "atom.or.b32 %r1, [x], 0;");
        let count = either(is_cured, "", "atom.add.u32 %r2, [x], -1; setp.eq.u32 %p2, %r2, 9; @%p2 exit;");
        let user = format!(
            "{take} setp.ne.u32 %p1, %r1, 0; @%p1 exit; {count}
            atom.or.b32 %r3, [y], 0; setp.ne.u32 %p1, %r3, 0; @%p1 trap;"
        );
        let owner = "atom.add.u32 %r1, [x], 1; setp.eq.u32 %p1, %r1, 0; @%p1 st.relaxed.gpu.u32 [y], 1;";
        [private_work(700) + &user, owner.to_owned()]
    });
}

/// Every access is sequentially consistent, so only the order of the threads can lose the wake-up.
fn consumer_and_producer(is_cured: bool) -> [String; 2] {
    let look = "fence.sc.gpu; ld.relaxed.gpu.u32 %r1, [x]; setp.ne.u32 %p1, %r1, 0; @%p1 exit;";
    let consumer = format!(
        "{look} fence.sc.gpu; st.relaxed.gpu.u32 [y], 1; {}
            $sleep: ld.acquire.gpu.u32 %r1, [z]; setp.eq.u32 %p1, %r1, 0; @%p1 bra $sleep;",
        either(is_cured, look, "")
    );
    let producer = "st.relaxed.gpu.u32 [x], 1; fence.sc.gpu; ld.relaxed.gpu.u32 %r1, [y]; st.release.gpu.u32 [z], %r1;";
    [consumer, producer.to_owned()]
}

#[test]
fn a_consumer_goes_to_sleep_just_after_the_producer_has_looked() {
    check(Hang, 5, |is_cured| {
        let [consumer, producer] = consumer_and_producer(is_cured);
        [private_work(400) + &consumer, producer]
    });
}

#[test]
fn a_wake_up_is_lost_after_the_producer_has_counted_in_cells_of_its_own() {
    check(Hang, 5, |is_cured| {
        let [consumer, producer] = consumer_and_producer(is_cured);
        [consumer, own_counting(132, 28) + &producer]
    });
}

#[test]
fn a_slot_is_claimed_after_it_has_been_emptied_and_filled_again() {
    // `x` is 0 while the slot `y` is full, 1 while it is refilled and 2 once it is claimed. The cure counts refills too.
    check(Trap, 3, |is_cured| {
        let claimer = "ld.acquire.gpu.u32 %r1, [x]; and.b32 %r2, %r1, 3; setp.ne.u32 %p1, %r2, 0; @%p1 exit;
            ld.relaxed.gpu.u32 %r2, [y]; atom.acq_rel.gpu.cas.b32 %r3, [x], %r1, 2; setp.ne.u32 %p1, %r3, %r1; @%p1 exit;
            ld.relaxed.gpu.u32 %r3, [y]; setp.ne.u32 %p1, %r2, %r3; @%p1 trap;";
        let chatter = "atom.add.u32 %r5, [z], 1; st.relaxed.gpu.u32 [z], %r5;".repeat(6);
        let refiller = format!(
            "ld.relaxed.gpu.u32 %r1, [z]; atom.acq_rel.gpu.cas.b32 %r1, [x], 0, 1; setp.ne.u32 %p1, %r1, 0; @%p1 exit;
            st.relaxed.gpu.u32 [y], 8; {chatter} st.release.gpu.u32 [x], {};",
            either(is_cured, "4", "0")
        );
        [claimer.to_owned(), refiller]
    });
}

#[test]
fn the_writer_of_a_sequence_lock_has_no_fence() {
    check(Trap, 3, |is_cured| {
        let writer = format!(
            "st.relaxed.gpu.u32 [x], 1; {} st.relaxed.gpu.u32 [y], 6; st.relaxed.gpu.u32 [z], 6; st.release.gpu.u32 [x], 2;",
            either(is_cured, "fence.release.gpu;", "")
        );
        let reader = "ld.acquire.gpu.u32 %r1, [x]; ld.relaxed.gpu.u32 %r2, [y]; ld.relaxed.gpu.u32 %r3, [z];
            fence.acquire.gpu; ld.relaxed.gpu.u32 %r4, [x]; setp.ne.u32 %p1, %r1, 1; setp.eq.and.u32 %p1, %r1, %r4, %p1;
            setp.ne.and.u32 %p1, %r2, %r3, %p1; @%p1 trap;";
        [writer, reader.to_owned()]
    });
}

#[test]
fn a_hazard_pointer_is_announced_with_no_sequential_fence() {
    // Each side announces itself, and goes on if it sees nothing of the other.
    check(Trap, 5, |is_cured| {
        [["[x]", "[y]"], ["[y]", "[x]"]].map(|[own, other]| {
            format!(
                "st.release.gpu.u32 {own}, 1; {} ld.acquire.gpu.u32 %r1, {other}; setp.ne.u32 %p1, %r1, 0; @%p1 exit;
                atom.add.u32 %r1, [z], 1; setp.ne.u32 %p1, %r1, 0; @%p1 trap;",
                either(is_cured, "fence.sc.gpu;", "fence.acq_rel.gpu;")
            )
        })
    });
}

/// One thread makes a `write` to `x` and then raises a flag. The other waits for the flag, and stores 2 in `x`.
fn overwritten(write: &str, is_cured: bool) -> [String; 2] {
    let [release, acquire] = if is_cured { ["release", "acquire"] } else { ["relaxed"; 2] };
    let second = format!(
        "$wait: ld.{acquire}.gpu.u32 %r1, [y]; setp.eq.u32 %p1, %r1, 0; @%p1 bra $wait;
        st.relaxed.gpu.u32 [x], 2; ld.relaxed.gpu.u32 %r1, [x]; setp.ne.u32 %p1, %r1, 2; @%p1 trap;"
    );
    [format!("{write} st.{release}.gpu.u32 [y], 1;"), second]
}

#[test]
fn a_write_lands_after_one_that_waited_for_a_relaxed_flag() {
    for write in ["st.relaxed.gpu.u32 [x], 1;", "red.max.u32 [x], 7;", "atom.or.b32 %r8, [x], 1;"] {
        check(Trap, 3, |is_cured| overwritten(write, is_cured));
    }
}

#[test]
fn an_unused_update_lands_late_behind_a_fence_that_orders_nothing_for_the_other_thread() {
    for fence in ["fence.sc.cta;", "fence.acquire.gpu;", "fence.acq_rel.gpu;"] {
        check(Trap, 3, |is_cured| overwritten(&format!("atom.add.u32 %r8, [x], 1; {fence}"), is_cured));
    }
}

#[test]
fn a_cas_or_an_update_whose_result_is_used_is_not_late() {
    for write in ["atom.or.b32 %r8, [x], 1; st.u32 [%data], %r8;", "atom.cas.b32 %r8, [x], 2, 1;"] {
        roles(&overwritten(write, false)).seeds(SEEDS).gives_cells(&[2]);
    }
}

#[test]
fn a_report_shows_the_accesses_that_led_to_the_fault() {
    let test = roles(&overwritten("st.relaxed.gpu.u32 [x], 1;", false)).seeds(SEEDS);
    let (x, y) = ("byte 0 of the buffer in argument 1", "byte 64 of the buffer in argument 1");
    let line = |offset| format!("\n    PTX line {}: thread 0 of block", FIRST_LINE + offset);
    test.sometimes(Trap)
        .say("the last atomic accesses, oldest first:")
        .say(&format!("{} 0 writes 1 at {x}{} 0 writes 1 at {y}", line(1), line(1)))
        .say(&format!("{} 1 reads a stale 0 from {y}", line(3)))
        .say(&format!(
            "{} 1 reads 1 from {y}{} 1 writes 2 at {x}, ahead of an earlier write that lands late{} 1 reads 1 from {x}",
            line(3),
            line(4),
            line(4)
        ));
}

#[test]
fn a_spin_does_not_crowd_its_cause_out_of_a_report() {
    let waiter = "$wait: ld.acquire.gpu.u32 %r1, [x]; setp.ne.u32 %p1, %r1, 2; @%p1 bra $wait;";
    let reports = roles(&[waiter, "atom.exch.b32 %r1, [x], 3;"]).seeds(1).always(Hang);
    reports.say("thread 0 of block 1 reads 0 and writes 3 at byte 0");
    assert_eq!(reports.0.matches("reads 3 from").count(), 1, "{}", reports.0);
}
