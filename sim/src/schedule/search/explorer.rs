//! Takes the threads of one launch through the steps of one execution.

use std::ops::Range;

use rustc_hash::FxHashMap;

use super::Walk;
use super::actors::{Actor, Actors, State};
use super::commuting::Commuting;
use super::events::Answer;
use super::laps::{End, Lane};
use super::log::{Log, Past};
use crate::execute::{Engine, Executor, Laps, Mode, Path, RunBounds, Step, Touch};
use crate::geometry::{Mask, lanes};
use crate::limits;
use crate::program::{Action, Op, Outline, Site};
use crate::schedule::residents::{Residents, span};

/// What keeps a launch from being searched.
#[derive(Clone, Copy)]
pub enum Obstacle {
    /// Before sm_70 a warp's lanes are not threads of their own.
    OldTarget,
    Threads,
    Events,
    /// The search can keep a thread in the loop that has this latch.
    Laps(Site),
}

/// Runs a launch that has not started, to its end, to a dead end or for `limit` instructions.
pub fn explore(residents: &mut Residents, engine: Engine, walk: &mut Walk, limit: u64) -> Step<Option<Obstacle>> {
    let (program, geometry) = (engine.program, engine.grid.geometry);
    let threads = geometry.blocks() as usize * geometry.threads() as usize;
    let obstacle = match geometry.threads() {
        2.. if !program.has_independent_lanes() => Some(Obstacle::OldTarget),
        _ => (threads > limits::SEARCHED_THREADS).then_some(Obstacle::Threads),
    };
    if obstacle.is_some() {
        return Ok(obstacle);
    }
    let chooser = std::mem::replace(&mut engine.hardware.chooser, Box::new(Answer(0)));
    engine.grid.free_writes = usize::MAX;
    let (outline, (mut actors, log, commuting, phases)) =
        (program.outline.get_or_init(|| Outline::of(program)), <(Actors, _, _, _)>::default());
    actors.all.resize_with(threads, Actor::default);
    let mut explorer = Explorer { residents, engine, walk, outline, threads, actors, log, commuting, phases, obstacle };
    let step = explorer.run(limit);
    explorer.engine.hardware.chooser = chooser;
    explorer.walk.is_dead_end = explorer.residents.finished < geometry.blocks();
    step.map(|()| explorer.obstacle)
}

pub struct Explorer<'a, 'e> {
    pub residents: &'a mut Residents,
    pub engine: Engine<'e>,
    pub walk: &'a mut Walk,
    outline: &'e Outline,
    pub threads: usize,
    pub actors: Actors<'e>,
    pub log: Log,
    pub commuting: Commuting,
    /// By cluster and phase: what has arrived at its barrier.
    pub phases: FxHashMap<(usize, u32), Past>,
    pub obstacle: Option<Obstacle>,
}

impl Explorer<'_, '_> {
    fn run(&mut self, limit: u64) -> Step {
        self.residents.start_first_clusters(&mut self.engine)?;
        self.start_threads();
        while let Some(actor) = self.actors.next(self.threads) {
            let actors = self.actors.all.len();
            while matches!(self.actors.all[actor].state, State::Ready | State::Resumed)
                && self.actors.all.len() == actors
            {
                if self.log.now() >= limits::SEARCHED_EVENTS {
                    self.obstacle = Some(Obstacle::Events);
                }
                if self.obstacle.is_some() || self.engine.grid.spent >= limit {
                    return Ok(());
                }
                if actor < self.threads { self.step(actor)? } else { self.finish_operation(actor)? }
            }
        }
        Ok(())
    }

    pub fn start_threads(&mut self) {
        let (first_block, per_block) = (self.engine.grid.first_block, self.engine.grid.geometry.threads());
        for (index, warp) in self.residents.warps.iter().enumerate() {
            for lane in lanes(warp.live) {
                let number = (warp.id.block() - first_block) * per_block + warp.thread(1 << lane).in_block();
                let actor = &mut self.actors.all[number as usize];
                if actor.state == State::Unstarted {
                    (actor.state, actor.warp, actor.lane) = (State::Ready, index, lane);
                }
            }
        }
    }

    /// `None` if the thread is held, or has exited.
    pub fn site(&self, thread: usize) -> Option<Site> {
        let &Actor { warp, lane, .. } = &self.actors.all[thread];
        self.residents.warps[warp].paths.iter().find(|path| path.lanes >> lane & 1 == 1).map(|path| path.site)
    }

