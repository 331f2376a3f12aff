//! Tells a spin from a long computation.
//!
//! A lane *spins* if it ends two laps of a loop in the same state, counting only what decides the loop's behaviour.
//! It is *stuck* if no memory changed between them. Its spin is *endless* if only stuck lanes ran between them.

use crate::execute::Calls;
use crate::geometry::{Mask, lanes};
use crate::memory::Place;
use crate::program::Site;

/// A loop that polls nothing is looked at once in this many laps.
const LAPS_PER_SAMPLE: u32 = 64;
/// A loop that is not seen to spin still lets other lanes run: once in this many laps, or sooner if it polls.
const LAPS_PER_REST: u32 = 1 << 16;
const POLLING_LAPS_PER_REST: u32 = 4;
/// A spin that counts its tries in a way that matters never repeats. It is given up after this much work with no
/// advance: by each warp that can run, and by all together.
const POLLS_BY_EACH: u64 = 1 << 10;
const INSTRUCTIONS_BY_EACH: u64 = 1 << 19;
const INSTRUCTIONS_BY_ALL: u64 = 1 << 27;

/// Counts of what happens in the launch, to tell whether anything has.
#[derive(Default)]
pub struct Progress {
    /// Anything that could change what a thread reads.
    changes: u64,
    /// Those changes that a spin does not make: a plain write of somewhere new, or a thread's exit.
    advances: u64,
    /// Runs of lanes that are not stuck.
    lively_runs: u64,
    instructions_since_advance: u64,
    timer_reads_since_change: u64,
}

impl Progress {
    #[inline]
    pub fn change(&mut self) {
        (self.changes, self.timer_reads_since_change) = (self.changes + 1, 0);
    }

    #[inline]
    pub fn advance(&mut self) {
        self.change();
        (self.advances, self.instructions_since_advance) = (self.advances + 1, 0);
    }

    pub fn read_timer(&mut self) {
        self.timer_reads_since_change += 1;
    }

    /// How many there have been with nothing else happening.
    pub fn idle_timer_reads(&self) -> u64 {
        self.timer_reads_since_change
    }

    pub fn is_exhausted(&self) -> bool {
        self.instructions_since_advance >= INSTRUCTIONS_BY_ALL
    }
}

/// What one strong read by a warp found.
#[derive(Clone, Copy)]
pub struct Poll {
    pub site: Site,
    pub lanes: Mask,
    /// Of one lane.
    pub place: Place,
    digest: u64,
}

impl Poll {
    pub fn new(site: Site, lanes: Mask, place: Place) -> Self {
        Self { site, lanes, place, digest: 0 }
    }

    #[inline]
    pub fn add(&mut self, place: Place, value: u128) {
        let both = (value as u64).wrapping_mul(0x9e37_79b9_7f4a_7c15) ^ u64::from(place.offset);
        self.digest = self.digest.wrapping_add(both);
    }
}

/// Something that holds only while the counts that it was noted under stay the same.
#[derive(Default)]
struct Dated<Date, T>(Date, T);

impl<Date: PartialEq, T: Default + Copy> Dated<Date, T> {
    fn get(&self, now: Date) -> T {
        if self.0 == now { self.1 } else { T::default() }
    }

    fn get_mut(&mut self, now: Date) -> &mut T {
        if self.0 != now {
            *self = Self(now, T::default());
        }
        &mut self.1
    }
}

#[derive(Clone, Copy, Default)]
struct Sample {
    fingerprint: u64,
    changes: u64,
    lively_runs: u64,
    /// How many later samples have differed.
    age: u32,
}

/// A loop that lanes are in.
struct Watch {
    latch: Site,
    lanes: Mask,
    laps: u32,
    due: Mask,
    sampled: Mask,
    samples: Option<Box<[Sample; 32]>>,
}

#[derive(Default)]
pub struct Spin {
    watches: Vec<Watch>,
    /// The latest last.
    recent: Vec<Poll>,
    /// Lanes whose strong read in this lap found what a recent one did.
    polling: Mask,
    polls: Dated<u64, u64>,
    instructions: Dated<u64, u64>,
    stuck: Dated<u64, Mask>,
    endless: Dated<(u64, u64), Mask>,
}

impl Spin {
    pub fn read(&mut self, poll: Poll) {
        const REMEMBERED: usize = 8;
        let repeated =
            self.recent.iter().position(|earlier| earlier.site == poll.site && earlier.digest == poll.digest);
        self.polling |= if repeated.is_some() { poll.lanes } else { 0 };
        if let Some(index) = repeated.or((self.recent.len() == REMEMBERED).then_some(0)) {
            self.recent.remove(index);
        }
        self.recent.push(poll);
    }

