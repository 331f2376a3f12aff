//! One thread's side of synchronisation: what it knows, and the release and acquire patterns that it has begun.

use std::sync::Arc;

use rpds::RedBlackTreeMapSync;
use rustc_hash::FxHashMap;

use super::clock::Clock;
use super::late::Blind;
use super::vector_clock::{Stamp, Time};
use crate::checker::topology::{Instance, Topology};
use crate::checker::{LaunchSite, Position};
use crate::geometry::Mask;
use crate::memory::Place;
use crate::program::Site;
use crate::types::{Scope, Semantics};

/// A location's place and size.
pub type Cell = (Place, u32);

/// What an acquire gets, for each group of threads that a release has named.
#[derive(Clone, Default)]
pub struct Releases(pub RedBlackTreeMapSync<Instance, Release>);

#[derive(Clone)]
pub struct Release {
    pub clock: Clock,
    /// The latest release or fence that added to it, and its scope.
    pub at: LaunchSite,
    pub scope: Scope,
}

impl Releases {
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Offers a release to every scope around `position` up to its own.
    pub fn add(&mut self, topology: &Topology, position: &Position, release: &Release) {
        topology.instances(position, release.scope).for_each(|instance| self.add_to(instance, release));
    }

    fn add_to(&mut self, instance: Instance, release: &Release) {
        let earlier = self.0.get(&instance).map(|earlier| &earlier.clock);
        let mut clock = earlier.cloned().unwrap_or_default();
        clock.join(&release.clock);
        if !earlier.is_some_and(|earlier| earlier.is(&clock)) {
            self.0.insert_mut(instance, Release { clock, ..*release });
        }
    }

    pub fn add_all(&mut self, other: &Self) {
        if self.is_empty() {
            *self = other.clone();
        } else {
            other.0.iter().for_each(|(&instance, release)| self.add_to(instance, release));
        }
    }
}

/// A strong write.
#[derive(Clone, Copy)]
pub struct Writer {
    pub stamp: Stamp,
    pub site: Site,
    pub scope: Scope,
    pub size: u8,
    /// The bytes of its granule in which it has observed the write before it, as an `atom` does.
    pub observed: u16,
    /// The bytes of its granule that it counts as changing.
    pub changed: u16,
    /// A store takes nothing from the write before it.
    pub is_store: bool,
    /// Whether a plain load has read it. No write can then be put before it, since that load was checked without it.
    pub is_sealed: bool,
}

impl Writer {
    /// An arrival at a barrier, as advice sees it.
    pub fn arrival(stamp: Stamp, site: Site, scope: Scope) -> Self {
        Self { stamp, site, scope, size: 8, observed: 0, changed: 0, is_store: false, is_sealed: false }
    }

    /// Whether a strong read of `size` can observe it: both have one size, or one is the word around the other.
    #[inline]
    pub fn suits(&self, size: u32) -> bool {
        u32::from(self.size) == size || u32::from(self.size).max(size) == 4
    }
}

/// A strong read of another thread's write. It explains a race that it failed to prevent.
#[derive(Clone)]
pub struct RecentRead {
    pub site: Site,
    pub semantics: Semantics,
    /// The widest acquiring fence since.
    pub fence: Option<(Scope, Site)>,
    pub writer: Writer,
    pub releases: Releases,
}

/// The first half of a release pattern, which a later strong write completes.
pub struct PendingRelease {
    pub release: Release,
    /// The thread's time then, while the clock still lacks it. Most fences are never followed by such a write.
    pub own_time: Option<Time>,
    pub is_restricted: bool,
}

impl PendingRelease {
    /// Adds it to `list`, in place of those that it includes.
    pub fn add_to(self, list: &mut Vec<Self>) {
        list.retain(|old| old.release.scope > self.release.scope || self.is_restricted && !old.is_restricted);
        list.reserve_exact(1);
        list.push(self);
    }
}

/// What strong reads have found and not acquired, for each scope.
pub type Seen = [Clock; 4];

#[derive(Default)]
pub struct View {
    pub clock: Clock,
    /// Most threads never need this.
    pub patterns: Option<Box<Patterns>>,
}

#[derive(Default)]
pub struct Patterns {
    /// Releasing fences, for any later strong write.
    pub fenced: Vec<PendingRelease>,
    /// Releases, for a later strong write to the same location.
    pub released: FxHashMap<Cell, Vec<PendingRelease>>,
    /// For a later acquiring fence.
    pub seen: Seen,
    /// For a later acquire of the same location.
    pub seen_at: FxHashMap<Cell, Seen>,
    /// The thread's blind `atom`s, until it has acquired what they read at the widest scope.
    pub blind_reads: Vec<(Cell, Arc<Blind>)>,
    /// The latest first.
    pub recent_reads: [Option<RecentRead>; 2],
}

impl View {
    pub fn patterns(&mut self) -> &mut Patterns {
        self.patterns.get_or_insert_default()
    }

    /// Whether a relaxed write might complete a release pattern.
    #[inline]
    pub fn has_pending_release(&self) -> bool {
        self.patterns.as_ref().is_some_and(|patterns| !patterns.fenced.is_empty() || !patterns.released.is_empty())
    }

    pub fn recent_reads(&self) -> impl Iterator<Item = &RecentRead> {
        self.patterns.iter().flat_map(|patterns| patterns.recent_reads.iter().flatten())
    }

    pub fn note_read(&mut self, read: RecentRead) {
        let recent_reads = &mut self.patterns().recent_reads;
        if recent_reads[0].as_ref().is_some_and(|latest| latest.site != read.site) {
            recent_reads.swap(0, 1);
        }
        recent_reads[0] = Some(read);
    }
}

/// The thread that makes an access.
#[derive(Clone, Copy)]
pub struct Actor {
    /// It has one lane.
    pub stamp: Stamp,
    pub site: Site,
    pub position: Position,
    /// When its whole block last met at a barrier. Its clock knows too; this is quicker to ask.
    pub met: Time,
}

impl Actor {
    /// The lanes of `stamp` whose access does not happen before this one.
    #[inline(always)]
    pub fn unordered(&self, clock: &Clock, mut stamp: Stamp, is_shared: bool) -> Mask {
        if stamp.warp == self.stamp.warp {
            stamp.lanes &= !self.stamp.lanes;
        }
        if stamp.lanes == 0 { 0 } else { clock.unordered(stamp, is_shared) }
    }

    pub fn at(&self) -> LaunchSite {
        LaunchSite { launch: self.position.launch, site: self.site }
    }
}
