//! The cases: which kernels do which operation, on which operands.

use std::ops::{BitAnd, BitOr, BitXor};

use bench_kernels::Kernel;
use bytemuck::Pod;
use fastrand::Rng;
use half::{bf16, f16};

use crate::model::{Ending, Model};

/// One operation on one type.
pub struct Case {
    pub kernels: &'static [Kernel],
    /// Of one element, where the type is an array: that is atomic only element by element.
    pub model: Model,
    /// The most operations on one cell of global memory.
    pub operations_per_cell: usize,
    /// How often a thread repeats its operation. The model treats the repeats as one.
    pub burst: usize,
}

impl Case {
    /// The elements in a value.
    pub fn lanes(&self) -> usize {
        self.kernels[0].value_size / self.model.initial.len()
    }

    /// For a CAS loop whose cell keeps changing: its time grows with the square of the threads on a cell.
    fn retrying(self) -> Self {
        Self { operations_per_cell: 1 << 9, ..self }
    }
}

fn case(kernels: &'static [Kernel], model: Model) -> Case {
    Case { kernels, model, operations_per_cell: 1 << 20, burst: 1 }
}

fn fold<T: Pod>(kernels: &'static [Kernel], initial: T, operand: fn(&mut Rng) -> T, apply: fn(T, T) -> T) -> Case {
    case(kernels, Model::new(initial, operand, apply, Ending::Fold))
}

fn exch<T: Pod>(kernels: &'static [Kernel], operand: fn(&mut Rng) -> T) -> Case {
    case(kernels, Model::new(T::zeroed(), operand, |_, new| new, Ending::Operand))
}

/// Every thread tries to claim an empty slot, as in a hash table.
fn cas<T: Pod + Eq>(kernels: &'static [Kernel], operand: fn(&mut Rng) -> T) -> Case {
    let apply = |old, new| if old == T::zeroed() { new } else { old };
    case(kernels, Model::new(T::zeroed(), operand, apply, Ending::Operand))
}

/// A small whole number, so that a cell's sum is exact in any order.
fn small<T: From<u8>>(rng: &mut Rng) -> T {
    rng.u8(1..=3).into()
}

/// A float of either sign.
fn real(rng: &mut Rng) -> f64 {
    rng.f64() * 2e6 - 1e6
}

#[rustfmt::skip]
pub fn all() -> Vec<Case> {
    use bench_kernels::*;
    const LIMIT: u32 = 1000;
    vec![
        fold(add_u32, 0,         |r| r.u32(..), u32::wrapping_add),
        fold(sub_u32, 0,         |r| r.u32(..), u32::wrapping_sub),
        fold(inc_u32, 0,         |_| LIMIT,     |old, limit| if old >= limit { 0 } else { old + 1 }),
        fold(dec_u32, 0,         |_| LIMIT,     |old, limit| if old == 0 || old > limit { limit } else { old - 1 }),
        fold(min_u32, u32::MAX,  |r| r.u32(..), u32::min),
        fold(max_u32, 0,         |r| r.u32(..), u32::max),
        fold(min_i32, i32::MAX,  |r| r.i32(..), i32::min),
        fold(max_i32, i32::MIN,  |r| r.i32(..), i32::max),
        fold(and_u32, u32::MAX,  |r| r.u32(..), u32::bitand),
        fold(or_u32,  0,         |r| r.u32(..), u32::bitor),
        fold(xor_u32, 0,         |r| r.u32(..), u32::bitxor),
        exch(exch_u32,           |r| r.u32(..)),
        cas(cas_u32,             |r| r.u32(1..)),

        fold(add_u64, 0,         |r| r.u64(..), u64::wrapping_add),
        fold(min_u64, u64::MAX,  |r| r.u64(..), u64::min),
        fold(max_u64, 0,         |r| r.u64(..), u64::max),
        fold(min_i64, i64::MAX,  |r| r.i64(..), i64::min),
        fold(max_i64, i64::MIN,  |r| r.i64(..), i64::max),
        fold(and_u64, u64::MAX,  |r| r.u64(..), u64::bitand),
        fold(or_u64,  0,         |r| r.u64(..), u64::bitor),
        fold(xor_u64, 0,         |r| r.u64(..), u64::bitxor),
        exch(exch_u64,           |r| r.u64(..)),
        cas(cas_u64,             |r| r.u64(1..)),

        cas(cas_u16,             |r| r.u16(1..)),
        exch(exch_u128,          |r| r.u128(..)),
        cas(cas_u128,            |r| r.u128(1..)),
        exch(exch_f32,           |r| real(r) as f32),

        fold(add_u32_sys, 0,          |r| r.u32(..), u32::wrapping_add),
        fold(add_f32,     0f32,       small,         |a, b| a + b),
        fold(add_f64,     0f64,       small,         |a, b| a + b),
        fold(add_f32x2,   0f32,       small,         |a, b| a + b),
        fold(add_f32x4,   0f32,       small,         |a, b| a + b),
        // Half-precision sums round, so only equal operands give one answer in every order.
        fold(add_f16,     f16::ZERO,  |_| f16::ONE,  |a, b| a + b).retrying(),
        fold(add_bf16,    bf16::ZERO, |_| bf16::ONE, |a, b| a + b).retrying(),
        fold(add_f16x2,   f16::ZERO,  |_| f16::ONE,  |a, b| a + b),
        fold(add_bf16x2,  bf16::ZERO, |_| bf16::ONE, |a, b| a + b),

        fold(atomic_add_u32,         0,        |r| r.u32(..),      u32::wrapping_add),
        fold(atomic_add_u32_acq_rel, 0,        |r| r.u32(..),      u32::wrapping_add),
        fold(atomic_add_u32_seq_cst, 0,        |r| r.u32(..),      u32::wrapping_add),
        fold(atomic_add_f32,         0f32,     small,              |a, b| a + b),
        fold(atomic_min_i64,         i64::MAX, |r| r.i64(..),      i64::min),
        fold(atomic_or_u8,           0,        |r| 1 << r.u8(..8), u8::bitor),
        fold(atomic_add_u8,          0,        |r| r.u8(1..),      u8::wrapping_add).retrying(),
        fold(atomic_max_i16,         i16::MIN, |r| r.i16(..),      i16::max),
        fold(atomic_max_f32,         f32::MIN, |r| real(r) as f32, f32::max),
        fold(atomic_max_f64,         f64::MIN, real,               f64::max),

        fold(warp_add_u32, 0,    |r| r.u32(..), u32::wrapping_add),
        fold(warp_add_u64, 0,    |r| r.u64(..), u64::wrapping_add),
        fold(warp_add_f32, 0f32, small,         |a, b| a + b),
        fold(warp_add_f64, 0f64, small,         |a, b| a + b),
        Case {
            burst: BURST,
            ..fold(warp_burst_f32, 0f32, small, |a, b| a + b * BURST as f32)
        },
    ]
}
