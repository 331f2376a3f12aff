//! Runs a plan in worker processes, and keeps each result as it comes.

use std::fs::{self, File};
use std::io::Write;
use std::path::Path;
use std::time::Instant;

use anyhow::{Context, Result};
use launch::Device;
use launch::isolate::{self, Stop, Supervisor};
use serde::{Deserialize, Serialize};

use crate::check::{Loaded, Run};
use crate::plan::{Module, Test, kernel_name};
use crate::report::Report;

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
    isolate::serve(load, |loaded, task: Task<Test>| unsafe { loaded.check(task.index, &task.test, task.only) })
}

/// Runs `modules`, and writes a line to `log` for each kernel. Also says how many had no time.
///
/// # Safety
/// For a GPU, `ptx` gives a module's own.
pub unsafe fn run<'a>(
    supervisor: &Supervisor,
    simulate: bool,
    modules: &[&'a Module],
    ptx: impl Fn(&Module) -> Result<String> + Sync,
    log: &Path,
) -> Result<(Report<'a>, usize)> {
    let create = || fs::create_dir_all(log.parent().unwrap_or(log)).and_then(|()| File::create(log));
    let log = create().with_context(|| format!("cannot write {}", log.display()))?;
    let mut campaign =
        Campaign { modules, log, start: Instant::now(), report: Report::default(), suspects: Vec::new() };

    let tasks = |module: usize| {
        modules[module].tests.iter().enumerate().map(|(index, test)| Task { module, index, test, only: None }).collect()
    };
    let prepare = |task: &Task<_>| Ok((simulate, ptx(modules[task.module])?));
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
    suspects: Vec<(Task<&'a Test>, String)>,
}

impl<'a> Campaign<'_, 'a> {
    /// A kernel of many cases that stops is tried again, one case at a time.
    fn record(&mut self, task: Task<&'a Test>, outcome: Result<Vec<Run>, Stop>) -> Result<Vec<Task<&'a Test>>> {
        let (module, test) = (self.modules[task.module], task.test);
        let cases = if let Test::Calls(calls) = test { &calls.cases[..] } else { &[] };
        let subject = match (task.only, test) {
            (Some(case), _) => cases[case].name.clone(),
            (None, Test::Litmus(litmus)) => litmus.name.clone(),
            (None, Test::Script(script)) => script.name.clone(),
            (None, Test::Calls(_)) => format!("kernel {}", kernel_name(task.index)),
        };
        let subject = format!("{}, {subject}", module.name);
        let (known, mut retries) = (self.report.failures.len(), Vec::new());
        match outcome {
            Ok(runs) => {
                let passed = runs.iter().filter(|run| run.mistake.is_none()).count();
                writeln!(self.log, "{subject}: {passed} of {} runs passed", runs.len())?;
                self.report.record(module, test, task.only, runs);
            }
            Err(Stop::Case(reason)) if task.only.is_none() && !cases.is_empty() => {
                self.announce(&format!("{subject} stopped, so its cases will run one at a time: {reason}"))?;
                self.suspects.push((task, format!("{subject} stopped, and no case alone has: {reason}")));
                retries.extend((0..cases.len()).map(|case| Task { only: Some(case), ..task }));
            }
            Err(stop) => {
                self.suspects.retain(|(suspect, _)| (suspect.module, suspect.index) != (task.module, task.index));
                self.report.failures.push(format!("{subject} stopped: {stop}"));
            }
        }
        self.report.failures[known..].iter().try_for_each(|failure| self.announce(&format!("FAILED {failure}")))?;
        if task.only.is_none() && task.index + 1 == module.tests.len() {
            eprintln!("{:>4} s  {}", self.start.elapsed().as_secs(), module.name);
        }
        Ok(retries)
    }

    fn announce(&self, line: &str) -> Result<()> {
        eprintln!("{line}");
        Ok(writeln!(&self.log, "{line}")?)
    }
}
