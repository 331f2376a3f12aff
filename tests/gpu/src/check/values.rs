//! The operands that the checks use.

use fastrand::Rng;
use launch::model::Scalar;

use crate::plan::Op;

/// The values at which an implementation is most likely to be wrong.
pub fn edges(scalar: Scalar) -> Vec<u128> {
    let (ones, sign, half) = (scalar.ones(), scalar.sign(), 1 << (scalar.bits() / 2));
    let mut values = if scalar.is_float() {
        let [one, infinity, nan] = [1.0, f64::INFINITY, f64::NAN].map(|value| scalar.encode(value));
        let least_normal = infinity & infinity.wrapping_neg();
        let positive = [0, 1, least_normal, one, infinity, nan & !sign];
        // Sums that are subnormal, that round, and that overflow, and a signalling NaN.
        let others = [least_normal - 1, least_normal + 1, one + 1, scalar.encode(-2.5), infinity - 1, infinity + 1];
        positive.into_iter().flat_map(|value| [value, value | sign]).chain(others).collect()
    } else {
        // A carry or a comparison between the two halves shows at `half`.
        Vec::from([0, 1, 2, half - 1, half, sign - 1, sign, ones - 1, ones, u128::MAX / 7].map(|value| value & ones))
    };
    values.sort_unstable();
    values.dedup();
    values
}

/// Draws values for up to 256 threads that share a cell, such that their order does not change a fold's result.
pub struct Draw {
    op: Op,
    scalar: Scalar,
    edges: Vec<u128>,
}

impl Draw {
    pub fn new(op: Op, scalar: Scalar) -> Self {
        Self { op, scalar, edges: edges(scalar) }
    }

    pub fn initial(&self, rng: &mut Rng) -> u128 {
        match self.op {
            Op::Add | Op::Sub if self.scalar.is_float() => 0,
            Op::Mul => self.scalar.encode(3.0),
            Op::And => self.scalar.ones(),
            Op::Or => 0,
            _ => self.edge(rng),
        }
    }

    pub fn operand(&self, rng: &mut Rng) -> u128 {
        let Self { op, scalar, .. } = *self;
        match op {
            // Every partial sum is a whole number up to 256, which even `bf16` holds exactly.
            Op::Add | Op::Sub if scalar.is_float() => scalar.encode(if rng.u8(..4) == 0 { -1.0 } else { 1.0 }),
            // Few enough powers of two that no partial product leaves the range of `f16`, and no even integer.
            Op::Mul if scalar.is_float() => scalar.encode(*[2.0, 0.5, 1.0].get(rng.usize(..48)).unwrap_or(&-1.0)),
            Op::Mul => rng.u128(..) & scalar.ones() | 1,
            Op::And => scalar.ones() ^ 1 << rng.u32(..scalar.bits()),
            Op::Or => 1 << rng.u32(..scalar.bits()),
            Op::Inc | Op::Dec => 200,
            Op::Cas => self.edge(rng),
            Op::Min | Op::Max | Op::Minimum | Op::Maximum if rng.u8(..64) == 0 => self.edge(rng),
            _ => rng.u128(..) & scalar.ones(),
        }
    }

    pub fn edge(&self, rng: &mut Rng) -> u128 {
        self.edges[rng.usize(..self.edges.len())]
    }
}
