//! The rows that fill in an instruction: its spaces, scopes, orderings, mnemonics, forms and extra gates.

use super::{Outcome, Parser};
use crate::{
    Instruction, Row,
    model::{Extra, Spelling},
    row::optional,
};
use std::str::FromStr;

impl Parser {
    pub(super) fn spelling<T: Copy + FromStr<Err = String>>(
        &mut self,
        instructions: &str,
        names: &str,
        [before, text, after]: [&str; 3],
        gate: [&str; 2],
        axis: fn(&mut Instruction) -> &mut Vec<Spelling<T>>,
    ) -> Outcome {
        let instructions = self.list(instructions, Self::instruction_index);
        let names = self.list(names, |_, name| name.parse::<T>());
        let gate = self.added_gate(gate);
        let [before, after] = [before, after].map(|fence| self.report(optional(fence)?.parse()));
        let (line, text) = (self.line, optional(text).unwrap_or_default());
        let spelling = |&name| Spelling { line, name, text: text.to_owned(), before, after, gate: gate.clone() };
        for index in instructions {
            axis(&mut self.table.instructions[index]).extend(names.iter().map(spelling));
        }
        Ok(())
    }

    pub(super) fn mnemonic(&mut self, instructions: &str, text: &str, gate: [&str; 2]) -> Outcome {
        let (line, text, gate) = (self.line, text.to_owned(), self.added_gate(gate));
        let spelling = Spelling { line, name: "$mnemonic", text, before: None, after: None, gate };
        for index in self.list(instructions, Self::instruction_index) {
            self.table.instructions[index].mnemonics.push(spelling.clone());
        }
        Ok(())
    }

    pub(super) fn form(
        &mut self,
        instructions: &str,
        [ops, types, spaces]: [&str; 3],
        spelling: &str,
        gate: [&str; 2],
    ) -> Outcome {
        let instructions = self.list(instructions, Self::instruction_index);
        let ops = self.list(ops, |parser, name| optional(name).map(|name| parser.op_index(name)).transpose());
        let types = self.list(types, |_, name| optional(name).map(str::parse).transpose());
        let spaces = self.filter(spaces, |_, name| name.parse());
        let gate = self.gate(gate);
        for index in instructions {
            for (&op, &ty) in ops.iter().flat_map(|op| types.iter().map(move |ty| (op, ty))) {
                self.table.instructions[index].rows.push(Row {
                    line: self.line,
                    op,
                    ty,
                    spelling: optional(spelling).unwrap_or_default().to_owned(),
                    spaces: spaces.clone(),
                    gate: gate.clone(),
                });
            }
        }
        Ok(())
    }

    pub(super) fn extra(&mut self, instructions: &str, [ops, types, scopes]: [&str; 3], gate: [&str; 2]) -> Outcome {
        let extra = Extra {
            line: self.line,
            ops: self.filter(ops, Self::op_index),
            types: self.filter(types, |_, name| name.parse()),
            scopes: self.filter(scopes, |_, name| name.parse()),
            gate: self.added_gate(gate),
        };
        for index in self.list(instructions, Self::instruction_index) {
            self.table.instructions[index].extras.push(extra.clone());
        }
        Ok(())
    }
}
