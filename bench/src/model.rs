//! What an operation should do, in plain arithmetic.

use bytemuck::{Pod, bytes_of, pod_read_unaligned};
use fastrand::Rng;

/// An operation on cells of some type, with values as bytes.
pub struct Model {
    pub initial: Vec<u8>,
    /// Makes that many operands, the same on every run.
    pub operands: Box<dyn Fn(usize) -> Vec<u8> + Sync>,
    pub apply: Box<Apply>,
    pub ends_as: Ending,
}

/// Takes cells, targets and operands, and applies operand `i` to cell `targets[i]`, in sequence.
type Apply = dyn Fn(&mut [u8], &[u32], &[u8]) + Sync;

/// What a cell holds in the end, whichever order the threads ran in.
#[derive(Clone, Copy, PartialEq)]
pub enum Ending {
    /// The result of applying all its operands in sequence.
    Fold,
    /// Any one of its operands.
    Operand,
    /// Whatever the values that its operations returned lead to.
    Returned,
}

impl Model {
    /// `operand` also gets the share of the operands that come before it. `next` gives a cell's next value, from its
    /// old value and an operand.
    pub fn new<T: Pod>(
        initial: T,
        operand: impl Fn(&mut Rng, f64) -> T + Sync + 'static,
        next: fn(T, T) -> T,
        ends_as: Ending,
    ) -> Self {
        let operands = move |count| {
            let mut rng = Rng::with_seed(1);
            let mut bytes = Vec::with_capacity(count * size_of::<T>());
            (0..count).for_each(|i| bytes.extend_from_slice(bytes_of(&operand(&mut rng, i as f64 / count as f64))));
            bytes
        };
        let apply = move |cells: &mut [u8], targets: &[u32], operands: &[u8]| {
            for (&target, operand) in targets.iter().zip(operands.chunks_exact(size_of::<T>())) {
                let cell = &mut cells[target as usize * size_of::<T>()..][..size_of::<T>()];
                let value = next(pod_read_unaligned(cell), pod_read_unaligned(operand));
                cell.copy_from_slice(bytes_of(&value));
            }
        };
        Self { initial: bytes_of(&initial).to_vec(), operands: Box::new(operands), apply: Box::new(apply), ends_as }
    }
}
