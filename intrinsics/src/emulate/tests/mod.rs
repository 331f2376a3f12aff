//! The device's emulation, run over the host's words. The host's `Atomic` does not use it, so these call it directly.

mod interleavings;
mod values;

use super::ordered;
use crate::{Global, Gpu, Relaxed, Space, Value, op::Operation};

/// Aligned for any value.
#[repr(align(16))]
struct Memory<T>(T);

/// Runs `Op` on `cells[index]` as the device would in the space `A`, and returns its result and the cells.
fn run_in<Op: Operation, A: Space, T: Value, const N: usize>(
    cells: [T; N],
    index: usize,
    operands: [T; 2],
) -> (T, [T; N]) {
    let mut memory = Memory(cells);
    // SAFETY: the cell and its word are inside `memory`, which no other thread has.
    let old = unsafe { ordered::<Op, T, Gpu, A, Relaxed>(memory.0.as_mut_ptr().add(index), operands) };
    (old, memory.0)
}

fn run<Op: Operation, T: Value, const N: usize>(cells: [T; N], index: usize, operand: T) -> (T, [T; N]) {
    run_in::<Op, Global, T, N>(cells, index, [operand; 2])
}
