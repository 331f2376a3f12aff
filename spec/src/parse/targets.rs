//! The rows about targets, and the gate columns of every other row.

use super::{Outcome, Parser};
use crate::{
    Capability, Gate, Target, Version,
    row::{identifier, optional, unknown},
    target::sm_number,
};

impl Parser {
    pub(super) fn version(&mut self, column: &str) -> Outcome {
        let version = column.parse()?;
        if self.table.versions.last().is_some_and(|last| *last >= version) {
            return Err(format!("version {version} is out of order; list each once, the oldest first"));
        }
        self.table.versions.push(version);
        Ok(())
    }

    pub(super) fn target(&mut self, column: &str) -> Outcome {
        let malformed = || format!("`{column}` is not a target; write one such as `90a=8.0`");
        let (sm, ptx) = column.split_once('=').ok_or_else(malformed)?;
        let name = identifier(&format!("sm_{sm}")).map_err(|_| malformed())?;
        let number = sm_number(&name).ok_or_else(malformed)?;
        let target = Target { name, number, ptx: self.known_version(ptx)?, family: Vec::new() };
        let last = self.table.targets.last();
        if last.is_some_and(|last| (last.number, &last.name) >= (number, &target.name)) {
            return Err(format!("target {sm} is out of order; list each once, the oldest first"));
        }
        if target.is_specific() && last.is_none_or(|last| last.number != number) {
            return Err(format!("target {sm} has no base; list {number} before it"));
        }
        self.table.targets.push(target);
        Ok(())
    }

    pub(super) fn family(&mut self, sm: &str, members: &str) -> Outcome {
        let members = self.list(members, |parser, member| Ok(parser.known_target(member)?.name.clone()));
        let name = self.known_target(sm)?.name.clone();
        for target in self.table.targets.iter_mut().filter(|target| target.name == name) {
            target.family.extend_from_slice(&members);
        }
        Ok(())
    }

    pub(super) fn capability(&mut self, name: &str, gate: [&str; 2]) -> Outcome {
        if self.table.capabilities.iter().any(|known| known.name == name) {
            return Err(format!("capability `{name}` is defined twice"));
        }
        let capability = Capability { gate: self.gate(gate), name: identifier(name)? };
        self.table.capabilities.push(capability);
        Ok(())
    }

    /// A bad column is reported and read as no gate, so that its row causes no further errors.
    pub(super) fn gate(&mut self, [sm, ptx]: [&str; 2]) -> Gate {
        let none = self.table.no_gate();
        let targets =
            optional(sm).map_or(Vec::new(), |sm| self.list(sm, |parser, sm| parser.known_target(sm).cloned()));
        if targets.len() > 1 && !targets.iter().all(Target::is_specific) {
            self.fail("only `a` and `f` targets can be listed; give the oldest SM alone".to_owned());
        }
        let sm = targets.iter().map(|target| target.number).min();
        let ptx = optional(ptx).and_then(|ptx| self.report(self.known_version(ptx)));
        if sm == Some(none.sm) || ptx == Some(none.ptx) {
            self.fail(format!("every target has {none}; write `-` for no gate"));
        }
        let only = targets.into_iter().filter(Target::is_specific).map(|target| target.name).collect();
        Gate { sm: sm.unwrap_or(none.sm), ptx: ptx.unwrap_or(none.ptx), only }
    }

    /// The gate of a row that is joined with a form's. Two lists of targets would have no one strictest.
    pub(super) fn added_gate(&mut self, columns: [&str; 2]) -> Gate {
        let gate = self.gate(columns);
        if !gate.only.is_empty() {
            self.fail("only a `form` row can name `a` and `f` targets".to_owned());
        }
        gate
    }

    fn known_target(&self, sm: &str) -> Outcome<&Target> {
        self.table.target(&format!("sm_{sm}"))
    }

    fn known_version(&self, column: &str) -> Outcome<Version> {
        let version = column.parse()?;
        let known = &self.table.versions;
        known.contains(&version).then_some(version).ok_or_else(|| unknown("PTX version", column, known))
    }
}
