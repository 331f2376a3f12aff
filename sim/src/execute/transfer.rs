//! Asynchronous stores, copies and reductions.
//!
//! Each is done at a seeded later time by its thread's *agent*. The agent starts with what the thread knew at the
//! instruction, and the thread learns of the agent's accesses only by waiting for them.

use std::collections::BTreeMap;

use rustc_hash::FxHashMap;

use super::address::Request;
use super::mbarrier::Arrival;
use super::{Executor, Halt, Step, World};
use crate::FaultKind;
use crate::geometry::{Mask, Thread, lanes};
use crate::memory::Place;
use crate::model::{Actor, Clock, Stamp, Time, View};
use crate::program::{GroupKind, Instruction, Site, Transfer};
use crate::race::Touch;
use crate::types::{Scope, Semantics, Space};

enum Source {
    Values(Vec<u128>),
    /// Past `bytes`, it gives zeros.
    Memory {
        place: Place,
        bytes: u32,
    },
}

struct Pending {
    transfer: Transfer,
    thread: Thread,
    site: Site,
    clock: Clock,
    source: Source,
    destination: Place,
    bytes: u32,
    mbarrier: Option<Place>,
    group: u64,
}

#[derive(Default)]
struct Groups {
    committed: u64,
    /// For each group with finished work: when it last read, and last wrote.
    finished: BTreeMap<u64, [Time; 2]>,
}

#[derive(Default)]
pub struct Transfers {
    /// By the turn at which each is due, and then in the order issued.
    pending: BTreeMap<(u64, u64), Pending>,
    groups: FxHashMap<(Thread, GroupKind), Groups>,
    turn: u64,
    issued: u64,
}

impl Transfers {
    pub fn is_idle(&self) -> bool {
        self.pending.is_empty()
    }

    pub fn forget_block(&mut self, block: u32) {
        self.groups.retain(|(thread, _), _| thread.warp.block() != block);
    }
}

impl World<'_> {
    /// Lets one turn pass.
    #[inline]
    pub fn advance_transfers(&mut self) -> Step {
        self.transfers.turn += 1;
        while let Some(due) = self.transfers.pending.first_entry().filter(|first| first.key().0 <= self.transfers.turn)
        {
            let pending = due.remove();
            self.finish(pending)?;
        }
        Ok(())
    }

    pub fn finish_transfers_of(&mut self, is_wanted: impl Fn(Thread) -> bool) -> Step {
        self.finish_where(|pending| is_wanted(pending.thread))
    }

    fn finish_where(&mut self, is_wanted: impl Fn(&Pending) -> bool) -> Step {
        let keys: Vec<_> =
            self.transfers.pending.iter().filter(|(_, pending)| is_wanted(pending)).map(|(&key, _)| key).collect();
        keys.iter()
            .try_for_each(|key| self.transfers.pending.remove(key).map_or(Ok(()), |pending| self.finish(pending)))
    }

    fn finish(&mut self, pending: Pending) -> Step {
        let Pending { transfer, thread, site, destination, .. } = pending;
        let (ty, size, regions) = (transfer.ty, transfer.ty.bytes(), &self.checked.memory.regions);
        let source_place = if let Source::Memory { place, bytes: 1.. } = pending.source { Some(place) } else { None };
        let places = [Some(destination), source_place, pending.mbarrier].into_iter().flatten();
        if let Some(ended) = places.map(|place| &regions[place.region as usize]).find(|region| !region.is_live) {
            let headline = format!(
                "an asynchronous operation uses {}, in the shared memory of a block that has ended",
                ended.name
            );
            let help = "wait for the operation before the block ends; across blocks, end with a cluster barrier";
            return Err(Halt::fault(FaultKind::Address, headline, thread, site).with_help(help));
        }
        let is_shared = |place: Place| regions[place.region as usize].space == Space::Shared;
        let is_bulk_read = transfer.is_bulk && source_place.is_some_and(is_shared);
        let flushes = self.checked.flushes(ty, destination);

        let read_at = self.checked.model.tick();
        let stamp = Stamp { warp: thread.warp.agent(), lanes: 1 << thread.lane, time: read_at };
        let mut actor = Actor { stamp, site, barrier: 0, view: &mut View { clock: pending.clock, pending: None } };
        let offsets = (0..pending.bytes).step_by(size as usize);
        let values = match pending.source {
            Source::Values(values) => values,
            Source::Memory { place, bytes } => {
                let read = |offset| match bytes.saturating_sub(offset).min(size) {
                    0 => 0,
                    kept => {
                        self.checked.check(
                            &actor,
                            place.add(offset),
                            Touch { is_bulk_read, ..Touch::new(false, None, size) },
                            None,
                        );
                        self.checked.memory.read(place.add(offset), size) & u128::MAX >> (128 - 8 * kept)
                    }
                };
                offsets.clone().map(read).collect()
            }
        };
        actor.stamp.time = self.checked.model.tick();
        for (place, value) in offsets.map(|offset| destination.add(offset)).zip(values) {
            match transfer.update {
                Some((update, scope)) => {
                    let compute = |old| Some(update.apply(ty, old, value, flushes));
                    self.checked.update(&mut actor, (place, size), Semantics::relaxed(scope), false, compute);
                }
                None => self.checked.store(&actor, place, size, Semantics::default(), value),
            }
        }

        if let Some(kind) = transfer.group {
            let groups = self.transfers.groups.entry((thread, kind)).or_default();
            groups.finished.insert(pending.group, [read_at, actor.stamp.time]);
        }
        let Some(mbarrier) = pending.mbarrier else { return Ok(()) };
        let semantics = Semantics { releases: true, ..Semantics::relaxed(Scope::Cluster) };
        self.arrive_on(
            &actor,
            mbarrier,
            Arrival { count: 0, drops: false, bytes: -i64::from(pending.bytes), semantics },
        )
        .map(drop)
    }
}

