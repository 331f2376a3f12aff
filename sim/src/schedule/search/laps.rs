//! Tells when a thread has been round a loop for nothing, and when a search could send it round for ever.

use std::ops::Range;

use crate::execute::{Calls, Warp};
use crate::limits;
use crate::program::{Loop, Outline, Site};

/// A thread at the head of a loop.
#[derive(Clone)]
struct Mark {
    registers: Vec<u64>,
    stack: Vec<u8>,
    counts: Counts,
}

/// What a thread has done so far.
#[derive(Clone, Copy, Default)]
pub struct Counts {
    /// Steps that another thread could tell from their absence.
    pub effects: u64,
    pub timer_reads: u64,
    /// Collectives and barriers.
    pub meetings: usize,
    /// Steps that have not gone the first way, and steps that have been put off.
    pub forks: usize,
    pub waits: usize,
}

/// Why a thread does not start another lap.
pub enum End {
    /// It is back where it was and has had no effect since. These are its meetings in between.
    Idle(Range<usize>),
    Endless,
}

struct Visit<'a> {
    context: u32,
    of: &'a Loop,
    laps: u64,
    /// Only laps that the search has brought about count against a limit, so a loop is not refused for being long.
    forked_laps: usize,
    /// The launch's count of advances, one lap ago.
    advances: u64,
    /// One lap ago, and at the last power of two, which finds a cycle of any length.
    marks: [Mark; 2],
}

/// The loops that one thread is in.
#[derive(Default)]
pub struct Laps<'a> {
    visits: Vec<Visit<'a>>,
    pub counts: Counts,
    /// The last context and instruction that it has reached. An unrolled loop gets on only in this way.
    furthest: (u32, u32),
}

/// One lane, and where it is.
#[derive(Clone, Copy)]
pub struct Lane<'a> {
    pub warp: &'a Warp,
    pub lane: usize,
    pub site: Site,
    pub calls: &'a Calls,
}

impl Lane<'_> {
    fn mark(self, of: &Loop, counts: Counts) -> Mark {
        let (Self { warp, lane, .. }, context) = (self, self.calls.context(self.site));
        let registers = of.state.iter().map(|&register| warp.registers[context.registers + register as usize][lane]);
        let stack = warp.stacks.get(lane).map(|stack| stack.values[..context.frame_end].to_vec());
        Mark { registers: registers.collect(), stack: stack.unwrap_or_default(), counts }
    }
}

impl<'a> Laps<'a> {
    /// For each instruction at which the thread stops.
    pub fn arrive(&mut self, outline: &'a Outline, lane: Lane, advances: &mut u64) {
        let site = lane.site;
        *advances += u64::from((site.context, site.pc) > self.furthest);
        self.furthest = self.furthest.max((site.context, site.pc));
        self.visits.retain(|visit| {
            let position = lane.calls.chain(site).find(|site| site.context == visit.context);
            position.is_some_and(|site| (visit.of.head..=visit.of.latch).contains(&site.pc))
        });
        for of in outline.loops_from(site.pc) {
            if self.position(site.context, of.latch).is_none() {
                let mark = lane.mark(of, self.counts);
                self.visits.push(Visit {
                    context: site.context,
                    of,
                    laps: 0,
                    forked_laps: 0,
                    advances: 0,
                    marks: [mark.clone(), mark],
                });
            }
        }
    }

    fn position(&self, context: u32, latch: u32) -> Option<usize> {
        self.visits.iter().position(|visit| (visit.context, visit.of.latch) == (context, latch))
    }

    /// At a latch.
    pub fn end_lap(&mut self, lane: Lane, advances: &mut u64) -> Option<End> {
        let index = self.position(lane.site.context, lane.site.pc)?;
        let visit = &mut self.visits[index];
        let now = lane.mark(visit.of, self.counts);
        let is_repeated = |mark: &Mark| {
            (&mark.registers, &mark.stack) == (&now.registers, &now.stack)
                && !(visit.of.reads_time && mark.counts.timer_reads != now.counts.timer_reads)
        };
        let idle = visit.marks.iter().find(|mark| mark.counts.effects == now.counts.effects && is_repeated(mark));
        let idle = idle.map(|mark| End::Idle(mark.counts.meetings..now.counts.meetings));
        let (is_fresh, before) = (!visit.marks.iter().any(is_repeated), visit.marks[0].counts);
        *advances += u64::from(is_fresh);
        let has_forked = before.forks != now.counts.forks;
        // A consumer waits in each lap, but its producer gets on meanwhile. Two that only undo each other do not.
        let has_waited_in_vain = before.waits != now.counts.waits && visit.advances == *advances;
        visit.forked_laps += usize::from(has_forked || has_waited_in_vain);
        visit.advances = *advances;
        visit.laps += 1;
        if visit.laps.is_power_of_two() {
            visit.marks[1] = now.clone();
        }
        visit.marks[0] = now;
        idle.or((visit.forked_laps > limits::FORKED_LAPS).then_some(End::Endless))
    }
}
