//! Ways to choose who makes the next synchronising event. Each is good at one kind of bug, so seeds mix them.

use rustc_hash::FxHashMap;

use crate::choice::{NextCas, Ready};
use crate::geometry::Thread;
use crate::random::Random;

/// A `cas` is held back for at most this many events.
const LONGEST_HOLD: u32 = 300;
const ANY: usize = usize::MAX;
const PERIODS_AND_DROPS: [(usize, usize); 8] =
    [(2, 1), (2, 2), (3, 1), (4, ANY), (10, 1), (10, ANY), (40, ANY), (2, ANY)];

pub enum Strategy {
    /// Anyone may be next, and keeps going for `burst` events on average.
    Bursts { burst: usize, last: Option<Thread> },
    /// The runner with the highest priority is next, and once in `period` events it drops to the lowest. This is PCT
    /// (Burckhardt and others, ASPLOS 2010), for a number of events that is not known. It finds a bug that needs one
    /// thread to stand still for long, and finds it most often if only one or two such `drops` are made.
    Priorities { period: usize, drops: usize, priorities: FxHashMap<Thread, i64>, lowest: i64 },
}

/// Keeps one runner from its `cas` until the value that it expects has left and come back.
#[derive(Default)]
pub struct Hold {
    held: Option<Thread>,
    has_left: bool,
    events: u32,
}

impl Strategy {
    pub fn draw(random: &mut Random) -> Self {
        match random.one_in(2) {
            true => Self::Bursts { burst: random.choose(&[1, 1, 2, 4]), last: None },
            false => {
                let (period, drops) = random.choose(&PERIODS_AND_DROPS);
                Self::Priorities { period, drops, priorities: FxHashMap::default(), lowest: 0 }
            }
        }
    }

    /// `able` are indices into `ready`, and it returns one of them.
    pub fn pick(&mut self, ready: &[Ready], mut able: Vec<usize>, random: &mut Random) -> usize {
        match self {
            Self::Bursts { burst, last } => {
                if able.iter().any(|&index| !ready[index].is_spinning) && !random.one_in(8) {
                    able.retain(|&index| !ready[index].is_spinning);
                }
                let same = able.iter().copied().find(|&index| Some(ready[index].runner) == *last);
                let next = same.filter(|_| !random.one_in(*burst)).unwrap_or_else(|| random.choose(&able));
                *last = Some(ready[next].runner);
                next
            }
            Self::Priorities { period, drops, priorities, lowest } => {
                let priority =
                    |&index: &usize| *priorities.entry(ready[index].runner).or_insert_with(|| random.word().into());
                let next = able.into_iter().max_by_key(priority).unwrap_or_default();
                let is_dropped = !ready[next].is_spinning && *drops > 0 && random.one_in(*period);
                *drops -= usize::from(is_dropped);
                if ready[next].is_spinning || is_dropped {
                    *lowest -= 1;
                    priorities.insert(ready[next].runner, *lowest);
                }
                next
            }
        }
    }
}

impl Hold {
    /// The indices of the runners that may go next.
    pub fn allow(&mut self, ready: &[Ready], random: &mut Random) -> Vec<usize> {
        if self.held.is_none() {
            let would_succeed = |ready: &&Ready| ready.cas.is_some_and(|cas| cas != NextCas::Fails);
            let held = ready.iter().filter(would_succeed).find(|_| random.one_in(2));
            *self = Self { held: held.map(|ready| ready.runner), ..Self::default() };
        }
        let (own, others): (Vec<_>, Vec<_>) =
            (0..ready.len()).partition(|&index| Some(ready[index].runner) == self.held);
        let cas = own.first().and_then(|&index| ready[index].cas);
        (self.events, self.has_left) = (self.events + 1, self.has_left || cas == Some(NextCas::Fails));
        let is_back = match cas {
            Some(NextCas::SucceedsAfterChange) => self.has_left,
            // It has probably come back with no harm done, and may do worse next time.
            Some(NextCas::Succeeds) => std::mem::take(&mut self.has_left) && random.one_in(4),
            Some(NextCas::Fails) | None => false,
        };
        if is_back || self.events > LONGEST_HOLD || others.iter().all(|&index| ready[index].is_spinning) {
            self.held = None;
            return if own.is_empty() { others } else { own };
        }
        others
    }
}
