//! `cvt`

use super::Decoded;
use super::function::Decoder;
use crate::arithmetic::float::{Mode, Round, to_integral};
use crate::program::{Op, lanewise};
use crate::types::{Format, Type};

impl<'a, 's: 'a> Decoder<'a, '_, 's> {
    pub fn convert(&mut self) -> Decoded {
        let (to, from) = (self.modifiers.scalar_type()?, self.modifiers.scalar_type()?);
        let (integral, mode) = (self.modifiers.rounding("i"), self.modifiers.float_mode());
        let Some(result) = self.operands.first() else { return Err(self.wrong_count(2)) };
        // A signed result fills a register that is wider than its type.
        let register = self.typed_output(result)?.1.mask();
        // `.ftz` is for `f32` alone.
        let read = move |format: Format, bits| {
            format.widen(format.flush(bits & from.mask(), mode.flushes && format == Format::F32))
        };

        let op = match (to.format(), from.format()) {
            (None, None) if mode.saturates => {
                lanewise(move |[a, ..]| to.extend(to.saturate(from.number(a))) & register)
            }
            (None, None) => lanewise(move |[a, ..]| to.extend(from.extend(a)) & register),
            (Some(format), None) => lanewise(move |[a, ..]| format.round_integer(from.number(a), mode)),
            (None, Some(format)) => {
                let round = integral.ok_or("a conversion to an integer needs a rounding such as `.rzi`")?;
                let nan = if format == Format::F64 || to.bits == 64 { 1 << (to.bits - 1) } else { 0 };
                lanewise(move |[a, ..]| {
                    let value = to_integral(read(format, a), round);
                    to.extend(if value.is_nan() { nan } else { to.saturate(value as i128) }) & register
                })
            }
            (Some(narrow), Some(wide)) => {
                let op = between_floats(narrow, integral, mode, self.modifiers.flag("satfinite"), to, move |a| {
                    read(wide, a)
                });
                return self.simple(&[from; 2][..(to.bits / narrow.bits()) as usize], op);
            }
        };
        self.simple(&[from], op)
    }
}

fn between_floats(
    format: Format,
    integral: Option<Round>,
    mode: Mode,
    stays_finite: bool,
    to: Type,
    read: impl Fn(u64) -> f64 + Send + Sync + 'static,
) -> Op {
    let mode = Mode { flushes: mode.flushes && format == Format::F32, ..mode };
    let convert = move |bits| {
        let value = read(bits);
        let bits = format.narrow(integral.map_or(value, |round| to_integral(value, round)), mode);
        bits - u64::from(stays_finite && bits & !format.sign() == format.infinity())
    };
    let is_pair = to.bits > format.bits();
    lanewise(move |[a, b, ..]| if is_pair { convert(a) << 16 | convert(b) } else { convert(a) })
}
