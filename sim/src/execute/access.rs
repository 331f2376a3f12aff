//! Loads, stores and atomics, a lane at a time.

use super::address::{Request, Target};
use super::checked::Attempt;
use super::{Deed, Executor, Poll, Polled, Step, undefined};
use crate::arithmetic::Update;
use crate::checker::Proxy;
use crate::choice::Choice;
use crate::geometry::{Mask, lanes_from};
use crate::memory::{self, Origin, Place, Source, Undefined, Value};
use crate::program::{Access, Action, Input};
use crate::types::{Space, Type};

impl Access {
    pub(super) fn proxy(&self) -> Proxy {
        if self.is_read_only { Proxy::ReadOnly } else { Proxy::Generic }
    }

    /// PTX allows these in another block's shared memory, but ptxas 12.9 and 13.0 make them a plain load and store there.
    fn fails_in_other_blocks(&self) -> bool {
        use Update::{Add, And, Max, Min, Or, Xor};
        match self.action {
            Action::Atom(Add) | Action::Red(Add) => self.ty.format().is_some_and(|it| it.bits() < self.ty.bits),
            Action::Atom(Min | Max | And | Or | Xor) | Action::Red(Min | Max | And | Or | Xor) => self.ty.bits == 64,
            _ => false,
        }
    }

    #[inline]
    pub(super) fn request(&self) -> Request {
        let (size, is_strong) = (self.ty.bytes() * self.count, self.semantics.scope.is_some());
        Request { space: self.space, size, align: size, writes: self.action != Action::Load, is_strong }
    }
}

