//! What the passes over a program need to know of each operation. They ask here, and no match here has a wildcard,
//! so a new operation does not compile until it has answered.
#![deny(clippy::wildcard_enum_match_arm, clippy::match_wildcard_for_single_variants)]

use super::{
    Access, Barrier, BarrierAction, BarrierKind, Call, Callee, Collective, Completion, Input, Instruction, Mbarrier,
    MbarrierAction, Op, Pc, Register, Special, Transfer, TransferSource,
};
use crate::types::{Fence, Scope};

/// What an instruction does with a register.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    /// It moves the value, or computes with it.
    Data,
    Address,
    /// The value decides whether it runs, or where it goes next.
    Branch,
    /// The value decides whom or what it waits for.
    Synchronisation,
    Result,
}

/// How an operation bears on whether a loop ever ends.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Influence {
    None,
    /// Only through its result.
    Result {
        reads_time: bool,
    },
    /// Only through what it skips.
    Branch(Pc),
    /// By itself: it touches memory, meets other threads, or leaves.
    Effect {
        may_read_time: bool,
    },
}

impl Op {
    pub fn targets_mut(&mut self) -> &mut [Pc] {
        match self {
            Self::Branch(target) | Self::Latch { head: target } => std::slice::from_mut(target),
            Self::Switch { targets, .. } => targets,
            Self::Compute(_)
            | Self::Special { .. }
            | Self::Access(_)
            | Self::Fence(_)
            | Self::PublishMbarriers
            | Self::AwaitPrimary
            | Self::LaunchDependents
            | Self::Sleep { .. }
            | Self::Nothing
            | Self::Call(_)
            | Self::Return
            | Self::Exit
            | Self::Trap
            | Self::Collective(_)
            | Self::Barrier(_)
            | Self::Mbarrier(_)
            | Self::Transfer(_)
            | Self::Commit(_)
            | Self::WaitGroup { .. } => &mut [],
        }
    }

    pub fn targets(&self) -> &[Pc] {
        if let Self::Branch(target) | Self::Latch { head: target } = self {
            std::slice::from_ref(target)
        } else if let Self::Switch { targets, .. } = self {
            targets
        } else {
            &[]
        }
    }

    /// Whether the lanes that run it can go on to the next instruction.
    pub fn falls_through(&self) -> bool {
        match self {
            Self::Branch(_) | Self::Switch { .. } | Self::Latch { .. } | Self::Return | Self::Exit | Self::Trap => {
                false
            }
            Self::Compute(_)
            | Self::Special { .. }
            | Self::Access(_)
            | Self::Fence(_)
            | Self::PublishMbarriers
            | Self::AwaitPrimary
            | Self::LaunchDependents
            | Self::Sleep { .. }
            | Self::Nothing
            | Self::Call(_)
            | Self::Collective(_)
            | Self::Barrier(_)
            | Self::Mbarrier(_)
            | Self::Transfer(_)
            | Self::Commit(_)
            | Self::WaitGroup { .. } => true,
        }
    }

    /// Whether its order among other threads' operations can matter in a kernel with no race. Lanes stop at a barrier
    /// or a collective in any case.
    pub fn is_synchronising(&self) -> bool {
        match self {
            Self::Access(access) => access.semantics.scope.is_some(),
            // An acquiring fence takes what a blind `atom` has read by then.
            Self::Fence(fence) => matches!(fence, Fence::Memory { acquires: true, .. }),
            Self::Mbarrier(_) | Self::Transfer(_) => true,
            Self::Compute(_)
            | Self::Special { .. }
            | Self::PublishMbarriers
            | Self::AwaitPrimary
            | Self::LaunchDependents
            | Self::Sleep { .. }
            | Self::Nothing
            | Self::Branch(_)
            | Self::Switch { .. }
            | Self::Latch { .. }
            | Self::Call(_)
            | Self::Return
            | Self::Exit
            | Self::Trap
            | Self::Collective(_)
            | Self::Barrier(_)
            | Self::Commit(_)
            | Self::WaitGroup { .. } => false,
        }
    }

    /// Whether it has an ordering or a scope, or is a fence.
    pub fn has_strength(&self) -> bool {
        if let Self::Mbarrier(Mbarrier { semantics, .. }) = self {
            semantics.acquires || semantics.releases || semantics.scope > Some(Scope::Cta)
        } else if let Self::Access(access) = self {
            access.semantics.scope.is_some()
        } else {
            let is_arrival = matches!(self, Self::Barrier(Barrier { kind: BarrierKind::ClusterArrive { .. }, .. }));
            is_arrival || matches!(self, Self::Fence(_) | Self::PublishMbarriers)
        }
    }

