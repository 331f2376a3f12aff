//! Finds accesses that conflict with nothing to order them.
//!
//! Each granule of memory remembers who has touched it since its last plain write, in a group for each instruction.

mod deferred;

use rustc_hash::FxHashSet;

use crate::geometry::{Geometry, Thread};
use crate::memory::Place;
use crate::model::{Actor, Crowd, Extent, Stamp};
use crate::pages::{Granules, PAGE_BYTES, Pages};
use crate::program::Site;
use crate::types::Scope;
pub use deferred::Spread;
use deferred::{Reads, Updates};

/// What an access does.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Touch {
    pub writes: bool,
    /// `None` if it is plain.
    pub scope: Option<Scope>,
    pub size: u8,
    /// A bulk operation's read of shared memory, which sees an ordinary write only through a proxy fence.
    pub is_bulk_read: bool,
}

impl Touch {
    pub fn new(writes: bool, scope: Option<Scope>, size: u32) -> Self {
        Self { writes, scope, size: size as u8, is_bulk_read: false }
    }

    /// Every library does 8- and 16-bit atomics on the word around them.
    #[inline]
    fn is_word_around(self, other: Self) -> bool {
        self.size == 4 && other.size < 4 && self.scope.is_some()
    }

    /// Within this scope the two may overlap freely.
    #[inline]
    pub fn common_scope(self, other: Self) -> Option<Scope> {
        self.scope.min(other.scope).filter(|_| self.size == other.size)
    }
}

#[derive(Clone, Copy)]
pub struct Party {
    pub stamp: Stamp,
    pub site: Site,
    pub touch: Touch,
}

impl Party {
    pub fn thread(&self) -> Thread {
        self.stamp.thread()
    }
}

pub struct Race {
    pub place: Place,
    pub earlier: Party,
    pub later: Party,
    /// The two are in order, and only the proxy fence is missing.
    pub lacks_proxy_fence: bool,
}

struct Group {
    site: Site,
    touch: Touch,
    /// Of its granule.
    bytes: u16,
    members: Crowd,
}

#[derive(Default)]
struct Page {
    /// Most memory that a kernel reads it never writes, and such a page never needs these.
    groups: Option<Granules<Vec<Group>>>,
    /// Of the accesses to a shared page that are in `groups`.
    extent: Extent,
    reads: Vec<Reads>,
    updates: Vec<Updates>,
}

pub struct Races {
    pages: Pages<Page>,
    /// The memory in checked pages.
    pub checked_bytes: usize,
    findings: Findings,
}

struct Findings {
    geometry: Geometry,
    pairs: FxHashSet<(Site, Site)>,
    unreported: Vec<Race>,
}

impl Races {
    pub fn new(geometry: Geometry) -> Self {
        let findings = Findings { geometry, pairs: FxHashSet::default(), unreported: Vec::new() };
        Self { pages: Pages::default(), checked_bytes: 0, findings }
    }

    /// Compares an access with the earlier ones, and remembers it. `is_observed` says whether the strong writes to
    /// these bytes come before it for having been read. Returns whether its instruction has touched them before.
    #[inline]
    pub fn check(&mut self, actor: &Actor, place: Place, touch: Touch, mut is_observed: impl FnMut() -> bool) -> bool {
        let (bytes, mut own) = (place.bytes(touch.size.into()), None);
        let page = self.pages.entry(place);
        page.extent.include(actor.stamp.warp, actor.stamp.time);
        let groups = &mut page.sort_out(&mut self.checked_bytes)[place.granule()];
        for (index, group) in groups.iter_mut().enumerate().filter(|(_, group)| group.bytes & bytes != 0) {
            if group.is_for(actor.site, touch, bytes) {
                own = Some(index);
            }
            if !self.findings.are_plainly_apart(actor, touch, group) {
                self.findings.examine(actor, place, touch, group, &mut is_observed);
            }
        }
        let is_repeat = own.is_some();
        if touch.writes && touch.scope.is_none() {
            // Whatever races with those from now on races with this write too.
            groups.retain_mut(|group| {
                group.bytes &= if group.touch.is_word_around(touch) { !0 } else { !bytes };
                group.bytes != 0
            });
            own = None;
        }
        match own {
            Some(index) => groups[index].members.add(actor.stamp),
            None => groups.push(Group { site: actor.site, touch, bytes, members: Crowd::new(actor.stamp) }),
        }
        is_repeat
    }

