//! Tells which strong accesses are a runner's own routine, such as counting in a cell that nobody else uses.
//!
//! If each of them were an event, they would hide a window just as private work does in an ordinary turn.

use rustc_hash::FxHashMap;

use crate::memory::Place;
use crate::program::Site;

/// A check and the act after it are often on one cell, so a runner's first two accesses always count.
const NOVEL_ACCESSES: u32 = 2;
/// A spin that stores looks like routine, and must not keep the turn for ever.
const MOST_ACCESSES: u32 = 5000;

#[derive(Default)]
pub struct Routine {
    /// The only runner that has used each cell and how often it has, or `None` once the cell is shared.
    cells: FxHashMap<Place, Option<(usize, u32)>>,
    /// How often each runner has run each instruction.
    instructions: FxHashMap<(usize, u32), u32>,
    accesses: u32,
}

impl Routine {
    /// Whether no other runner has used the cell, and this one is used to the cell or to the instruction.
    pub fn includes(&self, runner: usize, site: Site, place: Place) -> bool {
        let uses = match self.cells.get(&place) {
            None => 0,
            Some(&Some((owner, uses))) if owner == runner => uses,
            Some(_) => return false,
        };
        let runs = self.instructions.get(&(runner, site.pc)).copied().unwrap_or(0);
        self.accesses < MOST_ACCESSES && uses.max(runs) >= NOVEL_ACCESSES
    }

    pub fn note(&mut self, runner: usize, site: Site, place: Place) {
        let cell = self.cells.entry(place).or_insert(Some((runner, 0)));
        *cell = cell.filter(|&(owner, _)| owner == runner).map(|(owner, uses)| (owner, uses + 1));
        *self.instructions.entry((runner, site.pc)).or_default() += 1;
        self.accesses += 1;
    }
}
