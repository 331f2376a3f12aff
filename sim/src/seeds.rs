//! Many schedules at once.

use std::ops::Range;

use rayon::prelude::*;

/// Calls `run` for each seed, on every core, and yields the results in the order of the seeds.
///
/// It works a batch at a time as it is read, so a caller that stops at the first fault wastes little.
pub fn each_seed<T: Send>(mut seeds: Range<u64>, run: impl Fn(u64) -> T + Sync) -> impl Iterator<Item = T> {
    let batches = std::iter::from_fn(move || {
        let batch: Vec<_> = seeds.by_ref().take(8 * rayon::current_num_threads()).collect();
        (!batch.is_empty()).then(|| batch.into_par_iter().with_max_len(1).map(&run).collect::<Vec<_>>())
    });
    batches.flatten()
}
