//! The operations that PTX instructions decode to.

use std::sync::OnceLock;

use super::{Pc, Register, Row, Slot};
use crate::arithmetic::Update;
use crate::geometry::{Mask, lanes};
use crate::types::{Scope, Semantics, Space, Type};

/// Fills the lanes of a mask from up to four inputs.
pub type Lanewise = Box<dyn Fn([&Row; 4], Mask, &mut Row) + Send + Sync>;

/// Makes an operation of what one lane computes.
pub fn lanewise(compute: impl Fn([u64; 4]) -> u64 + Send + Sync + 'static) -> Op {
    Op::Compute(Box::new(move |[a, b, c, d], mask, out| {
        if mask == Mask::MAX {
            // The compiler vectorises this loop.
            (0..32).for_each(|lane| out[lane] = compute([a[lane], b[lane], c[lane], d[lane]]));
        } else {
            lanes(mask).for_each(|lane| out[lane] = compute([a[lane], b[lane], c[lane], d[lane]]));
        }
    }))
}

pub enum Op {
    Compute(Lanewise),
    /// A special register's value, plus an offset.
    Special(Special, u64),
    /// Inputs: the address, and then any values. An `atom` whose result is never used has no outputs.
    Access(Access),
    Fence(Fence),
    Sleep,
    /// A hint that changes no result.
    Nothing,

    Branch(Pc),
    /// Input: an index into the targets.
    Switch(Vec<Pc>),
    /// The end of a loop, and the only jump backwards.
    Latch(Latch),
    Call(Call),
    Return,
    Exit,
    Trap,

    /// Inputs: any values, and then the mask.
    Collective(Collective),
    Barrier(Barrier),
    /// Inputs: the address, and then as [`MbarrierAction`] says.
    Mbarrier(Mbarrier),
    /// Inputs: the destination, the source, and then any mbarrier.
    Transfer(Transfer),
    Commit(GroupKind),
    /// Input: how many groups may still be pending.
    WaitGroup {
        kind: GroupKind,
        only_reads: bool,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Special {
    Thread(usize),
    Threads(usize),
    Block(usize),
    Blocks(usize),
    Cluster(usize),
    Clusters(usize),
    BlockInCluster(usize),
    BlocksInCluster(usize),
    Rank,
    ClusterSize,
    Lane,
    Warp,
    Warps,
    /// Any of the lanes below this one, itself, and those above.
    LaneMask {
        below: bool,
        own: bool,
        above: bool,
    },
    ActiveMask,
    Multiprocessor,
    Multiprocessors,
    Time,
    DynamicSharedBytes,
    SharedBytes,
    /// Where this block's shared addresses start.
    SharedBase,
    /// Where this call's frame starts in the stack.
    Frame,
}

#[derive(Clone, Copy)]
pub struct Access {
    pub action: Action,
    pub space: Space,
    pub semantics: Semantics,
    /// `volatile` is strong, but unlike an ordering it is allowed on the stack.
    pub is_volatile: bool,
    pub ty: Type,
    /// The elements of a vector. Each is an access of its own.
    pub count: u32,
    pub offset: u64,
    /// The bits of the registers that a load fills.
    pub register_mask: u64,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Action {
    Load,
    Store,
    Atom(Update),
    Red(Update),
}

impl Action {
    pub fn is_update(self) -> bool {
        matches!(self, Self::Atom(_) | Self::Red(_))
    }
}

#[derive(Clone, Copy)]
pub enum Fence {
    Memory {
        scope: Scope,
        acquires: bool,
        releases: bool,
        is_sequential: bool,
    },
    /// Shows ordinary writes of shared memory to bulk operations.
    AsyncProxy,
    /// Releases only the initialisation of mbarriers.
    MbarrierInit,
}

pub struct Latch {
    pub head: Pc,
    /// Found when first needed.
    pub decisive: OnceLock<Decisive>,
}

/// What a loop's behaviour depends on, besides memory.
pub struct Decisive {
    /// Those that it carries round, and that reach an exit, an address or a stored value.
    pub registers: Vec<Register>,
    /// Whether a timer may, as in a timeout.
    pub time: bool,
}

pub struct Call {
    /// `None` if the input holds its address.
    pub function: Option<u32>,
    /// In the caller's frame.
    pub arguments: Vec<Slot>,
    pub results: Vec<Slot>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Collective {
    Sync,
    Elect,
    Shuffle(Shuffle),
    Vote(Vote),
    Match { all: bool, ty: Type },
    Reduce { update: Update, ty: Type, magnitudes: bool, keeps_nan: bool },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Shuffle {
    Up,
    Down,
    Butterfly,
    Index,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Vote {
    All,
    Any,
    Uniform,
    Ballot,
    Count,
}

#[derive(Clone, Copy)]
pub struct Barrier {
    pub kind: BarrierKind,
    /// Every lane of a warp must reach this very instruction.
    pub is_aligned: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum BarrierKind {
    /// Inputs: the barrier's number, a count of threads or 0 for all, and any predicate to vote on.
    Block {
        waits: bool,
        vote: Option<Vote>,
    },
    ClusterArrive {
        releases: bool,
    },
    ClusterWait,
}

#[derive(Clone, Copy)]
pub struct Mbarrier {
    pub action: MbarrierAction,
    pub space: Space,
    pub semantics: Semantics,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum MbarrierAction {
    /// Input: the arrivals in a phase.
    Init,
    Invalidate,
    /// Inputs: arrivals, and the change in the bytes to expect. Output: the phase before.
    Arrive {
        drops: bool,
    },
    /// Input: a phase, of which only the parity counts.
    Test,
    /// Once the thread's `cp.async` operations are done. Input: arrivals.
    ArriveAfterCopies,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum GroupKind {
    Copy,
    Bulk,
}

/// An asynchronous store, copy or reduction.
#[derive(Clone, Copy)]
pub struct Transfer {
    pub destination: Space,
    /// With a space, the source is an address, a size, and how much of that to read. Otherwise it is `count` values.
    pub source: Option<Space>,
    pub count: u32,
    pub ty: Type,
    /// A reduction is strong, at this scope.
    pub update: Option<(Update, Scope)>,
    pub is_bulk: bool,
    /// `None` if it reports to an mbarrier.
    pub group: Option<GroupKind>,
}
