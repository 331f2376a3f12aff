//! A case's operands, and whether its results agree with plain arithmetic. Values are bytes, as the kernels have them.
//!
//! An array is atomic only element by element, so here each element is a cell.

use std::fmt::LowerHex;

use anyhow::{Context, Result};
use bytemuck::{Pod, pod_read_unaligned};
use fastrand::Rng;
use launch::judge;
use launch::model::{Model, Op, Scalar};
use rayon::prelude::*;

use crate::cases::{Case, Operands};

impl Case {
    /// What a cell starts as, which the first operation changes.
    pub fn initial(&self) -> Vec<u8> {
        let scalar = Scalar::of(self.ty);
        let bits = match self.row.op {
            Op::Min => scalar.least() ^ scalar.ones(),
            Op::Max => scalar.least(),
            Op::And => scalar.ones(),
            Op::Mul => scalar.encode(1.0),
            _ => 0,
        };
        bits.to_le_bytes()[..self.ty.element().bytes()].to_vec()
    }

    /// The same on every run. A float sum of them is the same in any order.
    pub fn operands(&self, count: usize) -> Vec<u8> {
        let (scalar, size, mut rng) = (Scalar::of(self.ty), self.ty.element().bytes(), Rng::with_seed(1));
        // Positive floats are in the order of their bits.
        let (start, range) =
            if scalar.is_float() { (0, scalar.encode(f64::INFINITY)) } else { (scalar.least(), scalar.ones()) };
        let operand = |number: usize| match (self.row.operands, self.row.op) {
            (Operands::Rising, _) => start + range * number as u128 / count as u128,
            (Operands::SetOrClear, _) => (1 << rng.u8(..8)) ^ if rng.bool() { 0xff } else { 0 },
            (Operands::Straddling, _) => scalar.encode(f64::from(2 * rng.u8(1..=3) + 1) * 1024.0),
            (_, Op::Inc | Op::Dec) => 1000,
            (_, Op::Or) => 1 << rng.u32(..scalar.bits()),
            (_, Op::Mul) => scalar.encode(if rng.bool() { 1.0 } else { -1.0 }),
            // Half-precision sums round, so their operands are equal.
            (_, Op::Add) if scalar.is_float() => scalar.encode(if size == 2 { 1.0 } else { rng.u8(1..=3).into() }),
            _ if scalar.is_float() => scalar.encode(rng.f64() * 6e4 - 3e4),
            _ => (rng.u128(..) & scalar.ones()).max(1),
        };
        (0..count).map(operand).flat_map(|bits| bits.to_le_bytes().into_iter().take(size)).collect()
    }

    /// Checks what the `calls` left in the `cells`, and what they `returned`. Each call is a cell and its own number, and
    /// they are sorted. Each pass starts on the `operands` again.
    pub fn check(&self, calls: &[(u32, u32)], bytes: [&[u8]; 2], returned: Option<&[u8]>) -> Result<()> {
        // Narrow values sort faster.
        let check = [Self::check_as::<u8>, Self::check_as::<u16>, Self::check_as::<u32>, Self::check_as::<u64>];
        let check = check.get(self.ty.element().bytes().ilog2() as usize).copied();
        check.unwrap_or(Self::check_as::<u128>)(self, calls, bytes, returned)
    }

    fn check_as<B>(&self, calls: &[(u32, u32)], [operands, cells]: [&[u8]; 2], returned: Option<&[u8]>) -> Result<()>
    where
        B: Pod + Ord + LowerHex + Into<u128>,
    {
        let (size, scalar, initial) = (size_of::<B>(), Scalar::of(self.ty), self.initial());
        let nth = |bytes: &[u8], n: u32| -> B { pod_read_unaligned(&bytes[n as usize * size % bytes.len()..][..size]) };
        let next = |old: B, operand: B| {
            let operand = operand.into();
            let clears = self.row.operands == Operands::SetOrClear && !operand.is_power_of_two();
            let model = Model { op: if clears { Op::And } else { self.row.op }, scalar, flushes: false };
            let operands = if model.op == Op::Cas { [0, operand] } else { [operand, 0] };
            nth(&(0..self.row.burst).fold(old.into(), |old, _| model.next(old, operands)).to_le_bytes(), 0)
        };
        let failure = (0..(cells.len() / size) as u32).into_par_iter().find_map_first(|cell| {
            let own = calls[calls.partition_point(|call| call.0 < cell)..].iter().take_while(|call| call.0 == cell);
            let own = own.map(|&(_, n)| (nth(operands, n), returned.map(|returned| nth(returned, n))));
            let decides = matches!(self.row.op, Op::Swap | Op::Cas);
            let verdict = judge::check_cell([nth(&initial, 0), nth(cells, cell)], own, decides, next);
            verdict.with_context(|| format!("cell {cell}")).err()
        });
        failure.map_or(Ok(()), Err)
    }
}

#[test]
fn a_wrong_cell_or_returned_value_fails() {
    let add = crate::cases::CASES.iter().find(|case| case.name == "atomic_add_u8_used").unwrap();
    let check = |cells: [u8; 3], returned| add.check(&[(0, 1), (1, 0), (1, 2)], [&[5, 3, 9], &cells], returned);
    check([3, 14, 0], Some(&[9, 0, 0])).unwrap();
    assert_eq!(format!("{:#}", check([3, 14, 1], None).unwrap_err()), "cell 2: 0x0 became 0x1, not 0x0");
    assert!(check([3, 5, 0], None).is_err() && check([3, 14, 0], Some(&[0, 0, 0])).is_err());
}
