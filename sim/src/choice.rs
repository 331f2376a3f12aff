//! All that a run leaves open. Given the same answers, it does the same.

use crate::geometry::{Mask, Thread};

/// A question with a number for its answer. 0 is always allowed, and is the plainest.
#[derive(Clone, Copy, Debug)]
pub enum Choice<'a> {
    /// How many of a launch's first strong writes may overtake others, or be overtaken.
    FreeWrites,
    /// How a launch starts: 0 with ordinary turns, 1 with a warp and an event at a time, and 2 with a lane and an event.
    Opening { may_split_warps: bool },
    /// In the opening of a small launch: 1 if a runner's repeated accesses to cells of its own are no events.
    SkipRoutine,
    /// In an opening: which of these makes the next synchronising event.
    Runner { ready: &'a [Ready] },
    /// Which of the launches under way runs next.
    Launch { running: usize },
    /// Which of the warps that are not asleep runs next. If any are asleep, `awake` means one of those.
    Warp { awake: usize, asleep: usize },
    /// Which warp wakes: 0 for one whose polled location has changed, and 1 for the next in turn.
    Sleeper,
    /// How many instructions a turn has, after its first. `spent` is how many the launch has run.
    Turn { spent: u64 },
    /// 0 if the lanes that are furthest behind run, and otherwise which of a warp's paths strays ahead, from 1.
    Stray { paths: usize, spent: u64 },
    /// The mask of a straying path's lanes that stay behind.
    Stragglers { lanes: Mask },
    /// Which lane makes an instruction's first access. The rest follow in a circle.
    FirstLane,
    /// Which value a strong load sees: 0 for the newest, and up to `older` for those before it.
    Age { older: usize },
    /// Where a strong write lands: 0 after all others, and up to `places` for ever earlier places in their order.
    Overtake { places: usize },
    /// How many turns an asynchronous operation takes.
    Delay,
}

/// A warp or a lane that can run.
#[derive(Clone, Copy, Debug)]
pub struct Ready {
    /// Its first thread.
    pub runner: Thread,
    /// Whether its last lap polled and found nothing new.
    pub is_spinning: bool,
    pub cas: Option<NextCas>,
}

/// What a `cas` would do if it ran now.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum NextCas {
    Fails,
    Succeeds,
    /// It succeeds, although what the thread last read has changed since.
    SucceedsAfterChange,
}

pub trait Chooser: Send {
    /// A launch is about to ask its first question.
    fn begin_launch(&mut self) {}

    fn choose(&mut self, choice: Choice) -> usize;
}
