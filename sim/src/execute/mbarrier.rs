//! mbarriers. Each is kept beside memory, under the place that `mbarrier.init` named.

use super::address::Request;
use super::{Checked, Executor, Halt, Step, World};
use crate::FaultKind;
use crate::geometry::{Mask, lanes};
use crate::memory::Place;
use crate::model::{Actor, Link, Releases, Stamp, Writer};
use crate::program::{self, Instruction, MbarrierAction};
use crate::race::{Party, Race, Touch};
use crate::schedule::Poll;
use crate::types::{Scope, Semantics, Space};

/// Of arrivals, and of bytes.
const GREATEST_COUNT: u64 = (1 << 20) - 1;

pub struct Mbarrier {
    phase: u32,
    expected: u64,
    pending: u64,
    /// Below zero when bytes come before they are expected.
    bytes: i64,
    arriving: Releases,
    /// Of the phases that are complete, with the last arrival.
    released: Releases,
    last: Option<Writer>,
    /// Every use must come after this, unless `fence.mbarrier_init` has published it.
    init: Option<Party>,
}

impl Mbarrier {
    pub fn publish(&mut self, fence: Stamp) {
        self.init.take_if(|init| init.stamp.warp == fence.warp && init.stamp.lanes & fence.lanes != 0);
    }
}

pub struct Arrival {
    pub count: u64,
    pub drops: bool,
    pub bytes: i64,
    pub semantics: Semantics,
}

impl<'w> World<'w> {
    /// Checks a use of an mbarrier, and lends it together with the memory that it orders.
    fn mbarrier(&mut self, actor: &Actor, place: Place) -> Step<(&mut Mbarrier, &mut Checked<'w>)> {
        let Some(mbarrier) = self.mbarriers.get_mut(&place) else {
            let name = &self.checked.memory.regions[place.region as usize].name;
            let headline = format!("there is no mbarrier at byte {} of {name}: it is not initialised", place.offset);
            let fault = Halt::fault(FaultKind::Address, headline, actor.stamp.thread(), actor.site);
            return Err(fault.with_help("put a barrier between `mbarrier.init` and the first use"));
        };
        let touch = Touch::new(true, Some(Scope::Gpu), 8);
        self.checked.check(actor, place, touch, None);
        if let Some(earlier) = mbarrier.init.filter(|init| actor.unordered(init.stamp) != 0) {
            let later = Party { stamp: actor.stamp, site: actor.site, touch };
            self.checked.races.add(Race { place, earlier, later, lacks_proxy_fence: false });
        }
        Ok((mbarrier, &mut self.checked))
    }

    /// Returns the state before: the phase, and from bit 32 the arrivals that were pending.
    pub(super) fn arrive_on(&mut self, actor: &Actor, place: Place, arrival: Arrival) -> Step<u64> {
        let (mbarrier, checked) = self.mbarrier(actor, place)?;
        checked.model.release(actor, arrival.semantics, &mut mbarrier.arriving);
        checked.progress.change();
        let state = mbarrier.pending << 32 | u64::from(mbarrier.phase);
        let Some(pending) = mbarrier.pending.checked_sub(arrival.count) else {
            let headline = format!(
                "an mbarrier gets {} more arrivals, and its phase has {} left",
                arrival.count, mbarrier.pending
            );
            return Err(Halt::fault(FaultKind::Trap, headline, actor.stamp.thread(), actor.site));
        };
        (mbarrier.pending, mbarrier.bytes) = (pending, mbarrier.bytes.wrapping_add(arrival.bytes));
        mbarrier.expected = mbarrier.expected.saturating_sub(if arrival.drops { arrival.count } else { 0 });
        if mbarrier.pending == 0 && mbarrier.bytes == 0 {
            (mbarrier.phase, mbarrier.pending) = (mbarrier.phase.wrapping_add(1), mbarrier.expected);
            mbarrier.released = mbarrier.arriving.clone();
            mbarrier.last = arrival.semantics.scope.map(|scope| Writer { stamp: actor.stamp, site: actor.site, scope });
        }
        Ok(state)
    }
}

