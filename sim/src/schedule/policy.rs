//! How long a turn is, and which of a warp's lanes take it.
//!
//! Running the lanes that are furthest behind makes a warp converge. Now and then some *stray* ahead instead.

use super::Laps;
use crate::execute::{Calls, Path, Reach, Warp};
use crate::program::Pc;
use crate::random::Random;

/// For this many warp instructions a run is at its most erratic. A small test is all within them, and a large one
/// has shown by then what short turns can show.
const ERRATIC_INSTRUCTIONS: u64 = 200_000;

pub struct Policy {
    longest_turn: usize,
    /// One turn in this many has strays.
    stray_period: Option<usize>,
    is_lockstep: bool,
    spent: u64,
}

impl Policy {
    pub fn new(random: &mut Random, is_lockstep: bool, lanes_may_drift: bool) -> Self {
        let longest_turn = if is_lockstep { 4 } else { random.choose(&[1, 3, 10, 40, 400]) };
        let stray_period = random.choose(&[2, 8, 64]);
        Self {
            longest_turn,
            stray_period: (lanes_may_drift && !is_lockstep).then_some(stray_period),
            is_lockstep,
            spent: 0,
        }
    }

    pub fn spend(&mut self, instructions: u32) {
        self.spent += u64::from(instructions);
    }

    fn is_erratic(&self) -> bool {
        self.spent < ERRATIC_INSTRUCTIONS
    }

    pub fn turn_length(&self, random: &mut Random) -> u32 {
        1 + random.below(if self.is_erratic() || self.is_lockstep { self.longest_turn } else { 500 }) as u32
    }

    pub fn first_path(&self, warp: &mut Warp, calls: &Calls, random: &mut Random) -> Option<(Path, Reach)> {
        if warp.paths.iter().all(|path| path.is_resting) {
            warp.paths.iter_mut().for_each(|path| path.is_resting = false);
        }
        let period = self.stray_period.map(|period| if self.is_erratic() { period } else { 4 * period });
        if warp.paths.is_empty() || !period.is_some_and(|period| random.one_in(period)) {
            return self.lowest_path(warp, calls);
        }
        let path = warp.paths.swap_remove(random.below(warp.paths.len()));
        let strays = Some(path.lanes & random.word()).filter(|&lanes| lanes != 0).unwrap_or(path.lanes);
        warp.park(Path { lanes: path.lanes & !strays, ..path });
        let laps = if self.is_erratic() { Laps::Free } else { Laps::None };
        Some((Path { lanes: strays, ..path }, Reach { instructions: 0, pc: Pc::MAX, laps }))
    }

    /// Takes the lanes that are furthest behind. They may run until they reach the next.
    pub fn lowest_path(&self, warp: &mut Warp, calls: &Calls) -> Option<(Path, Reach)> {
        let active = warp.paths.iter().enumerate().filter(|(_, path)| !path.is_resting);
        let path = warp.paths.swap_remove(active.min_by(|(_, a), (_, b)| calls.order(a.site, b.site))?.0);
        let others = warp.paths.iter().filter_map(|other| calls.position_in(path.site.context, other.site));
        let pc = others.filter(|&pc| pc > path.site.pc).min().unwrap_or(Pc::MAX);
        let laps = if self.is_erratic() && self.stray_period.is_some() { Laps::Free } else { Laps::Evened };
        Some((path, Reach { instructions: 0, pc, laps }))
    }
}
