//! The usual accesses, in which a warp's lanes all reach one allocation and can be checked together.
//! Each gives `false`, having done nothing, for an access that is not of its kind.

use super::address::{Request, Target};
use super::{Executor, Step};
use crate::arithmetic::Update;
use crate::geometry::{Mask, first_lane, lanes};
use crate::memory::{self, Place};
use crate::program::{Access, Instruction, Row};
use crate::race::{Spread, Touch};
use crate::types::Space;

impl Executor<'_, '_> {
    /// A plain load.
    pub(super) fn load_together(
        &mut self,
        instruction: &Instruction,
        access: &Access,
        request: Request,
        mask: Mask,
    ) -> Step<bool> {
        let Some(spread) = self.spread(instruction, access, request, mask)? else { return Ok(false) };
        let (size, region) = (access.ty.bytes(), &self.world.checked.memory.regions[spread.region as usize]);
        for (element, &output) in instruction.outputs.iter().enumerate() {
            let bytes = &region.bytes[element * size as usize..];
            let (mut values, base) = ([0; 32], self.context.registers);
            match size {
                1 => gather::<1>(bytes, &spread.offsets, &mut values),
                2 => gather::<2>(bytes, &spread.offsets, &mut values),
                4 => gather::<4>(bytes, &spread.offsets, &mut values),
                _ => gather::<8>(bytes, &spread.offsets, &mut values),
            }
            values.iter_mut().for_each(|value| *value = access.ty.extend(*value) & access.register_mask);
            self.warp.set_row(base, output, mask, &values);
        }
        let touch = Touch::new(false, None, size);
        let unchecked = match region.space {
            Space::Global => self.world.checked.races.defer_reads(&spread, touch, access.count),
            Space::Shared => mask,
            _ => 0,
        };
        self.check_lanes(&spread, unchecked, touch, access.count);
        Ok(true)
    }

    /// A relaxed update of shared memory that gives no result, where no strong read will ever look.
    pub(super) fn update_together(
        &mut self,
        instruction: &Instruction,
        access: &Access,
        update: Update,
        request: Request,
        mask: Mask,
    ) -> Step<bool> {
        let (ty, size) = (access.ty, access.ty.bytes());
        if !instruction.outputs.is_empty() || update == Update::CompareExchange || size < 4 || access.count > 1 {
            return Ok(false);
        }
        let spread = self.spread(instruction, access, request, mask)?;
        let Some(spread) = spread.filter(|spread| !self.world.checked.histories.keeps(spread.region)) else {
            return Ok(false);
        };

        let operands: Row = *self.input(instruction, 1);
        let (checked, mut changed) = (&mut self.world.checked, 0);
        let (order, bytes) = (checked.random.lanes(mask), &mut checked.memory.regions[spread.region as usize].bytes);
        for lane in order {
            let cell = &mut bytes[spread.offsets[lane] as usize..];
            let old = memory::read(cell, size);
            let new = update.apply(ty, old, operands[lane].into(), false);
            memory::write(cell, size, new);
            changed |= old ^ new;
        }
        if changed != 0 {
            checked.progress.change();
        }
        let touch = Touch::new(true, access.semantics.scope, size);
        let unchecked = checked.races.defer_updates(&spread, touch, self.warp.barrier);
        self.check_lanes(&spread, unchecked, touch, 1);
        Ok(true)
    }

    #[inline]
    fn spread(&self, instruction: &Instruction, access: &Access, request: Request, mask: Mask) -> Step<Option<Spread>> {
        let (bases, lead) = (self.input(instruction, 0), first_lane(mask));
        let Target::Region(place) = self.locate(bases[lead].wrapping_add(access.offset), request, lead)? else {
            return Ok(None);
        };
        let len = self.world.checked.memory.regions[place.region as usize].len;
        let Some(last) = len.checked_sub(request.size).filter(|_| access.ty.bits <= 64) else { return Ok(None) };

        let start = bases[lead].wrapping_sub(place.offset.into());
        let mut wide: Row = *bases;
        // Lanes that do not run repeat the lead, so that the loops below need no mask.
        lanes(!mask).for_each(|lane| wide[lane] = bases[lead]);
        let (mut offsets, mut any_bits, mut is_past) = ([0; 32], 0, 0);
        for (offset, wide) in offsets.iter_mut().zip(wide) {
            let wide = wide.wrapping_sub(start);
            (*offset, any_bits, is_past) = (wide as u32, any_bits | wide, is_past | u64::from(last).wrapping_sub(wide));
        }
        let is_good = (any_bits | is_past) >> 32 == 0 && any_bits & u64::from(request.align - 1) == 0;
        Ok(is_good.then_some(Spread { site: self.site, stamp: self.warp.stamp(mask), region: place.region, offsets }))
    }

    fn check_lanes(&mut self, spread: &Spread, mask: Mask, touch: Touch, count: u32) {
        for lane in lanes(mask) {
            let (place, actor) =
                (Place { region: spread.region, offset: spread.offsets[lane] }, self.warp.actor(lane, self.site));
            for element in 0..count {
                self.world.checked.check(&actor, place.add(element * u32::from(touch.size)), touch, None);
            }
        }
    }
}

#[inline]
fn gather<const SIZE: u32>(bytes: &[u8], offsets: &[u32; 32], values: &mut Row) {
    for (value, &offset) in values.iter_mut().zip(offsets) {
        *value = memory::read(&bytes[offset as usize..], SIZE) as u64;
    }
}
