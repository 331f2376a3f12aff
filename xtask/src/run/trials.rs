//! Runs a job once on the GPU, or once for each seed on the simulator.

use std::sync::mpsc;
use std::time::Duration;
use std::{process, thread};

use anyhow::{Context, Result};
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use launch::Device;
use nvptx_atomics_sim::each_seed;

pub struct Trials<'a> {
    pub device: &'a Device,
    pub seeds: u64,
}

impl Trials<'_> {
    /// A bar for jobs whose weights add up to `total`, if that is known. Only a terminal shows it.
    pub fn bar(&self, total: Option<u64>) -> Result<ProgressBar> {
        let bar = total.map_or_else(ProgressBar::no_length, |total| ProgressBar::new(total.saturating_mul(self.seeds)));
        let template = if total.is_some() { "{elapsed:>4} {wide_bar} {percent:>3}%" } else { "{elapsed:>4} {spinner}" };
        bar.set_style(ProgressStyle::with_template(template)?);
        bar.enable_steady_tick(Duration::from_millis(200));
        Ok(bar.with_finish(ProgressFinish::AndClear))
    }

    /// The first seed's result, or the error of the lowest seed that has one. Each run moves `bar` by `weight`.
    pub fn run<T: Send>(&self, bar: &ProgressBar, weight: u64, job: impl Fn(&Device) -> Result<T> + Sync) -> Result<T> {
        let run = |device: &Device| job(device).inspect(|_| bar.inc(weight));
        if !self.device.card.is_simulated {
            let _watchdog = watchdog();
            return run(self.device);
        }
        let seeded = |seed| Device::simulated(seed, |it| it).and_then(|it| run(&it)).context(format!("seed {seed}"));
        let mut outcomes = each_seed(0..self.seeds, seeded);
        let first = outcomes.next().context("no seed ran")??;
        outcomes.try_fold(first, |first, outcome| outcome.map(|_| first))
    }
}

/// Ends this command unless the result is dropped in time. Nothing less stops a kernel that spins on a GPU.
fn watchdog() -> mpsc::Sender<()> {
    let (alive, dropped) = mpsc::channel();
    thread::spawn(move || {
        if dropped.recv_timeout(Duration::from_secs(120)) == Err(mpsc::RecvTimeoutError::Timeout) {
            eprintln!("error: the example has not ended after two minutes");
            process::exit(1);
        }
    });
    alive
}

#[cfg(test)]
mod tests {
    use example_runner::{Example, KERNELS};
    use toolchain::{Target, Toolchain};

    use super::*;

    #[test]
    fn a_race_fails_the_run_and_is_reported_at_its_source_lines() -> Result<()> {
        let example = Example::named("reduction").context("no such example")?;
        let target = Target::new("sm_90")?.with_ptx(example.ptx);
        let ptx = Toolchain::pinned()?.build_with_lines(KERNELS, &[example.feature], &target)?;
        let (trials, ptx) =
            (Trials { device: &Device::open(true)?, seeds: 2 }, ptx.replace("atom.acq_rel", "atom.release"));
        // SAFETY: the simulator runs any PTX safely.
        let outcome = trials.run(&ProgressBar::hidden(), 1, |device| unsafe { example.run(device, &ptx) });
        let report = format!("{:#}", outcome.expect_err("the last block reads the parts with no acquire"));
        let source = include_str!("../../../examples/kernels/src/reduction.rs");
        for access in ["as usize] = part", "(*parts)[i]"] {
            let line = 1 + source.lines().position(|line| line.contains(access)).context(access)?;
            assert!(report.contains(&format!("reduction.rs:{line}")), "no line {line} in: {report}");
        }
        assert!(report.starts_with("seed 0: race"), "{report}");
        Ok(())
    }
}