    pub fn influence(&self) -> Influence {
        match self {
            Self::Sleep { .. } | Self::Nothing => Influence::None,
            Self::Compute(_) => Influence::Result { reads_time: false },
            Self::Special { special, .. } => Influence::Result { reads_time: *special == Special::Time },
            Self::Branch(target) => Influence::Branch(*target),
            Self::Call(_) => Influence::Effect { may_read_time: true },
            Self::Collective(_)
            | Self::Barrier(_)
            | Self::Access(_)
            | Self::Fence(_)
            | Self::PublishMbarriers
            | Self::AwaitPrimary
            | Self::LaunchDependents
            | Self::Switch { .. }
            | Self::Latch { .. }
            | Self::Return
            | Self::Exit
            | Self::Trap
            | Self::Mbarrier(_)
            | Self::Transfer(_)
            | Self::Commit(_)
            | Self::WaitGroup { .. } => Influence::Effect { may_read_time: false },
        }
    }
}

#[derive(Default)]
struct Operands<'a>(Vec<(&'a mut Register, Role)>);

impl<'a> Operands<'a> {
    fn read(&mut self, role: Role, inputs: impl IntoIterator<Item = &'a mut Input>) {
        for input in inputs {
            if let Input::Register(register) = input {
                self.0.push((register, role));
            }
        }
    }

    fn write(&mut self, results: impl IntoIterator<Item = &'a mut Register>) {
        self.0.extend(results.into_iter().map(|register| (register, Role::Result)));
    }

    fn barrier(&mut self, kind: &'a mut BarrierKind) {
        match kind {
            BarrierKind::Block { number, threads, action } => {
                self.read(Role::Synchronisation, [number].into_iter().chain(threads));
                match action {
                    BarrierAction::Sync | BarrierAction::Arrive => {}
                    BarrierAction::Reduce { vote: _, predicate, result } => {
                        self.read(Role::Synchronisation, [predicate]);
                        self.write([result]);
                    }
                }
            }
            BarrierKind::ClusterArrive { releases: _ } | BarrierKind::ClusterWait => {}
        }
    }

    fn mbarrier(&mut self, action: &'a mut MbarrierAction) {
        match action {
            MbarrierAction::Init { count: input } | MbarrierAction::CountBytes { bytes: input, are_done: _ } => {
                self.read(Role::Synchronisation, [input])
            }
            MbarrierAction::Arrive { count, expected_bytes, state, drops: _, may_complete: _ } => {
                self.read(Role::Synchronisation, [count].into_iter().chain(expected_bytes));
                self.write(state);
            }
            MbarrierAction::Test { phase, is_parity: _, result } => {
                self.read(Role::Synchronisation, [phase]);
                self.write([result]);
            }
            MbarrierAction::Invalidate | MbarrierAction::ArriveAfterCopies { counts: _ } => {}
        }
    }

    fn transfer(
        &mut self,
        Transfer { destination, source, completion, ty: _, update: _, is_bulk: _ }: &'a mut Transfer,
    ) {
        self.read(Role::Address, [&mut destination.1]);
        match source {
            TransferSource::Values { values, count: _ } => self.read(Role::Data, values),
            TransferSource::Memory { space: _, address, size, read } => {
                self.read(Role::Address, [address, size].into_iter().chain(read))
            }
        }
        match completion {
            Completion::Mbarrier(address) => self.read(Role::Address, [address]),
            Completion::Group(_) => {}
        }
    }
}

impl Instruction {
    /// Each register that it names, with those that it reads first.
    pub fn registers_mut(&mut self) -> Vec<(&mut Register, Role)> {
        let mut all = Operands::default();
        all.0.extend(self.guard.as_mut().map(|guard| (&mut guard.register, Role::Branch)));
        match &mut self.op {
            Op::Compute(compute) => {
                let (result, inputs) = compute.operands_mut();
                all.read(Role::Data, inputs);
                all.write([result]);
            }
            Op::Special { result, .. } => all.write([result]),
            Op::Access(Access { base, values, results, .. }) => {
                all.read(Role::Address, [base]);
                all.read(Role::Data, values);
                all.write(results);
            }
            Op::Sleep { nanoseconds } => all.read(Role::Data, [nanoseconds]),
            Op::Switch { index: input, .. } | Op::Call(Call { callee: Callee::Pointer(input), .. }) => {
                all.read(Role::Branch, [input])
            }
            Op::Collective(Collective { exchange, mask, result, predicate }) => {
                let (value, route) = exchange.operands_mut();
                all.read(Role::Data, value);
                all.read(Role::Address, route.into_iter().flatten());
                all.read(Role::Synchronisation, [mask]);
                all.write(result.iter_mut().chain(predicate));
            }
            Op::Barrier(Barrier { kind, .. }) => all.barrier(kind),
            Op::Mbarrier(Mbarrier { action, address, .. }) => {
                all.read(Role::Address, [address]);
                all.mbarrier(action);
            }
            Op::Transfer(transfer) => all.transfer(transfer),
            Op::WaitGroup { pending, .. } => all.read(Role::Synchronisation, [pending]),
            Op::Call(Call { callee: Callee::Function(_), .. })
            | Op::Fence(_)
            | Op::PublishMbarriers
            | Op::AwaitPrimary
            | Op::LaunchDependents
            | Op::Nothing
            | Op::Branch(_)
            | Op::Latch { .. }
            | Op::Return
            | Op::Exit
            | Op::Trap
            | Op::Commit(_) => {}
        }
        all.0
    }
}
