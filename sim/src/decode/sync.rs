//! Fences, barriers, mbarriers and warp collectives.

use super::Decoded;
use super::function::Decoder;
use crate::arithmetic::Update;
use crate::program::{
    Barrier, BarrierKind, Collective, Fence, Input, Mbarrier, MbarrierAction, Op, Shuffle, Special, Vote, lanewise,
};
use crate::read::Operand;
use crate::types::{Scope, Semantics, Space, Type};

impl<'a, 's: 'a> Decoder<'a, '_, 's> {
    pub fn fence(&mut self) -> Decoded {
        let [] = self.exactly()?;
        let op = if self.modifiers.flag("proxy") {
            let is_async = self.modifiers.require(&["async", "alias"])? == "async";
            // No two addresses alias here, and only shared memory's proxies are followed.
            if is_async && self.modifiers.space() != Some(Space::Global) {
                Op::Fence(Fence::AsyncProxy)
            } else {
                Op::Nothing
            }
        } else {
            let is_sequential = self.opcode == "membar" || self.modifiers.flag("sc");
            let (acquires, releases) = self.modifiers.ordering().unwrap_or((true, true));
            let scope = self.modifiers.scope().ok_or("it names no scope")?;
            let is_for_mbarriers = self.modifiers.flag("mbarrier_init");
            Op::Fence(if is_for_mbarriers {
                Fence::MbarrierInit
            } else {
                Fence::Memory { scope, acquires, releases, is_sequential }
            })
        };
        self.emit(op, Vec::new(), Vec::new());
        Ok(())
    }

    pub fn barrier(&mut self) -> Decoded {
        if self.modifiers.flag("warp") {
            self.modifiers.require(&["sync"])?;
            let [mask] = self.exactly()?;
            let mask = self.input(mask, Type::U32)?;
            self.emit(Op::Collective(Collective::Sync), Vec::new(), vec![mask]);
            return Ok(());
        }
        let is_aligned = self.modifiers.flag("aligned") || self.opcode == "bar" || self.linker.source.sm < 70;
        if self.modifiers.flag("cluster") {
            let ([], action) = (self.exactly()?, self.modifiers.require(&["arrive", "wait"])?);
            let releases = self.modifiers.ordering().is_none_or(|(_, releases)| releases);
            let kind =
                if action == "arrive" { BarrierKind::ClusterArrive { releases } } else { BarrierKind::ClusterWait };
            self.emit(Op::Barrier(Barrier { kind, is_aligned }), Vec::new(), Vec::new());
            return Ok(());
        }

        self.modifiers.flag("cta");
        let action = self.modifiers.require(&["sync", "arrive", "red"])?;
        let (mut vote, mut outputs, mut predicate, mut operands) = (None, Vec::new(), None, self.operands);
        if action == "red" {
            vote = Some(match self.modifiers.require(&["popc", "and", "or"])? {
                "popc" => Vote::Count,
                "and" => Vote::All,
                _ => Vote::Any,
            });
            self.modifiers.ty()?;
            let [result, rest @ .., last] = operands else { return Err(self.wrong_count(3)) };
            (outputs, predicate, operands) =
                (vec![self.output(result)?], Some(self.input(last, Type::PREDICATE)?), rest);
        }
        let mut inputs = match operands {
            [number] => vec![self.input(number, Type::U32)?, self.value(0)],
            [number, threads] => vec![self.input(number, Type::U32)?, self.input(threads, Type::U32)?],
            _ => return Err("it takes a barrier's number, and perhaps a count of threads".to_owned()),
        };
        inputs.extend(predicate);
        let kind = BarrierKind::Block { waits: action != "arrive", vote };
        self.emit(Op::Barrier(Barrier { kind, is_aligned }), outputs, inputs);
        Ok(())
    }