    /// Forgets a plain write that has just been checked, for an object that keeps track of its own setting up.
    pub fn forget_write(&mut self, place: Place) {
        self.pages.entry(place).sort_out(&mut self.checked_bytes)[place.granule()].pop();
    }

    /// Notes a race that another part has found.
    pub fn add(&mut self, race: Race) {
        self.findings.add(race);
    }

    #[inline]
    pub fn has_unreported(&self) -> bool {
        !self.findings.unreported.is_empty()
    }

    pub fn take_unreported(&mut self) -> Vec<Race> {
        std::mem::take(&mut self.findings.unreported)
    }

    pub fn forget(&mut self, region: u32) {
        let checked = self.pages.take(region).iter().filter(|page| page.groups.is_some()).count();
        self.checked_bytes -= checked * PAGE_BYTES as usize;
    }
}

impl Group {
    #[inline]
    fn is_for(&self, site: Site, touch: Touch, bytes: u16) -> bool {
        self.site == site && self.bytes == bytes && self.touch == touch
    }
}

impl Findings {
    /// The cases that need no look at a clock.
    #[inline]
    fn are_plainly_apart(&self, actor: &Actor, touch: Touch, group: &Group) -> bool {
        if !touch.writes && !group.touch.writes {
            return true;
        }
        let (extent, block) = (group.members.extent(), actor.stamp.warp.block());
        let holds_all = |scope| {
            [extent.lowest, extent.highest].iter().all(|warp| self.geometry.in_scope(scope, block, warp.block()))
        };
        extent.is_before(block, actor.barrier)
            || touch.common_scope(group.touch).is_some_and(holds_all)
            || touch.is_word_around(group.touch)
            || group.touch.is_word_around(touch)
    }

    #[inline(never)]
    fn examine(
        &mut self,
        actor: &Actor,
        place: Place,
        touch: Touch,
        group: &mut Group,
        is_observed: &mut dyn FnMut() -> bool,
    ) {
        let clock = &actor.view.clock;
        if !touch.is_bulk_read && group.members.is_covered_by(&clock.before) {
            return;
        }
        let (scope, block) = (touch.common_scope(group.touch), actor.stamp.warp.block());
        let racing = |stamp: Stamp| {
            let is_in_scope = scope.is_some_and(|scope| self.geometry.in_scope(scope, block, stamp.warp.block()));
            let lanes = match touch.is_bulk_read && !stamp.warp.is_agent() {
                true => clock.proxied.missing(stamp),
                false => actor.unordered(stamp),
            };
            (!is_in_scope && lanes != 0).then_some(Stamp { lanes: lanes & lanes.wrapping_neg(), ..stamp })
        };
        if !group.members.stamps().any(|stamp| racing(stamp).is_some())
            || self.pairs.contains(&(group.site, actor.site))
            || group.touch.writes && group.touch.scope.is_some() && !touch.is_bulk_read && is_observed()
        {
            return;
        }
        // The same one on every machine, whatever order its hash table has.
        let Some(stamp) =
            group.members.stamps().filter_map(racing).min_by_key(|stamp| (stamp.warp, stamp.lanes, stamp.time))
        else {
            return;
        };
        let earlier = Party { stamp, site: group.site, touch: group.touch };
        let later = Party { stamp: actor.stamp, site: actor.site, touch };
        self.add(Race { place, earlier, later, lacks_proxy_fence: touch.is_bulk_read && actor.unordered(stamp) == 0 });
    }

    fn add(&mut self, race: Race) {
        if self.pairs.insert((race.earlier.site, race.later.site)) {
            self.pairs.insert((race.later.site, race.earlier.site));
            self.unreported.push(race);
        }
    }
}
