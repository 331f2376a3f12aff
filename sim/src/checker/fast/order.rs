//! The edges of happens-before: releases, acquires, fences, barriers, and the ends of launches.

use rustc_hash::FxHashMap;

use super::clock::Clock;
use super::threads::{OPERATION_READS, OPERATION_WRITES, Threads};
use super::vector_clock::{Height, Stamp, VectorClock};
use super::view::{Actor, Cell, Patterns, PendingRelease, RecentRead, Release, Releases, View, Writer};
use crate::checker::topology::{Instance, Topology};
use crate::checker::{BarrierId, LaunchId, LaunchShape};
use crate::geometry::{Lanes, Thread, WarpId};
use crate::program::Site;
use crate::types::{Fence, Scope, Semantics};

#[derive(Default)]
struct Barrier {
    arrived: Releases,
    last_arrival: Option<Writer>,
    /// The same, when the last phase ended.
    completed: (Releases, Option<Writer>),
}

pub struct Order {
    pub topology: Topology,
    pub threads: Threads,
    pub readers_consulted: usize,
    /// For each launch, what its threads start with, and what a launch that follows it does.
    launches: Vec<(Clock, Clock)>,
    /// For each launch that has ended, a stamp that only its end covers.
    ends: Vec<Option<Stamp>>,
    /// What the `fence.sc`s of each scope have put in order so far.
    sequenced: FxHashMap<Instance, VectorClock>,
    barriers: FxHashMap<BarrierId, Barrier>,
}

impl Order {
    pub fn new(devices: u32, readers_consulted: usize) -> Self {
        let (launches, ends, sequenced, barriers) = Default::default();
        Self {
            topology: Topology::new(devices),
            threads: Threads::new(),
            readers_consulted,
            launches,
            ends,
            sequenced,
            barriers,
        }
    }

    pub fn begin_launch(&mut self, shape: LaunchShape, after: &[LaunchId]) -> (LaunchId, u32) {
        let mut start = Clock::default();
        after.iter().for_each(|launch| start.join(&self.launches[launch.0 as usize].1));
        self.launches.push((start.clone(), start));
        self.ends.push(None);
        let named = self.topology.add_launch(shape);
        self.threads.height = Height::for_blocks(self.topology.blocks());
        named
    }

    pub fn starts_after(&self, launch: LaunchId, stamp: Stamp) -> bool {
        self.launches[launch.0 as usize].0.before.missing(stamp) == 0
    }

    /// `launch` is the latest.
    pub fn follows_every_other_launch(&self, launch: LaunchId) -> bool {
        self.ends[..launch.0 as usize].iter().all(|end| end.is_some_and(|end| self.starts_after(launch, end)))
    }

    pub fn await_launch(&mut self, lanes: Lanes, launch: LaunchId) {
        self.threads.change_clocks(lanes, |clock| clock.join(&self.launches[launch.0 as usize].1));
    }

    pub fn end_launch(&mut self, launch: LaunchId) {
        let warp = WarpId::new(self.topology.blocks_of(launch).next().map_or(0, |blocks| blocks.start), 0);
        self.threads.tick(warp);
        self.ends[launch.0 as usize] = Some(Stamp { warp, lanes: 1, time: self.threads.now() });
        let end = &mut self.launches[launch.0 as usize].1;
        for blocks in self.topology.blocks_of(launch) {
            end.before.add_blocks(blocks, self.threads.now(), self.threads.height);
        }
        show_to_bulk_operations(end, true, true);
    }

    pub fn begin_cluster(&mut self, first_block: u32) {
        let launch = self.topology.position(first_block).launch.0 as usize;
        let shape = self.topology.launches()[launch];
        for block in first_block..first_block + shape.cluster_size {
            self.threads.begin_block(self.topology.position(block), shape.warps, self.launches[launch].0.clone());
        }
    }

    pub fn end_cluster(&mut self, first_block: u32) {
        let launch = self.topology.position(first_block).launch.0 as usize;
        for block in first_block..first_block + self.topology.launches()[launch].cluster_size {
            // The only launch can know of no other, and its end will cover its own threads.
            if self.launches.len() > 1 {
                self.launches[launch].1.join(&self.threads.knowledge(block));
            }
            for instance in self.topology.instances(&self.topology.position(block), Scope::Cluster) {
                self.sequenced.remove(&instance);
            }
            self.threads.end_block(block);
            self.topology.end_block(block);
        }
    }

    pub fn begin_operation(&mut self, issuer: Thread) -> Thread {
        let operation = self.topology.add_operation(issuer);
        self.threads.height = Height::for_blocks(self.topology.blocks());
        self.threads.begin_operation(operation, self.topology.position(issuer.warp.block()));
        self.follow(operation, issuer);
        operation
    }

