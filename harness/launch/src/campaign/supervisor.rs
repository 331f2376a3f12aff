//! Starts workers, hands them cases, and shows the progress.

use std::collections::VecDeque;
use std::ffi::OsString;
use std::sync::Mutex;
use std::time::{Duration, Instant};
use std::{env, fmt, iter, thread};

use anyhow::Result;
use indicatif::{ProgressBar, ProgressStyle};
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::Options;
use super::worker::{self, Reply, Worker};
use crate::{Card, Device};

/// Each has a context of its own on the GPU, or reads all the PTX.
const MOST_WORKERS: usize = 8;
/// A line comes after this many cases, for an output that cannot show the bar.
const PROGRESS_PERIOD: u64 = 50;

/// Why a case has no result.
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

pub struct Supervisor {
    pub card: Card,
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
    /// For workers that have this process's own command line. Its time starts now.
    pub fn new(options: &Options) -> Result<Self> {
        let command = [env::current_exe()?.into()].into_iter().chain(env::args_os().skip(1)).collect();
        let deadline = options.seconds.map(|seconds| Instant::now() + Duration::from_secs(seconds.into()));
        // The device is not kept open, since a worker may need to be its only user.
        let device = Device::open(options.simulate)?;
        // Two GPUs would each switch between the workers in their own time, so the threads of a trial would seldom meet.
        let (has_peer, card) = (!options.simulate && device.peer()?.is_some(), device.card.clone());
        let workers =
            if card.is_exclusive || has_peer { 1 } else { thread::available_parallelism()?.get().min(MOST_WORKERS) };
        Ok(Self { card, command, workers, patience: Duration::from_secs(60), deadline })
    }

    /// One group for each worker, for cases that all have the same setup.
    pub fn shares<'a, C>(&self, cases: &'a [C]) -> Vec<Vec<&'a C>> {
        (0..self.workers).map(|worker| cases.iter().skip(worker).step_by(self.workers).collect()).collect()
    }

    /// Runs `groups` in order, and returns the number of cases for which no time was left.
    ///
    /// A group's cases go to one worker, after the setup that `prepare` makes from the first of them: PTX, for
    /// instance. `record` gets each outcome as it comes, and may print. The cases that it returns join the group.
    pub fn run<S: Serialize, C: Serialize + Send, R: DeserializeOwned>(
        &self,
        groups: Vec<Vec<C>>,
        prepare: impl Fn(&C) -> Result<S> + Sync,
        record: impl FnMut(&C, Result<R, Stop>) -> Result<Vec<C>> + Send,
    ) -> Result<usize> {
        let style = ProgressStyle::with_template("{elapsed:>4} {wide_bar} {pos}/{len}")?;
        let bar = ProgressBar::new(groups.iter().map(|cases| cases.len() as u64).sum()).with_style(style);
        bar.enable_steady_tick(Duration::from_secs(1));
        let (groups, record) = (Mutex::new(groups.into_iter()), Mutex::new(record));
        let next_group = || groups.lock().expect("taking a group does not panic").next();
        let record = |case: &C, outcome| {
            let more = bar.suspend(|| record.lock().expect("recording does not panic")(case, outcome))?;
            bar.inc_length(more.len() as u64);
            bar.inc(1);
            if bar.is_hidden() && bar.position().is_multiple_of(PROGRESS_PERIOD) {
                eprintln!("{} of {} done", bar.position(), bar.length().unwrap_or(0));
            }
            Ok(more)
        };
        let work = || -> Result<usize> {
            let mut worker = None;
            iter::from_fn(next_group).map(|cases| self.run_group(&mut worker, cases.into(), &prepare, record)).sum()
        };
        let left = thread::scope(|scope| {
            let threads = Vec::from_iter((0..self.workers).map(|_| scope.spawn(work)));
            threads.into_iter().map(|thread| thread.join().expect("supervising does not panic")).sum()
        });
        bar.finish_and_clear();
        left
    }

    fn run_group<S: Serialize, C: Serialize, R: DeserializeOwned>(
        &self,
        worker: &mut Option<Worker>,
        mut cases: VecDeque<C>,
        prepare: impl Fn(&C) -> Result<S>,
        record: impl Fn(&C, Result<R, Stop>) -> Result<Vec<C>>,
    ) -> Result<usize> {
        let Some(first) = cases.front().filter(|_| !self.is_late()) else { return Ok(cases.len()) };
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
        Ok(cases.len())
    }

    /// After a reply that is an error, the worker is gone.
    fn ask<R: DeserializeOwned>(&self, slot: &mut Option<Worker>, request: &impl Serialize) -> Result<Reply<R>> {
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
