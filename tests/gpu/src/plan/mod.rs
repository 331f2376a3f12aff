//! Lists the tests from the table, and writes their kernels.
//!
//! A [`Test`] is one kernel, a [`Module`] is one PTX file, and a [`plan`] is a list of modules.

mod case;
mod exchange;
mod forms;
mod litmus;
mod methods;
mod sample;
mod scripts;
mod source;
mod synchronisation;
mod warp;

pub use case::{Case, Output, Team};
pub use forms::left_out;
pub use launch::model::Op;
pub use litmus::{Litmus, Shape};
pub use scripts::Script;

use nvptx_atomics_spec::{Level, Table};
use serde::{Deserialize, Serialize};

use sample::{Describe, Sampler};

use crate::layout::Place;

/// Few enough for ptxas to stay quick, and enough to share the harness and the launch.
const CASES_PER_KERNEL: usize = 64;
const CASES_PER_MODULE: usize = 12 * CASES_PER_KERNEL;

/// An SM and a PTX version: `("sm_90", 86)`.
pub type Target = (&'static str, u32);

/// The oldest targets first. Each has the depth at which a newer GPU tries it, which is less where few lowerings change.
const TARGETS: [(Target, Depth); 8] = [
    (("sm_20", 32), Depth::EachSpace),
    (("sm_35", 60), Depth::EachType),
    (("sm_50", 60), Depth::EachType),
    (("sm_60", 62), Depth::EachSpace),
    (("sm_70", 70), Depth::EachSpace),
    (("sm_80", 84), Depth::EachType),
    (("sm_90", 86), Depth::EachSpace),
    (("sm_100", 87), Depth::EachType),
];

/// The simulator runs what this GPU would, and then the forms that it lacks on [`FULLEST_TARGET`].
const SIMULATED_GPU: u32 = 90;
const FULLEST_TARGET: Target = ("sm_100a", 88);

/// What a plan is for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Machine {
    /// A GPU of this compute capability or a higher one: 90 for 9.0.
    Gpu(u32),
    Simulator,
}

/// How many forms of each op and type to take. The axes that it leaves open take turns.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Depth {
    EachType,
    EachSpace,
    Every,
}

pub struct Module {
    /// Such as `sm_90/forms-3`, or `sm_90/forms-sample-0` for a part of the sample.
    pub name: String,
    pub target: Target,
    pub tests: Vec<Test>,
}

#[derive(Serialize, Deserialize)]
pub enum Test {
    Calls(Calls),
    Litmus(Litmus),
    Script(Script),
}

/// A kernel in which each thread makes one of many calls.
#[derive(Serialize, Deserialize)]
pub struct Calls {
    /// The place, if the compiler is to know it. If not, it is an argument.
    pub fixed: Option<Place>,
    pub cases: Vec<Case>,
}

impl Test {
    /// The forms of the table that it checks.
    pub fn forms(&self) -> Vec<&String> {
        match self {
            Self::Calls(calls) => calls.cases.iter().flat_map(|case| &case.forms).collect(),
            Self::Litmus(_) => Vec::new(),
            Self::Script(script) => script.form.iter().collect(),
        }
    }
}

/// The name of the kernel of a module's test number `index`.
pub fn kernel_name(index: usize) -> String {
    format!("test_{index}")
}

/// Everything that `machine` can run. The sample comes first, and then the targets and parts take turns.
pub fn plan(machine: Machine) -> Vec<Module> {
    let capability = if let Machine::Gpu(capability) = machine { capability } else { SIMULATED_GPU };
    let mut older = Vec::from_iter(TARGETS.into_iter().filter(|(target, _)| level(*target).sm <= capability));
    let newest = older.pop().unwrap_or(TARGETS[0]).0;

    let mut planner = Planner::default();
    for (target, depth) in [(newest, Depth::Every)].into_iter().chain(older) {
        let level = level(target);
        planner.add(target, "litmus", litmus::tests(&level), |it| (&it.traits, false), Test::Litmus);
        // A warp's kernel has two cases, which are the two arms of a branch.
        planner.add_calls(target, "warp", warp::cases(&level, depth), 2);
        planner.add(target, "scripts", scripts::tests(&level), |it| (&it.traits, false), Test::Script);
        planner.add_calls(target, "methods", methods::cases(&level, depth), CASES_PER_KERNEL / 2);
        planner.add_calls(target, "forms", forms::cases(&level, depth), CASES_PER_KERNEL);
    }
    if machine == Machine::Simulator {
        let (usual, fullest) = (level(newest), level(FULLEST_TARGET));
        let (mut scripts, known) = (scripts::tests(&fullest), scripts::tests(&usual));
        scripts.retain(|script| known.iter().all(|known| known.name != script.name));
        planner.add_calls(FULLEST_TARGET, "warp", warp::cases(&fullest, Depth::EachType), 2);
        planner.add(FULLEST_TARGET, "scripts", scripts, |it| (&it.traits, false), Test::Script);
        planner.add_calls(FULLEST_TARGET, "forms", forms::beyond(&usual, &fullest), CASES_PER_KERNEL);
    }
    planner.modules.sort_by_key(|(turn, _)| *turn);
    planner.modules.into_iter().map(|(_, module)| module).collect()
}

fn level((sm, ptx): Target) -> Level {
    Table::builtin().level([sm, &format!("ptx_{ptx}")]).expect("the table has every target here")
}

#[derive(Default)]
struct Planner {
    sampler: Sampler,
    /// Each with its turn: whether it is outside the sample, and its number in its part.
    modules: Vec<((bool, usize), Module)>,
}

impl Planner {
    fn add<T>(&mut self, target: Target, part: &str, items: Vec<T>, describe: Describe<T>, test: fn(T) -> Test) {
        for (is_sample, items) in self.sampler.split(items, describe) {
            self.push(target, part, is_sample, usize::MAX, items.into_iter().map(test).collect());
        }
    }

    fn add_calls(&mut self, target: Target, part: &str, cases: Vec<Case>, per_kernel: usize) {
        for (is_sample, cases) in self.sampler.split(cases, |case| (&case.traits, case.contended)) {
            let mut kernels = Vec::new();
            for fixed in [None, Some(Place::Global), Some(Place::Shared), Some(Place::Stack), Some(Place::Remote)] {
                let mut alike = cases.iter().filter(|case| case.fixed == fixed).cloned().peekable();
                while alike.peek().is_some() {
                    kernels.push(Test::Calls(Calls { fixed, cases: alike.by_ref().take(per_kernel).collect() }));
                }
            }
            self.push(target, part, is_sample, CASES_PER_MODULE / per_kernel.max(CASES_PER_KERNEL / 8), kernels);
        }
    }

    fn push(&mut self, target: Target, part: &str, is_sample: bool, per_module: usize, mut tests: Vec<Test>) {
        for number in (0..).take(tests.len().div_ceil(per_module)) {
            let name = format!("{}/{part}{}-{number}", target.0, if is_sample { "-sample" } else { "" });
            let tests = tests.drain(..per_module.min(tests.len())).collect();
            self.modules.push(((!is_sample, number), Module { name, target, tests }));
        }
    }
}

/// One of `choices`, such that successive turns visit them all in no regular order.
fn in_turn<T: Copy>(choices: &[T], turn: usize) -> Option<T> {
    choices.get(((scrambled(turn) * choices.len() as u64) >> 32) as usize).copied()
}

/// 32 bits that follow no pattern in `turn`.
fn scrambled(turn: usize) -> u64 {
    (turn as u64 + 1).wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 32
}
