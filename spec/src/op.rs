//! The operations that instructions share, and what they compute.

use crate::{Class, Type, axis::named};

/// An operation that instructions share.
#[derive(Debug)]
#[non_exhaustive]
pub struct Op {
    /// The name of its functions: `umin`.
    pub name: String,
    /// The types that it may be given.
    pub takes: Takes,
    /// What it computes. A cache priority, for one, computes nothing.
    pub meaning: Option<Meaning>,
    /// Its part of an opcode: `.min`.
    pub spelling: String,
    /// Its first line in rustdoc.
    pub summary: String,
}

named! {
    /// The types that an op may be given.
    #[non_exhaustive]
    Takes, "class of types" {
        /// Anything.
        Any = "any",
        /// Integers of either sign.
        Integer = "integer",
        /// Signed integers.
        Signed = "signed",
        /// Unsigned integers.
        Unsigned = "unsigned",
        /// Floats and arrays of them.
        Float = "float",
    }
}

impl Takes {
    pub(crate) fn allows(self, ty: Type) -> bool {
        matches!(
            (self, ty.class()),
            (Self::Any, _)
                | (Self::Integer | Self::Signed, Class::Signed)
                | (Self::Integer | Self::Unsigned, Class::Unsigned)
                | (Self::Float, Class::Float)
        )
    }
}

named! {
    /// What an op computes from the old value and its operand. Exhaustive, as [`Kind`](crate::Kind) is.
    Meaning, "meaning" {
        /// The sum.
        Add = "Add",
        /// The difference. The instruction adds, so it is given the negated operand.
        Sub = "Sub",
        /// A count up that wraps at the operand.
        Inc = "Inc",
        /// A count down that wraps to the operand.
        Dec = "Dec",
        /// The lesser.
        Min = "Min",
        /// The greater.
        Max = "Max",
        /// Bitwise and.
        And = "And",
        /// Bitwise or.
        Or = "Or",
        /// Bitwise exclusive or.
        Xor = "Xor",
        /// The operand.
        Swap = "Swap",
        /// The operand's magnitude.
        Abs = "Abs",
        /// The lesser, or NaN if either is.
        Minimum = "Minimum",
        /// The greater, or NaN if either is.
        Maximum = "Maximum",
    }
}

impl Meaning {
    /// The types for which it is defined.
    pub(crate) fn takes(self) -> Takes {
        match self {
            Self::Add | Self::Sub | Self::Min | Self::Max | Self::Swap => Takes::Any,
            Self::Inc | Self::Dec => Takes::Unsigned,
            Self::And | Self::Or | Self::Xor => Takes::Integer,
            Self::Abs | Self::Minimum | Self::Maximum => Takes::Float,
        }
    }
}
