//! The rows that introduce ops, operands and instructions.

use super::{Outcome, Parser};
use crate::{
    Instruction, Op, Operand,
    asm::{AXES, placeholders},
    model::{Alias, Wide},
    row::{expand_braces, identifier, optional, unknown},
};

impl Parser {
    pub(super) fn op(&mut self, name: &str, takes: &str, meaning: &str, spelling: &str, summary: &str) -> Outcome {
        if self.op_index(name).is_ok() {
            return Err(format!("op `{name}` is defined twice"));
        }
        self.table.ops.push(Op {
            name: identifier(name)?,
            takes: takes.parse()?,
            meaning: optional(meaning).map(str::parse).transpose()?,
            spelling: spelling.to_owned(),
            summary: summary.to_owned(),
        });
        Ok(())
    }

    pub(super) fn operands(&mut self, role: &str, kind: &str, names: &str) -> Outcome {
        let kind = kind.parse()?;
        for name in self.list(names, |_, name| identifier(name)) {
            let known = self.inputs.iter().chain(&self.outputs).map(|operand| operand.name.as_str());
            if known.chain(AXES).any(|known| known == name) {
                return Err(format!("`${name}` is defined twice"));
            }
            match role {
                "input" => self.inputs.push(Operand { name, kind }),
                "output" => self.outputs.push(Operand { name, kind }),
                _ => return Err(unknown("role", role, ["input", "output"])),
            }
        }
        Ok(())
    }

    pub(super) fn wide(&mut self, templates: [&str; 3]) -> Outcome {
        let [declare, pack, unpack] = templates.map(str::to_owned);
        match self.table.wide.replace(Wide { declare, pack, unpack }) {
            Some(_) => Err("`wide` is defined twice".to_owned()),
            None => Ok(()),
        }
    }

    pub(super) fn instruction(&mut self, path: &str, host: &str, flags: &str, template: &str) -> Outcome {
        if self.instruction_index(path).is_ok() {
            return Err(format!("instruction `{path}` is defined twice"));
        }
        path.split("::").try_for_each(|segment| identifier(segment).map(drop))?;
        let flags = optional(flags).map_or(Vec::new(), |flags| {
            self.list(flags, |_, flag| match flag {
                "safe" | "pure" => Ok(flag.to_owned()),
                _ => Err(unknown("flag", flag, ["safe", "pure"])),
            })
        });
        let mut instruction = Instruction {
            path: path.to_owned(),
            line: self.line,
            host: identifier(host)?,
            safe: flags.iter().any(|flag| flag == "safe"),
            pure: flags.iter().any(|flag| flag == "pure"),
            template: template.to_owned(),
            ..Instruction::default()
        };
        for name in placeholders(template).filter(|name| !AXES.contains(name)) {
            let outcome = self.add_operand(&mut instruction, name);
            self.report(outcome);
        }
        self.table.instructions.push(instruction);
        Ok(())
    }

    fn add_operand(&self, instruction: &mut Instruction, name: &str) -> Outcome {
        let named = |operand: &&Operand| operand.name == name;
        if let Some(input) = self.inputs.iter().find(named) {
            if !instruction.inputs.contains(input) {
                instruction.inputs.push(input.clone());
            }
        } else if let Some(output) = self.outputs.iter().find(named) {
            if instruction.output.replace(output.clone()).is_some() {
                return Err(format!("`${name}` is a second output; a template has at most one"));
            }
        } else {
            return Err(unknown("operand", name, self.inputs.iter().chain(&self.outputs).map(|known| &known.name)));
        }
        Ok(())
    }

    pub(super) fn describe(&mut self, text: &str) -> Outcome {
        let description = &mut self.last_instruction()?.description;
        *description = format!("{description} {text}").trim_start().to_owned();
        Ok(())
    }

    pub(super) fn require(&mut self, text: &str) -> Outcome {
        self.last_instruction()?.safety.push(text.to_owned());
        Ok(())
    }

    pub(super) fn alias(&mut self, function: &str, patterns: &[&str]) -> Outcome {
        let mut names = Vec::new();
        for pattern in patterns {
            for name in expand_braces(pattern)? {
                names.push(identifier(&name)?);
            }
        }
        self.table.aliases.push(Alias { line: self.line, function: function.to_owned(), names });
        Ok(())
    }

    fn last_instruction(&mut self) -> Outcome<&mut Instruction> {
        self.table.instructions.last_mut().ok_or_else(|| "this line belongs under an `instr` row".to_owned())
    }

    pub(super) fn op_index(&self, name: &str) -> Outcome<usize> {
        let names = self.table.ops.iter().map(|op| &op.name);
        names.clone().position(|known| known == name).ok_or_else(|| unknown("op", name, names))
    }

    pub(super) fn instruction_index(&self, path: &str) -> Outcome<usize> {
        let paths = self.table.instructions.iter().map(|instruction| &instruction.path);
        paths.clone().position(|known| known == path).ok_or_else(|| unknown("instruction", path, paths))
    }
}
