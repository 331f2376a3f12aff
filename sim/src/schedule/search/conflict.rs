//! Which steps do something else in the other order.

use crate::execute::{Mode, Touch};
use crate::memory::Place;

/// A place and a size.
pub type Cell = (Place, u32);

impl Touch {
    pub(super) fn cell(self) -> Option<Cell> {
        match self {
            Self::Memory { place, size, .. } => Some((place, size)),
            Self::Acquisition(cell) | Self::Offer(cell) => Some(cell),
            _ => None,
        }
    }
}

/// Why a step might wait for another.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Gain {
    Nothing,
    /// It could read the other's write.
    Value,
    /// The two do something else in the other order.
    Order,
    /// It could run together with the other.
    Company,
}

pub fn gain(waiter: &[Touch], other: &[Touch]) -> Gain {
    let gains = waiter.iter().flat_map(|&waiter| other.iter().map(move |&other| gain_from(waiter, other)));
    gains.max().unwrap_or(Gain::Nothing)
}

fn gain_from(waiter: Touch, other: Touch) -> Gain {
    let is_ordered = match (waiter, other) {
        (Touch::Memory { mode, is_rigid, .. }, Touch::Memory { mode: other_mode, is_rigid: is_other_rigid, .. }) => {
            let Some(is_same_shape) = waiter.cell().zip(other.cell()).and_then(|(a, b)| overlap(a, b)) else {
                return Gain::Nothing;
            };
            if is_same_shape && !is_rigid && !is_other_rigid {
                let could_read = matches!(mode, Mode::Load | Mode::Update) && other_mode != Mode::Load;
                return if could_read { Gain::Value } else { Gain::Nothing };
            }
            mode != Mode::Load || other_mode != Mode::Load
        }
        (
            Touch::SequentialFence { block, leaves_block },
            Touch::SequentialFence { block: other, leaves_block: also },
        ) => block == other || leaves_block && also,
        (Touch::Arrival(warp), Touch::Arrival(other)) => warp != other && warp.block() == other.block(),
        (Touch::Visit { seat }, Touch::EndOfBlock { seat: other }) => seat == other,
        (Touch::Acquisition(cell), Touch::Offer(other)) if cell == other => return Gain::Value,
        (Touch::Convergence(..), _) if waiter == other => return Gain::Company,
        _ => false,
    };
    if is_ordered { Gain::Order } else { Gain::Nothing }
}

/// If they overlap, whether they are the same bytes.
pub fn overlap((a, a_size): Cell, (b, b_size): Cell) -> Option<bool> {
    let overlaps = a.region == b.region && a.offset < b.offset + b_size && b.offset < a.offset + a_size;
    overlaps.then_some((a, a_size) == (b, b_size))
}

/// The start of each 16 aligned bytes that it reaches into.
pub fn granules((place, size): Cell) -> impl Iterator<Item = Place> {
    (place.offset / 16..(place.offset + size).div_ceil(16)).map(move |index| Place { offset: 16 * index, ..place })
}
