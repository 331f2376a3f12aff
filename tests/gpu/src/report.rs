//! What ran, and what was wrong.

use std::collections::BTreeMap;
use std::fmt;

use comfy_table::{Table, presets::ASCII_MARKDOWN};
use gpu_cases::{Litmus, Module, Shape};
use nvptx_atomics_spec::{Order, Scope};

/// How many failures to print. The table counts them all.
const FAILURES_SHOWN: usize = 200;

/// Weak outcomes and trials over all targets, by whether the write and the read are relaxed.
type WeakOutcomes = BTreeMap<[bool; 2], [usize; 2]>;

#[derive(Default)]
pub struct Report {
    /// Runs, calls and failures, by the modules' name and the check. A run is one case in one place.
    tallies: BTreeMap<(String, &'static str), [usize; 3]>,
    litmus: BTreeMap<(Shape, Scope, &'static str), WeakOutcomes>,
    pub failures: Vec<String>,
}

impl Report {
    /// The number of runs and litmus tests.
    pub fn runs(&self) -> usize {
        self.tallies.values().map(|tally| tally[0]).sum()
    }

    pub(crate) fn record(
        &mut self,
        module: &Module,
        check: &'static str,
        case: &str,
        calls: usize,
        mistake: Option<String>,
    ) {
        let part = module.name.split('-').next().unwrap_or_default().to_owned();
        add(self.tallies.entry((part, check)).or_default(), [1, calls, mistake.is_some().into()]);
        self.failures.extend(mistake.map(|mistake| format!("{}, {check}: {case} {mistake}", module.name)));
    }

    pub(crate) fn record_litmus(
        &mut self,
        module: &Module,
        test: &Litmus,
        counts: [usize; 2],
        mistake: Option<String>,
    ) {
        let Litmus { shape, scope, way, orders, .. } = *test;
        let row = self.litmus.entry((shape, scope, way)).or_default();
        add(row.entry(orders.map(|order| order == Order::Relaxed)).or_default(), counts);
        let check = if test.is_control() { "controls" } else { "ordered" };
        self.record(module, check, &format!("{shape:?} by {way} at {scope}, {orders:?}:"), counts[1], mistake);
    }

    pub(crate) fn merge(mut self, other: Self) -> Self {
        other.tallies.into_iter().for_each(|(key, tally)| add(self.tallies.entry(key).or_default(), tally));
        for (key, row) in other.litmus {
            let own = self.litmus.entry(key).or_default();
            row.into_iter().for_each(|(relaxed, counts)| add(own.entry(relaxed).or_default(), counts));
        }
        self.failures.extend(other.failures);
        self
    }
}

fn add<const N: usize>(total: &mut [usize; N], more: [usize; N]) {
    total.iter_mut().zip(more).for_each(|(total, more)| *total += more);
}

fn table(header: &[&str], rows: impl Iterator<Item = Vec<String>>) -> Table {
    let mut table = Table::new();
    table.load_preset(ASCII_MARKDOWN).set_header(header).add_rows(rows);
    table
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let tallies = self.tallies.iter().map(|((part, check), tally)| {
            [part.clone(), check.to_string()].into_iter().chain(tally.map(|count| count.to_string())).collect()
        });
        writeln!(f, "{}", table(&["modules", "check", "runs", "calls", "failed"], tallies))?;

        let litmus = self.litmus.iter().map(|((shape, scope, way), row)| {
            let columns = [[false, false], [true, true], [true, false], [false, true]];
            let cell =
                |relaxed| row.get(&relaxed).map_or(String::new(), |[weak, trials]| format!("{weak} of {trials}"));
            [format!("{shape:?}"), scope.to_string(), way.to_string()].into_iter().chain(columns.map(cell)).collect()
        });
        if !self.litmus.is_empty() {
            let header = ["shape", "scope", "way", "ordered", "both relaxed", "write relaxed", "read relaxed"];
            writeln!(f, "\nWeak outcomes. A test whose controls have none could not have failed.\n")?;
            writeln!(f, "{}", table(&header, litmus))?;
        }
        self.failures.iter().take(FAILURES_SHOWN).try_for_each(|failure| writeln!(f, "FAILED {failure}"))
    }
}
