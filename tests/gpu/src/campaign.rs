//! Runs a plan in worker processes, and keeps each result as it comes.

use std::fs::{self, File};
use std::io::Write;
use std::path::Path;
use std::sync::OnceLock;
use std::time::Instant;

use anyhow::{Context, Result};
use launch::isolate::{self, Stop, Supervisor};
use launch::{Device, Gpu};
use serde::{Deserialize, Serialize};

use crate::check::{Loaded, Run};
use crate::plan::{Machine, Module, Test, kernel_name, plan};
use crate::report::Report;

/// What a worker needs to run a module.
#[derive(Serialize, Deserialize)]
struct Setup {
    machine: Machine,
    module: String,
    ptx: String,
}

/// A test of a module, or `only` one of its cases.
#[derive(Clone, Copy, Serialize, Deserialize)]
struct Task {
    module: usize,
    test: usize,
    only: Option<usize>,
}

/// A worker's whole life.
pub fn serve() -> Result<()> {
    let modules = OnceLock::new();
    let load = |Setup { machine, module, ptx }| {
        let found = modules.get_or_init(|| plan(machine)).iter().find(|found| found.name == module);
        // SAFETY: the contract of `run`.
        unsafe { Loaded::new(Device::Gpu(Gpu::open()?), found.context("the worker has another plan")?, &ptx) }
    };
    isolate::serve(load, |loaded, task: Task| loaded.check(task.test, task.only))
}

/// Runs `modules` of `machine`'s plan, and writes a line to `log` for each kernel. Also says how many had no time.
///
/// # Safety
/// For a GPU, `ptx` gives a module's own.
pub unsafe fn run<'a>(
    supervisor: &Supervisor,
    machine: Machine,
    modules: &[&'a Module],
    ptx: impl Fn(&Module) -> Result<String> + Sync,
    log: &Path,
) -> Result<(Report<'a>, usize)> {
    let create = || fs::create_dir_all(log.parent().unwrap_or(log)).and_then(|()| File::create(log));
    let log = create().with_context(|| format!("cannot write {}", log.display()))?;
    let mut campaign =
        Campaign { modules, log, start: Instant::now(), report: Report::default(), suspects: Vec::new() };

    let tasks =
        |module: usize| (0..modules[module].tests.len()).map(|test| Task { module, test, only: None }).collect();
    let prepare = |task: &Task| {
        let module = modules[task.module];
        Ok(Setup { machine, module: module.name.clone(), ptx: ptx(module)? })
    };
    let groups = (0..modules.len()).map(tasks).collect();
    let left = supervisor.run(groups, prepare, |task, outcome| campaign.record(*task, outcome))?;

    let Campaign { mut report, suspects, .. } = campaign;
    report.failures.extend(suspects.into_iter().map(|(_, failure)| failure));
    Ok((report, left.len()))
}

struct Campaign<'m, 'a> {
    modules: &'m [&'a Module],
    log: File,
    start: Instant,
    report: Report<'a>,
    /// The kernels that stopped, for as long as none of their cases has stopped alone.
    suspects: Vec<(Task, String)>,
}

impl Campaign<'_, '_> {
    /// A kernel of many cases that stops is tried again, one case at a time.
    fn record(&mut self, task: Task, outcome: Result<Vec<Run>, Stop>) -> Result<Vec<Task>> {
        let module = self.modules[task.module];
        let test = &module.tests[task.test];
        let cases = if let Test::Calls(calls) = test { &calls.cases[..] } else { &[] };
        let subject = match (task.only, test) {
            (Some(case), _) => cases[case].name.clone(),
            (None, Test::Litmus(litmus)) => litmus.name(),
            (None, Test::Script(script)) => script.name.clone(),
            (None, Test::Calls(_)) => format!("kernel {}", kernel_name(task.test)),
        };
        let subject = format!("{}, {subject}", module.name);
        let (known, mut retries) = (self.report.failures.len(), Vec::new());
        match outcome {
            Ok(runs) => {
                writeln!(self.log, "{subject}: {} runs", runs.len())?;
                self.report.record(module, test, task.only, runs);
            }
            Err(Stop::Case(reason)) if task.only.is_none() && !cases.is_empty() => {
                self.announce(&format!("{subject} stopped, so its cases will run one at a time: {reason}"))?;
                self.suspects.push((task, format!("{subject} stopped, and no case alone has: {reason}")));
                retries.extend((0..cases.len()).map(|case| Task { only: Some(case), ..task }));
            }
            Err(stop) => {
                self.suspects.retain(|(suspect, _)| (suspect.module, suspect.test) != (task.module, task.test));
                self.report.failures.push(format!("{subject} stopped: {stop}"));
            }
        }
        self.report.failures[known..].iter().try_for_each(|failure| self.announce(&format!("FAILED {failure}")))?;
        if task.only.is_none() && task.test + 1 == module.tests.len() {
            eprintln!("{:>4} s  {}", self.start.elapsed().as_secs(), module.name);
        }
        Ok(retries)
    }

    fn announce(&self, line: &str) -> Result<()> {
        eprintln!("{line}");
        Ok(writeln!(&self.log, "{line}")?)
    }
}
