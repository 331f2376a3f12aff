//! Block and cluster barriers. A warp first gathers its own lanes, and then arrives as one.

use super::{Halt, Stage, Step, Wait, Warp, World};
use crate::FaultKind;
use crate::geometry::{Mask, first_lane, lanes, lanes_where};
use crate::model::{Clock, Releases, knowledge};
use crate::program::{Barrier, BarrierKind, Op};
use crate::types::{Scope, Semantics};

const NAMED_BARRIERS: usize = 16;

#[derive(Default)]
struct Phase {
    /// A bit for each warp that has arrived.
    warps: u32,
    /// The threads that it waits for, or 0 for the whole block.
    threads: u64,
    /// Whether a warp has arrived and gone on.
    is_passed: bool,
    clock: Clock,
    ayes: u32,
    voters: u32,
}

impl Phase {
    fn is_for_all(&self, warps: &[Warp]) -> bool {
        self.threads == 0 || self.threads == 32 * warps.len() as u64
    }
}

#[derive(Default)]
pub struct BlockBarriers(Vec<Phase>);

#[derive(Default)]
pub struct ClusterBarrier {
    arriving: Clock,
    /// Of the last phase to complete.
    released: Clock,
}

impl World<'_> {
    fn barrier_at(&self, wait: &Wait) -> Option<Barrier> {
        if let Op::Barrier(barrier) = self.instruction(wait).op { Some(barrier) } else { None }
    }

    /// Moves a warp on from gathering, if all of its lanes have come.
    pub fn gather(&mut self, warp: &mut Warp, barriers: &mut BlockBarriers) -> Step {
        let gathering = || warp.waits.iter().filter(|wait| wait.stage == Stage::Gathering);
        let Some(&first) = gathering().next() else { return Ok(()) };
        if let Some(other) = gathering().find(|other| other.site.pc != first.site.pc)
            && gathering().any(|wait| self.barrier_at(wait).is_some_and(|barrier| barrier.is_aligned))
        {
            let headline = "lanes of one warp reach an aligned barrier at different instructions";
            let help = "a warp must reach `bar.sync` together. If the source has one barrier, the compiler has copied it \
                        into two branches: `block::sync` prevents that";
            let fault = Halt::fault(FaultKind::Warp, headline, warp.thread(first.lanes), first.site);
            return Err(fault.with_culprit(warp.thread(other.lanes), other.site).with_help(help));
        }
        if gathering().fold(0, |all, wait| all | wait.lanes) != warp.live {
            return Ok(());
        }
        let Some(Barrier { kind: BarrierKind::Block { waits, .. }, .. }) = self.barrier_at(&first) else {
            warp.waits.iter_mut().for_each(|wait| wait.stage = Stage::Cluster);
            return Ok(());
        };

        let [number, threads] = [0, 1].map(|index| self.held_input(warp, &first, index)[first_lane(first.lanes)]);
        let is_same_barrier =
            |wait: &Wait| lanes(wait.lanes).all(|lane| self.held_input(warp, wait, 0)[lane] == number);
        if !gathering().all(is_same_barrier) {
            return Ok(());
        }
        let fault =
            |headline: String| Err(Halt::fault(FaultKind::Warp, headline, warp.thread(first.lanes), first.site));
        if number >= NAMED_BARRIERS as u64 {
            return fault(format!("there is no barrier {number}; a block has {NAMED_BARRIERS}"));
        }
        if !threads.is_multiple_of(32) || threads == 0 && !waits {
            return fault(format!("a barrier counts whole warps, so it cannot wait for {threads} threads"));
        }
        barriers.0.resize_with(barriers.0.len().max(number as usize + 1), Phase::default);
        let phase = &mut barriers.0[number as usize];
        let whole = 32 * u64::from(self.geometry.warps());
        let count = |threads| if threads == 0 { whole } else { threads };
        if phase.warps > 0 && count(phase.threads) != count(threads) {
            return fault(format!(
                "warps disagree on barrier {number}: {} threads, or {}",
                count(phase.threads),
                count(threads)
            ));
        }
        (phase.warps, phase.threads) = (phase.warps | 1 << warp.id.index(), phase.threads.max(threads));
        self.arrive(warp, phase, number as usize);
        Ok(())
    }

    fn arrive(&mut self, warp: &mut Warp, phase: &mut Phase, number: usize) {
        let stamp = warp.stamp(warp.live);
        phase.clock.join(&knowledge(&warp.views, stamp));
        for wait in warp.take_waits(Stage::Gathering, Mask::MAX) {
            let Some(Barrier { kind: BarrierKind::Block { waits, vote }, .. }) = self.barrier_at(&wait) else {
                continue;
            };
            if vote.is_some() {
                let predicates = self.held_input(warp, &wait, 2);
                phase.ayes += lanes_where(wait.lanes, |lane| predicates[lane] & 1 == 1).count_ones();
                phase.voters += wait.lanes.count_ones();
            }
            if waits {
                warp.hold(Wait { stage: Stage::Block(number), ..wait });
            } else {
                phase.is_passed = true;
                self.checked.model.depth.add(&mut phase.clock.before, warp.stamp(wait.lanes));
                warp.time = self.checked.model.tick();
                warp.resume(wait.site.next(), wait.lanes);
            }
        }
    }

    /// Opens each barrier that has all of its warps. True if one opened.
    pub fn open_block_barriers(&mut self, warps: &mut [Warp], barriers: &mut BlockBarriers) -> bool {
        let mut has_opened = false;
        for (number, phase) in barriers.0.iter_mut().enumerate().filter(|(_, phase)| phase.warps > 0) {
            // Warps that have exited count as having arrived, where the barrier is for all.
            let is_complete = match phase.is_for_all(warps) {
                true => warps.iter().all(|warp| warp.live == 0 || phase.warps >> warp.id.index() & 1 == 1),
                false => 32 * u64::from(phase.warps.count_ones()) >= phase.threads,
            };
            if is_complete {
                self.open(warps, std::mem::take(phase), Stage::Block(number));
                has_opened = true;
            }
        }
        has_opened
    }

    fn open(&mut self, warps: &mut [Warp], mut phase: Phase, stage: Stage) {
        let held =
            |warp: &Warp| warp.waits.iter().filter(|wait| wait.stage == stage).fold(0, |all, wait| all | wait.lanes);
        let model = &mut self.checked.model;
        // When every thread has stopped, one entry stands for the block.
        let whole_block = (phase.is_for_all(warps) && !phase.is_passed).then(|| model.tick());
        match whole_block {
            Some(now) => model.depth.add_block(&mut phase.clock.before, warps[0].id.block(), now),
            None => warps
                .iter()
                .filter(|warp| held(warp) != 0)
                .for_each(|warp| model.depth.add(&mut phase.clock.before, warp.stamp(held(warp)))),
        }
        let later = model.tick();
        for warp in warps {
            for wait in warp.take_waits(stage, Mask::MAX) {
                warp.set_clocks(wait.lanes, &phase.clock);
                (warp.time, warp.barrier) = (later, whole_block.unwrap_or(warp.barrier));
                if let Some(Barrier { kind: BarrierKind::Block { vote: Some(vote), .. }, .. }) = self.barrier_at(&wait)
                {
                    let (base, register) =
                        (self.calls.context(wait.site).registers, self.instruction(&wait).outputs[0]);
                    warp.fill(base, register, wait.lanes, |_| vote.outcome(phase.ayes, phase.voters));
                }
                warp.resume(wait.site.next(), wait.lanes);
            }
        }
    }

    /// Counts a warp's lanes that are at a cluster's `arrive`, and passes those whose `wait` is over.
    pub fn use_cluster_barrier(&mut self, warp: &mut Warp, barrier: &mut ClusterBarrier) -> Step {
        for wait in warp.take_waits(Stage::Cluster, Mask::MAX) {
            let passing = match self.barrier_at(&wait).map(|barrier| barrier.kind) {
                Some(BarrierKind::ClusterArrive { releases }) => {
                    if wait.lanes & warp.cluster_unwaited != 0 {
                        let headline = "a thread arrives at the cluster's barrier twice, with no wait between";
                        return Err(Halt::fault(
                            FaultKind::Warp,
                            headline,
                            warp.thread(wait.lanes & warp.cluster_unwaited),
                            wait.site,
                        ));
                    }
                    barrier.arriving.join(&self.released_to_cluster(warp, &wait, releases));
                    warp.cluster_arrived |= wait.lanes;
                    warp.cluster_unwaited |= wait.lanes;
                    wait.lanes
                }
                _ => {
                    let passing = wait.lanes & warp.cluster_unwaited & !warp.cluster_arrived;
                    warp.cluster_unwaited &= !passing;
                    lanes(passing).for_each(|lane| warp.views[lane].clock.join(&barrier.released));
                    passing
                }
            };
            warp.resume(wait.site.next(), passing);
            if passing != wait.lanes {
                warp.hold(Wait { lanes: wait.lanes & !passing, ..wait });
            }
        }
        Ok(())
    }

    fn released_to_cluster(&mut self, warp: &mut Warp, wait: &Wait, releases: bool) -> Clock {
        let model = &mut self.checked.model;
        if releases {
            let clock = model.snapshot(&warp.views, warp.stamp(wait.lanes));
            warp.time = model.tick();
            return clock;
        }
        // A relaxed arrival still carries an earlier fence.
        let mut fenced = Releases::default();
        for lane in lanes(wait.lanes) {
            model.release(&warp.actor(lane, wait.site), Semantics::relaxed(Scope::Cluster), &mut fenced);
        }
        let cluster = self.geometry.instances(warp.id.block(), Scope::Cluster).last();
        cluster.and_then(|cluster| fenced.0.get(&cluster)).map(|release| release.clock.clone()).unwrap_or_default()
    }

    /// Ends the phase if every thread that has not exited has arrived. True if it ended.
    pub fn open_cluster_barrier(&mut self, warps: &mut [Warp], barrier: &mut ClusterBarrier) -> Step<bool> {
        if warps.iter().any(|warp| warp.live & !warp.cluster_arrived != 0)
            || warps.iter().all(|warp| warp.cluster_arrived == 0)
        {
            return Ok(false);
        }
        barrier.released = std::mem::take(&mut barrier.arriving);
        for warp in warps {
            warp.cluster_arrived = 0;
            self.use_cluster_barrier(warp, barrier)?;
        }
        Ok(true)
    }
}
