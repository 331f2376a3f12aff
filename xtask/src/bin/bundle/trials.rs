//! Runs the examples, and compares the simulator's results with a GPU's.

use std::collections::BTreeMap;

use anyhow::{Context, Result};
use example_runner::{EXAMPLES, Example, KERNELS};
use launch::Device;
use launch::campaign::{self, Journal, Options, Stop, Supervisor};
use serde::{Deserialize, Serialize};
use toolchain::{Target, Toolchain};

use crate::arithmetic;

/// An example's name and a target, or a pattern of arithmetic and its PTX.
#[derive(Serialize, Deserialize)]
pub struct Trial {
    pub name: String,
    example: Option<String>,
    pub ptx: String,
}

/// What an example has checked, or each instruction's results. `None` if it needs a second GPU.
type Outcome = Option<(String, Vec<u64>)>;

/// Each example, with each of its targets that such a GPU runs. `ptx` gets the trial's name too.
pub fn examples(capability: u32, ptx: impl Fn(&str, &Example, &str) -> Result<String>) -> Result<Vec<Trial>> {
    let all = EXAMPLES.iter().flat_map(|example| example.targets.iter().map(move |target| (example, *target)));
    let trial = |(example, target): (&Example, _)| {
        let name = format!("{} for {target}", example.name);
        Ok(Trial { ptx: ptx(&name, example, target)?, name, example: Some(example.name.to_owned()) })
    };
    all.filter(|(_, target)| Target::new(target).is_ok_and(|it| it.runs_on_gpu(capability))).map(trial).collect()
}

pub fn build(_: &str, example: &Example, target: &str) -> Result<String> {
    Toolchain::pinned()?.build_crate(KERNELS, &[example.feature], &Target::new(target)?.with_ptx(example.ptx))
}

/// A worker's whole life.
pub fn serve() -> Result<()> {
    let open = |(simulate, is_compared): (bool, bool)| {
        let mut device = Device::open(simulate)?;
        device.is_large &= !is_compared;
        Ok(device)
    };
    campaign::serve(open, |device, Trial { name, example, ptx }| {
        let Some(example) = example else { return Ok(Some((String::new(), arithmetic::run(device, &name, &ptx)?))) };
        let example = Example::named(&example).context("no such example")?;
        // SAFETY: this executable packed the example's PTX.
        example.can_run_on(device)?.then(|| Ok((unsafe { example.run(device, &ptx) }?, Vec::new()))).transpose()
    })
}

/// Runs the `examples`. To compare, it adds the arithmetic, and runs all on the simulator too, with the same small input.
pub fn run(options: &Options, supervisor: &Supervisor, mut trials: Vec<Trial>, is_compared: bool) -> Result<()> {
    let (card, stem) = (&supervisor.card, if is_compared { "compare" } else { "examples" });
    let patterns = arithmetic::modules(card.capability).filter(|_| is_compared);
    trials.splice(..0, patterns.map(|(name, ptx)| Trial { name, example: None, ptx }));
    let (trials, mut journal) =
        (options.choose(trials, |trial| &trial.name)?, Journal::create(options, "target", stem)?);

    let (mut sides, mut left) = (Vec::new(), 0);
    for simulate in is_compared.then_some(true).into_iter().chain([options.simulate]) {
        let (mut outcomes, device) = (BTreeMap::new(), if simulate { "the simulator" } else { &card.name });
        let record = |trial: &&Trial, outcome: Result<Outcome, Stop>| {
            match outcome {
                Ok(outcome) => _ = outcomes.insert(trial.name.clone(), outcome),
                Err(stop) => journal.fail(format!("{} on {device}: {stop}", trial.name))?,
            }
            Ok(Vec::new())
        };
        left += supervisor.run(supervisor.shares(&trials), |_| Ok((simulate, is_compared)), record)?;
        sides.push(outcomes);
    }

    let (found, mut report) = (sides.pop().unwrap_or_default(), format!("Results of `{stem}` on {}\n\n", card.name));
    for (name, outcome) in &found {
        let Some((checked, results)) = outcome else {
            report += &format!("{name}: not run, since it needs a second GPU\n");
            continue;
        };
        report.extend((!checked.is_empty()).then(|| format!("{name}: {checked}\n")));
        let simulated = sides.iter().filter_map(|side| side.get(name)?.as_ref());
        for (is_open, difference) in simulated.flat_map(|it| arithmetic::differences(name, &it.1, results)) {
            if is_open { report += &format!("{difference}\n") } else { journal.fail(difference)? }
        }
    }
    journal.finish(report, &card.name, found.values().flatten().count(), left)
}
