//! The Rust types that the table can name.

use crate::row::unknown;
use std::{fmt, str::FromStr};

/// What kind of number a type, or each of its elements, is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum Class {
    /// An unsigned integer.
    Unsigned,
    /// A signed integer.
    Signed,
    /// A float.
    Float,
    /// `bool`.
    Bool,
    /// A raw pointer.
    Pointer,
}

/// A scalar, or an array of floats that is accessed as a whole.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Type {
    scalar: usize,
    elements: usize,
}

const SCALARS: [(&str, Class, usize); 18] = [
    ("bool", Class::Bool, 1),
    ("u8", Class::Unsigned, 1),
    ("i8", Class::Signed, 1),
    ("u16", Class::Unsigned, 2),
    ("i16", Class::Signed, 2),
    ("u32", Class::Unsigned, 4),
    ("i32", Class::Signed, 4),
    ("u64", Class::Unsigned, 8),
    ("i64", Class::Signed, 8),
    ("usize", Class::Unsigned, 8),
    ("isize", Class::Signed, 8),
    ("u128", Class::Unsigned, 16),
    ("i128", Class::Signed, 16),
    ("ptr", Class::Pointer, 8),
    ("f16", Class::Float, 2),
    ("bf16", Class::Float, 2),
    ("f32", Class::Float, 4),
    ("f64", Class::Float, 8),
];

impl Type {
    /// Every type: the scalars, then the arrays of up to 16 bytes.
    pub fn all() -> impl Iterator<Item = Self> {
        let scalars = (0..SCALARS.len()).map(|scalar| Self { scalar, elements: 1 });
        let arrays = scalars
            .clone()
            .filter(|ty| ty.class() == Class::Float && ty.bytes() <= 4)
            .flat_map(|ty| [2, 4, 8].map(|elements| Self { elements, ..ty }))
            .filter(|ty| ty.bytes() <= 16);
        scalars.chain(arrays)
    }

    /// The class of the scalar, or of each element.
    pub fn class(self) -> Class {
        SCALARS[self.scalar].1
    }

    /// The size of the whole, which is also the alignment that PTX needs.
    pub fn bytes(self) -> usize {
        SCALARS[self.scalar].2 * self.elements
    }

    /// The length of an array, and 1 for a scalar.
    pub fn elements(self) -> usize {
        self.elements
    }

    /// The element of an array, or the scalar itself.
    pub fn element(self) -> Self {
        Self { elements: 1, ..self }
    }

    /// Whether the type comes with the `half` feature.
    pub fn needs_half(self) -> bool {
        self.class() == Class::Float && self.element().bytes() == 2
    }

    /// The type in Rust source, with `*mut u8` standing for every pointer.
    pub fn rust(self) -> String {
        let element = match (self.class(), self.needs_half()) {
            (Class::Pointer, _) => "*mut u8".to_owned(),
            (_, true) => format!("half::{}", SCALARS[self.scalar].0),
            (_, false) => SCALARS[self.scalar].0.to_owned(),
        };
        match self.elements {
            1 => element,
            length => format!("[{element}; {length}]"),
        }
    }
}

/// The table's spelling: `u32`, `ptr`, `[f32;4]`.
impl fmt::Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let name = SCALARS[self.scalar].0;
        match self.elements {
            1 => f.pad(name),
            length => f.pad(&format!("[{name};{length}]")),
        }
    }
}

impl FromStr for Type {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let name = text.replace(' ', "");
        let found = Self::all().find(|ty| ty.to_string() == name);
        found.ok_or_else(|| unknown("type", text, Self::all()))
    }
}
