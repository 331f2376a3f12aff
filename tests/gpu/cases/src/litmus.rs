//! The litmus tests: each shape, by each way of ordering, with controls that leave the ordering out.

use calls::independent_lanes;
use nvptx_atomics_spec::Order::{self, Acquire, Relaxed, Release, SeqCst};
use nvptx_atomics_spec::{Level, Scope};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Shape {
    MessagePassing,
    StoreBuffering,
}

pub struct Litmus {
    /// The kernel's name.
    pub name: String,
    pub shape: Shape,
    pub scope: Scope,
    pub way: &'static str,
    /// Of the write and of the read.
    pub orders: [Order; 2],
    /// Whether the read returns only once the location is set.
    pub waits: bool,
    /// Rust that sets the location `at`.
    pub(crate) write: String,
    /// Rust that says whether the location `at` is set.
    pub(crate) read: String,
}

impl Litmus {
    /// Whether the weak outcome is allowed.
    pub fn is_control(&self) -> bool {
        self.orders.contains(&Relaxed)
    }
}

/// A name, a write and a read. `FENCE` is a fence of that ordering, or nothing.
const WAYS: [[&str; 3]; 6] = [
    ["st, ld", "st(at, 1, ORDER, SCOPE)", "ld(at, ORDER, SCOPE) != 0"],
    ["red, atom", "red::add(at, 1, ORDER, SCOPE)", "atom::or(at, 0, ORDER, SCOPE) != 0"],
    ["fence", "FENCE st(at, 1, Relaxed, SCOPE)", "BEFORE let seen = ld(at, Relaxed, SCOPE); FENCE seen != 0"],
    [
        "emulated u8",
        "Atomic::<u8, SCOPE>::from_ptr(at.cast()).swap(1, ORDER);",
        "Atomic::<u8, SCOPE>::from_ptr(at.cast()).compare_exchange(2, 3, Relaxed, ORDER) == Err(1)",
    ],
    [
        "emulated f32",
        "Atomic::<f32, SCOPE>::from_ptr(at.cast()).store_max(1.0, ORDER)",
        "Atomic::<f32, SCOPE>::from_ptr(at.cast()).fetch_max(0.0, ORDER) == 1.0",
    ],
    ["wait", "st(at, 1, ORDER, SCOPE)", "Atomic::<u32, SCOPE>::from_ptr(at).wait(0, ORDER) == 1"],
];

const ORDERS: [(Shape, [Order; 2]); 6] = [
    (Shape::MessagePassing, [Release, Acquire]),
    (Shape::MessagePassing, [Relaxed, Acquire]),
    (Shape::MessagePassing, [Release, Relaxed]),
    (Shape::MessagePassing, [Relaxed, Relaxed]),
    (Shape::StoreBuffering, [SeqCst, SeqCst]),
    (Shape::StoreBuffering, [Relaxed, Relaxed]),
];

pub(crate) fn tests(level: &Level) -> Vec<Litmus> {
    let mut tests = Vec::new();
    for scope in [Scope::Cta, Scope::Gpu] {
        for [way, write, read] in WAYS {
            for (shape, orders) in ORDERS {
                let waits = way == "wait";
                if waits && (shape == Shape::StoreBuffering || !level.meets(independent_lanes())) {
                    continue;
                }
                let [write, read] = [(write, orders[0]), (read, orders[1])].map(|(rust, order)| {
                    let fence = if order == Relaxed { "" } else { "fence(ORDER, SCOPE);" };
                    // Store buffering needs its one fence between the write and the read.
                    let (before, beside) = if order == SeqCst { (fence, "") } else { ("", fence) };
                    let rust = rust.replace("BEFORE", before).replace("FENCE", beside);
                    rust.replace("ORDER", order.name()).replace("SCOPE", scope.name())
                });
                tests.push(Litmus {
                    name: format!("litmus_{}", tests.len()),
                    shape,
                    scope,
                    way,
                    orders,
                    waits,
                    write,
                    read,
                });
            }
        }
    }
    tests
}
