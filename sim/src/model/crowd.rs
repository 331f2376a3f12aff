//! The threads that did one thing, and when: one stamp for a warp's lanes, however many warps there are.

use hashbrown::HashTable;

use super::clock::{Known, Stamp, Time};
use crate::geometry::WarpId;

pub struct Crowd {
    first: Stamp,
    rest: Option<Box<Rest>>,
}

/// Bounds on the warps and the times of some accesses.
#[derive(Clone, Copy)]
pub struct Extent {
    pub lowest: WarpId,
    pub highest: WarpId,
    latest: Time,
}

impl Default for Extent {
    fn default() -> Self {
        Self { lowest: WarpId(u32::MAX), highest: WarpId(0), latest: 0 }
    }
}

impl Extent {
    #[inline]
    pub fn include(&mut self, warp: WarpId, time: Time) {
        *self = Self { lowest: self.lowest.min(warp), highest: self.highest.max(warp), latest: self.latest.max(time) };
    }

    /// Whether all are by the threads of `block`, from before they met at time `barrier`.
    #[inline]
    pub fn is_before(&self, block: u32, barrier: Time) -> bool {
        let first = WarpId::new(block, 0);
        self.lowest >= first && self.highest < first.agent() && self.latest <= barrier
    }
}

struct Rest {
    stamps: HashTable<Stamp>,
    extent: Extent,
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

    #[inline]
    pub fn extent(&self) -> Extent {
        let Stamp { warp, time, .. } = self.first;
        self.rest.as_ref().map_or(Extent { lowest: warp, highest: warp, latest: time }, |rest| rest.extent)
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
        let mut rest = Self { stamps: HashTable::new(), extent: Extent::default(), covered_by: None };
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
        self.extent.include(stamp.warp, stamp.time);
    }
}
