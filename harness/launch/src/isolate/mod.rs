//! Runs cases in worker processes, so that one which faults or hangs loses only itself.
//!
//! After a kernel faults, the driver fails every later call of its process, and only the end of the process stops a
//! kernel that spins. So a worker is replaced after any failure. It is the same program again, whose `main` asks
//! [`is_worker`] and then calls [`serve`].

mod worker;

use std::collections::VecDeque;
use std::ffi::OsString;
use std::sync::Mutex;
use std::time::{Duration, Instant};
use std::{env, fmt, thread};

use anyhow::Result;
use indicatif::{ProgressBar, ProgressStyle};
use serde::Serialize;
use serde::de::DeserializeOwned;

use worker::Worker;
pub use worker::{is_worker, serve};

/// Why a case has no result.
#[derive(Debug)]
pub enum Stop {
    /// What its group needs could not be prepared or loaded.
    Setup(String),
    /// It gave an error, ended its worker or outlasted [`Supervisor::patience`].
    Case(String),
}

impl fmt::Display for Stop {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let (Self::Setup(reason) | Self::Case(reason)) = self;
        f.write_str(reason)
    }
}

/// Starts workers, hands them cases, and shows a progress bar.
pub struct Supervisor {
    /// A worker's program and arguments.
    pub command: Vec<OsString>,
    /// How many run at once.
    pub workers: usize,
    /// How long one case, or the loading of one setup, may take.
    pub patience: Duration,
    /// When to stop, even in the middle of a case.
    pub deadline: Option<Instant>,
}

impl Supervisor {
    /// One worker at a time, with this process's own command line, for `seconds` from now.
    pub fn new(patience: Duration, seconds: Option<u32>) -> Result<Self> {
        let command = [env::current_exe()?.into()].into_iter().chain(env::args_os().skip(1)).collect();
        let deadline = seconds.map(|seconds| Instant::now() + Duration::from_secs(seconds.into()));
        Ok(Self { command, workers: 1, patience, deadline })
    }

    /// Runs `groups` in order, and returns the cases for which no time was left.
    ///
    /// A group's cases go to one worker, after the setup that `prepare` makes from the first of them: PTX, for
    /// instance. `record` gets each outcome as it comes, and may print. The cases that it returns join the group.
    pub fn run<S: Serialize, C: Serialize + Send, R: DeserializeOwned>(
        &self,
        groups: Vec<Vec<C>>,
        prepare: impl Fn(&C) -> Result<S> + Sync,
        record: impl FnMut(&C, Result<R, Stop>) -> Result<Vec<C>> + Send,
    ) -> Result<Vec<C>> {
        let style = ProgressStyle::with_template("{elapsed:>4} {wide_bar} {pos}/{len}")?;
        let bar = ProgressBar::new(groups.iter().map(|cases| cases.len() as u64).sum()).with_style(style);
        bar.enable_steady_tick(Duration::from_secs(1));
        let (groups, record) = (Mutex::new(groups.into_iter()), Mutex::new(record));
        let next_group = || groups.lock().expect("taking a group does not panic").next();
        let record = |case: &C, outcome| {
            let more = bar.suspend(|| record.lock().expect("recording does not panic")(case, outcome))?;
            bar.inc_length(more.len() as u64);
            bar.inc(1);
            Ok(more)
        };
        let work = || -> Result<Vec<C>> {
            let (mut worker, mut left) = (None, Vec::new());
            while let Some(cases) = next_group() {
                left.extend(self.run_group(&mut worker, cases.into(), &prepare, record)?);
            }
            Ok(left)
        };
        let left: Result<Vec<_>> = thread::scope(|scope| {
            let threads = Vec::from_iter((0..self.workers).map(|_| scope.spawn(work)));
            threads.into_iter().map(|thread| thread.join().expect("supervising does not panic")).collect()
        });
        bar.finish_and_clear();
        Ok(left?.into_iter().flatten().collect())
    }

    fn run_group<S: Serialize, C: Serialize, R: DeserializeOwned>(
        &self,
        worker: &mut Option<Worker>,
        mut cases: VecDeque<C>,
        prepare: impl Fn(&C) -> Result<S>,
        record: impl Fn(&C, Result<R, Stop>) -> Result<Vec<C>>,
    ) -> Result<VecDeque<C>> {
        let Some(first) = cases.front().filter(|_| !self.is_late()) else { return Ok(cases) };
        let mut setup = prepare(first).map_err(|error| format!("{error:#}"));
        let mut is_loaded = false;
        while let Some(case) = cases.front() {
            if let (Ok(prepared), false) = (&setup, is_loaded)
                && let Err(reason) = self.ask::<()>(worker, &worker::Request::<_, &C>::Load(prepared))?
            {
                setup = Err(reason);
            }
            let outcome = match &setup {
                Ok(_) => self.ask(worker, &worker::Request::<&S, _>::Run(case))?.map_err(Stop::Case),
                Err(reason) => Err(Stop::Setup(reason.clone())),
            };
            is_loaded = outcome.is_ok();
            if !is_loaded && self.is_late() {
                break;
            }
            cases.extend(record(case, outcome)?);
            cases.pop_front();
        }
        Ok(cases)
    }

    /// The inner error is the worker's, which is then gone.
    fn ask<R: DeserializeOwned>(
        &self,
        slot: &mut Option<Worker>,
        request: &impl Serialize,
    ) -> Result<Result<R, String>> {
        let mut worker = slot.take().map_or_else(|| Worker::start(&self.command), Ok)?;
        let time_left = self.deadline.map_or(Duration::MAX, |end| end.saturating_duration_since(Instant::now()));
        let reply = worker.ask(request, self.patience.min(time_left))?;
        *slot = reply.is_ok().then_some(worker);
        Ok(reply)
    }

    fn is_late(&self) -> bool {
        self.deadline.is_some_and(|deadline| Instant::now() >= deadline)
    }
}
