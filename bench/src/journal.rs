//! Keeps each result on disk as it comes.

use std::fs::{self, File};
use std::io::Write;
use std::path::Path;

use anyhow::{Context, Result};
use launch::isolate::Stop;

use crate::CONTENDERS;
use crate::measure::Measurement;
use crate::plan::Task;
use crate::report::Kind;

/// A line of progress comes after this many tasks, for an output that cannot show the bar.
const PROGRESS_PERIOD: usize = 50;

pub struct Journal {
    kind: Kind,
    tasks: usize,
    csv: csv::Writer<File>,
    log: File,
    measurements: Vec<((usize, usize), Measurement)>,
    failures: Vec<String>,
}

impl Journal {
    /// Also removes an earlier run's report, which would otherwise pass for this one's if this one is killed.
    pub fn create(folder: &Path, kind: Kind, tasks: usize) -> Result<Self> {
        let create = |extension| fs::create_dir_all(folder).and_then(|()| File::create(kind.file(folder, extension)));
        let create = |extension| create(extension).with_context(|| format!("cannot write to {}", folder.display()));
        let (mut csv, log) = (csv::Writer::from_writer(create("csv")?), create("log")?);
        for report in ["md", "svg"].map(|extension| kind.file(folder, extension)).iter().filter(|file| file.exists()) {
            fs::remove_file(report)?;
        }
        let figures = match kind {
            Kind::Times => ["median us", "spread", "repeats"],
            Kind::Counts => ["atomics", "failed cas", "instructions"],
        };
        csv.write_record(["kernel", "cells", "operations", "written with"].iter().chain(&figures))?;
        csv.flush()?;
        Ok(Self { kind, tasks, csv, log, measurements: Vec::new(), failures: Vec::new() })
    }

    pub fn record(&mut self, task: &Task, outcome: Result<Measurement, Stop>) -> Result<()> {
        let cells = task.layout.name(self.kind.scale());
        let subject = format!("{}, cells: {cells}", task.name);
        match outcome {
            Ok(m) => {
                for (n, contender) in CONTENDERS.into_iter().enumerate() {
                    let row = (&m.kernel, &cells, m.operations, contender);
                    if let Some(it) = m.timings[n] {
                        let (median, spread) = (format!("{:.2}", it.median), format!("{:.4}", it.spread));
                        self.csv.serialize((row, median, spread, it.repeats))?;
                    } else if let Some(it) = m.counts[n] {
                        self.csv.serialize((row, it.atomics, it.failed_cas, it.instructions))?;
                    }
                }
                self.csv.flush()?;
                writeln!(self.log, "{subject}: {}", self.kind.figures(&m))?;
                self.measurements.push(((task.case, task.kernel), m));
            }
            Err(stop) => {
                let failure = format!("FAILED {subject}: {stop}");
                eprintln!("{failure}");
                writeln!(self.log, "{failure}")?;
                self.failures.push(failure);
            }
        }
        let done = self.measurements.len() + self.failures.len();
        if done.is_multiple_of(PROGRESS_PERIOD) {
            eprintln!("{done} of {} done", self.tasks);
        }
        Ok(())
    }

    /// The measurements in the order of the cases, and the failures.
    pub fn finish(mut self) -> (Vec<Measurement>, Vec<String>) {
        self.measurements.sort_by_key(|(place, m)| (*place, m.layout));
        (self.measurements.into_iter().map(|(_, m)| m).collect(), self.failures)
    }
}
