//! The start of a launch, taken a synchronising event at a time.
//!
//! An ordinary turn is a number of instructions, so one thread's private work can outlast the whole of another's
//! window. Here a *runner*, which is a warp or a lane, makes one event and then goes on until it is about to make
//! the next. That costs more, so after a while ordinary turns take over.

use super::paths::take_lowest;
use super::residents::Residents;
use super::routine::Routine;
use crate::choice::{Choice, Chooser, Ready};
use crate::execute::{Engine, Executor, Grid, Laps, Path, Poll, RunBounds, Step};
use crate::geometry::{Mask, first_lane};

/// An opening ends after this many events, or instructions, or times that it has looked at a runner.
const MOST_EVENTS: usize = 3000;
const MOST_INSTRUCTIONS: u64 = 2_000_000;
const MOST_LOOKS: usize = 100_000;
/// In a larger launch, lanes stay with their warps, and every strong access is an event.
const MOST_SINGLE_LANES: u32 = 128;
/// Long private work takes several turns, so that the launch can still be paused.
const LONGEST_TURN: u32 = 4000;

struct Runner {
    warp: usize,
    lanes: Mask,
    is_spinning: bool,
    /// Its warp keeps only a few for all of its lanes.
    last_read: Option<Poll>,
}

pub struct Opening {
    runners: Vec<Runner>,
    events_left: usize,
    routine: Option<Routine>,
    /// The runner whose turn ended in private work, and whether it had made its event.
    unfinished: Option<(usize, bool)>,
}

impl Opening {
    pub fn choose(grid: &Grid, residents: &Residents, chooser: &mut dyn Chooser) -> Option<Self> {
        let (geometry, blocks) = (grid.geometry, grid.shared.resident_blocks);
        let is_small = blocks * geometry.threads() <= MOST_SINGLE_LANES;
        let may_split_warps = residents.lanes_may_stray && is_small;
        let runner = |warp, lanes| Runner { warp, lanes, is_spinning: false, last_read: None };
        let lane = |index: u32| {
            let (seat, thread) = (index / geometry.threads(), index % geometry.threads());
            runner((seat * geometry.warps() + thread / 32) as usize, 1 << (thread % 32))
        };
        let runners: Vec<_> = match chooser.choose(Choice::Opening { may_split_warps }) {
            0 => return None,
            1 => (0..residents.warps.len()).map(|warp| runner(warp, Mask::MAX)).collect(),
            _ => (0..blocks * geometry.threads()).map(lane).collect(),
        };
        let routine = (is_small && chooser.choose(Choice::SkipRoutine) == 1).then(Routine::default);
        Some(Self { events_left: MOST_EVENTS.min(MOST_LOOKS / runners.len()), runners, routine, unfinished: None })
    }

    /// False once it is over. No hang is proved until then, so it leaves most of the launch's `limit` for that.
    pub fn turn(&mut self, residents: &mut Residents, engine: &mut Engine, limit: u64) -> Step<bool> {
        let next = self.unfinished.take().or_else(|| Some((self.next_runner(residents, engine)?, false)));
        let Some((number, mut has_made_event)) = next.filter(|_| engine.grid.spent < MOST_INSTRUCTIONS.min(limit / 4))
        else {
            return Ok(false);
        };
        let (runner, mut budget) = (&mut self.runners[number], LONGEST_TURN);
        let (index, lanes) = (runner.warp, runner.lanes);
        let is_awake = |path: &Path| path.lanes & lanes != 0 && !path.is_resting;
        let paths = &mut residents.warps[index].paths;
        if !paths.iter().any(is_awake) {
            paths.iter_mut().filter(|path| path.lanes & lanes != 0).for_each(|path| path.is_resting = false);
        }
        let laps = if residents.lanes_may_stray { Laps::Free } else { Laps::Evened };
        while let Some((path, pc)) = take_lowest(&mut residents.warps[index], &engine.grid.calls, is_awake) {
            let is_synchronising = engine.program.code[path.site.pc as usize].op.is_synchronising();
            let access = self.routine.as_mut().filter(|_| is_synchronising).and_then(|routine| {
                let executor = Executor::new(engine.reborrow(), &mut residents.warps[index], path.site);
                Some((routine, executor.next_place(first_lane(path.lanes & lanes))?))
            });
            let is_routine =
                access.as_ref().is_some_and(|(routine, place)| routine.includes(number, path.site, *place));
            let is_event = is_synchronising && !is_routine;
            if is_event && has_made_event || budget == 0 {
                residents.warps[index].park(path);
                self.unfinished = (!(is_event && has_made_event)).then_some((number, has_made_event));
                break;
            }
            has_made_event |= is_synchronising;
            access.into_iter().for_each(|(routine, place)| routine.note(number, path.site, place));
            residents.warps[index].park(Path { lanes: path.lanes & !lanes, ..path });
            let mut bounds = RunBounds { stops_at_events: true, ..RunBounds::new(budget, pc, laps) };
            residents.run(engine, index, Path { lanes: path.lanes & lanes, ..path }, &mut bounds)?;
            budget = bounds.instructions;
        }
        let mut own = residents.warps[index].paths.iter().filter(|path| path.lanes & lanes != 0).peekable();
        runner.is_spinning = own.peek().is_some() && own.all(|path| path.is_resting);
        runner.last_read = residents.warps[index].polling.last_poll(lanes).copied().or(runner.last_read);
        engine.advance_transfers().map(|()| true)
    }

    fn next_runner(&mut self, residents: &mut Residents, engine: &mut Engine) -> Option<usize> {
        self.events_left = self.events_left.checked_sub(1)?;
        let (mut numbers, mut ready) = (Vec::new(), Vec::new());
        for (number, &Runner { warp, lanes, is_spinning, ref last_read }) in self.runners.iter().enumerate() {
            let warp = &mut residents.warps[warp];
            let own = warp.paths.iter().filter(|path| path.lanes & lanes != 0);
            let Some(&path) = own.min_by(|a, b| engine.grid.calls.order(a.site, b.site)) else { continue };
            let runner = warp.thread(lanes);
            let cas = Executor::new(engine.reborrow(), warp, path.site)
                .next_cas(first_lane(path.lanes & lanes), last_read.as_ref());
            numbers.push(number);
            ready.push(Ready { runner, is_spinning, cas });
        }
        (!ready.is_empty()).then(|| numbers[engine.hardware.chooser.choose(Choice::Runner { ready: &ready })])
    }
}
