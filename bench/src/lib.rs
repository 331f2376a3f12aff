//! Compares nvptx-atomics with CUDA's built-ins and libcu++: as machine code in [`sass`], and by running them.
//!
//! [`Ptx::build`] needs the tool chain. [`run`] needs only a driver, or nothing for the simulator. It hands the tasks of
//! the `plan` to workers, which make a `job` of each and `measure` it.

mod aims;
mod cases;
mod chart;
mod job;
/// The written part of this crate's kernels. The host compiles it too, for its constants and for the lints.
pub mod kernels {
    pub mod shapes;
    pub mod whole;
}
mod layout;
mod measure;
mod measurement;
mod model;
mod plan;
mod ptx;
mod report;
pub mod sass;
mod source;
mod timing;
mod whole;
mod workload;

use anyhow::Result;
use launch::campaign::{Journal, Options, Supervisor};

pub use aims::is_native;
use layout::Layout;
pub use measure::serve;
use measurement::{Measurement, by_kernel};
pub use plan::kernel_names;
pub use ptx::Ptx;
use report::Kind;

/// Checks and measures the kernels of `ptx`, prints the report, and writes it to `options.out`.
///
/// The supervisor's workers must call [`serve`]. A wrong result, a fault or a hang is an error, once the rest has run. A
/// missed aim is only reported.
///
/// # Safety
/// For a GPU, `ptx` must be what [`Ptx::build`] gave.
pub unsafe fn run(options: &Options, supervisor: Supervisor, ptx: &Ptx) -> Result<()> {
    let tasks = options.choose(plan::tasks(&ptx.kernels()[ptx::OURS]), |task| &task.name)?;
    // Two workers on one GPU would spoil each other's times. Counts have files of their own, so that they replace no times.
    let (kind, stem, workers) =
        if options.simulate { (Kind::Counts, "counts", supervisor.workers) } else { (Kind::Times, "bench", 1) };
    let (supervisor, mut measured) = (Supervisor { workers, ..supervisor }, Vec::new());
    let (device, mut journal) = (&supervisor.card.name, Journal::create(options, "target/bench", stem)?);
    let mut csv = kind.csv(&journal.path.with_extension("csv"))?;

    let record = |task: &&plan::Task, outcome: Result<Measurement, _>| {
        let subject = format!("{}, cells: {}", task.name, task.layout.name(kind.scale()));
        match outcome {
            Ok(measurement) => {
                kind.add_rows(&mut csv, &measurement)?;
                journal.note(format!("{subject}: {}", kind.figures(&measurement)))?;
                measured.push(((task.layout == Layout::Whole, task.number, task.layout), measurement));
            }
            Err(stop) => journal.fail(format!("{subject}: {stop}"))?,
        }
        Ok(Vec::new())
    };
    let left = supervisor.run(supervisor.shares(&tasks), |_| Ok((options.simulate, ptx)), record)?;

    measured.sort_by_key(|(place, _)| *place);
    let measurements = Vec::from_iter(measured.into_iter().map(|(_, measurement)| measurement));
    if kind == Kind::Times && by_kernel(&measurements).next().is_some() {
        chart::draw(&journal.path.with_extension("svg"), device, &measurements)?;
    }
    journal.finish(format!("Benchmark on {device}\n\n{}", kind.tables(&measurements)), device, measurements.len(), left)
}