    pub fn collective(&mut self) -> Decoded {
        if self.opcode == "activemask" {
            self.modifiers.ty()?;
            return self.simple(&[], Op::Special(Special::ActiveMask, 0));
        }
        let ty = if self.opcode == "elect" { Type::U32 } else { self.modifiers.scalar_type()? };
        let (collective, types): (_, &[Type]) = match self.opcode {
            "elect" => (Collective::Elect, &[]),
            "match" => (Collective::Match { all: self.modifiers.require(&["any", "all"])? == "all", ty }, &[ty]),
            "redux" => {
                let update: Update = self.update(ty)?;
                let (magnitudes, keeps_nan) = (self.modifiers.flag("abs"), self.modifiers.flag("NaN"));
                (Collective::Reduce { update, ty, magnitudes, keeps_nan }, &[ty])
            }
            "vote" => {
                let vote = match self.modifiers.require(&["all", "any", "uni", "ballot"])? {
                    "all" => Vote::All,
                    "any" => Vote::Any,
                    "uni" => Vote::Uniform,
                    _ => Vote::Ballot,
                };
                (Collective::Vote(vote), &[Type::PREDICATE])
            }
            _ => {
                let shuffle = match self.modifiers.require(&["up", "down", "bfly", "idx"])? {
                    "up" => Shuffle::Up,
                    "down" => Shuffle::Down,
                    "bfly" => Shuffle::Butterfly,
                    _ => Shuffle::Index,
                };
                (Collective::Shuffle(shuffle), &[Type::U32; 3])
            }
        };
        // The forms from before PTX 6.0 take whichever lanes are running.
        let has_mask = self.modifiers.flag("sync");
        let count = types.len() + usize::from(has_mask);
        let Some((result, operands)) = self.operands.split_first().filter(|(_, rest)| rest.len() == count) else {
            return Err(self.wrong_count(count + 1));
        };
        let typed = operands.iter().zip(types.iter().chain([&Type::U32]));
        let mut inputs = typed.map(|(operand, &ty)| self.input(operand, ty)).collect::<Decoded<Vec<_>>>()?;
        inputs.extend((!has_mask).then(|| self.special(Special::ActiveMask, 0)));
        let outputs = self.output_pair(result)?;
        self.emit(Op::Collective(collective), outputs, inputs);
        Ok(())
    }

    pub fn mbarrier(&mut self) -> Decoded {
        let actions = [
            "init",
            "inval",
            "arrive",
            "arrive_drop",
            "expect_tx",
            "complete_tx",
            "test_wait",
            "try_wait",
            "pending_count",
        ];
        let (name, _) = (self.modifiers.require(&actions)?, self.modifiers.ty()?);
        if name == "pending_count" {
            return self.simple(&[Type::U64], lanewise(|[state, ..]| state >> 32));
        }
        let (space, is_wait) = (self.modifiers.space().unwrap_or(Space::Generic), name.ends_with("_wait"));
        let (acquires, releases) = self.modifiers.ordering().unwrap_or((is_wait, name.starts_with("arrive")));
        let semantics = Semantics { scope: self.modifiers.scope().or(Some(Scope::Cta)), acquires, releases };

        let has_result = is_wait || name.starts_with("arrive");
        let (outputs, address, rest) = match self.operands {
            [result, address, rest @ ..] if has_result => (vec![self.output(result)?], address, rest),
            [address, rest @ ..] if !has_result => (Vec::new(), address, rest),
            _ => return Err(self.wrong_count(2)),
        };
        let address = self.whole_address(address, space)?;
        let (action, mut inputs) = self.mbarrier_action(name, rest)?;
        inputs.insert(0, address);
        self.emit(Op::Mbarrier(Mbarrier { action, space, semantics }), outputs, inputs);
        Ok(())
    }

    fn mbarrier_action(&mut self, name: &str, operands: &[Operand]) -> Decoded<(MbarrierAction, Vec<Input>)> {
        let numbers = operands.iter().map(|operand| self.input(operand, Type::U32)).collect::<Decoded<Vec<_>>>()?;
        let (zero, one, arrive) =
            (self.value(0), self.value(1), MbarrierAction::Arrive { drops: name == "arrive_drop" });
        self.modifiers.one_of(&["noComplete", "parity"]);
        Ok(match (name, &numbers[..]) {
            ("init", &[count]) => (MbarrierAction::Init, vec![count]),
            ("inval", []) => (MbarrierAction::Invalidate, Vec::new()),
            // `try_wait` may name how long to wait.
            ("test_wait", &[phase]) | ("try_wait", &[phase] | &[phase, _]) => (MbarrierAction::Test, vec![phase]),
            ("arrive" | "arrive_drop", &[bytes]) if self.modifiers.flag("expect_tx") => (arrive, vec![one, bytes]),
            ("arrive" | "arrive_drop", &[count]) => (arrive, vec![count, zero]),
            ("arrive" | "arrive_drop", []) => (arrive, vec![one, zero]),
            ("expect_tx", &[bytes]) => (arrive, vec![zero, bytes]),
            ("complete_tx", &[bytes]) => {
                let fewer = self.compute_temporary(lanewise(|[bytes, ..]| bytes.wrapping_neg()), vec![bytes]);
                (arrive, vec![zero, Input::Register(fewer)])
            }
            _ => return Err("it has the wrong number of operands".to_owned()),
        })
    }
}
