//! Starts blocks, gives warps their turns, and tells when none can go on.

mod decisive;
mod pace;
mod policy;
mod queue;
mod spin;

pub use decisive::decisive;
pub use pace::{Laps, Pace};
pub use spin::{Poll, Progress, Spin};

use crate::execute::{BlockBarriers, ClusterBarrier, Executor, Halt, Pause, Stage, Step, Warp, World};
use crate::geometry::{Mask, WarpId};
use crate::program::Site;
use crate::report::{Reporter, Stall};
use crate::{Options, limits};
use policy::Policy;
use queue::Queue;

/// The resident blocks. Each has a *seat*, and a cluster's seats are next to each other.
pub struct Machine<'w, 'r> {
    pub world: World<'w>,
    reporter: &'r mut Reporter<'w>,
    policy: Policy,
    queue: Queue,
    warps: Vec<Warp>,
    block_barriers: Vec<BlockBarriers>,
    cluster_barriers: Vec<ClusterBarrier>,
    started: u32,
    finished: u32,
}

impl<'w, 'r> Machine<'w, 'r> {
    pub fn new(world: World<'w>, reporter: &'r mut Reporter<'w>, options: &Options) -> Self {
        let (seats, geometry) = (world.shared.resident_blocks, world.geometry);
        let seat_warps = |seat| (0..geometry.warps()).map(move |_| Warp::vacant(seat, geometry.rank(seat)));
        let warps: Vec<_> = (0..seats).flat_map(seat_warps).collect();
        Self {
            policy: Policy::new(world.checked.random, options.lockstep, world.program.has_independent_lanes()),
            queue: Queue::new(warps.len()),
            block_barriers: (0..seats).map(|_| BlockBarriers::default()).collect(),
            cluster_barriers: (0..seats / geometry.cluster_size()).map(|_| ClusterBarrier::default()).collect(),
            world,
            reporter,
            warps,
            started: 0,
            finished: 0,
        }
    }

    /// Runs to the end, or to a fault other than a race. `on_progress` gets the blocks that have finished.
    pub fn run(&mut self, on_progress: &mut dyn FnMut(u32)) -> Step {
        (0..self.cluster_barriers.len()).try_for_each(|cluster| self.start_cluster(cluster))?;
        let mut until_review = 0;
        while self.finished < self.world.geometry.blocks() {
            let Some(warp) = self.queue.pop(self.world.checked.random) else { return self.stall(Stall::Blocked) };
            let turn = self.turn(warp).and_then(|()| self.world.advance_transfers());
            self.report_races();
            turn?;
            if until_review == 0 {
                until_review = 1024 + 2 * self.warps.len();
                on_progress(self.finished);
                if let Some(stall) = self.review()? {
                    return self.stall(stall);
                }
            }
            until_review -= 1;
        }
        on_progress(self.finished);
        Ok(())
    }

    fn turn(&mut self, index: usize) -> Step {
        let mut budget = self.policy.turn_length(self.world.checked.random);
        let mut choice = self.policy.first_path(&mut self.warps[index], &self.world.calls, self.world.checked.random);
        while let Some((path, mut reach)) = choice {
            let warp = &mut self.warps[index];
            warp.spin.run(path.lanes, &mut self.world.checked.progress);
            reach.instructions = budget;
            let pause = Executor::new(&mut self.world, warp, path.site).run(path.lanes, &mut reach)?;
            let spent = std::mem::replace(&mut budget, reach.instructions) - budget;
            warp.spin.spend(spent, &mut self.world.checked.progress);
            self.policy.spend(spent);
            if pause != Pause::Parked {
                self.report_races();
                self.settle(index, pause)?;
            }
            choice = if budget > 0 { self.policy.lowest_path(&mut self.warps[index], &self.world.calls) } else { None };
        }
        self.queue.push(index, &self.warps[index]);
        Ok(())
    }

