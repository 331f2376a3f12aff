//! One thread's access, checked in full.

use super::deferred::DeferredUpdates;
use super::history::{Budget, Write};
use super::races::Check;
use super::shadow::{PAGE_BYTES, bytes_at, changed_at, nonzero_bytes};
use super::view::Writer;
use super::{Fast, late, strong};
use crate::checker::{Access, ChooseAge, Effect, Placement, Proxy};

impl Fast {
    /// Returns the value of a stale load, or the one in memory after an overtaking write has changed it.
    pub(super) fn check_access(
        &mut self,
        access: &Access,
        placement: &Placement,
        choose_age: ChooseAge,
    ) -> Option<u128> {
        self.record_sweeps_at(access);
        let (kind, offset, room) = (access.kind(), access.place.offset, self.room());
        let bytes = bytes_at(offset, access.size);
        let changed = match access.effect {
            Effect::Load { .. } => 0,
            Effect::Update { old, new, .. } => changed_at(offset, access.size, nonzero_bytes((old ^ new) as u32)),
            Effect::Store { .. } | Effect::Mbarrier => bytes,
        };
        let strength = kind.scope.filter(|_| kind.proxy == Proxy::Generic);
        let (allowed, older_values) = (self.tuning.long_histories - self.long_histories, self.tuning.older_values);
        self.with_region(access.place.region, |region, order, findings| {
            if !region.reads.is_empty() {
                region.sort_into_pages(region.weight + room);
            }
            let (page, weight) = region.page(offset);
            let (actor, _, view) = order.threads.actor(access.thread, access.site, kind.writes);
            let may_release = access.semantics.releases || view.is_some_and(|view| view.has_pending_release());
            if !page.reads.is_empty() {
                page.sort_reads(&order.topology, weight);
            }
            // A load after the barrier that ends some updates, as in a histogram, needs nothing of them: it cannot race
            // with them or miss one, and they release nothing.
            let is_load = !kind.writes && kind.proxy == Proxy::Generic;
            let is_after = |updates: &DeferredUpdates| updates.extent.is_before(access.thread.warp.block(), actor.met);
            if page.updates.as_deref().is_some_and(|updates| !is_load || !is_after(updates)) {
                page.sort_updates(&order.topology, weight);
            }
            // Such an update might as well have come with its warp's, so those that follow can still be deferred.
            let (block, is_simple) =
                (access.thread.warp.block(), placement.blind.is_some() && access.is_shared && !may_release);
            let commutes = || page.commuting == Some((kind, block)) || page.extent.is_before(block, actor.met);
            page.commuting = (is_simple && commutes()).then_some((kind, block));
            page.extent.include(actor.stamp);

            let mut history = page.histories.get(offset);
            let mut value = match (strength, access.effect) {
                (Some(_), Effect::Load { .. } | Effect::Update { reads: true, .. }) => {
                    strong::read(order, &actor, access, placement, history.as_deref_mut(), choose_age)
                }
                _ => None,
            };
            let (clock, history) = (order.threads.actor(access.thread, access.site, kind.writes).1, history.as_deref());
            let check = Check { access, kind, bytes, changed, actor: &actor, clock, order, history };
            check.run(page.records.entry(offset, weight), findings, weight);

            let mut long_histories = allowed;
            match (strength, access.effect) {
                (Some(_), Effect::Load { .. }) => {}
                (None, Effect::Load { .. }) => {
                    let read = page.histories.get(offset).into_iter().flat_map(|history| history.overlapping(bytes));
                    read.for_each(|location| location.newest.writer.is_sealed = true);
                }
                (Some(scope), Effect::Store { old, new } | Effect::Update { old, new, .. }) => {
                    let history = page.histories.entry(offset, weight);
                    let (releases, observed) = strong::inherit(order, &actor, access, placement.age, history);
                    let (stamp, is_store) = (actor.stamp, matches!(access.effect, Effect::Store { .. }));
                    let writer = Writer {
                        stamp,
                        site: access.site,
                        scope,
                        size: kind.size,
                        observed,
                        changed,
                        is_store,
                        is_sealed: false,
                    };
                    let (mut write, cell) = (Write::new(writer, releases), (access.place, access.size));
                    match placement.blind {
                        Some(update) => late::make_blind(order, &actor, access, update, &mut write),
                        None if may_release => order.release(&actor, access.semantics, cell, &mut write.releases),
                        None => {}
                    }
                    page.has_releases |= !write.releases.is_empty();
                    let budget = Budget { long_histories: &mut long_histories, older_values, weight };
                    value = match placement.age {
                        0 => {
                            history.write(bytes, write, Some(old), budget);
                            None
                        }
                        age => history.exactly(bytes).and_then(|location| {
                            let rebase = |write: &mut Write, earlier: &Write, value| {
                                late::rebase(&order.topology, write, (earlier, value), bytes)
                            };
                            location.insert(age, (new, write), rebase, budget)
                        }),
                    };
                }
                _ => page.histories.get(offset).into_iter().for_each(|history| history.overwrite(bytes, weight)),
            }
            region.long_histories += allowed - long_histories;
            value
        })
    }

    pub(super) fn older_writes(&mut self, access: &Access) -> Vec<(usize, u128)> {
        self.record_sweeps_at(access);
        let offset = access.place.offset;
        self.with_region(access.place.region, |region, order, _| {
            // Deferred updates are not in the history yet.
            let page = region.pages.get_mut((offset / PAGE_BYTES) as usize).filter(|page| page.updates.is_none())?;
            let location = page.histories.get(offset)?.exactly(bytes_at(offset, access.size))?;
            let actor = order.threads.actor(access.thread, access.site, false).0;
            let oldest = strong::oldest_allowed(order, &actor, access, location);
            let ages = if access.kind().writes {
                late::open_ages(order, &actor, access, location, oldest)
            } else {
                (1..=oldest).collect()
            };
            ages.into_iter().map(|age| Some((age, location.at_age(age).0?))).collect::<Option<_>>()
        })
        .unwrap_or_default()
    }
}