    pub fn follow(&mut self, operation: Thread, issuer: Thread) {
        let clock = self.threads.snapshot(issuer.into());
        self.threads.view(operation).clock.join(&clock);
        self.threads.tick(issuer.warp);
    }

    pub fn await_operation(&mut self, thread: Thread, operation: Thread, only_reads: bool) {
        let (time, height) = (if only_reads { OPERATION_READS } else { OPERATION_WRITES }, self.threads.height);
        let stamp = Stamp { warp: operation.warp, lanes: 1 << operation.lane, time };
        self.threads.view(thread).clock.before.add(stamp, height);
    }

    /// Adds what a strong write to `cell` releases: by its own ordering, and by the patterns that it completes.
    pub fn release(&mut self, actor: &Actor, semantics: Semantics, cell: Cell, releases: &mut Releases) {
        let thread = actor.stamp.thread();
        let own = semantics.scope.filter(|_| semantics.releases);
        self.complete_patterns(actor, own, Some(cell), releases);
        if let Some(scope) = own {
            let release = Release { clock: self.threads.snapshot(thread.into()), at: actor.at(), scope };
            releases.add(&self.topology, &actor.position, &release);
            let pending = self.threads.view(thread).patterns().released.entry(cell).or_default();
            PendingRelease { release, own_time: None, is_restricted: false }.add_to(pending);
            self.threads.tick(thread.warp);
        }
    }

    /// Those whose scope is within `own` are left out, since the write's own release includes them.
    fn complete_patterns(&mut self, actor: &Actor, own: Option<Scope>, cell: Option<Cell>, releases: &mut Releases) {
        let height = self.threads.height;
        let Some(patterns) = &mut self.threads.view(actor.stamp.thread()).patterns else { return };
        let Patterns { fenced, released, .. } = &mut **patterns;
        let pending = fenced.iter_mut().chain(cell.and_then(|cell| released.get_mut(&cell)).into_iter().flatten());
        for PendingRelease { release, own_time, is_restricted } in
            pending.filter(|pending| Some(pending.release.scope) > own)
        {
            if let Some(time) = own_time.take() {
                release.clock.before.add(Stamp { time, ..actor.stamp }, height);
                if *is_restricted {
                    release.clock = release.clock.restricted();
                }
            }
            releases.add(&self.topology, &actor.position, release);
        }
    }

    /// Takes what a strong read of `cell` has found: now if it acquires, and otherwise at a later fence or acquire.
    pub fn acquire(&mut self, actor: &Actor, semantics: Semantics, cell: Option<Cell>, releases: &Releases) {
        let view = self.threads.view(actor.stamp.thread());
        for instance in self.topology.instances(&actor.position, Scope::Sys) {
            let (Some(Release { clock, .. }), level) = (releases.0.get(&instance), instance.scope as usize) else {
                continue;
            };
            if semantics.acquires && Some(instance.scope) <= semantics.scope {
                view.clock.join(clock);
            } else {
                let patterns = view.patterns();
                patterns.seen[level].join(clock);
                cell.into_iter().for_each(|cell| patterns.seen_at.entry(cell).or_default()[level].join(clock));
            }
        }
    }

    /// An acquire of `cell` also takes what the thread's earlier reads of it found.
    pub fn acquire_earlier_reads(&mut self, actor: &Actor, scope: Scope, cell: Cell) {
        self.acquire_blind_reads(actor.stamp.thread(), scope, Some(cell));
        let View { clock, patterns: Some(patterns) } = self.threads.view(actor.stamp.thread()) else { return };
        for seen in patterns.seen_at.get_mut(&cell).into_iter().flat_map(|seen| &mut seen[..=scope as usize]) {
            clock.join(&std::mem::take(seen));
        }
    }

    pub fn fence(&mut self, lanes: Lanes, site: Site, fence: Fence) {
        match fence {
            Fence::Memory { scope, acquires, releases, is_sequential, is_restricted } => {
                if acquires {
                    lanes.threads().for_each(|thread| self.acquiring_fence(thread, site, scope, is_restricted));
                }
                if is_sequential {
                    self.sequential_fence(lanes, scope);
                }
                if releases {
                    lanes.threads().for_each(|thread| self.releasing_fence(thread, site, scope, is_restricted));
                }
            }
            Fence::Proxy { shared, global } => {
                for thread in lanes.threads() {
                    let mut own = self.threads.snapshot(thread.into());
                    show_to_bulk_operations(&mut own, shared, global);
                    self.threads.view(thread).clock = own;
                }
            }
        }
        self.threads.tick(lanes.warp);
    }

    fn acquiring_fence(&mut self, thread: Thread, site: Site, scope: Scope, is_restricted: bool) {
        self.acquire_blind_reads(thread, scope, None);
        let View { clock, patterns: Some(patterns) } = self.threads.view(thread) else { return };
        for seen in patterns.seen[..=scope as usize].iter_mut().rev() {
            clock.join(&if is_restricted { seen.restricted() } else { std::mem::take(seen) });
        }
        for read in patterns.recent_reads.iter_mut().flatten().filter(|_| !is_restricted) {
            read.fence = read.fence.max(Some((scope, site)));
        }
    }

