//! `mov`, and the instructions that convert or test an address.

use super::Decoded;
use super::function::Decoder;
use crate::memory::{FIRST_REGION, LOCAL_WINDOW, RANK_SHIFT, READ_ONLY, SHARED_WINDOW};
use crate::program::{Input, Special, lanewise};
use crate::read::Operand;
use crate::types::{Class, Space, Type};

impl<'a, 's: 'a> Decoder<'a, '_, 's> {
    pub fn mov(&mut self) -> Decoded {
        let (ty, [result, value]) = (self.modifiers.ty()?, self.exactly()?);
        let (parts, part_count) = match (result, value) {
            (Operand::List(parts), _) | (_, Operand::List(parts)) => (&parts[..], parts.len() as u32),
            _ if ty.bits == 128 => (&[][..], 2),
            _ => {
                let mask = ty.mask();
                return self.simple(&[ty], lanewise(move |[a, ..]| a & mask));
            }
        };
        if ![2, 4].contains(&part_count) || ty.bits < 8 * part_count {
            return Err("a value packs into 2 or 4 parts of at least 8 bits".to_owned());
        }
        let part = Type { class: Class::Bits, bits: ty.bits / part_count };
        let (per_register, mask) = ((ty.bits.min(64) / part.bits) as usize, part.mask());

        if let Operand::List(_) = result {
            let wholes = self.inputs(value, ty, 1)?;
            for (index, operand) in parts.iter().enumerate() {
                let (result, shift) = (self.output(operand)?, (index % per_register) as u32 * part.bits);
                self.emit(lanewise(move |[a, ..]| a >> shift & mask), vec![result], vec![wholes[index / per_register]]);
            }
            return Ok(());
        }
        let results = if ty.bits == 128 { self.wide(result)?.to_vec() } else { vec![self.output(result)?] };
        let parts = if parts.is_empty() { self.inputs(value, ty, 1)? } else { self.inputs(value, part, part_count)? };
        for (result, parts) in results.into_iter().zip(parts.chunks(per_register)) {
            let pack = move |parts: [u64; 4]| {
                parts.iter().rfold(0u64, |whole, low| whole.unbounded_shl(part.bits) | low & mask)
            };
            self.emit(lanewise(pack), vec![result], parts.to_vec());
        }
        Ok(())
    }

    pub fn address_arithmetic(&mut self) -> Decoded {
        let space = self.modifiers.space().unwrap_or(Space::Generic);
        if self.opcode == "isspacep" {
            return self.is_in_space(space);
        }
        let ty = self.modifiers.scalar_type()?;
        let (mask, rank_bits) = (ty.mask(), 0xf << RANK_SHIFT);
        match self.opcode {
            "cvta" => {
                let window = if self.modifiers.flag("to") { space.window().wrapping_neg() } else { space.window() };
                self.simple(&[ty], lanewise(move |[a, ..]| a.wrapping_add(window) & mask))
            }
            "getctarank" => self.simple(&[ty], lanewise(move |[a, ..]| (a & rank_bits) >> RANK_SHIFT)),
            _ => {
                // What cannot be mapped becomes the last shared address, which no variable has.
                let window = if space == Space::Generic { SHARED_WINDOW } else { 0 };
                let map = move |[a, rank, ..]: [u64; 4]| match a >> 32 == window >> 32 && rank < 16 {
                    true => a & !rank_bits | rank << RANK_SHIFT,
                    false => window | 0xffff_fff0,
                };
                self.simple(&[ty, Type::U32], lanewise(map))
            }
        }
    }

    fn is_in_space(&mut self, space: Space) -> Decoded {
        let [result, address] = self.exactly()?;
        let mut inputs: Vec<Input> = vec![self.input(address, Type::U64)?];
        inputs.extend((space == Space::Shared).then(|| self.special(Special::SharedBase, SHARED_WINDOW)));
        let test: fn(u64, u64) -> bool = match space {
            Space::Generic => return Err("it names no state space".to_owned()),
            Space::Shared => |address, own| address >> RANK_SHIFT == own >> RANK_SHIFT,
            Space::SharedCluster => |address, _| address >> 32 == SHARED_WINDOW >> 32,
            Space::Local => |address, _| address >> 32 == LOCAL_WINDOW >> 32,
            Space::Const | Space::Param => |address, _| address & READ_ONLY != 0,
            // As on a GPU, what is in no other window is global, null too.
            Space::Global => |address, _| !(SHARED_WINDOW..FIRST_REGION).contains(&address) && address & READ_ONLY == 0,
        };
        let result = self.output(result)?;
        self.emit(lanewise(move |[address, own, ..]| test(address, own).into()), vec![result], inputs);
        Ok(())
    }
}