impl Executor<'_> {
    pub(super) fn access(&mut self, access: &Access, mask: Mask) -> Step {
        let request = access.request();
        if self.grid.used.is_some() {
            self.note_use(mask);
        }
        if self.grid.geometry.cluster_size() > 1 && access.fails_in_other_blocks() {
            self.check_own_block(access, mask)?;
        }
        self.grid.counts.atomics += if access.action.is_update() { mask.count_ones().into() } else { 0 };
        let is_done = match access.action {
            Action::Load => self.load_together(access, request, mask)?,
            Action::Atom(update) | Action::Red(update) if self.grid.free_writes == 0 => {
                self.update_together(access, update, request, mask)?
            }
            Action::Store | Action::Atom(_) | Action::Red(_) => false,
        };
        if is_done { Ok(()) } else { self.access_each(access, request, mask) }
    }

    /// A GPU promises no order among an instruction's lanes.
    #[inline]
    pub(super) fn first_to_go(&mut self, mask: Mask) -> usize {
        if mask.is_power_of_two() { 0 } else { self.hardware.chooser.choose(Choice::FirstLane) }
    }

    #[inline(never)]
    fn access_each(&mut self, access: &Access, request: Request, mask: Mask) -> Step {
        let (size, semantics, proxy, mut poll) = (access.ty.bytes(), access.semantics, access.proxy(), None::<Poll>);
        for lane in lanes_from(mask, self.first_to_go(mask)) {
            let target = self.locate(self.input(access.base)[lane].wrapping_add(access.offset), request, lane)?;
            for element in 0..access.count {
                let place = match target {
                    Target::Region(place) => place.add(element * size),
                    Target::Stack(_) if request.is_strong && !access.is_volatile => return Err(self.on_the_stack(lane)),
                    Target::Stack(offset) => {
                        self.access_stack(access, lane, element, offset + (element * size) as usize)?;
                        continue;
                    }
                };
                let attempt =
                    Attempt { thread: self.warp.thread(1 << lane), site: self.site, place, size, semantics, proxy };
                let Some(found) = self.access_region(access, &attempt, element)? else { continue };
                if !access.results.is_empty() {
                    self.set_element(access, lane, element, &found);
                }
                if request.is_strong {
                    let first = || Poll::new(self.site, (mask, lane), Polled::Memory, (place, size), found.bits);
                    let poll = poll.get_or_insert_with(first);
                    poll.add(place.offset, found.bits as u64);
                    if lane < poll.lane {
                        (poll.lane, poll.place, poll.value) = (lane, place, found.bits);
                    }
                }
            }
        }
        poll.into_iter().for_each(|poll| self.warp.polling.read(poll));
        Ok(())
    }

    #[inline]
    fn access_stack(&mut self, access: &Access, lane: usize, element: u32, offset: usize) -> Step {
        match access.action {
            Action::Load => self.set_element(access, lane, element, &self.read_stack(lane, offset, access.ty.bytes())),
            Action::Store => {
                let value = self.element(&access.values, access.ty, lane, element);
                self.warp.stacks[lane].write(offset, access.ty.bytes(), &value, true);
            }
            Action::Atom(_) | Action::Red(_) => return Err(self.on_the_stack(lane)),
        }
        Ok(())
    }

    #[inline]
    pub(super) fn read_stack(&self, lane: usize, offset: usize, size: u32) -> Value {
        let origin = || Origin::new(self.warp.thread(1 << lane), self.site, Source::Stack);
        self.warp.stacks[lane].read(offset, size, origin)
    }

    /// Returns what it read.
    #[inline]
    fn access_region(&mut self, access: &Access, attempt: &Attempt, element: u32) -> Step<Option<Value>> {
        let changes = self.hardware.progress.changes;
        let found = match self.is_free_write(access, attempt) {
            true => Some(self.write_freely(access, attempt)?),
            false => self.access_in_order(access, attempt, element)?,
        };
        if matches!(access.action, Action::Atom(_)) && self.hardware.progress.changes != changes {
            self.warp.polling.take_ticket(attempt.thread.lane, changes);
        }
        Ok(found.filter(|_| matches!(access.action, Action::Load | Action::Atom(_))))
    }

    /// Returns the old value, unless it is a store.
    #[inline]
    fn access_in_order(&mut self, access: &Access, attempt: &Attempt, element: u32) -> Step<Option<Value>> {
        let (ty, lane, mut writes) = (access.ty, attempt.thread.lane, access.action != Action::Load);
        let operand = |index| self.element(&access.values, ty, lane, index);
        let found = match access.action {
            Action::Load => Some(self.hardware.load(attempt, self.may_be_stale(access, attempt.place))),
            Action::Store => {
                let mut value = operand(element);
                if let Some(bits) = &mut value.undefined
                    && self.hardware.memory.region(attempt.place).space == Space::Global
                {
                    undefined::excuse_enum_field(bits, access.has_field_before || element > 0);
                }
                self.hardware.store(attempt, &value).map(|()| None)?
            }
            Action::Atom(Update::CompareExchange) => {
                let (expected, replacement) = (operand(element), operand(access.count + element));
                let found = self.hardware.compare_exchange(attempt, &expected, &replacement)?;
                writes = found.bits == expected.bits;
                self.grid.counts.failed_cas += u64::from(!writes);
                if expected.undefined.is_some() {
                    self.warp.taints.excuse_retry(lane, expected.bits, found.bits);
                }
                Some(found)
            }
            Action::Atom(update) | Action::Red(update) => {
                let value = operand(element);
                Some(self.hardware.update(attempt, update, ty, &value, access.action == Action::Atom(update))?)
            }
        };
        if access.semantics.scope.is_some() {
            let bytes = &self.hardware.memory.region(attempt.place).bytes.values[attempt.place.offset as usize..];
            let (old, new) = (found.map(|found| found.bits), memory::read(bytes, attempt.size));
            let deed = match old {
                Some(value) if !writes => Deed::Read { value, is_stale: value != new },
                _ => Deed::Write { old, new, overtaken: 0 },
            };
            self.grid.trail.add(attempt, deed);
        }
        Ok(found)
    }

    /// PTX lets a vector tear, but a GPU does not, and CUB's scan relies on that.
    #[inline]
    pub(super) fn may_be_stale(&self, access: &Access, place: Place) -> bool {
        access.count == 1 && !self.hardware.memory.region(place).is_reserved
    }

    #[inline]
    pub(super) fn element(&self, values: &[Input], ty: Type, lane: usize, element: u32) -> Value {
        if ty.bits < 128 {
            return self.value(values[element as usize], lane).masked(ty.mask().into());
        }
        let [low, high] = [0, 1].map(|half| self.value(values[2 * element as usize + half], lane));
        let bits = low.undefined_bits() | high.undefined_bits() << 64;
        let worse =
            [low, high].into_iter().filter_map(|half| half.undefined).max_by_key(|half| half.origin.is_computed);
        Value { bits: low.bits | high.bits << 64, undefined: worse.map(|undefined| Undefined { bits, ..undefined }) }
    }

    #[inline]
    fn set_element(&mut self, access: &Access, lane: usize, element: u32, value: &Value) {
        let element = element as usize;
        if access.ty.bits == 128 {
            self.set_lane(access.results[2 * element], lane, value, |bits| bits as u64);
            self.set_lane(access.results[2 * element + 1], lane, value, |bits| (bits >> 64) as u64);
        } else {
            let extend = |bits| access.ty.extend(bits as u64) & access.register_mask;
            self.set_lane(access.results[element], lane, value, extend);
        }
    }
}