    /// Puts these lanes after every earlier `fence.sc` in scope.
    fn sequential_fence(&mut self, lanes: Lanes, scope: Scope) {
        let mut all = self.threads.snapshot(lanes);
        let mut sequenced = all.special().sequenced.clone();
        let instances = || self.topology.instances(&self.topology.position(lanes.warp.block()), scope);
        // The widest comes first: it mostly includes the others, and its nodes are then the ones shared.
        instances().for_each(|instance| sequenced.join(self.sequenced.entry(instance).or_default()));
        sequenced.join(&all.before);
        self.sequenced.extend(instances().map(|instance| (instance, sequenced.clone())));
        self.threads.change_clocks(lanes, |clock| clock.special().sequenced = sequenced.clone());
    }

    fn releasing_fence(&mut self, thread: Thread, site: Site, scope: Scope, is_restricted: bool) {
        let (actor, clock, _) = self.threads.actor(thread, site, true);
        let release = Release { clock: clock.clone(), at: actor.at(), scope };
        let pending = PendingRelease { release, own_time: Some(actor.stamp.time), is_restricted };
        pending.add_to(&mut self.threads.view(thread).patterns().fenced);
    }

    pub fn meet_warp(&mut self, lanes: Lanes) {
        let all = self.threads.snapshot(lanes);
        lanes.threads().for_each(|thread| self.threads.view(thread).clock = all.clone());
        self.threads.tick(lanes.warp);
    }

    pub fn arrive(&mut self, lanes: Lanes, site: Site, id: BarrierId, semantics: Semantics) {
        let (actor, own) =
            (self.threads.actor(lanes.first(), site, true).0, semantics.scope.filter(|_| semantics.releases));
        let mut barrier = self.barriers.remove(&id).unwrap_or_default();
        for thread in lanes.threads() {
            if let (actor, _, Some(_)) = self.threads.actor(thread, site, true) {
                self.complete_patterns(&actor, own, None, &mut barrier.arrived);
            }
        }
        if let Some(scope) = own {
            let release = Release { clock: self.threads.snapshot(lanes), at: actor.at(), scope };
            barrier.arrived.add(&self.topology, &actor.position, &release);
            self.threads.tick(lanes.warp);
        }
        barrier.last_arrival = semantics.scope.map(|scope| Writer::arrival(actor.stamp, site, scope));
        self.barriers.insert(id, barrier);
    }

    pub fn deliver(&mut self, operation: Thread, site: Site, id: BarrierId) {
        let ((actor, ..), mut clock, scope) =
            (self.threads.actor(operation, site, true), Clock::default(), Scope::Cluster);
        clock.before.add(actor.stamp, self.threads.height);
        let barrier = self.barriers.entry(id).or_default();
        barrier.arrived.add(&self.topology, &actor.position, &Release { clock, at: actor.at(), scope });
        barrier.last_arrival = Some(Writer::arrival(actor.stamp, site, scope));
    }

    pub fn complete(&mut self, id: BarrierId) {
        let barrier = self.barriers.entry(id).or_default();
        barrier.completed = (barrier.arrived.clone(), barrier.last_arrival);
    }

    pub fn wait(&mut self, lanes: Lanes, site: Site, id: BarrierId, semantics: Semantics) {
        let Some((releases, writer)) = self.barriers.get(&id).map(|barrier| barrier.completed.clone()) else { return };
        let position = self.topology.position(lanes.warp.block());
        // Lanes that acquire together go on sharing their clocks.
        if let Some(scope) = semantics.scope.filter(|_| semantics.acquires) {
            for release in self.topology.instances(&position, scope).filter_map(|instance| releases.0.get(&instance)) {
                self.threads.change_clocks(lanes, |clock| clock.join(&release.clock));
            }
        }
        for thread in lanes.threads() {
            self.acquire(&self.threads.actor(thread, site, false).0, semantics, None, &releases);
            if let (BarrierId::Mbarrier(_), Some(writer)) = (id, writer) {
                self.threads.view(thread).note_read(RecentRead {
                    site,
                    semantics,
                    fence: None,
                    writer,
                    releases: releases.clone(),
                });
            }
        }
    }

    pub fn reset(&mut self, id: BarrierId) {
        self.barriers.remove(&id);
    }
}

/// What a proxy fence does, for one space or both.
fn show_to_bulk_operations(clock: &mut Clock, shared: bool, global: bool) {
    let before = clock.before.clone();
    let special = clock.special();
    if shared {
        special.proxied_shared.join(&before);
        special.proxied_shared.join(&special.shared);
    }
    if global {
        special.proxied_global.join(&before);
    }
}
