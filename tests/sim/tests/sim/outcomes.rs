//! Generated programs of strong accesses and fences, against the manual's axioms.

use std::cell::Cell;
use std::collections::BTreeSet;

use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::TestRunner;

use crate::model::{Kind, Op, Outcome, Outcomes, Program};
use crate::support::{Run, Test, multiplied, roles, seeded};

fn op(kinds: &'static [Kind]) -> impl Strategy<Value = Op> {
    let ordered = || prop::bool::weighted(0.4);
    (select(kinds), 0..2usize, ordered(), ordered(), prop::bool::weighted(0.2)).prop_map(
        |(kind, cell, acquires, releases, is_narrow)| {
            let (acquires, releases) = match kind {
                Kind::Load => (acquires, false),
                Kind::Store | Kind::Red => (false, releases),
                Kind::Fence if acquires != releases => (acquires, releases),
                Kind::Fence | Kind::SequentialFence => (true, true),
                Kind::Add | Kind::Exchange | Kind::Cas | Kind::BlindAdd => (acquires, releases),
            };
            let op = Op { kind, cell, acquires, releases, is_narrow };
            Op { is_narrow: is_narrow && op.is_fence(), ..op }
        },
    )
}

/// Weak outcomes need threads that go from one cell to the other, so most do.
fn programs() -> impl Strategy<Value = Program> {
    use Kind::*;
    let access = || op(&[Load, Load, Load, Store, Store, Store, Add, Exchange, Cas, BlindAdd, Red]);
    let between = prop_oneof![op(&[Fence, SequentialFence]), op(&[Fence, SequentialFence]), access()];
    let thread = (access(), prop::option::of(between), access(), prop::bool::weighted(0.85));
    (prop::collection::vec(thread, 2..=3), prop::bool::weighted(0.2)).prop_map(|(threads, is_one_block)| {
        let ops = threads.into_iter().enumerate().map(|(index, (first, between, last, crosses))| {
            let cells = if crosses { [index % 2, 1 - index % 2] } else { [first.cell, last.cell] };
            [Some(Op { cell: cells[0], ..first }), between, Some(Op { cell: cells[1], ..last })]
                .into_iter()
                .flatten()
                .collect()
        });
        Program { threads: ops.collect(), is_one_block }
    })
}

fn instruction(op: Op, number: usize, result: usize) -> String {
    let order = [["relaxed", "release"], ["acquire", "acq_rel"]][usize::from(op.acquires)][usize::from(op.releases)];
    let (cell, operand, scope) = (["[x]", "[y]"][op.cell], 1 << number, if op.is_narrow { "cta" } else { "gpu" });
    let text = match op.kind {
        Kind::Load => format!("ld.{order}.gpu.u32 %r1, {cell};"),
        Kind::Store => format!("st.{order}.gpu.u32 {cell}, {operand};"),
        Kind::Add => format!("atom.{order}.gpu.add.u32 %r1, {cell}, {operand};"),
        Kind::Exchange => format!("atom.{order}.gpu.exch.b32 %r1, {cell}, {operand};"),
        Kind::Cas => format!("atom.{order}.gpu.cas.b32 %r1, {cell}, 0, {operand};"),
        Kind::BlindAdd => format!("atom.{order}.gpu.add.u32 %r2, {cell}, {operand};"),
        Kind::Red => format!("red.{order}.gpu.add.u32 {cell}, {operand};"),
        Kind::Fence => format!("fence.{order}.{scope};"),
        Kind::SequentialFence => format!("fence.sc.{scope};"),
    };
    if op.has_result() { format!("{text} st.u32 [%data+{}], %r1;", 4 * result) } else { text }
}

struct Litmus {
    texts: Vec<String>,
    test: Test,
    results: usize,
}

