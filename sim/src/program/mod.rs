//! A kernel and all that it calls, decoded once into operations that run for a warp's lanes together.

mod op;

use std::ops::RangeInclusive;
use std::sync::Arc;

use rustc_hash::FxHashMap;

pub use op::*;

use crate::read::{Source, Variable};
use crate::types::{Scope, Space};

/// One register of each lane. A value is kept zero-extended from its register's width.
pub type Row = [u64; 32];
pub type Register = u32;
/// An index into [`Program::code`].
pub type Pc = u32;

pub struct Program {
    pub source: Arc<Source>,
    /// Functions are known by their index in the source.
    pub kernel: u32,
    pub routines: FxHashMap<u32, Routine>,
    pub code: Vec<Instruction>,
    pub constants: Vec<Constant>,
    pub statics: Vec<Variable>,
    /// An extern one stands for all the names of dynamic shared memory.
    pub shared: Vec<Variable>,
}

impl Program {
    /// Whether a lane can wait for another of its warp. Before sm_70 a warp stays converged.
    pub fn has_independent_lanes(&self) -> bool {
        self.source.sm >= 70
    }

    fn accesses(&self) -> impl Iterator<Item = (&Instruction, &Access)> {
        self.code.iter().filter_map(|instruction| {
            if let Op::Access(access) = &instruction.op { Some((instruction, access)) } else { None }
        })
    }

    pub fn has_strong_loads(&self) -> bool {
        self.accesses().any(|(_, access)| access.action == Action::Load && access.semantics.scope.is_some())
    }

    /// Whether what a strong read finds in shared memory can matter: as a value, or to an acquire.
    pub fn reads_shared_strongly(&self) -> bool {
        let has_fence = self
            .code
            .iter()
            .any(|instruction| matches!(instruction.op, Op::Fence(Fence::Memory { acquires: true, .. })));
        self.accesses().any(|(instruction, access)| {
            let matters = !instruction.outputs.is_empty() || access.semantics.acquires || has_fence;
            let reads = matches!(access.action, Action::Load | Action::Atom(_)) && access.semantics.scope.is_some();
            reads && matters && access.space != Space::Global
        })
    }

    pub fn narrowest_acquire(&self) -> Scope {
        let scope = |instruction: &Instruction| match instruction.op {
            Op::Access(Access { semantics, .. }) | Op::Mbarrier(Mbarrier { semantics, .. }) => {
                semantics.scope.filter(|_| semantics.acquires)
            }
            Op::Fence(Fence::Memory { scope, acquires: true, .. }) => Some(scope),
            Op::Barrier(Barrier { kind: BarrierKind::ClusterWait, .. }) => Some(Scope::Cluster),
            _ => None,
        };
        self.code.iter().filter_map(scope).min().unwrap_or(Scope::Sys)
    }

    pub fn loop_ending_at(&self, latch: Pc) -> RangeInclusive<Pc> {
        if let Op::Latch(Latch { head, .. }) = self.code[latch as usize].op { head..=latch } else { latch..=latch }
    }
}

pub struct Routine {
    pub entry: Pc,
    pub registers: u32,
    /// Registers from this one up never carry a value out of a basic block.
    pub first_scratch: Register,
    pub frame_size: u32,
    pub frame_align: u32,
    /// In the frame, or for a kernel in its parameter space.
    pub parameters: Vec<Slot>,
    pub results: Vec<Slot>,
}

#[derive(Clone, Copy, Debug)]
pub struct Slot {
    pub offset: u32,
    pub size: u32,
}

/// A value that is the same in every lane. Addresses are known only at launch.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Constant {
    Value(u64),
    Static { index: u32, offset: u64 },
    Parameter { offset: u64 },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Input {
    Register(Register),
    Constant(u32),
}

impl Input {
    pub fn register(self) -> Option<Register> {
        match self {
            Self::Register(register) => Some(register),
            Self::Constant(_) => None,
        }
    }
}

#[derive(Clone, Copy)]
pub struct Guard {
    pub register: Register,
    pub negated: bool,
}

/// One PTX instruction is one or more of these.
pub struct Instruction {
    pub op: Op,
    pub guard: Option<Guard>,
    pub outputs: Vec<Register>,
    pub inputs: Vec<Input>,
    /// The byte offset of the PTX instruction.
    pub at: u32,
    /// True for one of each PTX instruction's operations.
    pub is_counted: bool,
}

impl Instruction {
    /// The registers that it reads, its guard among them.
    pub fn reads(&self) -> impl Iterator<Item = Register> {
        self.inputs.iter().filter_map(|input| input.register()).chain(self.guard.map(|guard| guard.register))
    }
}

/// An instruction, and the chain of calls that led to it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Site {
    pub context: u32,
    pub pc: Pc,
}

impl Site {
    pub fn next(self) -> Self {
        Self { pc: self.pc + 1, ..self }
    }
}