impl Executor<'_, '_> {
    pub(super) fn start_transfer(&mut self, instruction: &Instruction, transfer: &Transfer, mask: Mask) -> Step {
        for lane in lanes(mask) {
            let pending = self.prepare(instruction, transfer, lane)?;
            let (random, transfers) = (&mut self.world.checked.random, &mut self.world.transfers);
            let longest = random.choose(&[4, 50, 1000]);
            transfers.issued += 1;
            transfers.pending.insert((transfers.turn + random.below(longest) as u64, transfers.issued), pending);
        }
        self.world.counts.atomics +=
            u64::from(mask.count_ones()) * u64::from(transfer.update.is_some() && !transfer.is_bulk);
        self.warp.time = self.world.checked.model.tick();
        Ok(())
    }

    fn prepare(&self, instruction: &Instruction, transfer: &Transfer, lane: usize) -> Step<Pending> {
        let input = |index: usize| self.input(instruction, index)[lane];
        let bytes = if transfer.source.is_some() { input(2) as u32 } else { transfer.ty.bytes() * transfer.count };
        let align = if transfer.is_bulk { 16 } else { bytes };
        if ![4, 8, 16].contains(&align) || !bytes.is_multiple_of(align) {
            let headline = format!(
                "an asynchronous copy cannot have {bytes} bytes: a bulk one takes a multiple of 16, others 4, 8 or 16"
            );
            return Err(self.fault(FaultKind::Address, 1 << lane, headline));
        }
        let request = Request { space: transfer.destination, size: bytes, align, writes: true, is_strong: false };
        let destination = self.locate_place(input(0), request, lane)?;
        let source = match (transfer.source, bytes.min(input(3) as u32)) {
            (None, _) => Source::Values(
                (0..transfer.count).map(|element| self.element(instruction, transfer.ty, lane, element)).collect(),
            ),
            (Some(_), 0) => Source::Memory { place: destination, bytes: 0 },
            (Some(space), size) => Source::Memory {
                place: self.locate_place(input(1), Request { space, size, writes: false, ..request }, lane)?,
                bytes: size,
            },
        };
        let mbarrier = || self.locate_mbarrier(input(instruction.inputs.len() - 1), transfer.destination, lane);
        let (thread, groups) = (self.warp.thread(1 << lane), &self.world.transfers.groups);
        Ok(Pending {
            transfer: *transfer,
            thread,
            site: self.site,
            clock: self.world.checked.model.snapshot(&self.warp.views, self.warp.stamp(1 << lane)),
            source,
            destination,
            bytes,
            mbarrier: transfer.group.is_none().then(mbarrier).transpose()?,
            group: transfer.group.and_then(|kind| groups.get(&(thread, kind))).map_or(0, |groups| groups.committed),
        })
    }

    pub(super) fn commit(&mut self, kind: GroupKind, mask: Mask) {
        for lane in lanes(mask) {
            self.world.transfers.groups.entry((self.warp.thread(1 << lane), kind)).or_default().committed += 1;
        }
    }

    pub(super) fn wait_group(
        &mut self,
        instruction: &Instruction,
        kind: GroupKind,
        only_reads: bool,
        mask: Mask,
    ) -> Step {
        for lane in lanes(mask) {
            let (thread, may_pend) = (self.warp.thread(1 << lane), self.input(instruction, 0)[lane]);
            let committed = self.world.transfers.groups.get(&(thread, kind)).map_or(0, |groups| groups.committed);
            if let Some(stamp) = self.finish_groups(thread, kind, committed.saturating_sub(may_pend), only_reads)? {
                self.world.checked.model.depth.add(&mut self.warp.views[lane].clock.before, stamp);
            }
        }
        Ok(())
    }

    pub(super) fn arrive_after_copies(&mut self, mbarrier: Place, count: u64, lane: usize) -> Step {
        let thread = self.warp.thread(1 << lane);
        let stamp = self.finish_groups(thread, GroupKind::Copy, u64::MAX, false)?;
        let stamp = stamp.unwrap_or(Stamp { warp: thread.warp.agent(), lanes: 1 << lane, time: 0 });
        let clock = self.world.checked.model.snapshot(&self.warp.views, self.warp.stamp(1 << lane));
        let actor = Actor { stamp, site: self.site, barrier: 0, view: &mut View { clock, pending: None } };
        let semantics = Semantics { releases: true, ..Semantics::relaxed(Scope::Cta) };
        self.world.arrive_on(&actor, mbarrier, Arrival { count, drops: false, bytes: 0, semantics }).map(drop)
    }

    /// Finishes a thread's groups below `end`. Returns the stamp that covers their reads, or all of their accesses.
    fn finish_groups(&mut self, thread: Thread, kind: GroupKind, end: u64, only_reads: bool) -> Step<Option<Stamp>> {
        self.world.finish_where(|pending| {
            pending.thread == thread && pending.transfer.group == Some(kind) && pending.group < end
        })?;
        let Some(groups) = self.world.transfers.groups.get_mut(&(thread, kind)) else { return Ok(None) };
        let later = groups.finished.split_off(&end);
        let last = groups.finished.iter().max_by_key(|(_, times)| **times).map(|(&group, &times)| (group, times));
        // The last of them stands for the others in any later wait.
        groups.finished = later;
        groups.finished.extend(last);
        Ok(last.map(|(_, [read, written])| Stamp {
            warp: thread.warp.agent(),
            lanes: 1 << thread.lane,
            time: if only_reads { read } else { written },
        }))
    }
}
