//! The table of PTX atomics behind `nvptx-atomics`, and the answer to "which PTX, on which target?"
//!
//! ```
//! use nvptx_atomics_spec::{Order, Scope, Space, Table};
//!
//! let table = Table::builtin();
//! let add = table.function("atom::add").unwrap();
//! let (ty, space) = ("f64".parse().ok(), Some(Space::Global));
//! let form = add.form(ty, space, Some(Scope::Gpu), Some(Order::SeqCst)).unwrap();
//! assert_eq!(form.gate().to_string(), "sm_60, PTX 5.0");
//!
//! let hopper = table.level(["sm_90"]).unwrap();
//! assert_eq!(form.sequence(&hopper).unwrap(), ["fence.sc.gpu", "atom.acquire.gpu.global.add.f64"]);
//! ```
//!
//! Text becomes rows (`row`), rows become the model (`parse`, `model`), the model is checked as a whole
//! (`validate`), and then expands to forms (`form`) and their assembly (`asm`).
#![forbid(unsafe_code)]
#![warn(missing_docs)]

mod asm;
mod axis;
mod form;
mod gate;
mod model;
mod op;
mod operand;
mod parse;
mod row;
mod select;
mod target;
mod validate;
mod value;

pub use asm::{Asm, Register};
pub use axis::{Order, Scope, Space};
pub use form::{Form, Function, Lowering};
pub use gate::{Gate, Level, Version};
pub use model::{Capability, Instruction, Row, Table};
pub use op::{Meaning, Op, Takes};
pub use operand::{Kind, Operand};
pub use row::Error;
pub use target::Target;
pub use value::{Class, Type};

use std::sync::LazyLock;

/// The text of the built-in table.
pub const SOURCE: &str = include_str!("../table.def");

static BUILTIN: LazyLock<Result<Table, Vec<Error>>> = LazyLock::new(|| Table::parse(SOURCE));

impl Table {
    /// Parses and validates a table.
    ///
    /// # Errors
    /// Every mistake in it, in line order.
    pub fn parse(text: &str) -> Result<Self, Vec<Error>> {
        let (table, mut errors) = parse::parse(text);
        errors.extend(validate::validate(&table));
        errors.sort();
        errors.dedup();
        if errors.is_empty() { Ok(table) } else { Err(errors) }
    }

    /// The built-in table, for callers that must report a bad edit to it rather than panic.
    ///
    /// # Errors
    /// Every mistake in `table.def`.
    pub fn try_builtin() -> Result<&'static Self, &'static [Error]> {
        BUILTIN.as_ref().map_err(Vec::as_slice)
    }

    /// The built-in table.
    ///
    /// # Panics
    /// If `table.def` has a mistake.
    pub fn builtin() -> &'static Self {
        Self::try_builtin().expect("table.def is valid")
    }
}

#[cfg(doctest)]
#[doc = include_str!("../README.md")]
struct Readme;
