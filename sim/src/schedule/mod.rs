//! Starts blocks, gives warps their turns, and tells when none can go on.

mod cycle;
mod opening;
mod paths;
mod queue;
mod residents;
mod routine;
mod search;
mod seeded;
mod strategy;

use std::sync::Arc;

pub use search::{Fork, Obstacle, Route, Walk};
pub use seeded::Seeded;

use crate::choice::Chooser;
use crate::execute::{Engine, Grid, Halt, Hardware, Step, Warp};
use crate::program::Program;
use opening::Opening;
use residents::Residents;

/// A launch tries to prove that it hangs after this many instructions in which nothing changes, and as many again for
/// each hundred resident warps. It tries again each time that the count doubles.
const QUIET_INSTRUCTIONS: u64 = 10_000;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Status {
    Running,
    /// It cannot go on unless another launch changes memory.
    Stuck {
        changes: u64,
    },
    Ended,
}

/// A launch, which can be paused between any two turns.
pub struct Launch {
    pub program: Arc<Program>,
    pub grid: Grid,
    pub status: Status,
    residents: Residents,
    opening: Option<Opening>,
    quiet: Quiet,
}

/// A stretch in which nothing has changed.
#[derive(Default)]
struct Quiet {
    changes: u64,
    start: u64,
    proofs_tried: u32,
}

impl Launch {
    /// With `is_lockstep`, lanes stay together wherever they can.
    pub fn new(program: Arc<Program>, grid: Grid, is_lockstep: bool, chooser: &mut dyn Chooser) -> Self {
        let residents = Residents::new(&grid, program.has_independent_lanes() && !is_lockstep);
        let opening = Opening::choose(&grid, &residents, chooser);
        Self { program, grid, status: Status::Running, residents, opening, quiet: Quiet::default() }
    }

    /// Runs some turns, and stops early if its status changes or it has run `limit` instructions in all.
    pub fn advance(&mut self, hardware: &mut Hardware, turns: usize, limit: u64) -> Step {
        let Self { program, grid, status, residents, opening, quiet } = self;
        let engine = &mut Engine { program, grid, hardware };
        *status = Status::Running;
        residents.start_first_clusters(engine)?;
        for _ in 0..turns {
            if !opening.as_mut().map_or(Ok(true), |opening| opening.turn(residents, engine, limit))? {
                *opening = None;
            }
            let has_run = opening.is_some() || residents.turn(engine)?;
            if let Some(bytes) = engine.hardware.checker.exceeded_limit() {
                return Err(too_large_to_check(bytes));
            }
            if residents.finished == engine.grid.geometry.blocks() {
                *status = Status::Ended;
            } else if !has_run || opening.is_none() && quiet.proves_hang(residents, engine)? {
                *status = Status::Stuck { changes: engine.hardware.progress.changes };
            }
            if *status != Status::Running || engine.grid.spent >= limit || engine.grid.dependency.is_waiting {
                break;
            }
        }
        Ok(())
    }

    /// Runs it from its start as `walk` says. If that is a dead end, [`Launch::advance`] can finish it.
    pub fn explore(&mut self, hardware: &mut Hardware, walk: &mut Walk, limit: u64) -> Step<Option<Obstacle>> {
        let engine = Engine { program: &self.program, grid: &mut self.grid, hardware };
        search::explore(&mut self.residents, engine, walk, limit)
    }

    /// Once it hangs: a collective that is to blame.
    pub fn broken_collective(&mut self, hardware: &mut Hardware) -> Option<Box<Halt>> {
        let engine = Engine { program: &self.program, grid: &mut self.grid, hardware };
        self.residents.warps.iter().find_map(|warp| engine.broken_collective(warp))
    }

    /// Whether each of its blocks has ended, or has run `griddepcontrol.launch_dependents`.
    pub fn lets_dependents_start(&self) -> bool {
        let has_let = |warp: &Warp| warp.live == 0 || self.grid.dependency.triggered.contains(&warp.id.block());
        self.residents.started == self.grid.geometry.blocks() && self.residents.warps.iter().all(has_let)
    }

    /// Once it has ended, a report needs only its program and its grid.
    pub fn drop_warps(&mut self) {
        self.residents.warps = Vec::new();
    }

    pub fn warps(&self) -> &[Warp] {
        &self.residents.warps
    }

    /// How many blocks have started, and how many have finished.
    pub fn blocks(&self) -> (u32, u32) {
        (self.residents.started, self.residents.finished)
    }
}

impl Quiet {
    #[inline]
    fn proves_hang(&mut self, residents: &mut Residents, engine: &mut Engine) -> Step<bool> {
        let (changes, spent) = (engine.hardware.progress.changes, engine.grid.spent);
        if changes != self.changes {
            *self = Self { changes, start: spent, proofs_tried: 0 };
        }
        let due = (QUIET_INSTRUCTIONS + QUIET_INSTRUCTIONS * residents.warps.len() as u64 / 100) << self.proofs_tried;
        if spent - self.start < due || !engine.grid.transfers.is_idle() {
            return Ok(false);
        }
        let is_certain = cycle::all_repeat(residents, engine, due / 8)?;
        self.proofs_tried += u32::from(!is_certain);
        Ok(is_certain)
    }
}

#[cold]
fn too_large_to_check(limit: usize) -> Box<Halt> {
    Halt::invalid(format!(
        "the launch is too large to check in {} MiB; use a smaller input, or raise the limit with `--memory` or \
         `Device::set_memory_limit`",
        limit >> 20
    ))
}
