//! Judges the concurrent updates of one cell, whichever order they ran in.

use std::fmt::LowerHex;

use anyhow::{Result, ensure};

/// What a call was given, and the old value that it returned. Either all of a cell's calls return one, or none does.
pub type Call<Operand, V> = (Operand, Option<V>);

/// Fails unless some order of `calls` takes a cell from `first` to `last`. `next` is what a call does to a value.
///
/// Where nothing is returned, the calls give the same result in any order, unless one call `decides` it, as with a swap.
pub fn check_cell<V: Ord + Copy + LowerHex, Operand>(
    [first, last]: [V; 2],
    calls: impl Iterator<Item = Call<Operand, V>> + Clone,
    decides: bool,
    next: impl Fn(V, Operand) -> V,
) -> Result<()> {
    let mut operands = calls.clone().map(|(operand, _)| operand).peekable();
    if let Some((_, Some(_))) = calls.clone().next() {
        let steps = calls.filter_map(|(operand, old)| old.map(|old| (old, next(old, operand))));
        let is_explained = has_order(first, last, steps);
        ensure!(is_explained, "no order of the calls explains what they returned, and {last:#x} at the end");
    } else if decides && operands.peek().is_some() {
        ensure!(operands.any(|operand| next(first, operand) == last), "it ends as {last:#x}, which no call stored");
    } else {
        let total = operands.fold(first, next);
        ensure!(last == total, "{first:#x} became {last:#x}, not {total:#x}");
    }
    Ok(())
}

/// Whether `steps`, each the value that a call found and the value that it left, can be put in a row that leads from
/// `first` to `last`.
///
/// Each step is an edge, and such a row is an Eulerian trail. There is one if each value is entered as often as it is
/// left, and every edge can be reached from the start.
fn has_order<V: Ord + Copy>(first: V, last: V, steps: impl IntoIterator<Item = (V, V)>) -> bool {
    let mut edges = Vec::from_iter(steps.into_iter().chain([(last, first)]));
    edges.sort_unstable();
    let mut entered = Vec::from_iter(edges.iter().map(|edge| edge.1));
    entered.sort_unstable();
    if !edges.iter().map(|edge| edge.0).eq(entered) {
        return false;
    }
    let (mut reached, mut pending) = (vec![false; edges.len()], vec![first]);
    while let Some(value) = pending.pop() {
        let mut edge = edges.partition_point(|edge| edge.0 < value);
        while edge < edges.len() && edges[edge].0 == value && !std::mem::replace(&mut reached[edge], true) {
            pending.push(edges[edge].1);
            edge += 1;
        }
    }
    reached.into_iter().all(|reached| reached)
}

#[cfg(test)]
mod tests {
    /// Whether a cell can go from 1 to `last`, by calls with the operands 5, 3 and 9 that returned `olds`, if any.
    fn passes(next: fn(u8, u8) -> u8, decides: bool, olds: &[u8], last: u8) -> bool {
        let calls = [5, 3, 9].into_iter().enumerate().map(|(n, operand)| (operand, olds.get(n).copied()));
        super::check_cell([1, last], calls, decides, next).is_ok()
    }

    #[test]
    fn any_order_passes_and_nothing_else() {
        let add = |olds, last| passes(u8::wrapping_add, false, olds, last);
        assert!(add(&[1, 6, 9], 18) && add(&[13, 10, 1], 18) && add(&[], 18));
        assert!(!add(&[], 15) && !add(&[1, 6, 6], 15), "an update was lost");
        assert!(!add(&[1, 1, 9], 18), "two calls saw one value");
        assert!(!add(&[6, 9, 18], 18), "they returned the new values");

        let swap = |olds, last| passes(|_, new| new, true, olds, last);
        assert!(swap(&[9, 5, 1], 3) && swap(&[], 3) && !swap(&[], 1));
        let max = |olds| passes(u8::max, false, olds, 9);
        assert!(max(&[1, 5, 5]) && !max(&[1, 200, 5]), "the cell never held 200");
    }
}