    /// The threads of the block or the cluster of `thread`, which has so many blocks.
    pub fn group(&self, thread: usize, blocks: u32) -> Range<usize> {
        let size = (blocks * self.engine.grid.geometry.threads()) as usize;
        span(thread / size, size)
    }

    /// Runs a thread's next instruction and the private work after it, unless the thread has reason to stop.
    fn step(&mut self, thread: usize) -> Step {
        let Some(site) = self.site(thread) else { unreachable!("a thread that is ready is on a path") };
        let actor = &mut self.actors.all[thread];
        let (warp, lane) = (&mut self.residents.warps[actor.warp], actor.lane);
        let op = &self.engine.program.code[site.pc as usize].op;
        let mut executor = Executor::new(self.engine.reborrow(), warp, site);
        let (op, mut footprint) = (executor.runs_next(lane).then_some(op), executor.footprint(lane));
        let awaited = match op {
            Some(&Op::WaitGroup { kind, pending, .. }) => executor.awaited(kind, pending, lane),
            _ => Vec::new(),
        };

        let position = Lane { warp, lane, site, calls: &self.engine.grid.calls };
        actor.laps.arrive(self.outline, position, &mut self.actors.advances);
        if std::mem::replace(&mut actor.state, State::Ready) != State::Resumed
            && let Some(Op::Latch { .. }) = op
            && let Some(end) = actor.laps.end_lap(position, &mut self.actors.advances)
        {
            match end {
                End::Idle(meetings) => actor.state = State::Spinning(meetings),
                End::Endless => self.obstacle = Some(Obstacle::Laps(site)),
            }
            return Ok(());
        }
        op.into_iter().for_each(|op| actor.add_pattern_touches(op, &mut footprint.touches));
        let is_awaited = |other: &Actor| other.operation.as_ref().is_some_and(|(own, _)| awaited.contains(own));
        if self.actors.all[self.threads..].iter().any(|other| other.state != State::Ended && is_awaited(other)) {
            self.actors.all[thread].state = State::Awaiting;
            return Ok(());
        }

        if let (Some(Op::Access(access)), Some(cell @ (place, size))) = (op, footprint.bytes)
            && access.semantics.scope.is_none()
        {
            self.commuting.observe(cell, None, &self.actors.all[thread].known, self.walk);
            // A plain load keeps later writes from overtaking the one that it reads.
            if access.action == Action::Load && self.log.has_written(cell) {
                footprint.touches.push(Touch::Memory { place, size, mode: Mode::Load, is_rigid: true });
            }
        }
        let finished = self.residents.finished;
        match footprint.touches[..] {
            [] => self.execute(thread, site, 1 << lane)?,
            [Touch::Convergence(..)] => self.converge(thread, site, footprint.touches)?,
            _ => self.synchronise(thread, site, op, footprint)?,
        }
        match op {
            _ if self.actors.all[thread].state == State::Asleep => {}
            Some(Op::Transfer(_)) => self.start_operations(thread),
            Some(op @ (Op::Collective(_) | Op::Barrier(_) | Op::Return | Op::Exit)) => {
                self.regroup(thread, op, finished)
            }
            Some(Op::Commit(_)) => self.actors.all[thread].laps.counts.effects += 1,
            _ => {}
        }
        Ok(())
    }

    /// `lanes` are the thread's own, and any that run one instruction with it.
    pub fn execute(&mut self, thread: usize, site: Site, lanes: Mask) -> Step {
        let actor = &mut self.actors.all[thread];
        let paths = &mut self.residents.warps[actor.warp].paths;
        paths.iter_mut().for_each(|path| path.lanes &= !lanes);
        paths.retain(|path| path.lanes != 0);
        let is_latch = matches!(self.engine.program.code[site.pc as usize].op, Op::Latch { .. });
        let instructions = if is_latch || !lanes.is_power_of_two() { 1 } else { u32::MAX };
        let mut bounds = RunBounds::new(instructions, self.outline.next_stop[site.pc as usize], Laps::Free);
        let (changes, timer_reads) = (self.engine.hardware.progress.changes, self.engine.hardware.progress.timer_reads);
        self.residents.run(&mut self.engine, actor.warp, Path { site, lanes, is_resting: false }, &mut bounds)?;
        actor.laps.counts.effects += self.engine.hardware.progress.changes - changes;
        actor.laps.counts.timer_reads += self.engine.hardware.progress.timer_reads - timer_reads;
        Ok(())
    }
}