impl Litmus {
    fn new(program: &Program) -> Self {
        let (mut number, mut results) = (0, 0);
        let mut text = |&op: &Op| {
            let text = instruction(op, number, results);
            (number, results) = (number + 1, results + usize::from(op.has_result()));
            text + " "
        };
        let texts: Vec<String> = program.threads.iter().map(|ops| ops.iter().map(&mut text).collect()).collect();
        let test = Test { data: vec![0; 16], ..roles(&texts) };
        let test = if program.is_one_block { test.grid(1, texts.len() as u32) } else { test };
        Self { texts, test, results }
    }

    fn outcome(&self, run: &Run) -> Outcome {
        [&run.data[..self.results], &[run.cells[0], run.cells[16]]].concat()
    }
}

#[test]
fn no_seed_gives_an_outcome_that_the_manual_forbids() {
    let (seen, possible) = (Cell::new(0), Cell::new(0));
    let check = |program: Program| {
        let (litmus, allowed) = (Litmus::new(&program), program.outcomes().allowed);
        let found: BTreeSet<_> = litmus.test.clone().seeds(100).clean().iter().map(|run| litmus.outcome(run)).collect();
        prop_assert_eq!(found.difference(&allowed).next(), None, "{:#?}", litmus.texts);
        seen.set(seen.get() + found.len());
        possible.set(possible.get() + allowed.len());
        Ok(())
    };
    TestRunner::new(seeded(multiplied(150))).run(&programs(), check).unwrap();
    assert!(2 * seen.get() > possible.get(), "the seeds gave only {seen:?} of {possible:?} outcomes");
}

#[test]
fn a_fence_keeps_an_unused_update_on_time_only_for_those_whom_it_orders() {
    use Kind::*;
    let plain = |kind, cell| Op { kind, cell, acquires: false, releases: false, is_narrow: false };
    let fences = [(true, false), (false, true), (true, true)].into_iter().flat_map(|(acquires, releases)| {
        [false, true].map(|is_narrow| Op { kind: Fence, cell: 0, acquires, releases, is_narrow })
    });
    let fences = Vec::from_iter(fences);
    for (&first, &second) in fences.iter().flat_map(|first| fences.iter().map(move |second| (first, second))) {
        for is_one_block in [false, true] {
            let adder = vec![plain(BlindAdd, 0), first, plain(Store, 1)];
            let program =
                Program { threads: vec![adder, vec![plain(Load, 1), second, plain(Exchange, 0)]], is_one_block };
            let litmus = Litmus::new(&program);
            let found: BTreeSet<_> = litmus.test.proved().iter().map(|run| litmus.outcome(run)).collect();
            // Release and acquire patterns synchronise if the fences are in each other's scope, in either direction.
            let are_in_scope = is_one_block || !first.is_narrow && !second.is_narrow;
            let is_ordered = are_in_scope && (first.releases && second.acquires || second.releases && first.acquires);
            let is_late = |outcome: &Outcome| outcome[0] != 0 && outcome[1] == 0;
            assert_eq!(found.iter().any(is_late), !is_ordered, "{:#?}", litmus.texts);
            assert_eq!(found, program.outcomes().allowed, "{:#?}", litmus.texts);
        }
    }
}

#[test]
fn a_search_gives_every_outcome_that_the_manual_allows_but_for_load_buffering() {
    let left_out = Cell::new(0);
    let check = |program: Program| {
        let (litmus, Outcomes { allowed, in_order, in_strict_order }) = (Litmus::new(&program), program.outcomes());
        let found: BTreeSet<_> = litmus.test.proved().iter().map(|run| litmus.outcome(run)).collect();
        prop_assert_eq!(found.difference(&in_order).next(), None, "it is too much for {:#?}", litmus.texts);
        prop_assert_eq!(in_strict_order.difference(&found).next(), None, "it is missing from {:#?}", litmus.texts);
        left_out.set(left_out.get() + allowed.len() - in_order.len());
        Ok(())
    };
    TestRunner::new(seeded(multiplied(300))).run(&programs(), check).unwrap();
    assert!(left_out.get() > 0, "no program had load buffering");
}
