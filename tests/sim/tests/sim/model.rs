//! The axioms of the PTX manual's chapter "Memory Consistency Model", for small programs of strong accesses.
//!
//! It tries every order of writes, every write for each read and every order of `fence.sc`, and keeps what the axioms
//! allow. It runs no thread, and shares nothing with the simulator.

use std::collections::BTreeSet;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Kind {
    Load,
    Store,
    Add,
    Exchange,
    /// It expects 0. One that fails releases nothing.
    Cas,
    /// An `atom.add` whose result is unused.
    BlindAdd,
    Red,
    Fence,
    SequentialFence,
}

#[derive(Clone, Copy, Debug)]
pub struct Op {
    pub kind: Kind,
    /// 0 for `x` and 1 for `y`. Every access has scope `gpu`.
    pub cell: usize,
    pub acquires: bool,
    pub releases: bool,
    /// Whether a fence has scope `cta`.
    pub is_narrow: bool,
}

impl Op {
    pub fn is_fence(self) -> bool {
        matches!(self.kind, Kind::Fence | Kind::SequentialFence)
    }

    pub fn has_result(self) -> bool {
        matches!(self.kind, Kind::Load | Kind::Add | Kind::Exchange | Kind::Cas)
    }

    fn writes(self) -> bool {
        !self.is_fence() && self.kind != Kind::Load
    }

    fn is_update(self) -> bool {
        self.writes() && self.kind != Kind::Store
    }

    fn is_blind(self) -> bool {
        matches!(self.kind, Kind::BlindAdd | Kind::Red) && !self.acquires
    }
}

#[derive(Clone, Debug)]
pub struct Program {
    pub threads: Vec<Vec<Op>>,
    /// Otherwise each thread has a block of its own.
    pub is_one_block: bool,
}

/// The results in the order of the text, and then `x` and `y`. The `n`th operation's operand is 2 to the power of `n`.
pub type Outcome = Vec<u32>;

#[derive(Default)]
pub struct Outcomes {
    pub allowed: BTreeSet<Outcome>,
    /// Those that need no read to see a write that runs after it. The rest are load buffering.
    pub in_order: BTreeSet<Outcome>,
    /// Those of them that also need no later store to keep a release from an acquire.
    pub in_strict_order: BTreeSet<Outcome>,
}

/// For each operation, a bit for each that comes after it.
type Relation = [u16; 16];

fn has(relation: &Relation, from: usize, to: usize) -> bool {
    relation[from] >> to & 1 == 1
}

fn closure(mut relation: Relation, len: usize) -> Option<Relation> {
    for middle in 0..len {
        for from in 0..len {
            relation[from] |= if has(&relation, from, middle) { relation[middle] } else { 0 };
        }
    }
    (0..len).all(|own| !has(&relation, own, own)).then_some(relation)
}

fn permutations(items: Vec<usize>) -> Vec<Vec<usize>> {
    items.into_iter().fold(vec![Vec::new()], |shorter, item| {
        let with_item = |order: &Vec<usize>, at| [&order[..at], &[item], &order[at..]].concat();
        shorter.iter().flat_map(|order| (0..=order.len()).map(|at| with_item(order, at))).collect()
    })
}

/// One candidate execution.
struct Execution<'a> {
    /// Each with its thread.
    ops: &'a [(usize, Op)],
    is_one_block: bool,
    coherence: [&'a [usize]; 2],
    /// For each read, how many writes to its cell it has seen.
    seen: [usize; 16],
    fences: &'a [usize],
}

impl Program {
    pub fn outcomes(&self) -> Outcomes {
        let numbered = self.threads.iter().enumerate();
        let ops: Vec<_> = numbered.flat_map(|(thread, ops)| ops.iter().map(move |&op| (thread, op))).collect();
        let select = |test: &dyn Fn(Op) -> bool| Vec::from_iter((0..ops.len()).filter(|&index| test(ops[index].1)));
        let orders = |test: &dyn Fn(Op) -> bool| {
            let mut orders = permutations(select(test));
            let swaps =
                |order: &[usize], at: usize| order[..at].iter().any(|&a| a > order[at] && ops[a].0 == ops[order[at]].0);
            orders.retain(|order| !(0..order.len()).any(|at| swaps(order, at)));
            orders
        };
        let [xs, ys] = [0, 1].map(|cell| orders(&|op| op.writes() && op.cell == cell));
        let (fence_orders, loads) =
            (orders(&|op| op.kind == Kind::SequentialFence), select(&|op| op.kind == Kind::Load));
        let mut outcomes = Outcomes::default();
        for coherence in xs.iter().flat_map(|x| ys.iter().map(move |y| [&x[..], y])) {
            let choices = |load: usize| coherence[ops[load].1.cell].len() + 1;
            for mut number in 0..loads.iter().map(|&load| choices(load)).product() {
                let mut seen = [0; 16];
                // Atomicity: an update reads the write just before its own.
                coherence.iter().flat_map(|order| order.iter().enumerate()).for_each(|(at, &write)| seen[write] = at);
                for &load in &loads {
                    (seen[load], number) = (number % choices(load), number / choices(load));
                }
                for fences in &fence_orders {
                    Execution { ops: &ops, is_one_block: self.is_one_block, coherence, seen, fences }
                        .judge(&mut outcomes);
                }
            }
        }
        outcomes
    }
}

