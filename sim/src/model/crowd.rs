//! The threads that did one thing, and when: one stamp for a warp's lanes, however many warps there are.

use hashbrown::HashTable;

use super::clock::{Known, Stamp, Time};
use crate::geometry::WarpId;

pub struct Crowd {
    first: Stamp,
    rest: Option<Box<Rest>>,
}

struct Rest {
    stamps: HashTable<Stamp>,
    lowest: WarpId,
    highest: WarpId,
    latest: Time,
    /// A clock that covers every member, so that its copies need not look at each.
    covered_by: Option<Known>,
}

#[inline]
fn hash(stamp: &Stamp) -> u64 {
    u64::from(stamp.warp.0).wrapping_mul(0x9e37_79b9_7f4a_7c15).rotate_left(26)
}

impl Crowd {
    pub fn new(first: Stamp) -> Self {
        Self { first, rest: None }
    }

    /// Adds lanes, or moves them to a later time.
    #[inline]
    pub fn add(&mut self, stamp: Stamp) {
        let first = &mut self.first;
        if self.rest.is_none()
            && first.warp == stamp.warp
            && (first.time == stamp.time || first.lanes & !stamp.lanes == 0)
        {
            (first.lanes, first.time) = (first.lanes | stamp.lanes, stamp.time);
            return;
        }
        let rest = self.rest.get_or_insert_with(|| Rest::new(*first));
        rest.covered_by = None;
        match rest.stamps.find_mut(hash(&stamp), |known| known.warp == stamp.warp && known.time == stamp.time) {
            Some(known) => known.lanes |= stamp.lanes,
            None => rest.insert(stamp),
        }
    }

    /// Whether the thread of `stamp` is a member, at any time.
    pub fn has(&self, stamp: Stamp) -> bool {
        let is_it = |known: &Stamp| known.warp == stamp.warp && known.lanes & stamp.lanes != 0;
        self.rest.as_ref().map_or(is_it(&self.first), |rest| rest.stamps.find(hash(&stamp), is_it).is_some())
    }

    pub fn stamps(&self) -> impl Iterator<Item = Stamp> {
        let alone = self.rest.is_none().then_some(self.first);
        alone.into_iter().chain(self.rest.iter().flat_map(|rest| rest.stamps.iter().copied()))
    }

    pub fn len(&self) -> usize {
        self.rest.as_ref().map_or(1, |rest| rest.stamps.len())
    }

    /// Its lowest and highest warps, and its latest time.
    #[inline]
    pub fn extent(&self) -> (WarpId, WarpId, Time) {
        let first = self.first;
        self.rest.as_ref().map_or((first.warp, first.warp, first.time), |rest| (rest.lowest, rest.highest, rest.latest))
    }

    pub fn is_covered_by(&mut self, known: &Known) -> bool {
        let Some(rest) = &mut self.rest else { return known.missing(self.first) == 0 };
        if rest.covered_by.as_ref().is_none_or(|checked| !checked.is(known)) {
            if rest.stamps.iter().any(|&stamp| known.missing(stamp) != 0) {
                return false;
            }
            rest.covered_by = Some(known.clone());
        }
        true
    }
}

impl Rest {
    #[cold]
    fn new(first: Stamp) -> Box<Self> {
        let mut rest =
            Self { stamps: HashTable::new(), lowest: first.warp, highest: first.warp, latest: 0, covered_by: None };
        rest.insert(first);
        Box::new(rest)
    }

    fn insert(&mut self, stamp: Stamp) {
        // A lane's later access stands for its earlier ones, which bounds a warp's stamps.
        let is_superseded = |known: &Stamp| known.warp == stamp.warp && known.lanes & stamp.lanes != 0;
        while let Ok(mut earlier) = self.stamps.find_entry(hash(&stamp), is_superseded) {
            earlier.get_mut().lanes &= !stamp.lanes;
            if earlier.get().lanes == 0 {
                earlier.remove();
            }
        }
        self.stamps.insert_unique(hash(&stamp), stamp, hash);
        (self.lowest, self.highest) = (self.lowest.min(stamp.warp), self.highest.max(stamp.warp));
        self.latest = self.latest.max(stamp.time);
    }
}
