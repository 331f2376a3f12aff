//! Writes that land late.
//!
//! Nothing is held back when it runs. Instead a later write may *overtake* it, and take an earlier place in the order
//! of that location's writes, as long as coherence allows. So a write is late only for those who know nothing of it.
//!
//! A store can always be overtaken. An update stays next to the write that it read, unless it is *blind*: nothing has
//! depended on its result yet. It is then worked out again. An acquire after it depends only on what was released to
//! it, so that keeps out only a write that would have given the acquire more.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use super::history::{Location, Write};
use super::order::Order;
use super::view::{Actor, Cell, Patterns, Release, Releases};
use crate::checker::topology::Topology;
use crate::checker::{Access, BlindUpdate, Effect};
use crate::geometry::Thread;
use crate::types::Scope;

/// What a blind update's write shares with its thread, either of which may outlive the other.
pub struct Blind {
    update: BlindUpdate,
    scope: Scope,
    /// Whether it is an `atom`, which a later acquire can pair with.
    reads: bool,
    own: Releases,
    state: Mutex<State>,
}

struct State {
    /// What the write before it passes on.
    inherited: Releases,
    is_settled: bool,
    /// The widest scope at which its thread has acquired since.
    acquired: Option<Scope>,
}

impl Blind {
    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Something now depends on what it read, so nothing more can overtake it.
    pub fn settle(&self) {
        self.state().is_settled = true;
    }
}

/// Completes the `write` of a blind update, which so far has only the releases that it inherits.
pub fn make_blind(order: &mut Order, actor: &Actor, access: &Access, update: BlindUpdate, write: &mut Write) {
    let (mut own, cell) = (Releases::default(), (access.place, access.size));
    if access.semantics.releases || order.threads.has_pending_release(access.thread.into()) {
        order.release(actor, access.semantics, cell, &mut own);
    }
    let state = Mutex::new(State { inherited: write.releases.clone(), is_settled: false, acquired: None });
    write.releases.add_all(&own);
    let reads = matches!(access.effect, Effect::Update { reads: true, .. });
    let blind = write.blind.insert(Arc::new(Blind { update, scope: write.writer.scope, reads, own, state }));
    if reads {
        order.threads.view(access.thread).patterns().blind_reads.push((cell, blind.clone()));
    }
}

/// The ages, up to `oldest`, of the writes that a new one can come just after.
pub fn open_ages(order: &Order, actor: &Actor, access: &Access, location: &Location, oldest: usize) -> Vec<usize> {
    let (mut is_open, released) = (true, order.release_scope(access));
    let can_give_way = |(_, write): &(usize, &Write)| {
        let can_follow = |blind: &Arc<Blind>| {
            let (state, block) = (blind.state(), write.writer.stamp.warp.block());
            let would_pair = |scope| order.topology.holds(&actor.position, scope, block);
            !state.is_settled && !state.acquired.min(released).is_some_and(would_pair)
        };
        is_open = write.writer.is_store || is_open && write.blind.as_ref().is_some_and(can_follow);
        is_open
    };
    (1..=oldest)
        .zip(location.writes().take_while(|write| !write.writer.is_sealed))
        .filter(can_give_way)
        .map(|(age, _)| age)
        .collect()
}

/// Makes a blind `write` follow `earlier`, which left `value`. Returns its new value, or `None` for a store.
pub fn rebase(topology: &Topology, write: &mut Write, (earlier, value): (&Write, u128), bytes: u16) -> Option<u128> {
    let blind = write.blind.as_ref()?;
    let (position, scope) = (topology.position(write.writer.stamp.warp.block()), blind.scope.min(earlier.writer.scope));
    let is_in_scope = topology.holds(&position, scope, earlier.writer.stamp.warp.block());
    let inherited = if is_in_scope { earlier.releases.clone() } else { Releases::default() };
    write.releases = inherited.clone();
    write.releases.add_all(&blind.own);
    write.writer.observed = if blind.reads && is_in_scope { bytes } else { 0 };
    blind.state().inherited = inherited;
    let BlindUpdate { update, ty, operand, flushes } = blind.update;
    Some(update.apply(ty, value, operand, flushes))
}

impl Order {
    /// Before an acquire of `cell`, or with no cell before an acquiring fence: hands it what the thread's blind reads
    /// have found within `scope`.
    pub fn acquire_blind_reads(&mut self, thread: Thread, scope: Scope, cell: Option<Cell>) {
        let Some(patterns) = &mut self.threads.view(thread).patterns else { return };
        let Patterns { blind_reads, seen, seen_at, .. } = &mut **patterns;
        blind_reads.retain(|(own, blind)| {
            let mut state = blind.state();
            if cell.is_none_or(|cell| cell == *own) && state.acquired < Some(scope) {
                state.acquired = Some(scope);
                for instance in self.topology.instances(&self.topology.position(thread.warp.block()), scope) {
                    let Some(Release { clock, .. }) = state.inherited.0.get(&instance) else { continue };
                    seen[instance.scope as usize].join(clock);
                    seen_at.entry(*own).or_default()[instance.scope as usize].join(clock);
                }
            }
            state.acquired < Some(self.topology.widest_scope())
        });
    }

    /// The widest scope at which a write would release, by its own ordering or by a pattern that it completes.
    fn release_scope(&self, access: &Access) -> Option<Scope> {
        let view = self.threads.actor(access.thread, access.site, true).2;
        let pending = view.and_then(|view| view.patterns.as_deref()).into_iter().flat_map(|patterns| {
            patterns.fenced.iter().chain(patterns.released.get(&(access.place, access.size)).into_iter().flatten())
        });
        let own = access.semantics.scope.filter(|_| access.semantics.releases);
        pending.map(|pending| pending.release.scope).chain(own).max()
    }
}
