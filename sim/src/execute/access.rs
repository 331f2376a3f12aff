//! Loads, stores and atomics.

use super::address::{Request, Target};
use super::{Executor, Step};
use crate::arithmetic::Update;
use crate::geometry::{Mask, first_lane, lanes};
use crate::memory::{self, Place};
use crate::program::{Access, Action, Instruction, Row};
use crate::race::Touch;
use crate::schedule::Poll;
use crate::types::{Class, Format, Space, Type};

impl Executor<'_, '_> {
    pub(super) fn access(&mut self, instruction: &Instruction, access: &Access, mask: Mask) -> Step {
        let (size, is_strong) = (access.ty.bytes() * access.count, access.semantics.scope.is_some());
        let request =
            Request { space: access.space, size, align: size, writes: access.action != Action::Load, is_strong };
        // A load may overwrite the register that holds its address.
        let addresses = self.input(instruction, 0).map(|base| base.wrapping_add(access.offset));
        match access.action {
            Action::Load if !is_strong && self.load_together(instruction, access, request, &addresses, mask)? => {}
            Action::Load => self.each_element(access, request, &addresses, mask, |this, lane, element, target| {
                let value = this.load(access, lane, target);
                this.set_element(instruction, access, lane, element, value);
                Some(value)
            })?,
            Action::Store => self.each_element(access, request, &addresses, mask, |this, lane, element, target| {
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
            Action::Atom(update) | Action::Red(update) => {
                self.world.counts.atomics += u64::from(mask.count_ones());
                self.each_element(access, request, &addresses, mask, |this, lane, element, target| match target {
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
        access: &Access,
        request: Request,
        addresses: &Row,
        mask: Mask,
        mut visit: impl FnMut(&mut Self, usize, u32, Target) -> Option<u128>,
    ) -> Step {
        // A GPU promises no order among the lanes of one instruction.
        let start = if request.writes && request.is_strong { self.world.checked.random.below(32) } else { 0 };
        let mut poll = None::<Poll>;
        for lane in lanes(mask.rotate_right(start as u32)).map(|lane| (lane + start) % 32) {
            let target = self.locate(addresses[lane], request, lane)?;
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

    /// The usual load: plain, and all in one buffer. Returns false if it is not that.
    fn load_together(
        &mut self,
        instruction: &Instruction,
        access: &Access,
        request: Request,
        addresses: &Row,
        mask: Mask,
    ) -> Step<bool> {
        let lead = first_lane(mask);
        let Target::Region(Place { region: index, offset }) = self.locate(addresses[lead], request, lead)? else {
            return Ok(false);
        };
        let (region, start) = (&self.world.checked.memory.regions[index as usize], addresses[lead] - u64::from(offset));
        let Some(last) = region.len.checked_sub(request.size).filter(|_| access.ty.bits <= 64) else {
            return Ok(false);
        };
        // Lanes that do not run read what the lead does.
        let wide: Row =
            std::array::from_fn(|lane| addresses[if mask >> lane & 1 == 1 { lane } else { lead }].wrapping_sub(start));
        let is_bad = |offset: u64| offset > last.into() || offset & u64::from(request.align - 1) != 0;
        if wide.iter().fold(false, |any, &offset| any | is_bad(offset)) {
            return Ok(false);
        }

        let (offsets, size, space) = (wide.map(|offset| offset as u32), access.ty.bytes(), region.space);
        for element in 0..access.count {
            let bytes = &self.world.checked.memory.regions[index as usize].bytes[(element * size) as usize..];
            let values = match size {
                1 => offsets.map(|offset| memory::read(&bytes[offset as usize..], 1) as u64),
                4 => offsets.map(|offset| memory::read(&bytes[offset as usize..], 4) as u64),
                _ => offsets.map(|offset| memory::read(&bytes[offset as usize..], size) as u64),
            };
            self.set_output(
                instruction,
                element as usize,
                mask,
                &values.map(|value| access.ty.extend(value) & access.register_mask),
            );
        }
        let (checked, stamp) = (&mut self.world.checked, self.warp.stamp(mask));
        let unchecked = match space {
            Space::Global => checked.races.defer_reads(self.site, stamp, index, &offsets, [size, access.count]),
            Space::Shared => mask,
            _ => 0,
        };
        for (lane, element) in lanes(unchecked).flat_map(|lane| (0..access.count).map(move |element| (lane, element))) {
            let place = Place { region: index, offset: offsets[lane] + element * size };
            checked.check(&self.warp.actor(lane, self.site), place, Touch::new(false, None, size), None);
        }
        Ok(true)
    }

    #[inline]
    fn load(&mut self, access: &Access, lane: usize, target: Target) -> u128 {
        let size = access.ty.bytes();
        match target {
            Target::Stack(offset) => memory::read(&self.warp.stacks[lane][offset..], size),
            Target::Region(place) => {
                self.world.checked.load(&mut self.warp.actor(lane, self.site), place, size, access.semantics)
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
        let flushes = ty.class == Class::Float(Format::F32)
            && self.world.checked.memory.regions[place.region as usize].space == Space::Global;
        let compute = |old| match replacement {
            Some(replacement) => (old == operand).then_some(replacement),
            None => Some(update.apply(ty, old, operand, flushes)),
        };
        let actor = &mut self.warp.actor(lane, self.site);
        let (old, wrote) = self.world.checked.update(actor, (place, ty.bytes()), access.semantics, reads, compute);
        self.world.counts.failed_cas += u64::from(!wrote);
        reads.then(|| self.set_element(instruction, access, lane, element, old)).map(|()| old)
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
