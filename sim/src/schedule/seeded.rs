//! Makes every choice at random, from a seed.

use super::strategy::{Hold, Strategy};
use crate::choice::{Choice, Chooser};
use crate::random::Random;

/// Following a write that may land late costs more, and a large launch has shown by then what they can show.
const FREE_WRITES: usize = 4096;
/// Likewise, since a stale value makes a spin go round again.
const OLDEST_VALUES: usize = 1000;

/// For this many instructions a launch is at its most erratic. A small test is all within them, and a large one has
/// shown by then what short turns can show.
pub fn is_erratic(spent: u64) -> bool {
    spent < 200_000
}

pub struct Seeded {
    random: Random,
    /// Whether turns are short, loads fresh and writes in order.
    is_lockstep: bool,
    habits: Habits,
}

/// These are drawn for each launch, so that seeds differ in kind.
struct Habits {
    longest_turn: usize,
    /// One turn in this many has strays.
    stray_period: usize,
    strategy: Strategy,
    hold: Option<Hold>,
    /// How many more accesses take the newest write or the oldest, and none between. Most bugs need only those.
    oldest_left: usize,
}

impl Habits {
    fn draw(random: &mut Random) -> Self {
        Self {
            longest_turn: random.choose(&[1, 3, 10, 40, 400]),
            stray_period: random.choose(&[2, 8, 64]),
            strategy: Strategy::draw(random),
            hold: (!random.one_in(3)).then(Hold::default),
            oldest_left: random.choose(&[0, OLDEST_VALUES, OLDEST_VALUES]),
        }
    }
}

impl Seeded {
    pub fn new(seed: u64, is_lockstep: bool) -> Self {
        let mut random = Random::new(seed);
        Self { habits: Habits::draw(&mut random), random, is_lockstep }
    }
}

impl Chooser for Seeded {
    fn begin_launch(&mut self) {
        self.habits = Habits::draw(&mut self.random);
    }

    fn choose(&mut self, choice: Choice) -> usize {
        let Self { random, is_lockstep, habits } = self;
        match choice {
            Choice::FreeWrites | Choice::Opening { .. } | Choice::Age { .. } | Choice::Overtake { .. }
                if *is_lockstep =>
            {
                0
            }
            Choice::FreeWrites => random.choose(&[0, FREE_WRITES]),
            Choice::Opening { may_split_warps: true } => random.choose(&[0, 0, 1, 2, 2, 2, 2]),
            Choice::Opening { may_split_warps: false } => random.choose(&[0, 1, 1]),
            Choice::SkipRoutine => random.choose(&[0, 1, 1, 1]),
            Choice::Runner { ready } => {
                let able =
                    habits.hold.as_mut().map_or_else(|| (0..ready.len()).collect(), |hold| hold.allow(ready, random));
                habits.strategy.pick(ready, able, random)
            }
            Choice::Launch { running } => random.below(running),
            // Those that sleep get few turns, so that the ones they wait for get on.
            Choice::Warp { awake, asleep } if asleep > 0 && random.one_in(8) => awake,
            Choice::Warp { awake, .. } => random.below(awake),
            Choice::Sleeper => random.one_in(4).into(),
            Choice::Turn { .. } if *is_lockstep => random.below(4),
            Choice::Turn { spent } => random.below(if is_erratic(spent) { habits.longest_turn } else { 4000 }),
            Choice::Stray { paths, spent } => {
                match random.one_in(habits.stray_period * if is_erratic(spent) { 1 } else { 4 }) {
                    true => 1 + random.below(paths),
                    false => 0,
                }
            }
            Choice::Stragglers { lanes } => (random.word() & lanes) as usize,
            Choice::FirstLane => random.below(32),
            Choice::Age { older } | Choice::Overtake { places: older } if habits.oldest_left > 0 => {
                habits.oldest_left -= 1;
                if random.one_in(3) { 0 } else { older }
            }
            Choice::Age { .. } | Choice::Overtake { .. } if random.one_in(2) => 0,
            Choice::Age { older } | Choice::Overtake { places: older } => random.below(older + 1),
            Choice::Delay => {
                let longest = random.choose(&[4, 50, 1000]);
                random.below(longest)
            }
        }
    }
}
