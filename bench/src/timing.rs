//! How long and how often the contenders run. Times are in microseconds.

use anyhow::Result;
use serde::{Deserialize, Serialize};

/// A launch and its events vary by a microsecond or two, which is under 1% of this.
const LONG_ENOUGH: f64 = 250.0;
/// One contender may be far slower than another, and a CAS loop's time can grow with the square of its passes.
const TOO_LONG: f64 = 5e3;
/// Slow workloads get fewer repeats, to stay near this much time.
const BUDGET: f64 = 50e3;
const REPEATS: (usize, usize) = (5, 41);

/// A kernel's times.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Timing {
    pub median: f64,
    /// The range of the middle half, as a share of the median.
    pub spread: f64,
    pub repeats: usize,
}

impl Timing {
    pub fn of(mut samples: Vec<f64>) -> Self {
        samples.sort_by(f64::total_cmp);
        let quartile = |n: usize| samples[(samples.len() - 1) * n / 4];
        Self { median: quartile(2), spread: (quartile(3) - quartile(1)) / quartile(2), repeats: samples.len() }
    }
}

/// Doubles the passes until the entrants run long enough. Then they take turns, each round starting from the next one.
///
/// `time` takes the passes and a list of turns, and gives each turn's time. The result has the passes too.
pub fn race(
    entrants: &[usize],
    most_passes: usize,
    mut time: impl FnMut(usize, &[usize]) -> Result<Vec<f64>>,
) -> Result<(usize, [Option<Timing>; 3])> {
    let (mut passes, mut round) = (1, time(1, entrants)?);
    let can_grow = |round: &[f64]| round.iter().any(|&it| it < LONG_ENOUGH) && round.iter().all(|&it| it < TOO_LONG);
    while 2 * passes <= most_passes && can_grow(&round) {
        passes *= 2;
        round = time(passes, entrants)?;
    }

    let repeats = ((BUDGET / round.iter().sum::<f64>()) as usize).clamp(REPEATS.0, REPEATS.1);
    let rounds = (0..repeats).map(|round| entrants.iter().cycle().skip(round).take(entrants.len()));
    let turns = Vec::from_iter(rounds.flatten().copied());
    let mut samples = [const { Vec::new() }; 3];
    for (&turn, sample) in turns.iter().zip(time(passes, &turns)?) {
        samples[turn].push(sample);
    }
    Ok((passes, samples.map(|samples| (!samples.is_empty()).then(|| Timing::of(samples)))))
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The passes and medians, where contenders 0 and 2 take this long for a pass and a launch takes 2.
    fn raced(first: f64, last: f64, most_passes: usize) -> (usize, [Option<f64>; 3]) {
        let lap = |passes, turn: usize| 2.0 + passes as f64 * [first, f64::NAN, last][turn];
        let time = |passes, turns: &[usize]| Ok(turns.iter().map(|&turn| lap(passes, turn)).collect());
        let (passes, timings) = race(&[0, 2], most_passes, time).unwrap();
        (passes, timings.map(|timing| timing.map(|timing| timing.median)))
    }

    #[test]
    fn all_make_the_same_passes_until_the_fastest_is_long_enough() {
        assert_eq!(raced(15.0, 40.0, 64), (32, [Some(482.0), None, Some(1282.0)]));
        assert_eq!(raced(300.0, 400.0, 64).0, 1);
    }

    #[test]
    fn a_slow_contender_or_a_lack_of_room_stops_the_growth() {
        assert_eq!(raced(15.0, 3000.0, 64).0, 2);
        assert_eq!(raced(15.0, 15.0, 7).0, 4);
    }

    #[test]
    fn each_round_starts_with_the_next_entrant() {
        let mut order = Vec::new();
        let time = |_, turns: &[usize]| {
            order = turns.to_vec();
            Ok(vec![1e6; turns.len()])
        };
        race(&[0, 1, 2], 1, time).unwrap();
        assert_eq!(order, [0, 1, 2, 1, 2, 0, 2, 0, 1, 0, 1, 2, 1, 2, 0]);
    }

    #[test]
    fn an_outlier_moves_neither_median_nor_spread() {
        let timing = Timing::of(vec![11.0, 900.0, 8.0, 10.0, 9.0]);
        assert_eq!(timing, Timing { median: 10.0, spread: 0.2, repeats: 5 });
    }
}
