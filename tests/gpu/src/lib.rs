//! Checks every form, method and ordering of nvptx-atomics by running it.
//!
//! [`plan`] lists the tests and writes their kernels, and [`ptx::build`] compiles those with the tool chain. [`run`]
//! needs none: it has workers run each test and judge it ([`check`]), and prints a `report`.

pub mod check;
#[path = "../kernels/src/layout.rs"]
mod layout;
mod multicast;
pub mod plan;
pub mod ptx;
mod report;

use std::collections::BTreeMap;

use anyhow::Result;
use launch::Device;
use launch::campaign::{self, Journal, Options, Stop, Supervisor};
use serde::{Deserialize, Serialize};

use check::{Loaded, Run};
use plan::{Module, Test, kernel_name};
use report::Report;

/// A test of a module, or `only` one of its cases.
#[derive(Clone, Copy, Serialize, Deserialize)]
struct Task<T> {
    module: usize,
    index: usize,
    test: T,
    only: Option<usize>,
}

/// A worker's whole life.
pub fn serve() -> Result<()> {
    let load = |(simulate, ptx): (bool, String)| Loaded::new(Device::open(simulate)?, &ptx);
    // SAFETY: the contract of `run`.
    campaign::serve(load, |loaded, task: Task<Test>| unsafe { loaded.check(task.index, &task.test, task.only) })
}

/// Runs the chosen part of `plan`, and prints and writes what ran and what did not. A failure is an error.
///
/// The supervisor's workers must call [`serve`].
///
/// # Safety
/// For a GPU, `ptx` gives what [`ptx::build`] does.
pub unsafe fn run(
    options: &Options,
    supervisor: &Supervisor,
    plan: &[Module],
    ptx: impl Fn(&Module) -> Result<String> + Sync,
) -> Result<()> {
    let modules = options.choose(Vec::from_iter(plan), |module| &module.name)?;
    let remarks = remarks(&Device::open(options.simulate)?, plan)?;
    let mut journal = Journal::create(options, "target/conformance", "conformance")?;
    // The kernels that stopped are suspects for as long as none of their cases has stopped alone.
    let (mut report, mut suspects) = (Report::default(), BTreeMap::new());

    let tasks = |module: usize| {
        modules[module].tests.iter().enumerate().map(|(index, test)| Task { module, index, test, only: None }).collect()
    };
    let prepare = |task: &Task<_>| Ok((options.simulate, ptx(modules[task.module])?));
    let left = supervisor.run((0..modules.len()).map(tasks).collect(), prepare, |&task, outcome| {
        let (module, test, kernel) = (modules[task.module], task.test, (task.module, task.index));
        let cases = if let Test::Calls(calls) = test { &calls.cases[..] } else { &[] };
        let subject = match (task.only, test) {
            (Some(case), _) => cases[case].name.clone(),
            (None, Test::Litmus(litmus)) => litmus.name.clone(),
            (None, Test::Script(script)) => script.name.clone(),
            (None, Test::Calls(_)) => format!("kernel {}", kernel_name(task.index)),
        };
        let subject = format!("{}, {subject}", module.name);
        match outcome as Result<Vec<Run>, _> {
            Ok(runs) => {
                let passed = runs.iter().filter(|run| run.mistake.is_none()).count();
                journal.note(format!("{subject}: {passed} of {} runs passed", runs.len()))?;
                report.record(module, test, task.only, runs).into_iter().try_for_each(|it| journal.fail(it))?;
            }
            Err(Stop::Case(reason)) if task.only.is_none() && !cases.is_empty() => {
                journal.note(format!("{subject} stopped, so its cases will run one at a time: {reason}"))?;
                suspects.insert(kernel, format!("{subject} stopped, and no case alone has: {reason}"));
                return Ok((0..cases.len()).map(|case| Task { only: Some(case), ..task }).collect());
            }
            Err(stop) => {
                suspects.remove(&kernel);
                journal.fail(format!("{subject} stopped: {stop}"))?;
            }
        }
        Ok(Vec::new())
    })?;

    suspects.into_values().try_for_each(|failure| journal.fail(failure))?;
    let device = &supervisor.card.name;
    journal.finish(format!("Conformance on {device}\n\n{report}{remarks}"), device, report.runs(), left)
}

/// What cannot be checked on this device.
fn remarks(device: &Device, plan: &[Module]) -> Result<String> {
    let left_out = plan::left_out(plan).into_iter();
    let mut text = String::from_iter(
        left_out.map(|((name, reason), forms)| format!("Not run: {forms} of {name}, which {reason}.\n")),
    );
    if device.peer()?.is_none() {
        text += "There is no second GPU with atomics to this one, so the `Sys` cases ran on one.\n";
    }
    Ok(match multicast::probe(device) {
        _ if device.card.is_simulated => text,
        Ok(()) => text + "This GPU can create a multicast object, but the suite does not map one.\n",
        Err(error) => text + &format!("There is no multicast object: {error:#}.\n"),
    })
}
