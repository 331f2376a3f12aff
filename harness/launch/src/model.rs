//! What each op computes, in plain arithmetic on bits. Nothing here uses the crate under test.

use half::{bf16, f16};
use nvptx_atomics_spec::{Class, Type};
use serde::{Deserialize, Serialize};

/// What a call makes of its cell and its operands.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Op {
    /// Leaves the cell alone.
    Load,
    /// A load that would not return if the cell had the operand's bits.
    Wait,
    Swap,
    Cas,
    Add,
    Sub,
    Mul,
    Min,
    Max,
    /// As `Min` and `Max`, but a NaN wins.
    Minimum,
    Maximum,
    And,
    Or,
    Xor,
    Nand,
    Not,
    /// Adds 1, whatever the operand is.
    Increment,
    Inc,
    Dec,
}

impl Op {
    /// From the name of an op in the table, or of a marker in `nvptx_atomics::op`.
    pub fn named(name: &str) -> Option<Self> {
        use Op::*;
        match name {
            "Store" => Some(Swap),
            "CompareExchange" => Some(Cas),
            _ => [Load, Wait, Swap, Cas, Add, Sub, Mul, Min, Max, Minimum, Maximum, And, Or, Xor, Nand, Inc, Dec]
                .into_iter()
                .find(|op| format!("{op:?}").eq_ignore_ascii_case(name)),
        }
    }
}

/// A scalar, or one element of an array.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Scalar {
    Integer { bits: u32, signed: bool },
    F16,
    Bf16,
    F32,
    F64,
}

impl Scalar {
    pub fn of(ty: Type) -> Self {
        match (ty.class(), ty.element().bytes()) {
            (Class::Bool, _) => Self::Integer { bits: 1, signed: false },
            (Class::Float, 8) => Self::F64,
            (Class::Float, 4) => Self::F32,
            (Class::Float, _) if ty.element().to_string() == "f16" => Self::F16,
            (Class::Float, _) => Self::Bf16,
            (class, bytes) => Self::Integer { bits: 8 * bytes as u32, signed: class == Class::Signed },
        }
    }

    pub fn is_float(self) -> bool {
        !matches!(self, Self::Integer { .. })
    }

    pub fn bits(self) -> u32 {
        match self {
            Self::Integer { bits, .. } => bits,
            Self::F16 | Self::Bf16 => 16,
            Self::F32 => 32,
            Self::F64 => 64,
        }
    }

    pub fn ones(self) -> u128 {
        u128::MAX >> (128 - self.bits())
    }

    pub fn sign(self) -> u128 {
        1 << (self.bits() - 1)
    }

    /// The bits of the value that no other is below.
    pub fn least(self) -> u128 {
        match self {
            Self::Integer { signed, .. } => self.sign() * u128::from(signed),
            _ => self.encode(f64::NEG_INFINITY),
        }
    }

    /// Each format has over twice the precision of the next, so a result that is rounded in steps is rounded rightly.
    pub fn encode(self, value: f64) -> u128 {
        match self {
            Self::Integer { .. } => value as i128 as u128 & self.ones(),
            Self::F16 => f16::from_f32(value as f32).to_bits().into(),
            Self::Bf16 => bf16::from_f32(value as f32).to_bits().into(),
            Self::F32 => (value as f32).to_bits().into(),
            Self::F64 => value.to_bits().into(),
        }
    }

    fn decode(self, bits: u128) -> f64 {
        match self {
            Self::Integer { .. } => bits as f64,
            Self::F16 => f16::from_bits(bits as u16).to_f64(),
            Self::Bf16 => bf16::from_bits(bits as u16).to_f64(),
            Self::F32 => f32::from_bits(bits as u32).into(),
            Self::F64 => f64::from_bits(bits as u64),
        }
    }
}

/// One op on one scalar.
#[derive(Clone, Copy)]
pub struct Model {
    pub op: Op,
    pub scalar: Scalar,
    /// Whether an `f32` add flushes subnormals to zero, as it does in a GPU's global memory.
    pub flushes: bool,
}

impl Model {
    /// What a cell that held `old` holds next.
    pub fn next(self, old: u128, [operand, new]: [u128; 2]) -> u128 {
        let Self { op, scalar, .. } = self;
        if self.is_float_arithmetic() {
            return self.canonical(scalar.encode(self.next_float(scalar.decode(old), scalar.decode(operand))));
        }
        let bias = scalar.least();
        let next = match op {
            Op::Cas if old == operand => new,
            Op::Load | Op::Wait | Op::Cas => old,
            Op::Swap => operand,
            Op::Add => old.wrapping_add(operand),
            Op::Sub => old.wrapping_sub(operand),
            Op::Mul => old.wrapping_mul(operand),
            Op::Min | Op::Minimum => (old ^ bias).min(operand ^ bias) ^ bias,
            Op::Max | Op::Maximum => (old ^ bias).max(operand ^ bias) ^ bias,
            Op::And => old & operand,
            Op::Or => old | operand,
            Op::Xor => old ^ operand,
            Op::Nand => !(old & operand),
            Op::Not => !old,
            Op::Increment => old.wrapping_add(1),
            Op::Inc if old >= operand => 0,
            Op::Inc => old + 1,
            Op::Dec if old == 0 || old > operand => operand,
            Op::Dec => old - 1,
        };
        next & scalar.ones()
    }

    /// One pattern for every NaN, where arithmetic leaves its bits open.
    pub fn canonical(self, bits: u128) -> u128 {
        if self.is_float_arithmetic() && self.scalar.decode(bits).is_nan() { self.scalar.ones() } else { bits }
    }

    fn is_float_arithmetic(self) -> bool {
        use Op::*;
        self.scalar.is_float() && matches!(self.op, Add | Sub | Mul | Min | Max | Minimum | Maximum)
    }

    fn next_float(self, old: f64, operand: f64) -> f64 {
        let flushes = self.flushes && self.scalar == Scalar::F32;
        let flush = |x: f64| if flushes && (x as f32).is_subnormal() { 0f64.copysign(x) } else { x };
        match self.op {
            Op::Add => flush(flush(old) + flush(operand)),
            Op::Sub => flush(flush(old) - flush(operand)),
            Op::Mul => old * operand,
            Op::Minimum | Op::Maximum if old.is_nan() || operand.is_nan() => f64::NAN,
            _ if old.is_nan() => operand,
            _ if operand.is_nan() => old,
            Op::Min | Op::Minimum => std::cmp::min_by(old, operand, f64::total_cmp),
            _ => std::cmp::max_by(old, operand, f64::total_cmp),
        }
    }
}

/// The element at `index` of a value of type `ty`.
pub fn element(ty: Type, value: u128, index: usize) -> u128 {
    let bits = 8 * ty.element().bytes();
    (value >> (bits * index)) & (u128::MAX >> (128 - bits))
}

/// The value of type `ty` with these elements.
pub fn from_elements(ty: Type, mut element: impl FnMut(usize) -> u128) -> u128 {
    (0..ty.elements()).fold(0, |value, index| value | element(index) << (8 * ty.element().bytes() * index))
}