    /// Lets go whoever was waiting for the lanes of this warp that have just been held, or exited.
    fn settle(&mut self, index: usize, pause: Pause) -> Step {
        let (world, warp) = (&mut self.world, &mut self.warps[index]);
        world.complete_collectives(warp)?;
        let has_ended = warp.live == 0;
        if pause == Pause::Held && warp.waits.iter().all(|wait| wait.stage == Stage::Collective) {
            return Ok(());
        }
        let (seat, size) = (warp.seat as usize, world.geometry.cluster_size() as usize);
        let (barriers, cluster_barrier) = (&mut self.block_barriers[seat], &mut self.cluster_barriers[seat / size]);
        world.gather(warp, barriers)?;
        world.use_cluster_barrier(warp, cluster_barrier)?;

        let per_block = world.geometry.warps() as usize;
        let (block, cluster) = (span(seat, per_block), span(seat / size, per_block * size));
        let mut woken = 0..0;
        if world.open_block_barriers(&mut self.warps[block.clone()], barriers) {
            woken = block.clone();
        }
        if world.open_cluster_barrier(&mut self.warps[cluster.clone()], cluster_barrier)? {
            woken = cluster.clone();
        }
        woken.for_each(|index| self.queue.push(index, &self.warps[index]));

        let has_exited = |warps: &[Warp]| has_ended && warps.iter().all(|warp| warp.live == 0);
        if has_exited(&self.warps[block]) {
            self.end_block(seat as u32, self.warps[index].id.block());
            if has_exited(&self.warps[cluster]) {
                self.end_cluster(seat / size, self.warps[index].id.block())?;
            }
        }
        Ok(())
    }

    fn start_cluster(&mut self, cluster: usize) -> Step {
        let (geometry, world) = (self.world.geometry, &mut self.world);
        let entry = Site { context: 0, pc: world.program.routines[&world.program.kernel].entry };
        self.cluster_barriers[cluster] = ClusterBarrier::default();
        for seat in span(cluster, geometry.cluster_size() as usize) {
            self.block_barriers[seat] = BlockBarriers::default();
            for region in world.shared.regions(seat as u32) {
                let region = &mut world.checked.memory.regions[region as usize];
                region.is_live = true;
                world.checked.random.fill(&mut region.bytes);
            }
            for (number, index) in (0..).zip(span(seat, geometry.warps() as usize)) {
                let (warp, lanes) = (&mut self.warps[index], (geometry.threads() - 32 * number).min(32));
                warp.start(
                    WarpId::new(self.started, number),
                    Mask::MAX >> (32 - lanes),
                    entry,
                    world.checked.model.tick(),
                );
                world.make_room(warp, entry)?;
                self.queue.push(index, warp);
            }
            self.started += 1;
        }
        Ok(())
    }

    fn end_block(&mut self, seat: u32, block: u32) {
        let regions = self.world.shared.regions(seat);
        self.world.mbarriers.retain(|place, _| !regions.contains(&place.region));
        regions.for_each(|region| self.world.checked.retire(region));
        self.world.transfers.forget_block(block);
        self.finished += 1;
    }

    fn end_cluster(&mut self, cluster: usize, block: u32) -> Step {
        let geometry = self.world.geometry;
        let first = block - geometry.rank(block);
        let blocks = first..first + geometry.cluster_size();
        self.world.finish_transfers_of(|thread| blocks.contains(&thread.warp.block()))?;
        self.world.checked.model.forget_cluster(blocks);
        if self.started < geometry.blocks() { self.start_cluster(cluster) } else { Ok(()) }
    }

    #[inline]
    fn report_races(&mut self) {
        if self.world.checked.races.has_unreported() {
            let races = self.world.checked.races.take_unreported();
            for race in races.iter().filter(|race| !self.world.is_reserved(race.place)) {
                self.reporter.race(&self.world, &self.warps, race);
            }
        }
    }

    /// The checks that are too slow for every turn.
    fn review(&self) -> Step<Option<Stall>> {
        if self.world.checked.races.checked_bytes > limits::CHECKED_BYTES {
            let limit = limits::CHECKED_BYTES >> 20;
            return Err(Halt::invalid(format!(
                "the launch writes over {limit} MiB, which is too much to check; use a smaller input"
            )));
        }
        let progress = &self.world.checked.progress;
        let runnable = || self.warps.iter().filter(|warp| !warp.paths.is_empty());
        Ok(if !self.world.transfers.is_idle() || runnable().next().is_none() {
            None
        } else if runnable().all(|warp| warp.paths.iter().all(|path| warp.spin.is_endless(path.lanes, progress))) {
            Some(Stall::Spinning)
        } else {
            (progress.is_exhausted() && runnable().all(|warp| warp.spin.is_exhausted(progress)))
                .then_some(Stall::GaveUp)
        })
    }

    fn stall(&mut self, stall: Stall) -> Step {
        if let Some(fault) = self.warps.iter().find_map(|warp| self.world.broken_collective(warp)) {
            return Err(fault);
        }
        self.reporter.hang(&self.world, &self.warps, stall, self.started);
        Ok(())
    }
}

/// The indices of the `index`th group of `size`.
fn span(index: usize, size: usize) -> std::ops::Range<usize> {
    index * size..(index + 1) * size
}
