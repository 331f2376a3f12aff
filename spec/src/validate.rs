//! The checks that need more than one row.

use crate::{
    Error, Instruction, Kind, Row, Table,
    asm::{placeholders, register_bytes},
    model::{Filter, Spelling},
};
use std::{collections::BTreeMap, fmt::Display};

pub(crate) fn validate(table: &Table) -> Vec<Error> {
    let mut checker = Checker { table, errors: Vec::new() };
    for instruction in &table.instructions {
        checker.template(instruction);
        checker.alternatives(&instruction.spaces);
        checker.alternatives(&instruction.scopes);
        checker.alternatives(&instruction.orders);
        checker.fences(instruction);
        checker.overlaps(instruction);
        for row in &instruction.rows {
            checker.row(instruction, row);
        }
    }
    checker.paths();
    checker.errors
}

struct Checker<'t> {
    table: &'t Table,
    errors: Vec<Error>,
}

impl Checker<'_> {
    fn fail(&mut self, line: usize, message: String) {
        self.errors.push(Error { line, message });
    }

    fn template(&mut self, instruction: &Instruction) {
        let Instruction { path, line, .. } = instruction;
        if instruction.rows.is_empty() {
            self.fail(*line, format!("`{path}` has no `form` row"));
        }
        let has_pointer = instruction.pointer().is_some();
        for (axis, has_rows, needs_rows) in [
            ("space", !instruction.spaces.is_empty(), has_pointer),
            ("scope", !instruction.scopes.is_empty(), uses(instruction, "scope")),
            ("order", !instruction.orders.is_empty(), uses(instruction, "order")),
        ] {
            if !has_rows && (needs_rows || uses(instruction, axis)) {
                self.fail(*line, format!("`{path}` has no `{axis}` row"));
            } else if has_rows && !needs_rows {
                self.fail(*line, format!("`{path}` has `{axis}` rows, but its template has no place for them"));
            }
        }
        let follows_pointer = |kind| matches!(kind, Kind::Mbarrier | Kind::Remote);
        if !has_pointer && instruction.inputs.iter().chain(&instruction.output).any(|used| follows_pointer(used.kind)) {
            self.fail(*line, format!("`{path}` needs a pointer operand beside its other addresses"));
        }
    }

    /// A later spelling of one name is a fallback, so it must need less than the one before it.
    fn alternatives<T: PartialEq + Display>(&mut self, spellings: &[Spelling<T>]) {
        for (index, later) in spellings.iter().enumerate() {
            let Some(earlier) = spellings[..index].iter().rfind(|earlier| earlier.name == later.name) else {
                continue;
            };
            if earlier.gate == later.gate || earlier.gate.clone().and(&later.gate) != earlier.gate {
                let (name, line) = (&later.name, earlier.line);
                self.fail(later.line, format!("`{name}` overlaps line {line}; a fallback needs a lower gate"));
            }
        }
    }

    fn fences(&mut self, instruction: &Instruction) {
        let fence = self.table.instructions.iter().find(|fence| fence.path == "fence");
        for spelling in &instruction.orders {
            for order in [spelling.before, spelling.after].into_iter().flatten() {
                let available = fence.is_some_and(|fence| {
                    fence.line != instruction.line
                        && fence.orders().contains(&order)
                        && !instruction.scopes.is_empty()
                        && instruction.scopes().iter().all(|scope| fence.scopes().contains(scope))
                });
                if !available {
                    self.fail(spelling.line, format!("there is no `{order}` fence for every scope of this row"));
                }
            }
        }
    }

    fn overlaps(&mut self, instruction: &Instruction) {
        let mut seen = BTreeMap::new();
        for row in &instruction.rows {
            let first = *seen.entry((row.op, row.ty)).or_insert(row);
            if !std::ptr::eq(first, row) {
                self.fail(row.line, format!("this row overlaps line {}; an op and a type have one row", first.line));
            }
        }
    }

    fn row(&mut self, instruction: &Instruction, row: &Row) {
        let path = &instruction.path;
        for (column, given, needed) in
            [("an op", row.op.is_some(), uses(instruction, "op")), ("a type", row.ty.is_some(), instruction.is_typed())]
        {
            if given != needed {
                let verb = if needed { "needs" } else { "does not take" };
                self.fail(row.line, format!("`{path}` {verb} {column}"));
            }
        }
        self.listed(row, path, &row.spaces, &instruction.spaces());
        self.listed(row, path, &row.scopes, &instruction.scopes());
        let Some(ty) = row.ty else { return };
        if let Some(op) = row.op.map(|op| &self.table.ops[op]).filter(|op| !op.takes.allows(ty)) {
            self.fail(row.line, format!("`{}` takes {} types, and `{ty}` is not one", op.name, op.takes));
        }
        match register_bytes(ty, &row.spelling) {
            None => self.fail(row.line, format!("`{}` is not the size of `{ty}`", row.spelling)),
            Some(16) if self.table.wide.is_none() => self.fail(row.line, format!("`{ty}` needs a `wide` row")),
            Some(_) => {}
        }
    }

    fn listed<T: PartialEq + Display>(&mut self, row: &Row, path: &str, listed: &Filter<T>, known: &[T]) {
        for name in listed.0.iter().flatten().filter(|name| !known.contains(name)) {
            self.fail(row.line, format!("`{path}` has no row that spells `{name}`"));
        }
    }

    fn paths(&mut self) {
        let mut lines = BTreeMap::new();
        for function in self.table.functions() {
            let (path, line) = (function.path(), function.instruction.line);
            if let Some(first) = lines.insert(path.clone(), line) {
                self.fail(line, format!("`{path}` is also a function of line {first}"));
            }
        }
        for alias in self.table.aliases.iter().filter(|alias| !lines.contains_key(&alias.function)) {
            self.fail(alias.line, format!("there is no function `{}`", alias.function));
        }
    }
}

fn uses(instruction: &Instruction, placeholder: &str) -> bool {
    placeholders(&instruction.template).any(|name| name == placeholder)
}
