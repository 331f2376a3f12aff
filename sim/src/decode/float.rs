//! Float arithmetic.

use super::Decoded;
use super::function::Decoder;
use super::modifiers::UNKNOWN;
use crate::arithmetic::float::{Basic, Mode, each_element};
use crate::program::{Op, lanewise};
use crate::types::{Format, Type};

/// An operation on a float, or on each half of a pair.
pub fn elementwise(ty: Type, compute: impl Fn(Format, [u64; 3]) -> u64 + Send + Sync + 'static) -> Op {
    lanewise(move |[a, b, c, _]| each_element(ty, [a, b, c], &compute))
}

impl<'a, 's: 'a> Decoder<'a, '_, 's> {
    pub fn float(&mut self) -> Decoded {
        let (ty, mode) = (self.modifiers.ty()?, self.modifiers.float_mode());
        // An approximation is allowed to be exact.
        self.modifiers.one_of(&["approx", "full"]);
        let basic = |op| elementwise(ty, move |format, operands| format.compute(op, mode, operands));
        let function = |function: fn(f64) -> f64| {
            elementwise(ty, move |format, [a, ..]| {
                format.narrow(function(format.widen(format.flush(a, mode.flushes))), mode)
            })
        };
        let (count, op) = match self.opcode {
            _ if ty.format().is_none() => return Err(UNKNOWN.to_owned()),
            "add" => (2, basic(Basic::Add)),
            "sub" => (2, basic(Basic::Sub)),
            "mul" => (2, basic(Basic::Mul)),
            "div" => (2, basic(Basic::Div)),
            "fma" | "mad" => (3, basic(Basic::Fma)),
            "rcp" => {
                let one = |format: Format| format.narrow(1.0, Mode::default());
                (1, elementwise(ty, move |format, [a, ..]| format.compute(Basic::Div, mode, [one(format), a, 0])))
            }
            "sqrt" => (1, elementwise(ty, move |format, [a, ..]| format.sqrt(a, mode))),
            "rsqrt" => (1, function(|x| x.sqrt().recip())),
            "sin" => (1, function(f64::sin)),
            "cos" => (1, function(f64::cos)),
            "tanh" => (1, function(f64::tanh)),
            "ex2" => (1, function(f64::exp2)),
            "lg2" => (1, function(f64::log2)),
            "abs" => (1, elementwise(ty, move |format, [a, ..]| format.flush(a, mode.flushes) & !format.sign())),
            "neg" => (1, elementwise(ty, move |format, [a, ..]| format.flush(a, mode.flushes) ^ format.sign())),
            "copysign" => (2, elementwise(ty, |format, [a, b, _]| a & format.sign() | b & !format.sign())),
            "min" | "max" => (2, self.extreme(ty, mode)),
            "testp" => (1, self.classify(ty)?),
            _ => return Err(UNKNOWN.to_owned()),
        };
        self.simple(&[ty; 3][..count], op)
    }

    fn extreme(&mut self, ty: Type, mode: Mode) -> Op {
        let (greatest, keeps_nan) = (self.opcode == "max", self.modifiers.flag("NaN"));
        let by_magnitude = self.modifiers.flag("xorsign") && self.modifiers.flag("abs");
        elementwise(ty, move |format, operands| {
            let ([a, b, _], sign) = (operands.map(|bits| format.flush(bits, mode.flushes)), format.sign());
            if !by_magnitude {
                return format.extreme(greatest, keeps_nan, a, b);
            }
            let magnitude = format.extreme(greatest, keeps_nan, a & !sign, b & !sign);
            if format.is_nan(magnitude) { magnitude } else { magnitude | (a ^ b) & sign }
        })
    }

    fn classify(&mut self, ty: Type) -> Decoded<Op> {
        let classes = ["finite", "infinite", "number", "notanumber", "normal", "subnormal"];
        let test: fn(Format, u64) -> bool = match self.modifiers.require(&classes)? {
            "finite" => |format, bits| format.widen(bits).is_finite(),
            "infinite" => |format, bits| format.widen(bits).is_infinite(),
            "number" => |format, bits| !format.is_nan(bits),
            "notanumber" => Format::is_nan,
            // PTX counts zero as normal.
            "normal" => |format, bits| format.widen(bits).is_finite() && !format.is_subnormal(bits),
            _ => Format::is_subnormal,
        };
        Ok(elementwise(ty, move |format, [a, ..]| test(format, a).into()))
    }
}
