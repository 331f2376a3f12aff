//! A resident warp.

use crate::geometry::{Mask, Thread, WarpId, first_lane, lanes};
use crate::model::{Actor, Clock, Stamp, Time, View};
use crate::program::{Input, Register, Row, Site};
use crate::schedule::{Pace, Spin};

/// Lanes that can run, all at one instruction.
#[derive(Clone, Copy)]
pub struct Path {
    pub site: Site,
    pub lanes: Mask,
    /// It is spinning, so the warp's other paths go first.
    pub is_resting: bool,
}

/// Lanes that are held at an instruction.
#[derive(Clone, Copy)]
pub struct Wait {
    pub site: Site,
    pub lanes: Mask,
    pub stage: Stage,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Stage {
    /// For the other lanes of its mask.
    Collective,
    /// At a barrier, for the rest of its warp.
    Gathering,
    /// For the block's other warps, at this barrier.
    Block(usize),
    Cluster,
}

/// Each lane has its own column of the registers, so lanes in different calls do not get in each other's way.
pub struct Warp {
    pub id: WarpId,
    /// Which of the resident blocks it belongs to.
    pub seat: u32,
    /// Its block's rank in its cluster.
    pub rank: u32,
    pub live: Mask,
    pub paths: Vec<Path>,
    pub waits: Vec<Wait>,
    pub registers: Vec<Row>,
    pub stacks: [Vec<u8>; 32],
    pub views: [View; 32],
    pub time: Time,
    /// When its whole block last met.
    pub barrier: Time,
    /// Lanes that have arrived in the cluster barrier's current phase, and those that have yet to wait for theirs.
    pub cluster_arrived: Mask,
    pub cluster_unwaited: Mask,
    pub spin: Spin,
    pub pace: Pace,
}

impl Warp {
    pub fn vacant(seat: u32, rank: u32) -> Self {
        let (paths, waits, registers, stacks, views, spin, pace) = Default::default();
        let id = WarpId::new(0, 0);
        Self {
            id,
            seat,
            rank,
            live: 0,
            paths,
            waits,
            registers,
            stacks,
            views,
            time: 0,
            barrier: 0,
            cluster_arrived: 0,
            cluster_unwaited: 0,
            spin,
            pace,
        }
    }

    /// Takes over the storage of a warp that has ended.
    pub fn start(&mut self, id: WarpId, live: Mask, site: Site, time: Time) {
        (self.id, self.live, self.time, self.barrier) = (id, live, time, 0);
        (self.cluster_arrived, self.cluster_unwaited, self.spin, self.pace) = Default::default();
        self.views.fill_with(View::default);
        self.stacks.iter_mut().for_each(Vec::clear);
        self.resume(site, live);
    }

    /// Lets lanes run from `site`, together with any that are there already.
    pub fn resume(&mut self, site: Site, lanes: Mask) {
        self.park(Path { site, lanes, is_resting: false });
    }

    pub fn park(&mut self, path: Path) {
        match self.paths.iter_mut().find(|other| other.site == path.site) {
            _ if path.lanes == 0 => {}
            Some(other) => {
                (other.lanes, other.is_resting) = (other.lanes | path.lanes, other.is_resting && path.is_resting)
            }
            None => self.paths.push(path),
        }
    }

    pub fn hold(&mut self, wait: Wait) {
        match self.waits.iter_mut().find(|other| other.site == wait.site && other.stage == wait.stage) {
            Some(other) => other.lanes |= wait.lanes,
            None => self.waits.push(wait),
        }
    }

    /// Removes some lanes' waits at a stage.
    pub fn take_waits(&mut self, stage: Stage, lanes: Mask) -> Vec<Wait> {
        let mut taken = Vec::new();
        self.waits.retain_mut(|wait| {
            if wait.stage == stage && wait.lanes & lanes != 0 {
                taken.push(Wait { lanes: wait.lanes & lanes, ..*wait });
                wait.lanes &= !lanes;
            }
            wait.lanes != 0
        });
        taken
    }

    pub fn thread(&self, lanes: Mask) -> Thread {
        Thread { warp: self.id, lane: first_lane(lanes) }
    }

    pub fn stamp(&self, lanes: Mask) -> Stamp {
        Stamp { warp: self.id, lanes, time: self.time }
    }

    #[inline]
    pub fn actor(&mut self, lane: usize, site: Site) -> Actor<'_> {
        Actor { stamp: self.stamp(1 << lane), site, barrier: self.barrier, view: &mut self.views[lane] }
    }

    /// Gives lanes a clock that includes all that they knew.
    pub fn set_clocks(&mut self, mask: Mask, clock: &Clock) {
        lanes(mask).for_each(|lane| self.views[lane].clock = clock.clone());
    }

    /// `base` is where the call's registers start.
    #[inline]
    pub fn row<'a>(&'a self, constants: &'a [Row], base: usize, input: Input) -> &'a Row {
        match input {
            Input::Register(register) => &self.registers[base + register as usize],
            Input::Constant(index) => &constants[index as usize],
        }
    }

    #[inline]
    pub fn set_row(&mut self, base: usize, register: Register, mask: Mask, values: &Row) {
        if mask == Mask::MAX {
            self.registers[base + register as usize] = *values;
        } else {
            self.fill(base, register, mask, |lane| values[lane]);
        }
    }

    #[inline]
    pub fn fill(&mut self, base: usize, register: Register, mask: Mask, mut value: impl FnMut(usize) -> u64) {
        let row = &mut self.registers[base + register as usize];
        lanes(mask).for_each(|lane| row[lane] = value(lane));
    }
}