    pub fn last_poll(&self, lanes: Mask) -> Option<Poll> {
        self.recent.iter().rfind(|poll| poll.lanes & lanes != 0).copied()
    }

    /// The outermost loop in which these lanes were seen to repeat themselves, or else any that they are in.
    pub fn latch(&self, lanes: Mask) -> Option<Site> {
        let watches = self.watches.iter().filter(|watch| watch.lanes & lanes != 0);
        watches.max_by_key(|watch| (watch.sampled & lanes != 0, watch.laps)).map(|watch| watch.latch)
    }

    #[inline]
    pub fn run(&self, lanes: Mask, progress: &mut Progress) {
        progress.lively_runs += u64::from(lanes & !self.stuck.get(progress.changes) != 0);
    }

    #[inline]
    pub fn spend(&mut self, instructions: u32, progress: &mut Progress) {
        *self.instructions.get_mut(progress.advances) += u64::from(instructions);
        progress.instructions_since_advance += u64::from(instructions);
    }

    pub fn is_endless(&self, lanes: Mask, progress: &Progress) -> bool {
        lanes & !self.endless.get((progress.changes, progress.lively_runs)) == 0
    }

    pub fn is_exhausted(&self, progress: &Progress) -> bool {
        self.polls.get(progress.advances) >= POLLS_BY_EACH
            && self.instructions.get(progress.advances) >= INSTRUCTIONS_BY_EACH
    }

    /// Notes that `path` has ended a lap. True if it should let other lanes run.
    #[inline]
    pub fn lap(
        &mut self,
        latch: Site,
        path: Mask,
        calls: &Calls,
        progress: &mut Progress,
        fingerprint: impl FnMut(usize) -> u64,
    ) -> bool {
        let index = self.watch(latch, path, calls);
        let (watch, polling) = (&mut self.watches[index], self.polling & path);
        watch.laps = watch.laps.wrapping_add(1);
        let must_rest = watch.laps.is_multiple_of(if polling == 0 { LAPS_PER_REST } else { POLLING_LAPS_PER_REST });
        watch.due |= if watch.laps.is_multiple_of(LAPS_PER_SAMPLE) { Mask::MAX } else { polling };
        if polling != 0 {
            self.polling &= !path;
            *self.polls.get_mut(progress.advances) += 1;
        }
        let due = watch.due & path;
        due != 0 && self.sample(index, due, progress, fingerprint) == path || must_rest
    }

    /// Lanes at a latch have left the loops that end before it, and will start those afresh.
    #[inline]
    fn watch(&mut self, latch: Site, path: Mask, calls: &Calls) -> usize {
        if !matches!(&self.watches[..], [only] if only.latch == latch) {
            self.watches.retain_mut(|watch| {
                if calls.order(watch.latch, latch).is_lt() {
                    (watch.lanes, watch.sampled) = (watch.lanes & !path, watch.sampled & !path);
                }
                watch.lanes != 0
            });
        }
        let index = self.watches.iter().position(|watch| watch.latch == latch).unwrap_or_else(|| {
            self.watches.push(Watch { latch, lanes: 0, laps: 0, due: 0, sampled: 0, samples: None });
            self.watches.len() - 1
        });
        self.watches[index].lanes |= path;
        index
    }

    /// Returns the lanes that spin.
    fn sample(
        &mut self,
        index: usize,
        due: Mask,
        progress: &Progress,
        mut fingerprint: impl FnMut(usize) -> u64,
    ) -> Mask {
        let (watch, &Progress { changes, lively_runs, .. }) = (&mut self.watches[index], progress);
        let (samples, mut spinning) = (watch.samples.get_or_insert_default(), 0);
        for lane in lanes(due) {
            let (bit, earlier) = (1 << lane, samples[lane]);
            let now = Sample { fingerprint: fingerprint(lane), changes, lively_runs, age: 0 };
            let (is_known, is_quiet) = (watch.sampled & bit != 0, earlier.changes == changes);
            samples[lane] = if is_known && earlier.fingerprint == now.fingerprint {
                spinning |= bit;
                *self.stuck.get_mut(changes) |= if is_quiet { bit } else { 0 };
                *self.endless.get_mut((changes, lively_runs)) |=
                    if is_quiet && earlier.lively_runs == lively_runs { bit } else { 0 };
                Sample { age: earlier.age, ..now }
            } else if is_known && is_quiet {
                // Brent's way to find a cycle of any length: keep each sample twice as long as the last.
                let age = earlier.age.saturating_add(1);
                Sample { age, ..if age.is_power_of_two() { now } else { earlier } }
            } else {
                now
            };
        }
        (watch.sampled, watch.due) = (watch.sampled | due, watch.due & !due);
        spinning
    }
}
