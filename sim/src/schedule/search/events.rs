//! The steps at which executions can differ.

use super::Decision;
use super::actors::{Actor, BlindRead, Postponed, State};
use super::commuting::{Family, family};
use super::explorer::{Explorer, Obstacle};
use super::log::{Outcome, Strong};
use crate::choice::{Choice, Chooser};
use crate::execute::{Deed, Footprint, Mode, Step, Touch};
use crate::geometry::{Mask, lanes};
use crate::program::{Action, Op, Site};
use crate::types::{Fence, Scope};

/// Each subset of the lanes that wait at an `activemask` is a way to go on.
const MOST_COMPANIONS: usize = 12;

/// Gives the age that the search has chosen.
pub struct Answer(pub usize);

impl Chooser for Answer {
    fn choose(&mut self, choice: Choice) -> usize {
        if matches!(choice, Choice::Age { .. } | Choice::Overtake { .. }) { self.0 } else { 0 }
    }
}

/// What a step is about to do.
#[derive(Default)]
struct Intent {
    access: Option<Strong>,
    acquires: Option<Scope>,
    is_atom: bool,
    family: Option<Family>,
}

impl Intent {
    fn of(op: Option<&Op>, first: Touch) -> Self {
        match (op, first) {
            (Some(Op::Access(own)), Touch::Memory { place, size, mode, is_rigid }) if own.semantics.scope.is_some() => {
                Self {
                    access: Some(Strong { cell: (place, size), mode, is_rigid }),
                    acquires: own.semantics.scope.filter(|_| own.semantics.acquires),
                    is_atom: matches!(own.action, Action::Atom(_)),
                    family: family(own, (place, size)).filter(|_| mode == Mode::BlindUpdate && !is_rigid),
                }
            }
            (Some(&Op::Fence(Fence::Memory { acquires: true, scope, .. })), _) => {
                Self { acquires: Some(scope), ..Self::default() }
            }
            _ => Self::default(),
        }
    }

    /// Whether it can take more from `read` than its thread has taken so far.
    fn pairs_with(&self, read: &BlindRead) -> bool {
        self.acquires > read.acquired && self.access.is_none_or(|access| access.cell == read.cell)
    }
}

impl Explorer<'_, '_> {
    /// Returns the step's number and the way that it takes, unless it waits.
    fn decide(&mut self, actor: usize, (ways, held): (usize, usize), touches: &[Touch]) -> Option<(u32, usize)> {
        let actor = &mut self.actors.all[actor];
        if let Some((step, Decision::Go(way))) = (ways > 0).then(|| self.walk.decide(ways, held)) {
            actor.laps.counts.forks += usize::from(way > 0);
            return Some((step, way as usize));
        }
        actor.postponed = Some(Postponed { touches: touches.to_vec(), time: Some(self.log.now()), wakers: Vec::new() });
        actor.laps.counts.waits += 1;
        actor.state = State::Asleep;
        None
    }

    fn record(&mut self, actor: usize, step: u32, touches: Vec<Touch>, outcome: Option<Outcome>) {
        let wakers = self.actors.all[actor].postponed.take().map(|postponed| postponed.wakers);
        self.actors.wake(self.log.now(), &touches);
        let Actor { past, known, .. } = &mut self.actors.all[actor];
        known.add(self.log.now());
        self.log.fork(&touches, past, wakers.as_deref(), self.walk);
        self.log.add(Some(step), touches, past, outcome);
    }