impl Executor<'_, '_> {
    pub(super) fn locate_mbarrier(&self, address: u64, space: Space, lane: usize) -> Step<Place> {
        let place =
            self.locate_place(address, Request { space, size: 8, align: 8, writes: true, is_strong: true }, lane)?;
        match &self.world.checked.memory.regions[place.region as usize] {
            region if region.space == Space::Shared => Ok(place),
            region => Err(self.fault(
                FaultKind::Address,
                1 << lane,
                format!("an mbarrier is in {}, not in shared memory", region.name),
            )),
        }
    }

    pub(super) fn mbarrier(&mut self, instruction: &Instruction, op: &program::Mbarrier, mask: Mask) -> Step {
        let (semantics, mut poll) = (op.semantics, None::<Poll>);
        for lane in lanes(mask) {
            let [address, number, bytes] = [0, 1, 2].map(|index| self.input(instruction, index)[lane]);
            let place = self.locate_mbarrier(address, op.space, lane)?;
            let result = match op.action {
                MbarrierAction::Init => self.initialise(place, number, lane).map(|()| 0)?,
                MbarrierAction::Invalidate => {
                    self.world.mbarrier(&self.warp.actor(lane, self.site), place)?;
                    self.world.mbarriers.remove(&place);
                    0
                }
                MbarrierAction::Arrive { drops } => {
                    let arrival = Arrival { count: number, drops, bytes: (bytes as i32).into(), semantics };
                    self.world.arrive_on(&self.warp.actor(lane, self.site), place, arrival)?
                }
                MbarrierAction::ArriveAfterCopies => self.arrive_after_copies(place, number, lane).map(|()| 0)?,
                MbarrierAction::Test => {
                    let is_complete = self.test(place, number, semantics, lane)?;
                    poll.get_or_insert(Poll::new(self.site, mask, place)).add(place, is_complete.into());
                    is_complete.into()
                }
            };
            if !instruction.outputs.is_empty() {
                self.set_lane(instruction, 0, lane, result);
            }
        }
        match poll {
            Some(poll) => self.warp.spin.read(poll),
            None => self.warp.time = self.world.checked.model.tick(),
        }
        Ok(())
    }

    fn initialise(&mut self, place: Place, count: u64, lane: usize) -> Step {
        if !(1..=GREATEST_COUNT).contains(&count) {
            return Err(self.fault(
                FaultKind::Trap,
                1 << lane,
                format!("an mbarrier counts 1 to {GREATEST_COUNT} arrivals, not {count}"),
            ));
        }
        let (actor, touch) = (self.warp.actor(lane, self.site), Touch::new(true, None, 8));
        self.world.checked.check(&actor, place, touch, None);
        self.world.checked.races.forget_write(place);
        self.world.checked.progress.change();
        let (init, (arriving, released)) =
            (Some(Party { stamp: actor.stamp, site: actor.site, touch }), Default::default());
        let mbarrier =
            Mbarrier { phase: 0, expected: count, pending: count, bytes: 0, arriving, released, last: None, init };
        self.world.mbarriers.insert(place, mbarrier);
        Ok(())
    }

    fn test(&mut self, place: Place, phase: u64, semantics: Semantics, lane: usize) -> Step<bool> {
        let mut actor = self.warp.actor(lane, self.site);
        let (mbarrier, checked) = self.world.mbarrier(&actor, place)?;
        let is_complete = u64::from(mbarrier.phase) % 2 != phase % 2;
        if let Some(writer) = mbarrier.last.filter(|_| is_complete) {
            let releases = mbarrier.released.clone();
            checked.model.acquire(&mut actor, semantics, &releases);
            actor.view.link(Link { site: actor.site, semantics, fence: None, writer, releases });
        }
        Ok(is_complete)
    }
}
