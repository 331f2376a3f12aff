//! Loads, stores and atomics.

use super::Decoded;
use super::function::Decoder;
use crate::arithmetic::Update;
use crate::program::{Access, Action, Input, Op, Slot, Special, lanewise};
use crate::types::{Class, Scope, Semantics, Space, Type};

impl<'a, 's: 'a> Decoder<'a, '_, 's> {
    pub fn access(&mut self) -> Decoded {
        let is_multimem = self.opcode == "multimem";
        let opcode = if is_multimem { self.modifiers.require(&["ld_reduce", "st", "red"])? } else { self.opcode };
        let (ty, count) = (self.modifiers.ty()?, self.modifiers.vector());
        let action = match opcode {
            "ld" | "ldu" => Action::Load,
            "st" => Action::Store,
            // A mapping has one copy, so there is nothing to reduce.
            "ld_reduce" => {
                self.modifiers.one_of(&["acc::f32", "acc::f16"]);
                self.update(ty).map(|_| Action::Load)?
            }
            "atom" => Action::Atom(self.update(ty)?),
            _ => Action::Red(self.update(ty)?),
        };
        let is_atomic = action.is_update();
        let is_volatile = self.modifiers.flag("volatile");
        let default_scope = match (is_atomic, is_multimem) {
            (true, false) => Some(Scope::Gpu),
            (true, true) => Some(Scope::Sys),
            (false, _) => is_volatile.then_some(Scope::Sys),
        };
        let semantics = self.semantics(default_scope)?;
        if semantics.acquires && matches!(action, Action::Store | Action::Red(_))
            || semantics.releases && action == Action::Load
        {
            return Err("it cannot have that ordering".to_owned());
        }
        // A vector atomic is defined only in global memory.
        let default_space = if is_multimem || is_atomic && count > 1 { Space::Global } else { Space::Generic };
        let space = self.modifiers.space().unwrap_or(default_space);
        self.skip_cache_hints();
        if ty.class == Class::Predicate || ty.bytes() * count > 32 {
            return Err("no access has that size".to_owned());
        }

        let (result, address, values) = match action {
            Action::Load => self.exactly().map(|[result, address]| (Some(result), address, &[][..]))?,
            Action::Store | Action::Red(_) => {
                self.exactly::<2>().map(|[address, values @ ..]| (None, address, &values[..]))?
            }
            Action::Atom(Update::CompareExchange) => {
                self.exactly::<4>().map(|[result, address, values @ ..]| (Some(result), address, &values[..]))?
            }
            Action::Atom(_) => {
                self.exactly::<3>().map(|[result, address, values @ ..]| (Some(result), address, &values[..]))?
            }
        };
        let (base, offset) = self.address(address, space)?;
        let (mut inputs, mut outputs, mut register_mask) = (vec![base], Vec::new(), u64::MAX);
        for value in values {
            inputs.extend(self.inputs(value, ty, count)?);
        }
        for element in result.map(|result| self.elements(result, count)).transpose()?.unwrap_or_default() {
            if ty.bits == 128 {
                outputs.extend(self.wide(element)?);
            } else {
                let (register, declared) = self.typed_output(element)?;
                outputs.push(register);
                register_mask &= declared.mask();
            }
        }
        let access = Access { action, space, semantics, is_volatile, ty, count, offset, register_mask };
        self.emit(Op::Access(access), outputs, inputs);
        Ok(())
    }

    pub fn update(&mut self, ty: Type) -> Decoded<Update> {
        self.modifiers.flag("noftz");
        let update = self.modifiers.take(Update::named).ok_or("it names no operation that the simulator knows")?;
        let returns_nothing = self.opcode != "atom" && matches!(update, Update::Exchange | Update::CompareExchange);
        if update.takes(ty) && !returns_nothing {
            Ok(update)
        } else {
            Err("PTX has no such operation on that type".to_owned())
        }
    }

    /// With a default scope, the access is strong even if it names no ordering.
    fn semantics(&mut self, default_scope: Option<Scope>) -> Decoded<Semantics> {
        self.modifiers.one_of(&["weak", "mmio"]);
        let (ordering, named_scope) = (self.modifiers.ordering(), self.modifiers.scope());
        if default_scope.is_none() && ordering.is_some() != named_scope.is_some() {
            return Err("it needs both an ordering and a scope, or neither".to_owned());
        }
        let (acquires, releases) = ordering.unwrap_or_default();
        Ok(Semantics { scope: named_scope.or(default_scope), acquires, releases })
    }

    /// Moves a register to or from the frame.
    pub fn frame_access(&mut self, action: Action, slot: Slot, ty: Type, value: Input) {
        let ty = Type { class: Class::Bits, bits: 8 * ty.bytes() };
        let (space, semantics, offset) = (Space::Local, Semantics::default(), slot.offset.into());
        let access =
            Access { action, space, semantics, is_volatile: false, ty, count: 1, offset, register_mask: ty.mask() };
        let frame = self.special(Special::Frame, 0);
        match action {
            Action::Load => self.emit(Op::Access(access), value.register().into_iter().collect(), vec![frame]),
            _ => self.emit(Op::Access(access), Vec::new(), vec![frame, value]),
        }
    }

    /// There is no cache, so a policy is any value and a prefetch does nothing.
    pub fn cache_hint(&mut self) -> Decoded {
        self.modifiers.space();
        self.modifiers.cache_hints();
        self.modifiers.one_of(&["L1", "L2"]);
        match self.operands.first() {
            Some(policy) if self.opcode == "createpolicy" => {
                self.modifiers.require(&["fractional", "range", "cvt"])?;
                self.modifiers.ty()?;
                let policy = self.output(policy)?;
                self.emit(lanewise(|_| 0), vec![policy], Vec::new());
            }
            _ => self.emit(Op::Nothing, Vec::new(), Vec::new()),
        }
        Ok(())
    }
}
