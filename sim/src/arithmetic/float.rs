//! Floats. The host's arithmetic serves the default rounding of `f32` and `f64`, and `rustc_apfloat` the rest.

use half::{bf16, f16};
pub use rustc_apfloat::Round;
use rustc_apfloat::{Float, FloatConvert, ieee};

use crate::types::{Format, Type};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Basic {
    Add,
    Sub,
    Mul,
    Div,
}

/// The modifiers that many float instructions share.
#[derive(Clone, Copy)]
pub struct Mode {
    pub round: Round,
    /// `.ftz`: subnormal operands and results become zero.
    pub flushes: bool,
    /// `.sat`: the result is clamped to 0..=1.
    pub saturates: bool,
    /// `.relu`: a negative result becomes zero.
    pub rectifies: bool,
}

impl Default for Mode {
    fn default() -> Self {
        Self { round: Round::NearestTiesToEven, flushes: false, saturates: false, rectifies: false }
    }
}

/// Evaluates `$body` with `$Soft` as the software type of a format.
macro_rules! in_software {
    ($format:expr, $Soft:ident => $body:expr) => {
        match $format {
            Format::F16 => in_software!(@ $Soft = Half, $body),
            Format::BF16 => in_software!(@ $Soft = BFloat, $body),
            Format::F32 => in_software!(@ $Soft = Single, $body),
            Format::F64 => in_software!(@ $Soft = Double, $body),
        }
    };
    (@ $Soft:ident = $Type:ident, $body:expr) => {{
        type $Soft = ieee::$Type;
        $body
    }};
}

macro_rules! on_the_host {
    ($op:expr, $operands:expr) => {{
        let [a, b] = $operands;
        let result = match $op {
            Basic::Add => a + b,
            Basic::Sub => a - b,
            Basic::Mul => a * b,
            Basic::Div => a / b,
        };
        result.to_bits().into()
    }};
}

/// Applies `compute` to a float, or to each half of a pair. The results of a pair take 16 bits each.
pub fn each_element<const N: usize>(ty: Type, operands: [u64; N], compute: impl Fn(Format, [u64; N]) -> u64) -> u64 {
    match ty.format() {
        Some(format) if format.bits() < ty.bits => {
            let mask = (1 << format.bits()) - 1;
            let half = |shift: u32| compute(format, operands.map(|pair| pair >> shift & mask)) << shift;
            half(0) | half(format.bits())
        }
        format => compute(format.unwrap_or(Format::F64), operands),
    }
}

impl Format {
    pub fn sign(self) -> u64 {
        1 << (self.bits() - 1)
    }

    /// The NaN that arithmetic gives, whatever the host's would. Only an `f64` keeps a payload.
    pub fn nan(self) -> u64 {
        self.sign() - 1
    }

    /// What a conversion makes of a NaN. To or from an `f64`, it keeps its sign and the top of its payload.
    pub fn nan_from(self, from: Self, bits: u64) -> u64 {
        if self != Self::F64 && from != Self::F64 {
            return self.nan();
        }
        let [own, other] = [self, from].map(|format| format.infinity().trailing_zeros());
        let sign = if bits & from.sign() == 0 { 0 } else { self.sign() };
        sign | self.infinity() | 1 << (own - 1) | bits << (64 - other) >> (64 - own)
    }

    pub fn infinity(self) -> u64 {
        match self {
            Self::F16 => 0x7c00,
            Self::BF16 => 0x7f80,
            Self::F32 => 0x7f80_0000,
            Self::F64 => 0x7ff0 << 48,
        }
    }

    pub fn is_nan(self, bits: u64) -> bool {
        bits & !self.sign() > self.infinity()
    }

    pub fn is_subnormal(self, bits: u64) -> bool {
        bits & self.infinity() == 0 && bits & !self.sign() != 0
    }

    pub fn flush(self, bits: u64, flushes: bool) -> u64 {
        if flushes && self.is_subnormal(bits) { bits & self.sign() } else { bits }
    }

    /// Exact.
    pub fn widen(self, bits: u64) -> f64 {
        match self {
            Self::F16 => f16::from_bits(bits as u16).to_f64(),
            Self::BF16 => bf16::from_bits(bits as u16).to_f64(),
            Self::F32 => f32::from_bits(bits as u32).into(),
            Self::F64 => f64::from_bits(bits),
        }
    }

    pub fn narrow(self, value: f64, mode: Mode) -> u64 {
        let bits = match self {
            Self::F64 => value.to_bits(),
            Self::F32 if mode.round == Round::NearestTiesToEven => (value as f32).to_bits().into(),
            _ => {
                let wide = ieee::Double::from_bits(value.to_bits().into());
                in_software!(self, Soft => Soft::to_bits(wide.convert_r(mode.round, &mut false).value) as u64)
            }
        };
        self.finish(bits, mode)
    }

    pub fn round_integer(self, number: i128, mode: Mode) -> u64 {
        self.finish(in_software!(self, Soft => Soft::from_i128_r(number, mode.round).value.to_bits() as u64), mode)
    }

    pub fn compute(self, op: Basic, mode: Mode, operands: [u64; 2]) -> u64 {
        let operands = operands.map(|bits| self.flush(bits, mode.flushes));
        let bits = match (self, mode.round) {
            (Self::F32, Round::NearestTiesToEven) => on_the_host!(op, operands.map(|bits| f32::from_bits(bits as u32))),
            (Self::F64, Round::NearestTiesToEven) => on_the_host!(op, operands.map(f64::from_bits)),
            (_, round) => in_software!(self, Soft => {
                let [a, b] = operands.map(|bits| Soft::from_bits((bits & (self.sign() | self.nan())).into()));
                let result = match op {
                    Basic::Add => a.add_r(b, round),
                    Basic::Sub => a.sub_r(b, round),
                    Basic::Mul => a.mul_r(b, round),
                    Basic::Div => a.div_r(b, round),
                };
                result.value.to_bits() as u64
            }),
        };
        let doubled = |mode| self.compute(op, mode, [self.double(operands[0]), operands[1]]);
        let bits = if matches!(op, Basic::Mul | Basic::Div) { self.flush_tiny(bits, mode, doubled) } else { bits };
        self.finish(self.with_payload(bits, &[operands[1], operands[0]]), mode)
    }

