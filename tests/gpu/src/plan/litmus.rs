//! The litmus tests: each shape, by each way of ordering, with controls that leave the ordering out.

use calls::independent_lanes;
use nvptx_atomics_spec::Order::{self, AcqRel, Acquire, Relaxed, Release, SeqCst};
use nvptx_atomics_spec::{Level, Scope, Space, Table};
use serde::{Deserialize, Serialize};

use super::case::type_named;
use super::methods::{era, method};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Shape {
    MessagePassing,
    StoreBuffering,
}

#[derive(Serialize, Deserialize)]
pub struct Litmus {
    pub name: String,
    pub shape: Shape,
    #[serde(with = "serde_with::As::<serde_with::DisplayFromStr>")]
    pub scope: Scope,
    pub way: String,
    /// Whether the write and the read are relaxed.
    pub relaxed: [bool; 2],
    /// Whether the read returns only once the location is set.
    pub waits: bool,
    /// Rust that sets the location `at`.
    pub(super) write: String,
    /// Rust that says whether the location `at` is set.
    pub(super) read: String,
    pub(super) traits: Vec<String>,
}

impl Litmus {
    /// Whether the weak outcome is allowed.
    pub fn is_control(&self) -> bool {
        self.relaxed.contains(&true)
    }
}

/// A write and a read. `FENCE` is a fence of that ordering, or nothing.
struct Way {
    name: &'static str,
    reads_by: Read,
    /// The method of `Atomic` that has its gate.
    like: &'static str,
    write: &'static str,
    read: &'static str,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Read {
    Load,
    /// A read-modify-write.
    Update,
    /// It returns only once the location is set.
    Wait,
}

const fn way(name: &'static str, reads_by: Read, like: &'static str, [write, read]: [&'static str; 2]) -> Way {
    Way { name, reads_by, like, write, read }
}

#[rustfmt::skip]
const WAYS: &[Way] = &[
    way("st, ld", Read::Load, "load", ["st(at, 1, ORDER, SCOPE)", "ld(at, ORDER, SCOPE) != 0"]),
    way("red, atom", Read::Update, "swap", ["red::add(at, 1, ORDER, SCOPE)", "atom::or(at, 0, ORDER, SCOPE) != 0"]),
    way("exch, cas", Read::Update, "swap", ["atom::exch(at, 1, ORDER, SCOPE);", "atom::cas(at, 2, 3, ORDER, SCOPE) != 0"]),
    way("fence", Read::Load, "load", [
        "FENCE st(at, 1, Relaxed, SCOPE)",
        "BEFORE let seen = ld(at, Relaxed, SCOPE); FENCE seen != 0",
    ]),
    // This compare-exchange fails at its first load.
    way("emulated u8", Read::Load, "swap", [
        "Atomic::<u8, SCOPE>::from_ptr(at.cast()).swap(1, ORDER);",
        "Atomic::<u8, SCOPE>::from_ptr(at.cast()).compare_exchange(2, 3, Relaxed, ORDER) == Err(1)",
    ]),
    way("emulated f32", Read::Update, "swap", [
        "Atomic::<f32, SCOPE>::from_ptr(at.cast()).store_max(1.0, ORDER)",
        "Atomic::<f32, SCOPE>::from_ptr(at.cast()).fetch_max(0.0, ORDER) == 1.0",
    ]),
    way("wait", Read::Wait, "load", ["st(at, 1, ORDER, SCOPE)", "Atomic::<u32, SCOPE>::from_ptr(at).wait(0, ORDER) == 1"]),
];

const ORDERS: [(Shape, [Order; 2]); 8] = [
    (Shape::MessagePassing, [Release, Acquire]),
    (Shape::MessagePassing, [AcqRel, AcqRel]),
    (Shape::MessagePassing, [SeqCst, SeqCst]),
    (Shape::MessagePassing, [Relaxed, Acquire]),
    (Shape::MessagePassing, [Release, Relaxed]),
    (Shape::MessagePassing, [Relaxed, Relaxed]),
    (Shape::StoreBuffering, [SeqCst, SeqCst]),
    (Shape::StoreBuffering, [Relaxed, Relaxed]),
];

impl Way {
    fn exists(&self, scope: Scope, level: &Level) -> bool {
        let gate = method(self.like).gate(type_named("u32"), Space::Generic, scope);
        gate.is_some_and(|gate| level.meets(&gate)) && (self.reads_by != Read::Wait || level.meets(independent_lanes()))
    }

    fn takes(&self, shape: Shape, orders: [Order; 2]) -> bool {
        let has_acq_rel = matches!(self.name, "exch, cas" | "fence");
        (orders[0] != AcqRel || has_acq_rel) && (shape, self.reads_by) != (Shape::StoreBuffering, Read::Wait)
    }
}

pub(super) fn tests(level: &Level) -> Vec<Litmus> {
    let mut tests = Vec::new();
    for (&scope, way) in Scope::ALL.iter().flat_map(|scope| WAYS.iter().map(move |way| (scope, way))) {
        for (shape, orders) in ORDERS.into_iter().filter(|it| way.exists(scope, level) && way.takes(it.0, it.1)) {
            let [write, read] = [(way.write, orders[0]), (way.read, orders[1])].map(|(rust, order)| {
                let fence = if order == Relaxed { "" } else { "fence(ORDER, SCOPE);" };
                // Store buffering needs its one fence between the write and the read.
                let (before, beside) = if shape == Shape::StoreBuffering { (fence, "") } else { ("", fence) };
                let rust = rust.replace("BEFORE", before).replace("FENCE", beside);
                rust.replace("ORDER", order.name()).replace("SCOPE", scope.name())
            });
            // An update always reads the newest value. So it follows the write, for the fence that it brings.
            let [write, read] = match (shape, way.reads_by) {
                (Shape::StoreBuffering, Read::Update) => {
                    [format!("{{ {write} }}; {read};"), format!("ld(at, Relaxed, {scope}) != 0")]
                }
                _ => [write, read],
            };
            let means = [format!("{} {}", way.name, era(level)), lowering(level, scope)];
            let traits = means.map(|means| format!("{shape:?} {orders:?} {means}")).into();
            let name = format!("{shape:?} by {} at {scope}, {orders:?}", way.name);
            let (relaxed, waits) = (orders.map(|order| order == Relaxed), way.reads_by == Read::Wait);
            tests.push(Litmus { name, shape, scope, way: way.name.to_owned(), relaxed, waits, write, read, traits });
        }
    }
    tests
}

/// How `level` spells an acquiring update and an acquire fence.
fn lowering(level: &Level, scope: Scope) -> String {
    let sequence =
        |path, ty, space| Table::builtin().function(path)?.form(ty, space, Some(scope), Some(Acquire))?.sequence(level);
    let update = sequence("atom::or", Some(type_named("u32")), Some(Space::Generic));
    format!("{update:?} {:?}", sequence("fence", None, None))
}
