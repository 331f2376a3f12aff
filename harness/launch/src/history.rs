//! Judges what concurrent updates of one cell returned, whichever order they ran in.

/// Whether `steps`, each the value that a call found and the value that it left, can be put in a row that leads from
/// `first` to `last`.
///
/// Each step is an edge, and such a row is an Eulerian trail. There is one if each value is entered as often as it is
/// left, and every edge can be reached from the start.
pub fn has_order<V: Ord + Copy>(first: V, last: V, steps: impl IntoIterator<Item = (V, V)>) -> bool {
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

#[test]
fn a_history_needs_an_order_of_its_calls() {
    assert!(has_order(10, 17, [(13, 17), (12, 13), (10, 12)]));
    assert!(!has_order(10, 14, [(10, 14), (10, 12)]), "an update was lost");
    assert!(!has_order(10, 16, [(10, 14), (10, 12)]), "two calls saw one value");
    assert!(!has_order(5, 6, [(5, 6), (9, 9)]), "the cell never held 9");
}
