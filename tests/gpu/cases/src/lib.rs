//! Lists the conformance cases from the table, and writes their kernels.
//!
//! A [`Case`] is one call. A [`Kernel`] chooses among many, a [`Module`] is one PTX file, and a plan is a list of
//! modules: [`for_gpu`], [`for_assembly`] or [`for_host`].

mod case;
mod forms;
mod litmus;
mod methods;
mod source;
mod warp;

pub use case::{Case, Op, Output, Team};
pub use forms::left_out;
pub use litmus::{Litmus, Shape};
pub use source::{KERNELS_FOLDER, host_source};

use gpu_kernels::harness::Place;
use nvptx_atomics_spec::{Level, Table};

/// Few enough for ptxas to stay quick, and enough to share the harness and the launch.
const CASES_PER_KERNEL: usize = 64;
const KERNELS_PER_MODULE: usize = 12;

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

/// How many forms of each op and type to take. The axes that it leaves open take turns.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Depth {
    EachType,
    EachSpace,
    Every,
}

pub struct Module {
    /// Such as `sm_90/forms-3`.
    pub name: String,
    pub target: Target,
    pub kernels: Vec<Kernel>,
    pub litmus: Vec<Litmus>,
}

#[derive(Clone)]
pub struct Kernel {
    pub name: String,
    /// The place, if the compiler is to know it. If not, it is an argument.
    pub fixed: Option<Place>,
    pub cases: Vec<Case>,
}

/// Everything, for a GPU of this compute capability: 90 for 9.0.
pub fn for_gpu(capability: u32) -> Vec<Module> {
    let newest = newest_target(capability);
    let targets = TARGETS.into_iter().filter(|(target, _)| level(*target).sm <= capability);
    targets.flat_map(|(target, depth)| plan(target, if target == newest { Depth::Every } else { depth })).collect()
}

/// A sample that is quick to build: each op, type and space on sm_90, and each op and type on the oldest target.
pub fn for_assembly() -> Vec<Module> {
    let depths = [(TARGETS[0].0, Depth::EachType), (newest_target(90), Depth::EachSpace)];
    depths.into_iter().flat_map(|(target, depth)| plan(target, depth)).collect()
}

/// Each op and type, with the features of `gpu-kernels`. The host has no spaces or scopes to tell apart.
pub fn for_host() -> Vec<Module> {
    plan(("sm_90", 83), Depth::EachType)
}

/// The target that has every form tried, on a GPU of this compute capability.
pub fn newest_target(capability: u32) -> Target {
    let fits = TARGETS.into_iter().rfind(|(target, _)| level(*target).sm <= capability);
    fits.unwrap_or(TARGETS[0]).0
}

fn level((sm, ptx): Target) -> Level {
    Table::builtin().level([sm, &format!("ptx_{ptx}")]).expect("the table has every target here")
}

fn plan(target: Target, depth: Depth) -> Vec<Module> {
    let level = level(target);
    let module =
        |part: String, kernels, litmus| Module { name: format!("{}/{part}", target.0), target, kernels, litmus };
    let mut modules = Vec::new();
    // A warp's kernel has two cases, which are the two arms of a branch.
    for (part, cases, per_kernel, per_module) in [
        ("forms", forms::cases(&level, depth), CASES_PER_KERNEL, KERNELS_PER_MODULE),
        ("methods", methods::cases(&level, depth), CASES_PER_KERNEL / 2, KERNELS_PER_MODULE),
        ("warp", warp::cases(&level, depth), 2, usize::MAX),
    ] {
        for (index, kernels) in into_kernels(part, &cases, per_kernel).chunks(per_module).enumerate() {
            modules.push(module(format!("{part}-{index}"), kernels.to_vec(), Vec::new()));
        }
    }
    modules.push(module("litmus".to_owned(), Vec::new(), litmus::tests(&level)));
    modules
}

fn into_kernels(part: &str, cases: &[Case], per_kernel: usize) -> Vec<Kernel> {
    let mut kernels = Vec::new();
    for fixed in [None, Some(Place::Global), Some(Place::Shared), Some(Place::Stack), Some(Place::Remote)] {
        let alike = Vec::from_iter(cases.iter().filter(|case| case.fixed == fixed).cloned());
        for cases in alike.chunks(per_kernel) {
            kernels.push(Kernel { name: format!("{part}_{}", kernels.len()), fixed, cases: cases.to_vec() });
        }
    }
    kernels
}

/// One of `choices`, such that successive turns visit them all in no regular order.
fn in_turn<T: Copy>(choices: &[T], turn: usize) -> Option<T> {
    let scrambled = (turn as u64 + 1).wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 32;
    choices.get(((scrambled * choices.len() as u64) >> 32) as usize).copied()
}
