//! PTX's memory model: what happens before what, and which values a strong load may return.

mod clock;
mod crowd;
mod history;
mod view;

use rustc_hash::FxHashMap;

pub use clock::{Clock, Depth, Known, Stamp, Time};
pub use crowd::{Crowd, Extent};
pub use history::Histories;
pub use view::{Actor, Link, Release, Releases, View, Writer};

use crate::geometry::{Geometry, Instance, lanes};
use crate::program::Site;
use crate::types::{Scope, Semantics};

/// Makes the edges of happens-before: releases, acquires and fences.
pub struct Model {
    pub geometry: Geometry,
    pub depth: Depth,
    now: Time,
    /// No acquire in the program has a narrower scope, so a wider release need not be filed under one.
    narrowest_acquire: Scope,
    /// What the `fence.sc`s of each scope have put in order so far.
    sequenced: FxHashMap<Instance, Known>,
}

impl Model {
    pub fn new(geometry: Geometry, narrowest_acquire: Scope) -> Self {
        Self {
            geometry,
            depth: Depth::new(geometry.blocks()),
            now: 0,
            narrowest_acquire,
            sequenced: FxHashMap::default(),
        }
    }

    /// A time later than any so far. Whoever releases must take one, to set its later accesses apart.
    pub fn tick(&mut self) -> Time {
        self.now += 1;
        self.now
    }

    /// All that the lanes of `stamp` have done and know.
    pub fn snapshot(&self, views: &[View], stamp: Stamp) -> Clock {
        let mut clock = knowledge(views, stamp);
        self.depth.add(&mut clock.before, stamp);
        clock
    }

    /// Whether each of two strong accesses is in the other's scope.
    #[inline]
    pub fn are_in_scope(&self, writer: &Writer, actor: &Actor, scope: Scope) -> bool {
        self.geometry.in_scope(scope.min(writer.scope), writer.stamp.warp.block(), actor.stamp.warp.block())
    }

    /// Adds what a strong write releases: by its own ordering, or else through an earlier fence.
    #[inline]
    pub fn release(&self, actor: &Actor, semantics: Semantics, releases: &mut Releases) {
        if semantics.releases || actor.view.pending.is_some() {
            self.add_releases(actor, semantics, releases);
        }
    }

    fn add_releases(&self, actor: &Actor, semantics: Semantics, releases: &mut Releases) {
        let own = semantics
            .scope
            .filter(|_| semantics.releases)
            .map(|scope| (Release { clock: actor.view.clock.clone(), site: actor.site, scope }, actor.stamp.time));
        let block = actor.stamp.warp.block();
        for instance in self.geometry.instances(block, Scope::Gpu) {
            let fenced = || actor.view.pending.as_ref()?.fenced[instance.scope as usize].as_ref();
            let Some((release, time)) = own.as_ref().filter(|(own, _)| instance.scope <= own.scope).or_else(fenced)
            else {
                continue;
            };
            let narrowest = self.geometry.instances(block, release.scope.min(self.narrowest_acquire)).last();
            if narrowest.is_some_and(|narrowest| instance.scope >= narrowest.scope) {
                let mut release = release.clone();
                self.depth.add(&mut release.clock.before, Stamp { time: *time, ..actor.stamp });
                releases.add(instance, release);
            }
        }
    }

    /// Takes what a strong read has found: now if it acquires, and otherwise at a later fence.
    pub fn acquire(&self, actor: &mut Actor, semantics: Semantics, releases: &Releases) {
        if releases.0.is_empty() {
            return;
        }
        for instance in self.geometry.instances(actor.stamp.warp.block(), Scope::Gpu) {
            let Some(release) = releases.0.get(&instance) else { continue };
            if semantics.acquires && Some(instance.scope) <= semantics.scope {
                actor.view.clock.join(&release.clock);
            } else {
                actor.view.pending().seen[instance.scope as usize].join(&release.clock);
            }
        }
    }

    pub fn acquiring_fence(&self, views: &mut [View], stamp: Stamp, scope: Scope) {
        for lane in lanes(stamp.lanes) {
            let View { clock, pending: Some(pending) } = &mut views[lane] else { continue };
            for instance in self.geometry.instances(stamp.warp.block(), scope) {
                clock.join(&std::mem::take(&mut pending.seen[instance.scope as usize]));
            }
            pending.links.iter_mut().flatten().for_each(|link| link.fence = link.fence.max(Some(scope)));
        }
    }

    /// Puts these lanes after every earlier `fence.sc` in scope.
    pub fn sequential_fence(&mut self, views: &mut [View], stamp: Stamp, scope: Scope) {
        let Clock { before, mut sequenced, .. } = self.snapshot(views, stamp);
        let instances: Vec<_> = self.geometry.instances(stamp.warp.block(), scope).collect();
        // The widest first: it mostly includes the others, and its nodes are then the ones shared.
        for instance in instances.iter().rev() {
            sequenced.join(self.sequenced.entry(*instance).or_default());
        }
        sequenced.join(&before);
        self.sequenced.extend(instances.into_iter().map(|instance| (instance, sequenced.clone())));
        lanes(stamp.lanes).for_each(|lane| views[lane].clock.sequenced = sequenced.clone());
    }

    pub fn releasing_fence(&self, views: &mut [View], stamp: Stamp, scope: Scope, site: Site) {
        for lane in lanes(stamp.lanes) {
            let release = Release { clock: views[lane].clock.clone(), site, scope };
            for instance in self.geometry.instances(stamp.warp.block(), scope) {
                views[lane].pending().fenced[instance.scope as usize] = Some((release.clone(), stamp.time));
            }
        }
    }

    pub fn proxy_fence(&self, views: &mut [View], stamp: Stamp) {
        for lane in lanes(stamp.lanes) {
            let own = self.snapshot(views, Stamp { lanes: 1 << lane, ..stamp });
            views[lane].clock.proxied.join(&own.before);
        }
    }

    pub fn forget_cluster(&mut self, blocks: impl Iterator<Item = u32>) {
        for instance in blocks.flat_map(|block| self.geometry.instances(block, Scope::Cluster)) {
            self.sequenced.remove(&instance);
        }
    }
}

/// All that the lanes of `stamp` know of other threads.
pub fn knowledge(views: &[View], stamp: Stamp) -> Clock {
    let (mut all, mut previous) = (Clock::default(), &Clock::default());
    for clock in lanes(stamp.lanes).map(|lane| &views[lane].clock) {
        if !clock.is(std::mem::replace(&mut previous, clock)) {
            all.join(clock);
        }
    }
    all
}