impl Execution<'_> {
    fn op(&self, index: usize) -> Op {
        self.ops[index].1
    }

    fn value_after(&self, cell: usize, writes: usize) -> u32 {
        self.coherence[cell][..writes].iter().fold(0, |old, &write| match self.op(write).kind {
            Kind::Cas if old != 0 => old,
            Kind::Store | Kind::Exchange | Kind::Cas => 1 << write,
            _ => old + (1 << write),
        })
    }

    fn found(&self, read: usize) -> u32 {
        self.value_after(self.op(read).cell, self.seen[read])
    }

    /// The write that `read` reads, and the ones before it for as long as each `passes_on`.
    fn sources(&self, read: usize, passes_on: fn(Op) -> bool) -> &[usize] {
        let earlier = &self.coherence[self.op(read).cell][..self.seen[read]];
        &earlier[earlier.iter().rposition(|&write| !passes_on(self.op(write))).unwrap_or(0)..]
    }

    fn are_morally_strong(&self, a: usize, b: usize) -> bool {
        self.is_one_block || self.ops[a].0 == self.ops[b].0 || !self.op(a).is_narrow && !self.op(b).is_narrow
    }

    /// The operations in `range` of the thread of `access` that can form a pattern with it.
    fn partners(&self, access: usize, range: std::ops::Range<usize>) -> impl Iterator<Item = usize> {
        let is_partner = move |other: Op| other.is_fence() || other.cell == self.op(access).cell;
        range.filter(move |&other| self.ops[other].0 == self.ops[access].0 && is_partner(self.op(other)))
    }

    fn acquires_for(&self, read: usize) -> impl Iterator<Item = usize> {
        self.partners(read, read..self.ops.len())
            .filter(move |&tail| self.op(tail).acquires && self.op(read).kind != Kind::Red)
    }

    fn judge(&self, outcomes: &mut Outcomes) {
        let len = self.ops.len();
        let reads = || (0..len).filter(|&index| self.op(index).kind == Kind::Load || self.op(index).is_update());
        let mut order: Relation = [0; 16];
        (1..len).filter(|&next| self.ops[next - 1].0 == self.ops[next].0).for_each(|next| order[next - 1] |= 1 << next);
        for (at, &later) in self.fences.iter().enumerate() {
            let earlier = self.fences[..at].iter().filter(|&&earlier| self.are_morally_strong(earlier, later));
            earlier.for_each(|&earlier| order[earlier] |= 1 << later);
        }

        let (mut base, mut flow, mut cuts) = (order, order, [0; 16]);
        let has_written = |write: usize| self.op(write).kind != Kind::Cas || self.found(write) == 0;
        for read in reads() {
            let sources = self.sources(read, Op::is_update);
            for &write in
                self.coherence[self.op(read).cell][..self.seen[read]].iter().filter(|&&write| has_written(write))
            {
                for head in
                    self.partners(write, 0..write + 1).filter(|&head| self.op(head).releases && has_written(head))
                {
                    for tail in self.acquires_for(read).filter(|&tail| self.are_morally_strong(head, tail)) {
                        if sources.contains(&write) {
                            base[head] |= 1 << tail;
                            flow[write] |= 1 << tail;
                        } else {
                            cuts[sources[0]] |= 1 << tail;
                        }
                    }
                }
            }
            if !self.op(read).is_blind() {
                self.sources(read, Op::is_blind).iter().for_each(|&write| flow[write] |= 1 << read);
            }
        }
        let Some(base) = closure(base, len) else { return };
        let mut cause = base;
        for read in reads() {
            self.sources(read, Op::is_update).iter().for_each(|&write| cause[write] |= base[read]);
        }

        // Coherence and causality: what comes after a write neither lands before it nor reads from before it, and
        // nothing reads from a write that it comes before.
        let is_coherent = |access: usize| {
            let (earlier, later) = self.coherence[self.op(access).cell].split_at(self.seen[access]);
            !later.iter().any(|&write| write != access && has(&cause, write, access))
                && !earlier.last().is_some_and(|&write| has(&cause, access, write))
        };
        if (0..len).filter(|&index| !self.op(index).is_fence()).all(is_coherent) {
            let results = (0..len).filter(|&index| self.op(index).has_result()).map(|read| self.found(read));
            let outcome: Outcome =
                results.chain([0, 1].map(|cell| self.value_after(cell, self.coherence[cell].len()))).collect();
            outcomes.in_order.extend(closure(flow, len).map(|_| outcome.clone()));
            let strict_flow = std::array::from_fn(|from| flow[from] | cuts[from]);
            outcomes.in_strict_order.extend(closure(strict_flow, len).map(|_| outcome.clone()));
            outcomes.allowed.insert(outcome);
        }
    }
}
