//! Seeded choices. A seed replays a run on any machine, so the generator is one whose stream is fixed.

use rand_xoshiro::Xoshiro256PlusPlus;
use rand_xoshiro::rand_core::{Rng, SeedableRng};

use crate::geometry::{Mask, lanes};

pub struct Random(Xoshiro256PlusPlus);

impl Random {
    pub fn new(seed: u64) -> Self {
        Self(Xoshiro256PlusPlus::seed_from_u64(seed))
    }

    pub fn word(&mut self) -> u32 {
        self.0.next_u32()
    }

    pub fn below(&mut self, bound: usize) -> usize {
        ((u64::from(self.word()) * bound as u64) >> 32) as usize
    }

    pub fn one_in(&mut self, n: usize) -> bool {
        self.below(n) == 0
    }

    pub fn choose<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.below(choices.len())]
    }

    /// The lanes of `mask`, from any one round to the one before. A GPU promises no order among an atomic's lanes.
    #[inline]
    pub fn lanes(&mut self, mask: Mask) -> impl Iterator<Item = usize> + use<> {
        let start = self.below(32);
        lanes(mask.rotate_right(start as u32)).map(move |lane| (lane + start) % 32)
    }

    pub fn fill(&mut self, bytes: &mut [u8]) {
        self.0.fill_bytes(bytes);
    }
}
