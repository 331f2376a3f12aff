//! Picks the sample: few tests that between them have every instruction, op, type and lowering.

use std::collections::HashSet;

use super::scrambled;

/// Gives an item's traits, and whether to prefer it to others that have them.
pub type Describe<T> = fn(&T) -> (&[String], bool);

/// The traits that the sample has so far. A trait is what may make one test go wrong when others do not, such as its op
/// and type, or its spelling on this target.
#[derive(Default)]
pub struct Sampler(HashSet<String>);

impl Sampler {
    /// The items that bring a new trait, marked `true`, and the others. Both keep their order.
    pub fn split<T>(&mut self, items: Vec<T>, describe: Describe<T>) -> [(bool, Vec<T>); 2] {
        let mut visits = Vec::from_iter(0..items.len());
        visits.sort_by_cached_key(|&index| (!describe(&items[index]).1, scrambled(index)));
        let mut is_new = vec![false; items.len()];
        for index in visits {
            describe(&items[index]).0.iter().for_each(|it| is_new[index] |= self.0.insert(it.clone()));
        }
        let mut is_new = is_new.into_iter();
        let (sample, rest) = items.into_iter().partition(|_| is_new.next() == Some(true));
        [(true, sample), (false, rest)]
    }
}
