//! Tests of what is no single call on a cell, such as a barrier or a lock.

use launch::Grid;
use nvptx_atomics_spec::{Function, Level, Table};
use serde::{Deserialize, Serialize};

use super::forms::{form_name, form_traits};
use super::methods::era;
use super::{exchange, synchronisation};

/// The features that a script needs besides a form's own, and its grid.
pub(super) struct Setting(pub &'static [&'static str], pub Grid);

/// Every thread of the grid evaluates `rust` to a `u32`.
pub(super) struct Row {
    setting: Setting,
    /// Functions or instructions of the table, between spaces, which get a test for each form. Or else any name.
    covers: &'static str,
    /// It can use `nvptx_atomics::*`, `thread`, the files of `gpu-kernels`, and `memory: *mut u32`, which has 4,096 zeros in
    /// global memory. `FUNCTION`, `TYPE`, `SPACE`, `SCOPE` and `ORDER` stand for the form's.
    rust: &'static str,
    /// The value, from the thread's index in the grid.
    expected: fn(u32) -> u32,
}

impl Setting {
    pub const fn row(self, covers: &'static str, rust: &'static str, expected: fn(u32) -> u32) -> Row {
        Row { setting: self, covers, rust, expected }
    }
}

pub(super) const PLAIN: Setting = Setting(&[], Grid::new(2, 64));

#[rustfmt::skip]
const ROWS: &[Row] = &[
    PLAIN.row("owned cells", "plumbing::owned_cells()", |thread| thread + 5),
    PLAIN.row("borrowed cells", "plumbing::borrowed_cells(memory)", |_| 15),
    PLAIN.row("a derived struct", "twins::by_intrinsics(memory)", |_| 1223),
    PLAIN.row("ExactSum", "sums::exact(memory)", |_| (0..64).sum()),
    Setting(&[], Grid::new(4, 384)).row("ExactSum's carries", "sums::carried(memory)", carried_total),
    PLAIN.row("ExactSum's rounding", "sums::rounded(memory)", rounded_total),
    PLAIN.row("store_add_at, f16", "halves::scatter::<half::f16>(memory)", scattered),
    PLAIN.row("store_add_at, bf16", "halves::scatter::<half::bf16>(memory)", scattered),
    PLAIN.row("a const pointer", "ld(memory.cast_const(), Acquire, Gpu) + 1", |_| 1),
    Setting(&["sm_80", "ptx_74"], PLAIN.1).row("a policy's bits",
              "let policy = CachePolicy::from_bits(createpolicy::fractional::evict_last(1.0).to_bits());
               let own = Global::ptr(memory.add(thread::index()));
               cache_hint::st(own, 9, policy, Relaxed, Gpu);
               cache_hint::ld(own, policy, Relaxed, Gpu)", |_| 9),
];

/// Of a block's 384 threads, 256 add 4,096 and 128 subtract it.
fn carried_total(thread: u32) -> u32 {
    ([1.0f32, -1.0][thread as usize / 384 % 2] * 128.0 * 4096.0).to_bits()
}

fn rounded_total(thread: u32) -> u32 {
    let big = 2f32.powi(24);
    let totals = [1e-45, big, big + 2.0, -big - 2.0, f32::MAX, f32::NEG_INFINITY, f32::INFINITY, f32::NAN];
    totals[thread as usize % totals.len()].to_bits()
}

/// Eight threads add to each cell.
fn scattered(thread: u32) -> u32 {
    match thread % 64 % 10 {
        0 | 9 => 0xffa5,
        4 => (-0f32).to_bits(),
        number => (8.0 * number as f32).to_bits(),
    }
}

#[derive(Serialize, Deserialize)]
pub struct Script {
    pub name: String,
    pub grid: Grid,
    /// For each thread.
    pub expected: Vec<u32>,
    pub(super) form: Option<String>,
    pub(super) rust: String,
    pub(super) traits: Vec<String>,
}

impl Row {
    fn has(&self, function: Function<'_>) -> bool {
        self.covers.split_whitespace().any(|name| name == function.instruction.path || name == function.path())
    }
}

fn rows() -> impl Iterator<Item = &'static Row> {
    ROWS.iter().chain(exchange::ROWS).chain(synchronisation::ROWS.into_iter().flatten())
}

pub(super) fn cover(function: Function<'_>) -> bool {
    rows().any(|row| row.has(function))
}

pub(super) fn tests(level: &Level) -> Vec<Script> {
    let (table, mut scripts) = (Table::builtin(), Vec::new());
    let is_met = |needs| table.level(needs).expect("the features exist").features().iter().all(|it| level.has(it));
    for row in rows().filter(|row| is_met(row.setting.0)) {
        let (grid, expected) = (row.setting.1, Vec::from_iter((0..row.setting.1.size() as u32).map(row.expected)));
        let script = |name, form, rust, traits| Script { name, grid, expected: expected.clone(), form, rust, traits };
        let forms = Vec::from_iter(table.functions().filter(|function| row.has(*function)).flat_map(Function::forms));
        if forms.is_empty() {
            let traits = vec![format!("{} {}", row.covers, era(level))];
            scripts.push(script(row.covers.to_owned(), None, row.rust.to_owned(), traits));
        }
        for form in forms.iter().filter(|form| level.meets(&form.gate())) {
            let choices = [
                ("FUNCTION", Some(form.function.path())),
                ("TYPE", form.row.ty.map(|ty| ty.rust())),
                ("SPACE", form.space.map(|space| space.to_string())),
                ("SCOPE", form.scope.map(|scope| scope.to_string())),
                ("ORDER", form.order.map(|order| order.to_string())),
            ];
            let fill =
                |rust: String, (mark, choice): (_, Option<String>)| rust.replace(mark, &choice.unwrap_or_default());
            let (name, rust) = (form_name(form), choices.into_iter().fold(row.rust.to_owned(), fill));
            let traits = form_traits(form, level).map(|it| format!("{it} in {}", row.rust)).into();
            scripts.push(script(name.clone(), Some(name), rust, traits));
        }
    }
    scripts
}
