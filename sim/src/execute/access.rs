//! Loads, stores and atomics.

use super::address::{Request, Target};
use super::{Executor, Step};
use crate::arithmetic::Update;
use crate::geometry::Mask;
use crate::memory::{self, Place};
use crate::program::{Access, Action, Instruction};
use crate::schedule::Poll;
use crate::types::Type;

impl Executor<'_, '_> {
    pub(super) fn access(&mut self, instruction: &Instruction, access: &Access, mask: Mask) -> Step {
        let (size, is_strong) = (access.ty.bytes() * access.count, access.semantics.scope.is_some());
        let request =
            Request { space: access.space, size, align: size, writes: access.action != Action::Load, is_strong };
        self.world.counts.atomics += if access.action.is_update() { mask.count_ones().into() } else { 0 };
        match access.action {
            Action::Load if !is_strong && self.load_together(instruction, access, request, mask)? => {}
            Action::Load => self.each_element(instruction, access, request, mask, |this, lane, element, target| {
                let value = this.load(access, lane, target);
                this.set_element(instruction, access, lane, element, value);
                Some(value)
            })?,
            Action::Store => self.each_element(instruction, access, request, mask, |this, lane, element, target| {
                let (value, size) = (this.element(instruction, access.ty, lane, element), access.ty.bytes());
                match target {
                    Target::Stack(offset) => memory::write(&mut this.warp.stacks[lane][offset..], size, value),
                    Target::Region(place) => this.world.checked.store(
                        &this.warp.actor(lane, this.site),
                        place,
                        size,
                        access.semantics,
                        value,
                    ),
                }
                None
            })?,
            Action::Atom(update) | Action::Red(update)
                if self.update_together(instruction, access, update, request, mask)? => {}
            Action::Atom(update) | Action::Red(update) => {
                self.each_element(instruction, access, request, mask, |this, lane, element, target| match target {
                    Target::Region(place) => this.update(instruction, access, update, (lane, element), place),
                    Target::Stack(_) => None,
                })?;
            }
        }
        if access.semantics.releases {
            self.warp.time = self.world.checked.model.tick();
        }
        Ok(())
    }

    /// `visit` returns what it read.
    #[inline]
    fn each_element(
        &mut self,
        instruction: &Instruction,
        access: &Access,
        request: Request,
        mask: Mask,
        mut visit: impl FnMut(&mut Self, usize, u32, Target) -> Option<u128>,
    ) -> Step {
        let mut poll = None::<Poll>;
        for lane in self.world.checked.random.lanes(mask) {
            let target = self.locate(self.input(instruction, 0)[lane].wrapping_add(access.offset), request, lane)?;
            if request.is_strong && !access.is_volatile && matches!(target, Target::Stack(_)) {
                return Err(self.on_the_stack(lane));
            }
            for element in 0..access.count {
                let offset = element * access.ty.bytes();
                let target = match target {
                    Target::Region(place) => Target::Region(place.add(offset)),
                    Target::Stack(start) => Target::Stack(start + offset as usize),
                };
                if let (Some(value), Target::Region(place), true) =
                    (visit(self, lane, element, target), target, request.is_strong)
                {
                    poll.get_or_insert(Poll::new(self.site, mask, place)).add(place, value);
                }
            }
        }
        poll.into_iter().for_each(|poll| self.warp.spin.read(poll));
        Ok(())
    }

    #[inline]
    fn load(&mut self, access: &Access, lane: usize, target: Target) -> u128 {
        let size = access.ty.bytes();
        match target {
            Target::Stack(offset) => memory::read(&self.warp.stacks[lane][offset..], size),
            Target::Region(place) => {
                // PTX lets a vector tear, but a GPU does not, and CUB's scan relies on that.
                let is_fresh = access.count > 1 || self.world.is_reserved(place);
                self.world.checked.load(
                    &mut self.warp.actor(lane, self.site),
                    (place, size),
                    access.semantics,
                    is_fresh,
                )
            }
        }
    }

    #[inline]
    fn update(
        &mut self,
        instruction: &Instruction,
        access: &Access,
        update: Update,
        (lane, element): (usize, u32),
        place: Place,
    ) -> Option<u128> {
        let (ty, reads) = (access.ty, matches!(access.action, Action::Atom(_)));
        let operand = self.element(instruction, access.ty, lane, element);
        let replacement = (update == Update::CompareExchange)
            .then(|| self.element(instruction, access.ty, lane, access.count + element));
        let flushes = self.world.checked.flushes(ty, place);
        let compute = |old| match replacement {
            Some(replacement) => (old == operand).then_some(replacement),
            None => Some(update.apply(ty, old, operand, flushes)),
        };
        let actor = &mut self.warp.actor(lane, self.site);
        let (old, wrote) = self.world.checked.update(actor, (place, ty.bytes()), access.semantics, reads, compute);
        self.world.counts.failed_cas += u64::from(!wrote);
        if !instruction.outputs.is_empty() {
            self.set_element(instruction, access, lane, element, old);
        }
        reads.then_some(old)
    }

    /// An element of the values that follow the address.
    #[inline]
    pub(super) fn element(&self, instruction: &Instruction, ty: Type, lane: usize, element: u32) -> u128 {
        let input = |index: u32| self.input(instruction, 1 + index as usize)[lane];
        match ty.bits {
            128 => u128::from(input(2 * element)) | u128::from(input(2 * element + 1)) << 64,
            _ => (input(element) & ty.mask()).into(),
        }
    }

    #[inline]
    fn set_element(&mut self, instruction: &Instruction, access: &Access, lane: usize, element: u32, value: u128) {
        let element = element as usize;
        if access.ty.bits == 128 {
            self.set_lane(instruction, 2 * element, lane, value as u64);
            self.set_lane(instruction, 2 * element + 1, lane, (value >> 64) as u64);
        } else {
            self.set_lane(instruction, element, lane, access.ty.extend(value as u64) & access.register_mask);
        }
    }
}
