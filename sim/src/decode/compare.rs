//! Comparisons and selections, of every type.

use std::cmp::Ordering;

use super::Decoded;
use super::float::elementwise;
use super::function::Decoder;
use crate::arithmetic::float::Mode;
use crate::program::{Input, Op, lanewise};
use crate::types::Type;

impl<'a, 's: 'a> Decoder<'a, '_, 's> {
    pub fn compare_or_select(&mut self) -> Decoded {
        let (ty, flushes) = (self.modifiers.scalar_type()?, self.modifiers.flag("ftz"));
        match self.opcode {
            "selp" => self.simple(&[ty, ty, Type::PREDICATE], lanewise(|[a, b, p, _]| if p & 1 == 1 { a } else { b })),
            "slct" => {
                let test = self.modifiers.scalar_type()?;
                let is_at_least_zero = move |c: u64| match test.format() {
                    Some(format) => format.widen(format.flush(c, flushes)) >= 0.0,
                    None => test.number(c) >= 0,
                };
                self.simple(&[ty, ty, test], lanewise(move |[a, b, c, _]| if is_at_least_zero(c) { a } else { b }))
            }
            "setp" => self.compare(None, ty, flushes),
            _ => {
                let operands = self.modifiers.scalar_type()?;
                self.compare(Some(ty), operands, flushes)
            }
        }
    }

    /// `set` has the type of its result, and `setp` none.
    fn compare(&mut self, result_type: Option<Type>, ty: Type, flushes: bool) -> Decoded {
        let relation = self.modifiers.take(Relation::named).ok_or("it names no comparison")?;
        let logic = self.modifiers.one_of(&["and", "or", "xor"]);
        let (result, a, b, other) = match logic {
            Some(_) => self.exactly().map(|[result, a, b, other]| (result, a, b, Some(other)))?,
            None => self.exactly().map(|[result, a, b]| (result, a, b, None))?,
        };
        let (results, inputs) = (self.output_pair(result)?, vec![self.input(a, ty)?, self.input(b, ty)?]);
        let (sign, is_pair) = (ty.sign_bit(), ty.format().is_some_and(|format| format.bits() < ty.bits));
        let compare = match ty.format() {
            Some(_) => elementwise(ty, move |format, operands| {
                let [a, b, _] = operands.map(|bits| format.widen(format.flush(bits, flushes)));
                relation.holds(a.partial_cmp(&b)).into()
            }),
            None => relation.on_integers(sign),
        };
        if logic.is_none() && result_type.is_none() && results.len() == 1 {
            self.emit(compare, results, inputs);
            return Ok(());
        }

        let other = match other {
            Some(other) => self.input(other, Type::PREDICATE)?,
            None => self.value(0),
        };
        // A result may overwrite the other predicate.
        let other = self.compute_temporary(lanewise(|[a, ..]| a), vec![other]);
        let inputs = [self.compute_temporary(compare, inputs), other].map(Input::Register).to_vec();
        let combine: fn(u64, u64) -> u64 = match logic {
            Some("and") => |a, b| a & b & 1,
            Some("xor") => |a, b| (a ^ b) & 1,
            _ => |a, b| (a | b) & 1,
        };
        let truth =
            result_type.map_or(1, |ty| ty.format().map_or(ty.mask(), |format| format.narrow(1.0, Mode::default())));
        let first = match result_type {
            Some(_) if is_pair => {
                lanewise(move |[t, p, ..]| (combine(t, p) | combine(t >> 16, p) << 16) * (truth & 0xffff))
            }
            _ => lanewise(move |[t, p, ..]| combine(t, p) * truth),
        };
        let second = lanewise(move |[t, p, ..]| combine(if is_pair { t >> 16 } else { !t }, p));
        for (op, result) in [first, second].into_iter().zip(results) {
            self.emit(op, vec![result], inputs.clone());
        }
        Ok(())
    }
}

/// The outcomes for which a comparison is true.
#[derive(Clone, Copy)]
struct Relation {
    less: bool,
    equal: bool,
    greater: bool,
    unordered: bool,
}

impl Relation {
    fn named(name: &str) -> Option<Self> {
        let [less, equal, greater] = match name.strip_suffix('u').unwrap_or(name) {
            "eq" => [false, true, false],
            "ne" => [true, false, true],
            "lt" | "lo" => [true, false, false],
            "le" | "ls" => [true, true, false],
            "gt" | "hi" => [false, false, true],
            "ge" | "hs" => [false, true, true],
            "num" => [true; 3],
            "nan" => [false; 3],
            _ => return None,
        };
        Some(Self { less, equal, greater, unordered: name.ends_with('u') || name == "nan" })
    }

    fn holds(self, ordering: Option<Ordering>) -> bool {
        match ordering {
            Some(Ordering::Less) => self.less,
            Some(Ordering::Equal) => self.equal,
            Some(Ordering::Greater) => self.greater,
            None => self.unordered,
        }
    }

    fn on_integers(self, sign: u64) -> Op {
        let [less, equal, greater] = [self.less, self.equal, self.greater].map(u64::from);
        lanewise(move |[a, b, ..]| {
            let unequal = if a ^ sign < b ^ sign { less } else { greater };
            if a == b { equal } else { unequal }
        })
    }
}
