//! Integer, bit and predicate arithmetic.

use super::Decoded;
use super::function::Decoder;
use super::modifiers::UNKNOWN;
use crate::arithmetic::{Update, bits};
use crate::program::{Input, Op, lanewise};
use crate::types::Type;

const U32: Type = Type::U32;

impl<'a, 's: 'a> Decoder<'a, '_, 's> {
    pub fn integer(&mut self) -> Decoded {
        if let Some(half) = self.modifiers.take(|word| Type::named(word.strip_suffix("x2")?).filter(|ty| ty.bits == 16))
        {
            return self.on_halves(half);
        }
        let ty = self.modifiers.take(Type::named).filter(|ty| ty.bits <= 64).ok_or(UNKNOWN)?;
        let (mask, sign, width) = (ty.mask(), ty.sign_bit(), u64::from(ty.bits));
        let carries = self.modifiers.flag("cc");
        let saturates = ["add", "sub"].contains(&self.opcode) && self.modifiers.flag("sat");
        let (types, op): (&[Type], _) = match self.opcode {
            "addc" | "subc" | "madc" => return self.with_carry(ty, carries),
            "add" | "sub" | "mad" if carries => return self.with_carry(ty, true),
            _ if carries => return Err(UNKNOWN.to_owned()),
            "mul" | "mad" | "mul24" | "mad24" => return self.multiply(ty),

            "add" if saturates => (&[ty; 2], lanewise(move |[a, b, ..]| ty.saturate(ty.number(a) + ty.number(b)))),
            "sub" if saturates => (&[ty; 2], lanewise(move |[a, b, ..]| ty.saturate(ty.number(a) - ty.number(b)))),
            "add" => (&[ty; 2], lanewise(move |[a, b, ..]| a.wrapping_add(b) & mask)),
            "sub" => (&[ty; 2], lanewise(move |[a, b, ..]| a.wrapping_sub(b) & mask)),
            // PTX leaves division by zero to the machine. All ones is as good as any value.
            "div" => (
                &[ty; 2],
                lanewise(move |[a, b, ..]| ty.number(a).checked_div(ty.number(b)).unwrap_or(-1) as u64 & mask),
            ),
            "rem" => (
                &[ty; 2],
                lanewise(move |[a, b, ..]| ty.number(a).checked_rem(ty.number(b)).unwrap_or(-1) as u64 & mask),
            ),
            "abs" => (&[ty], lanewise(move |[a, ..]| ty.number(a).unsigned_abs() as u64 & mask)),
            "neg" => (&[ty], lanewise(move |[a, ..]| a.wrapping_neg() & mask)),
            "min" | "max" => {
                let (greatest, floor) = (self.opcode == "max", if self.modifiers.flag("relu") { sign } else { 0 });
                let choose = move |a: u64, b: u64| if greatest { a.max(b) } else { a.min(b) };
                (&[ty; 2], lanewise(move |[a, b, ..]| choose(a ^ sign, b ^ sign).max(floor) ^ sign))
            }
            "sad" => (&[ty; 3], lanewise(move |[a, b, c, _]| c.wrapping_add((a ^ sign).abs_diff(b ^ sign)) & mask)),
            "dp4a" => (&[U32; 3], dot_product(Type { bits: 8, ..ty }, self.modifiers.ty()?, 0)),
            "dp2a" => {
                let first_byte = if self.modifiers.require(&["lo", "hi"])? == "hi" { 2 } else { 0 };
                (&[U32; 3], dot_product(Type { bits: 16, ..ty }, self.modifiers.ty()?, first_byte))
            }

            "and" => (&[ty; 2], lanewise(|[a, b, ..]| a & b)),
            "or" => (&[ty; 2], lanewise(|[a, b, ..]| a | b)),
            "xor" => (&[ty; 2], lanewise(|[a, b, ..]| a ^ b)),
            "not" => (&[ty], lanewise(move |[a, ..]| !a & mask)),
            "cnot" => (&[ty], lanewise(|[a, ..]| u64::from(a == 0))),
            "lop3" => (&[ty; 4], lanewise(move |operands| bits::truth_table(operands) & mask)),
            "shl" => (&[ty, U32], lanewise(move |[a, b, ..]| a.unbounded_shl(b as u32) & mask)),
            "shr" if ty.is_signed() => {
                (&[ty, U32], lanewise(move |[a, b, ..]| (ty.extend(a) as i64 >> b.min(63)) as u64 & mask))
            }
            "shr" => (&[ty, U32], lanewise(|[a, b, ..]| a.unbounded_shr(b as u32))),
            "shf" => {
                let (is_left, amount) = (self.modifiers.require(&["l", "r"])? == "l", self.clamp_or_wrap()?);
                let funnel = move |both: u64, by: u64| if is_left { both << by >> 32 } else { both >> by & mask };
                (&[U32; 3], lanewise(move |[low, high, by, _]| funnel(high << 32 | low, amount(by))))
            }
            "popc" => (&[ty], lanewise(|[a, ..]| a.count_ones().into())),
            "clz" => (&[ty], lanewise(move |[a, ..]| u64::from((a & mask).leading_zeros()) + width - 64)),
            "brev" => (&[ty], lanewise(move |[a, ..]| a.reverse_bits() >> (64 - width))),
            "bfind" => {
                let as_shift = self.modifiers.flag("shiftamt");
                (&[ty], lanewise(move |[a, ..]| bits::find(ty, a, as_shift)))
            }
            "fns" => (&[U32; 3], lanewise(|[a, base, nth, _]| bits::nth_set(a, base, nth as i32))),
            "bfe" => (&[ty, U32, U32], lanewise(move |[a, start, length, _]| bits::extract(ty, a, start, length))),
            "bfi" => {
                (&[ty, ty, U32, U32], lanewise(move |[a, b, start, length]| bits::insert(a, b, start, length) & mask))
            }
            "bmsk" => {
                let amount = self.clamp_or_wrap()?;
                (&[U32; 2], lanewise(move |[start, length, ..]| bits::ones(amount(length)) << amount(start) & mask))
            }
            "szext" => {
                let amount = self.clamp_or_wrap()?;
                (&[ty, U32], lanewise(move |[a, length, ..]| bits::extract(ty, a, 0, amount(length))))
            }
            "prmt" => {
                let mode = self.modifiers.take(bits::permute_mode);
                (
                    &[U32; 3],
                    lanewise(move |[a, b, c, _]| bits::permute(a, b, mode.map_or(c, |mode| mode[c as usize % 4]))),
                )
            }
            _ => return Err(UNKNOWN.to_owned()),
        };
        self.simple(types, op)
    }

