//! The table after parsing.

use crate::{Class, Gate, Order, Scope, Space, Target, Type, Version, axis::named};

/// Everything that the table says.
#[derive(Debug, Default)]
pub struct Table {
    pub(crate) versions: Vec<Version>,
    pub(crate) targets: Vec<Target>,
    pub(crate) capabilities: Vec<Capability>,
    pub(crate) ops: Vec<Op>,
    pub(crate) instructions: Vec<Instruction>,
    pub(crate) aliases: Vec<Alias>,
    pub(crate) wide: Option<Wide>,
}

impl Table {
    /// The gated facts that are not instructions.
    pub fn capabilities(&self) -> &[Capability] {
        &self.capabilities
    }

    /// Every instruction.
    pub fn instructions(&self) -> &[Instruction] {
        &self.instructions
    }
}

/// A gated fact about the hardware.
#[derive(Debug)]
#[non_exhaustive]
pub struct Capability {
    /// Its name.
    pub name: String,
    /// From when it holds.
    pub gate: Gate,
}

/// An operation that instructions share.
#[derive(Debug)]
#[non_exhaustive]
pub struct Op {
    /// The name of its functions: `umin`.
    pub name: String,
    /// The types that it may be given.
    pub takes: Takes,
    /// What it computes, if the host needs to know.
    pub meaning: Option<Meaning>,
    /// Its part of an opcode: `.min`.
    pub spelling: String,
    /// Its first line in rustdoc.
    pub summary: String,
}

named! {
    /// The types that an op may be given.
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
    /// What an op computes from the old value and its operand.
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
    }
}

named! {
    /// What an operand holds, which decides its Rust type and its registers.
    Kind, "kind of operand" {
        /// A pointer, given to the instruction as an address in its space.
        Address = "address",
        /// A pointer, given to the instruction as a generic address.
        Pointer = "pointer",
        /// The form's type.
        Value = "value",
        /// A pointer to an mbarrier, in the same space as the address.
        Mbarrier = "mbarrier",
        /// A pointer into the shared memory of the cluster.
        Remote = "remote",
        /// An L2 eviction policy.
        Policy = "policy",
        /// The lanes that take part.
        Mask = "mask",
        /// A `u32`.
        U32 = "u32",
        /// A `u64`.
        U64 = "u64",
        /// An `f32`.
        F32 = "f32",
    }
}

/// A `$name` in a template that stands for registers.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Operand {
    /// Its name, which is also the Rust parameter's.
    pub name: String,
    /// What it holds.
    pub kind: Kind,
}

/// A template, with the rows that fill it in.
#[derive(Debug, Default)]
#[non_exhaustive]
pub struct Instruction {
    /// The path of its function, or of the module of its ops.
    pub path: String,
    /// Its line in the table.
    pub line: usize,
    /// The function that stands in for it off the device.
    pub host: String,
    /// Whether safe code may call it.
    pub safe: bool,
    /// Whether its result depends on its inputs alone.
    pub pure: bool,
    /// The PTX, with `$names` to fill in.
    pub template: String,
    /// What it does.
    pub description: String,
    /// What a caller must ensure, beyond what its kinds of operand ask.
    pub safety: Vec<String>,
    /// Its parameters, in the template's order.
    pub inputs: Vec<Operand>,
    /// Its result.
    pub output: Option<Operand>,
    pub(crate) spaces: Vec<Spelling<Space>>,
    pub(crate) scopes: Vec<Spelling<Scope>>,
    pub(crate) orders: Vec<Spelling<Order>>,
    pub(crate) rows: Vec<Row>,
    pub(crate) extras: Vec<Extra>,
}

impl Instruction {
    /// The spaces that its pointer may be in; none if it has no pointer.
    pub fn spaces(&self) -> Vec<Space> {
        distinct(&self.spaces)
    }

    /// The scopes that it takes; none if it has no such parameter.
    pub fn scopes(&self) -> Vec<Scope> {
        distinct(&self.scopes)
    }

    /// The orderings that it takes; none if it has no such parameter.
    pub fn orders(&self) -> Vec<Order> {
        distinct(&self.orders)
    }

    /// Whether it is there for the crate's own use.
    pub fn is_internal(&self) -> bool {
        self.path.starts_with("internal::")
    }

    /// Whether any operand has the form's type.
    pub fn is_typed(&self) -> bool {
        self.inputs.iter().chain(&self.output).any(|operand| operand.kind == Kind::Value)
    }

    /// The pointer that it takes, if any.
    pub fn pointer(&self) -> Option<&Operand> {
        self.inputs.iter().find(|operand| matches!(operand.kind, Kind::Address | Kind::Pointer))
    }
}

fn distinct<T: Copy + Ord>(spellings: &[Spelling<T>]) -> Vec<T> {
    let mut names = Vec::from_iter(spellings.iter().map(|spelling| spelling.name));
    names.sort();
    names.dedup();
    names
}

/// One way to write a space, a scope or an ordering.
#[derive(Clone, Debug)]
pub(crate) struct Spelling<T> {
    pub line: usize,
    pub name: T,
    pub text: String,
    pub before: Option<Order>,
    pub after: Option<Order>,
    pub gate: Gate,
}

/// One op and one type of a `form` row.
#[derive(Debug)]
#[non_exhaustive]
pub struct Row {
    /// Its line in the table.
    pub line: usize,
    /// Its type, if the instruction has one.
    pub ty: Option<Type>,
    /// The type's part of the opcode: `.noftz.f16x2`.
    pub spelling: String,
    pub(crate) op: Option<usize>,
    pub(crate) spaces: Filter<Space>,
    pub(crate) scopes: Filter<Scope>,
    pub(crate) gate: Gate,
}

/// A gate on a combination.
#[derive(Clone, Debug)]
pub(crate) struct Extra {
    pub ops: Filter<usize>,
    pub types: Filter<Type>,
    pub scopes: Filter<Scope>,
    pub gate: Gate,
}

/// A list, or `*`.
#[derive(Clone, Debug)]
pub(crate) struct Filter<T>(pub Option<Vec<T>>);

impl<T: PartialEq> Filter<T> {
    pub fn matches(&self, value: Option<T>) -> bool {
        self.0.as_ref().is_none_or(|listed| value.is_some_and(|value| listed.contains(&value)))
    }
}

#[derive(Debug)]
pub(crate) struct Alias {
    pub line: usize,
    pub function: String,
    pub names: Vec<String>,
}

/// The templates that move a 128-bit operand in and out of two registers.
#[derive(Debug)]
pub(crate) struct Wide {
    pub declare: String,
    pub pack: String,
    pub unpack: String,
}
