//! The threads of a launch that is searched, and its asynchronous operations.

use std::ops::Range;

use rustc_hash::FxHashMap;

use super::conflict::{Cell, Gain, gain};
use super::laps::Laps;
use super::log::Past;
use crate::execute::{Mode, Touch};
use crate::geometry::Thread;
use crate::program::Op;
use crate::types::{Fence, Scope};

#[derive(Clone, Default, PartialEq)]
pub enum State {
    #[default]
    Unstarted,
    Ready,
    /// Its step waits for another that changes it.
    Asleep,
    /// At a collective or a barrier.
    Held,
    /// For an asynchronous operation that is asleep.
    Awaiting,
    /// At the end of a lap that changed nothing, and that had these of its meetings.
    Spinning(Range<usize>),
    /// It is to go round again after all.
    Resumed,
    Ended,
}

/// A step that has been put off.
pub struct Postponed {
    pub touches: Vec<Touch>,
    /// When, if since then it has gained nothing but values. It must then take one of those.
    pub time: Option<usize>,
    /// The events that it has waited for.
    pub wakers: Vec<usize>,
}

/// A blind `atom`, which a later acquire can pair with.
pub struct BlindRead {
    pub cell: Cell,
    pub event: usize,
    /// The widest scope at which its thread has acquired since.
    pub acquired: Option<Scope>,
}

#[derive(Default)]
pub struct Actor<'a> {
    pub state: State,
    /// A thread's place among the resident warps.
    pub warp: usize,
    pub lane: usize,
    /// An asynchronous operation's name, and what it touches.
    pub operation: Option<(Thread, Vec<Touch>)>,
    pub past: Past,
    /// The part of that which surely happens before it in PTX's sense: its own events, and those before a block barrier.
    pub known: Past,
    pub postponed: Option<Postponed>,
    pub laps: Laps<'a>,
    /// The number of each of its meetings.
    pub meetings: Vec<usize>,
    pub blind_reads: Vec<BlindRead>,
    /// Whether it has come to a release or a releasing fence, which a later write may pass on.
    pub has_released: bool,
    /// The phases of its cluster's barrier that it has waited for.
    pub cluster_phases: u32,
}

impl Actor<'_> {
    /// Adds to the `touches` of its next instruction, so that a fence waits only for a write that could change what it takes.
    pub fn add_pattern_touches(&mut self, op: &Op, touches: &mut Vec<Touch>) {
        match (op, touches.first()) {
            (&Op::Fence(Fence::Memory { acquires, releases, scope, .. }), _) => {
                self.has_released |= releases;
                let paired = self.blind_reads.iter().filter(|read| acquires && read.acquired < Some(scope));
                touches.extend(paired.map(|read| Touch::Acquisition(read.cell)));
            }
            (Op::Access(access), Some(&Touch::Memory { place, size, mode, .. })) if mode != Mode::Load => {
                self.has_released |= access.semantics.releases;
                touches.extend((self.has_released || mode == Mode::Store).then_some(Touch::Offer((place, size))));
            }
            _ => {}
        }
    }
}

/// The launch's threads in order, and then its operations.
#[derive(Default)]
pub struct Actors<'a> {
    pub all: Vec<Actor<'a>>,
    /// How many threads took part in each meeting.
    meetings: Vec<usize>,
    /// How often a thread has reached new code, or ended a lap in a new state.
    pub advances: u64,
}

impl Actors<'_> {
    /// Operations go first, so that a thread finds one unfinished only if it has been put off.
    pub fn next(&mut self, threads: usize) -> Option<usize> {
        let can_run = |&index: &usize| matches!(self.all[index].state, State::Ready | State::Resumed);
        (threads..self.all.len()).chain(0..threads).find(can_run).or_else(|| self.resume_spinner())
    }

    /// A lap with a meeting in it can be left out only if all who met there have been round for nothing.
    fn resume_spinner(&mut self) -> Option<usize> {
        let idle = |actor: &Actor| match &actor.state {
            State::Spinning(range) => actor.meetings[range.clone()].to_vec(),
            _ => Vec::new(),
        };
        let mut counts = FxHashMap::<usize, usize>::default();
        self.all.iter().flat_map(idle).for_each(|meeting| *counts.entry(meeting).or_default() += 1);
        let is_needed = |actor: &Actor| idle(actor).iter().any(|meeting| counts[meeting] < self.meetings[*meeting]);
        let index = self.all.iter().position(is_needed)?;
        self.all[index].state = State::Resumed;
        Some(index)
    }

    /// None of `members` can go on without the others.
    pub fn meet(&mut self, members: &[usize]) {
        let past = self.joint_past(members.iter().copied());
        for &member in members {
            let actor = &mut self.all[member];
            actor.past.clone_from(&past);
            actor.meetings.push(self.meetings.len());
            actor.laps.counts.meetings += 1;
        }
        self.meetings.push(members.len());
    }

    /// For a block barrier.
    pub fn share_knowledge(&mut self, members: &[usize]) {
        let mut known = Past::default();
        members.iter().for_each(|&member| known.join(&self.all[member].known));
        members.iter().for_each(|&member| self.all[member].known.clone_from(&known));
    }

    pub fn joint_past(&self, members: impl Iterator<Item = usize>) -> Past {
        let mut past = Past::default();
        members.for_each(|member| past.join(&self.all[member].past));
        past
    }

    /// Wakes each step that has waited for an `event` like this.
    pub fn wake(&mut self, event: usize, touches: &[Touch]) {
        for actor in &mut self.all {
            let Some(postponed) = &mut actor.postponed else { continue };
            match gain(&postponed.touches, touches) {
                Gain::Nothing | Gain::Company => continue,
                Gain::Value => {}
                Gain::Order => postponed.time = None,
            }
            postponed.wakers.push(event);
            actor.state = State::Ready;
        }
    }
}
