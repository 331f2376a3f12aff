//! How much work a measurement has, and how it is spread over cells.

use fastrand::Rng;
use serde::{Deserialize, Serialize};

use crate::kernels::shapes::{BINS, BLOCK, TILE};

/// The size of a checked run. Each figure is a power of two.
#[derive(Clone, Copy)]
pub struct Scale {
    /// In one pass over the keys and values.
    pub operations: usize,
    pub passes: usize,
    /// The cells of a layout in which no lanes of a warp share one.
    pub many: usize,
}

impl Scale {
    pub const GPU: Self = Self { operations: 1 << 22, passes: 1, many: 1 << 20 };
    /// The second pass checks the indexing that a GPU's timed runs rely on.
    pub const SIMULATOR: Self = Self { operations: BLOCK * TILE, passes: 2, many: BLOCK * TILE };
}

/// Operations pick among 1, 32 or [`BINS`] cells at random, or visit many cells in turn.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Layout {
    One,
    Few,
    Bins,
    InOrder,
    Scattered,
    /// A whole kernel has an input of its own. This is not one of [`Self::ALL`].
    Whole,
}

impl Layout {
    pub const ALL: [Self; 5] = [Self::One, Self::Few, Self::Bins, Self::InOrder, Self::Scattered];

    pub fn cells(self, scale: Scale) -> usize {
        match self {
            Self::One => 1,
            Self::Few => 32,
            Self::Bins => BINS,
            Self::InOrder | Self::Scattered | Self::Whole => scale.many,
        }
    }

    pub fn name(self, scale: Scale) -> String {
        match self {
            Self::InOrder => format!("2^{} in order", scale.many.ilog2()),
            Self::Scattered => format!("2^{} scattered", scale.many.ilog2()),
            Self::Whole => "its own".to_owned(),
            _ => self.cells(scale).to_string(),
        }
    }

    /// The cell of each operation of a pass.
    pub fn keys(self, scale: Scale) -> Vec<u32> {
        let (mut rng, cells) = (Rng::with_seed(2), self.cells(scale) as u32);
        if self <= Self::Bins {
            return (0..scale.operations).map(|_| rng.u32(..cells)).collect();
        }
        let mut keys = Vec::from_iter(0..cells);
        if self == Self::Scattered {
            rng.shuffle(&mut keys);
        }
        keys.repeat(scale.operations / scale.many)
    }
}