    pub fn fma(self, mode: Mode, operands: [u64; 3]) -> u64 {
        let operands @ [a, b, c] = operands.map(|bits| self.flush(bits, mode.flushes));
        let single = |bits: u64| f32::from_bits(bits as u32);
        let bits = match (self, mode.round) {
            (Self::F32, Round::NearestTiesToEven) => single(a).mul_add(single(b), single(c)).to_bits().into(),
            (Self::F64, Round::NearestTiesToEven) => {
                f64::from_bits(a).mul_add(f64::from_bits(b), f64::from_bits(c)).to_bits()
            }
            (_, round) => in_software!(self, Soft => {
                let [a, b, c] = operands.map(|bits| Soft::from_bits((bits & (self.sign() | self.nan())).into()));
                a.mul_add_r(b, c, round).value.to_bits() as u64
            }),
        };
        let bits = self.flush_tiny(bits, mode, |mode| self.fma(mode, [self.double(a), b, self.double(c)]));
        self.finish(self.with_payload(bits, &[b, c, a]), mode)
    }

    /// A card flushes an `f32` that is the least normal only because subnormals round coarsely. Twice it shows that.
    fn flush_tiny(self, bits: u64, mode: Mode, doubled: impl FnOnce(Mode) -> u64) -> u64 {
        let least = u64::from(f32::MIN_POSITIVE.to_bits());
        let is_least = mode.flushes && self == Self::F32 && bits & !self.sign() == least;
        let is_tiny = is_least && doubled(Mode { round: mode.round, ..Mode::default() }) & !self.sign() < 2 * least;
        if is_tiny { bits & self.sign() } else { bits }
    }

    fn double(self, bits: u64) -> u64 {
        self.compute(Basic::Add, Mode::default(), [bits; 2])
    }

    /// `div.approx` multiplies by the reciprocal, and a subnormal reciprocal is zero.
    pub fn approximate_quotient(self, a: u64, b: u64, mode: Mode) -> u64 {
        match self.widen(b).abs() > 2f64.powi(126) {
            true => self.compute(Basic::Mul, mode, [a, b & self.sign()]),
            false => self.compute(Basic::Div, mode, [a, b]),
        }
    }

    /// A function of one operand, computed as an `f64`.
    pub fn apply(self, function: impl Fn(f64) -> f64, bits: u64, mode: Mode) -> u64 {
        self.with_payload(self.narrow(function(self.widen(self.flush(bits, mode.flushes))), mode), &[bits])
    }

    /// An `f64` NaN is the first NaN among `operands`, made quiet, whatever the host's would be.
    fn with_payload(self, result: u64, operands: &[u64]) -> u64 {
        const QUIET: u64 = 1 << 51;
        if self != Self::F64 || !self.is_nan(result) {
            return result;
        }
        operands.iter().copied().find(|&bits| self.is_nan(bits)).unwrap_or(self.sign() | self.infinity()) | QUIET
    }

    pub fn sqrt(self, bits: u64, mode: Mode) -> u64 {
        let value = self.widen(self.flush(bits, mode.flushes));
        let nearest = self.apply(f64::sqrt, bits, Mode { flushes: mode.flushes, ..Mode::default() });
        let exact =
            |value: f64| -> ieee::Quad { ieee::Double::from_bits(value.to_bits().into()).convert(&mut false).value };
        let root = exact(self.widen(nearest));
        // The square of a 53-bit root fits in 113 bits.
        let excess = || (root * root).value.partial_cmp(&exact(value));
        match mode.round {
            Round::TowardPositive if excess().is_some_and(|excess| excess.is_lt()) => nearest + 1,
            Round::TowardZero | Round::TowardNegative if excess().is_some_and(|excess| excess.is_gt()) => nearest - 1,
            _ => nearest,
        }
    }

    /// The greater or the lesser, with −0 below +0.
    pub fn extreme(self, greatest: bool, keeps_nan: bool, a: u64, b: u64) -> u64 {
        match (self.is_nan(a), self.is_nan(b)) {
            (false, false) if self.widen(a).total_cmp(&self.widen(b)).is_gt() == greatest => a,
            (false, false) => b,
            (true, false) if !keeps_nan => b,
            (false, true) if !keeps_nan => a,
            _ => self.with_payload(self.nan(), &[b, a]),
        }
    }

    fn finish(self, bits: u64, mode: Mode) -> u64 {
        let is_nan = self.is_nan(bits);
        let bits = if is_nan && self != Self::F64 { self.nan() } else { self.flush(bits, mode.flushes) };
        let is_negative = bits & self.sign() != 0;
        if (mode.saturates || mode.rectifies) && is_negative || mode.saturates && is_nan {
            0
        } else if mode.saturates {
            bits.min(self.narrow(1.0, Mode::default()))
        } else {
            bits
        }
    }
}

pub fn to_integral(value: f64, round: Round) -> f64 {
    match round {
        Round::NearestTiesToEven => value.round_ties_even(),
        Round::NearestTiesToAway => value.round(),
        Round::TowardZero => value.trunc(),
        Round::TowardNegative => value.floor(),
        Round::TowardPositive => value.ceil(),
    }
}