    pub fn synchronise(&mut self, thread: usize, site: Site, op: Option<&Op>, footprint: Footprint) -> Step {
        let Footprint { mut touches, ages, .. } = footprint;
        self.log.note_mixed_sizes(&mut touches);
        let (intent, ages) = (Intent::of(op, touches[0]), [&[0], &ages[..]].concat());
        let answers = Vec::from_iter((0..ages.len()).filter(|&answer| self.is_open(thread, &intent, ages[answer])));
        let run = intent.family.map_or(0, |family| self.commuting.run(family, self.log.writes(family.0)));
        let held = ages[1..].iter().take_while(|&&age| age <= run).count();
        let Some((step, way)) = self.decide(thread, (answers.len(), held), &touches) else { return Ok(()) };
        if answers[0] != 0 {
            // Overtaking may change what others read, and so hide the write that it could have waited for.
            self.walk.forks.push((step, Decision::Wait));
        }
        for cell in touches.iter().filter_map(|touch| touch.cell()) {
            self.commuting.observe(cell, intent.family, &self.actors.all[thread].known, self.walk);
        }
        intent.family.into_iter().for_each(|family| self.commuting.add(family, self.log.now(), step, held));

        self.engine.hardware.chooser = Box::new(Answer(answers[way]));
        self.execute(thread, site, 1 << self.actors.all[thread].lane)?;
        let (actor, deed) = (&mut self.actors.all[thread], self.engine.grid.trail.latest);
        actor
            .blind_reads
            .iter_mut()
            .filter(|read| intent.pairs_with(read))
            .for_each(|read| read.acquired = intent.acquires);
        let outcome = intent.access.map(|access @ Strong { cell, mode, .. }| {
            let is_change = matches!(deed, Some(Deed::Write { old, new, .. }) if old != Some(new));
            actor.laps.counts.effects += u64::from(is_change || mode == Mode::BlindUpdate);
            let read = BlindRead { cell, event: self.log.now(), acquired: None };
            actor.blind_reads.extend((intent.is_atom && mode == Mode::BlindUpdate).then_some(read));
            Outcome { access, age: ages[answers[way]], has_written: matches!(deed, Some(Deed::Write { .. })) }
        });
        self.record(thread, step, touches, outcome);
        Ok(())
    }

    /// A step that has waited for a value may take only an `age` that it could not have taken then.
    fn is_open(&self, thread: usize, intent: &Intent, age: usize) -> bool {
        let actor = &self.actors.all[thread];
        let Some(time) = actor.postponed.as_ref().and_then(|postponed| postponed.time) else { return true };
        let is_overtaken =
            |read: &BlindRead| intent.pairs_with(read) && self.log.is_overtaken(read.cell, read.event, time);
        intent.access.is_some_and(|access| access.is_rigid || self.log.is_new(access, age, time))
            || actor.blind_reads.iter().any(is_overtaken)
    }

    /// An `activemask`, which any of the lanes that wait there may run too.
    pub fn converge(&mut self, thread: usize, site: Site, touches: Vec<Touch>) -> Step {
        let waits_here =
            |&other: &usize| self.actors.all[other].postponed.as_ref().is_some_and(|own| own.touches == touches);
        let waiting = Vec::from_iter(self.group(thread, 1).filter(waits_here));
        if waiting.len() > MOST_COMPANIONS {
            self.obstacle = Some(Obstacle::Threads);
            return Ok(());
        }
        let Some((step, subset)) = self.decide(thread, (1 << waiting.len(), 0), &touches) else { return Ok(()) };
        let members = Vec::from_iter(lanes(subset as Mask).map(|index| waiting[index]).chain([thread]));
        let mut mask = 0;
        for &member in &members {
            let actor = &mut self.actors.all[member];
            (actor.state, actor.postponed, mask) = (State::Ready, None, mask | 1 << actor.lane);
        }
        self.execute(thread, site, mask)?;
        self.record(thread, step, touches, None);
        self.actors.meet(&members);
        Ok(())
    }

    pub fn start_operations(&mut self, issuer: usize) {
        self.commuting.observe_all(self.walk);
        for operation in self.engine.timed_operations() {
            let mut known = self.actors.all[self.threads..].iter().filter_map(|actor| actor.operation.as_ref());
            if !known.any(|(own, _)| *own == operation.0) {
                let past = self.actors.all[issuer].past.clone();
                self.actors.all.push(Actor {
                    state: State::Ready,
                    operation: Some(operation),
                    past,
                    ..Actor::default()
                });
            }
        }
    }

    pub fn finish_operation(&mut self, actor: usize) -> Step {
        let Some((operation, mut touches)) = self.actors.all[actor].operation.clone() else { return Ok(()) };
        self.log.note_mixed_sizes(&mut touches);
        let Some((step, _)) = self.decide(actor, (1, 0), &touches) else { return Ok(()) };
        self.commuting.observe_all(self.walk);
        self.engine.finish_operation(operation)?;
        self.record(actor, step, touches, None);
        self.actors.all[actor].state = State::Ended;
        let awaiting = self.actors.all.iter_mut().filter(|actor| actor.state == State::Awaiting);
        awaiting.for_each(|actor| actor.state = State::Ready);
        Ok(())
    }
}
