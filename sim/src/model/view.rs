//! One thread's side of synchronisation: what it knows, and what its fences have prepared.

use rpds::RedBlackTreeMap;

use super::clock::{Clock, Stamp, Time};
use crate::geometry::{Instance, Mask};
use crate::program::Site;
use crate::types::{Scope, Semantics};

/// What an acquire gets, for each group of threads that a release has named.
#[derive(Clone, Default)]
pub struct Releases(pub RedBlackTreeMap<Instance, Release>);

#[derive(Clone)]
pub struct Release {
    pub clock: Clock,
    /// The latest release or fence that added to it, and its scope.
    pub site: Site,
    pub scope: Scope,
}

impl Releases {
    pub fn add(&mut self, instance: Instance, mut release: Release) {
        if let Some(earlier) = self.0.get(&instance) {
            let own = std::mem::replace(&mut release.clock, earlier.clock.clone());
            release.clock.join(&own);
            if release.clock.is(&earlier.clock) {
                return;
            }
        }
        self.0.insert_mut(instance, release);
    }

    pub fn add_all(&mut self, other: &Self) {
        if self.0.is_empty() {
            *self = other.clone();
        } else {
            other.0.iter().for_each(|(&instance, release)| self.add(instance, release.clone()));
        }
    }
}

/// A strong write.
#[derive(Clone, Copy)]
pub struct Writer {
    pub stamp: Stamp,
    pub site: Site,
    pub scope: Scope,
}

/// A strong read of another thread's write. It explains a race that it failed to prevent.
#[derive(Clone)]
pub struct Link {
    pub site: Site,
    pub semantics: Semantics,
    /// The widest acquiring fence since.
    pub fence: Option<Scope>,
    pub writer: Writer,
    pub releases: Releases,
}

#[derive(Default)]
pub struct View {
    pub clock: Clock,
    /// Most threads never need this.
    pub pending: Option<Box<Pending>>,
}

/// Each array has an entry for a block, a cluster and the device.
#[derive(Default)]
pub struct Pending {
    /// What a later strong write will release: the clock at the last releasing fence, and the thread's time then.
    pub fenced: [Option<(Release, Time)>; 3],
    /// What a later acquiring fence will get.
    pub seen: [Clock; 3],
    /// The latest first.
    pub links: [Option<Link>; 2],
}

impl View {
    pub fn pending(&mut self) -> &mut Pending {
        self.pending.get_or_insert_default()
    }

    pub fn links(&self) -> impl Iterator<Item = &Link> {
        self.pending.iter().flat_map(|pending| pending.links.iter().flatten())
    }

    pub fn link(&mut self, link: Link) {
        let links = &mut self.pending().links;
        if links[0].as_ref().is_some_and(|latest| latest.site != link.site) {
            links.swap(0, 1);
        }
        links[0] = Some(link);
    }
}

/// The thread that makes an access.
pub struct Actor<'a> {
    /// It has one lane.
    pub stamp: Stamp,
    pub site: Site,
    /// When its whole block last met at a barrier. The clock knows too; this is quicker to ask.
    pub barrier: Time,
    pub view: &'a mut View,
}

impl Actor<'_> {
    /// The lanes of `stamp` whose access does not happen before this one.
    #[inline]
    pub fn unordered(&self, mut stamp: Stamp) -> Mask {
        // An agent's operations are in no order among themselves.
        if stamp.warp == self.stamp.warp && !stamp.warp.is_agent() {
            stamp.lanes &= !self.stamp.lanes;
        }
        if stamp.lanes == 0 { 0 } else { self.view.clock.before.missing(stamp) }
    }

    /// Whether what any lane of `stamp` wrote or read binds what this thread may read.
    pub fn must_see(&self, stamp: Stamp) -> bool {
        self.unordered(stamp) != stamp.lanes || self.view.clock.sequenced.missing(stamp) != stamp.lanes
    }
}
