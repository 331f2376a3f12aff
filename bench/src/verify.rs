//! Checks a kernel's results, whichever order its threads ran in.

use std::fmt::LowerHex;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use anyhow::{Result, ensure};
use bytemuck::{Pod, bytes_of, bytes_of_mut, pod_read_unaligned};
use launch::has_order;
use rayon::prelude::*;

use crate::model::{Ending, Model};

/// What a kernel left in memory.
pub struct Outcome {
    pub cells: Vec<u8>,
    /// The value that each operation returned, if the kernel uses it.
    pub returned: Option<Vec<u8>>,
}

/// A set of operations: number `i` applies operand `i` to cell `targets[i]`.
pub struct Expectation<'a> {
    model: &'a Model,
    targets: Vec<u32>,
    operands: Vec<u8>,
    /// The cells after a sequential run.
    sequential: Vec<u8>,
}

impl<'a> Expectation<'a> {
    pub fn new(model: &'a Model, cells: usize, targets: Vec<u32>, operands: Vec<u8>) -> Self {
        let mut sequential = model.initial.repeat(cells);
        (model.apply)(&mut sequential, &targets, &operands);
        Self { model, targets, operands, sequential }
    }

    pub fn verify(&self, outcome: &Outcome) -> Result<()> {
        match self.model.initial.len() {
            1 => self.verify_as::<u8>(outcome),
            2 => self.verify_as::<u16>(outcome),
            4 => self.verify_as::<u32>(outcome),
            8 => self.verify_as::<u64>(outcome),
            _ => self.verify_as::<u128>(outcome),
        }
    }

    fn verify_as<B: Bits>(&self, Outcome { cells, returned }: &Outcome) -> Result<()> {
        self.verify_cells::<B>(cells, returned.is_some())?;
        returned.as_ref().map_or(Ok(()), |returned| self.verify_returned::<B>(cells, returned))
    }

    fn verify_cells<B: Bits>(&self, cells: &[u8], returned: bool) -> Result<()> {
        if cells == self.sequential {
            return Ok(());
        }
        let excused = flags(self.cells());
        let explaining = self.steps().filter(|&(i, cell)| match self.model.ends_as {
            Ending::Fold => false,
            Ending::Operand => nth::<B>(&self.operands, i) == nth::<B>(cells, cell),
            Ending::Returned => returned,
        });
        explaining.for_each(|(_, cell)| excused[cell].store(true, Relaxed));
        for (cell, excused) in excused.iter().enumerate() {
            let (found, expected) = (nth::<B>(cells, cell), nth::<B>(&self.sequential, cell));
            ensure!(excused.load(Relaxed) || found == expected, "cell {cell} ends as {found:#x}, not {expected:#x}");
        }
        Ok(())
    }

    fn verify_returned<B: Bits>(&self, cells: &[u8], returned: &[u8]) -> Result<()> {
        let mut by_cell: Vec<_> = self.steps().map(|(i, cell)| (cell as u32, i as u32)).collect();
        by_cell.par_sort_unstable();
        let change = |&(_, i): &(u32, u32)| {
            let old = nth::<B>(returned, i as usize);
            let mut new = old;
            (self.model.apply)(bytes_of_mut(&mut new), &[0], bytes_of(&nth::<B>(&self.operands, i as usize)));
            (old, new)
        };
        by_cell.par_chunk_by(|a, b| a.0 == b.0).try_for_each(|calls| {
            let cell = calls[0].0 as usize;
            let is_explained = has_order(nth(&self.model.initial, 0), nth(cells, cell), calls.iter().map(change));
            ensure!(is_explained, "no order of the operations on cell {cell} returns these values");
            Ok(())
        })
    }

    /// Each operation's number and cell.
    fn steps(&self) -> impl ParallelIterator<Item = (usize, usize)> {
        self.targets.par_iter().map(|&cell| cell as usize).enumerate()
    }

    fn cells(&self) -> usize {
        self.sequential.len() / self.model.initial.len()
    }
}

/// An unsigned integer of the value's size.
trait Bits: Pod + Ord + LowerHex + Sync {}

impl<B: Pod + Ord + LowerHex + Sync> Bits for B {}

fn nth<B: Bits>(values: &[u8], index: usize) -> B {
    pod_read_unaligned(&values[index * size_of::<B>()..][..size_of::<B>()])
}

fn flags(count: usize) -> Vec<AtomicBool> {
    (0..count).map(|_| AtomicBool::new(false)).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Applies the operands 5, 3 and 9 to the first of two cells that start at 1.
    fn verify(apply: fn(u8, u8) -> u8, ends_as: Ending, cells: [u8; 2], returned: Option<[u8; 3]>) -> Result<()> {
        let model = Model::new(1, |_, _| 0, apply, ends_as);
        let outcome = Outcome { cells: cells.into(), returned: returned.map(Vec::from) };
        Expectation::new(&model, 2, vec![0, 0, 0], vec![5, 3, 9]).verify(&outcome)
    }

    fn add(cells: [u8; 2], returned: Option<[u8; 3]>) -> Result<()> {
        verify(u8::wrapping_add, Ending::Fold, cells, returned)
    }

    #[test]
    fn any_order_passes() {
        add([18, 1], Some([1, 6, 9])).unwrap();
        add([18, 1], Some([13, 10, 1])).unwrap();
        verify(|_, new| new, Ending::Operand, [3, 1], Some([9, 5, 1])).unwrap();
    }

    #[test]
    fn a_wrong_cell_fails() {
        assert_eq!(add([15, 1], None).unwrap_err().to_string(), "cell 0 ends as 0xf, not 0x12");
        assert_eq!(add([18, 0], None).unwrap_err().to_string(), "cell 1 ends as 0x0, not 0x1");
        assert!(verify(|_, new| new, Ending::Operand, [1, 1], None).is_err());
    }

    #[test]
    fn returning_the_new_value_or_one_value_twice_fails() {
        assert!(add([18, 1], Some([6, 9, 18])).is_err());
        assert!(add([18, 1], Some([1, 1, 9])).is_err());
    }

    #[test]
    fn an_ending_that_depends_on_the_order_must_follow_from_the_returned_values() {
        let halve_and_add = |cells, returned| verify(|old, new| old / 2 + new, Ending::Returned, cells, returned);
        halve_and_add([8, 1], Some([7, 9, 1])).unwrap();
        assert!(halve_and_add([9, 1], Some([7, 9, 1])).is_err());
        assert!(halve_and_add([8, 0], Some([7, 9, 1])).is_err());
        assert!(halve_and_add([8, 1], None).is_err());
    }

    #[test]
    fn returning_a_value_that_was_never_held_fails() {
        verify(u8::max, Ending::Fold, [9, 1], Some([1, 5, 5])).unwrap();
        assert!(verify(u8::max, Ending::Fold, [9, 1], Some([1, 200, 5])).is_err());
    }
}