    /// `add`, `min` and `max` on a pair of 16-bit integers.
    fn on_halves(&mut self, half: Type) -> Decoded {
        let update = Update::named(self.opcode).filter(|update| update.takes(half)).ok_or(UNKNOWN)?;
        let rectifies = self.modifiers.flag("relu");
        let part = move |a: u64, b: u64, shift: u32| {
            let result = update.apply(half, (a >> shift & 0xffff).into(), (b >> shift).into(), false) as u64;
            if rectifies && half.number(result) < 0 { 0 } else { result << shift }
        };
        self.simple(&[U32; 2], lanewise(move |[a, b, ..]| part(a, b, 0) | part(a, b, 16)))
    }

    fn clamp_or_wrap(&mut self) -> Decoded<impl Fn(u64) -> u64 + use<>> {
        let clamps = self.modifiers.require(&["clamp", "wrap"])? == "clamp";
        Ok(move |amount: u64| if clamps { amount.min(32) } else { amount % 32 })
    }

    fn multiply(&mut self, ty: Type) -> Decoded {
        let part = self.modifiers.require(if ty.bits < 64 { &["lo", "hi", "wide"] } else { &["lo", "hi"] })?;
        let result = if part == "wide" { Type { bits: 2 * ty.bits, ..ty } } else { ty };
        let mask = result.mask();
        // With no addend, the third input is zero.
        let op = match part {
            _ if self.opcode.ends_with("24") => {
                let (factor, shift) = (Type { bits: 24, ..ty }, if part == "hi" { 16 } else { 0 });
                lanewise(move |[a, b, c, _]| {
                    c.wrapping_add(((factor.number(a) * factor.number(b)) >> shift) as u64) & mask
                })
            }
            "hi" => lanewise(move |[a, b, c, _]| c.wrapping_add(high_product(ty, a, b)) & mask),
            _ => lanewise(move |[a, b, c, _]| c.wrapping_add(ty.extend(a).wrapping_mul(ty.extend(b))) & mask),
        };
        self.simple(&[ty, ty, result][..if self.opcode.starts_with("mad") { 3 } else { 2 }], op)
    }

    /// `add.cc`, `addc` and their kin. A subtraction's carry is its borrow.
    fn with_carry(&mut self, ty: Type, carries_out: bool) -> Decoded {
        let (result, left, right) = if self.opcode.starts_with("mad") {
            let is_high = self.modifiers.require(&["lo", "hi"])? == "hi";
            let [result, a, b, addend] = self.exactly()?;
            let product = move |a, b| if is_high { high_product(ty, a, b) } else { u64::wrapping_mul(a, b) };
            let factors = vec![self.input(a, ty)?, self.input(b, ty)?];
            let product = self.compute_temporary(lanewise(move |[a, b, ..]| product(a, b) & ty.mask()), factors);
            (result, Input::Register(product), self.input(addend, ty)?)
        } else {
            let [result, a, b] = self.exactly()?;
            (result, self.input(a, ty)?, self.input(b, ty)?)
        };
        let carry_in = if self.opcode.ends_with('c') { Input::Register(self.carry) } else { self.value(0) };
        let (inputs, direction) = (vec![left, right, carry_in], if self.opcode.starts_with("sub") { -1 } else { 1 });
        let exact = move |[a, b, carry, _]: [u64; 4]| i128::from(a) + direction * (i128::from(b) + i128::from(carry));

        let sum = self.compute_temporary(lanewise(move |operands| exact(operands) as u64 & ty.mask()), inputs.clone());
        if carries_out {
            self.emit(lanewise(move |operands| u64::from(exact(operands) >> ty.bits != 0)), vec![self.carry], inputs);
        }
        let result = self.output(result)?;
        self.emit(lanewise(|[a, ..]| a), vec![result], vec![Input::Register(sum)]);
        Ok(())
    }
}

fn high_product(ty: Type, a: u64, b: u64) -> u64 {
    (ty.number(a).wrapping_mul(ty.number(b)) >> ty.bits) as u64
}

/// Multiplies the parts of a word, of type `part`, by as many bytes of another.
fn dot_product(part: Type, bytes: Type, first_byte: u32) -> Op {
    let byte = Type { bits: 8, ..bytes };
    lanewise(move |[a, b, sum, _]| {
        let product = |index| part.number(a >> (part.bits * index)) * byte.number(b >> (8 * (first_byte + index)));
        sum.wrapping_add((0..32 / part.bits).map(product).sum::<i128>() as u64) & U32.mask()
    })
}
