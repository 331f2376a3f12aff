//! Expands the model to functions and forms, and picks each form's spelling for a level.

use crate::{
    Gate, Instruction, Level, Meaning, Op, Order, Row, Scope, Space, Table, Type,
    asm::{Asm, fill},
    model::Spelling,
};

/// An instruction with one op: a function of `nvptx-atomics`.
#[derive(Clone, Copy, Debug)]
pub struct Function<'t> {
    table: &'t Table,
    op: Option<usize>,
    /// Its instruction.
    pub instruction: &'t Instruction,
}

/// A function with every choice made. A choice that the function does not have is `None`.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Form<'t> {
    /// The function.
    pub function: Function<'t>,
    /// The row that gives its type.
    pub row: &'t Row,
    /// The pointer's space.
    pub space: Option<Space>,
    /// The scope.
    pub scope: Option<Scope>,
    /// The ordering.
    pub order: Option<Order>,
}

/// What a form becomes at one level.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Lowering {
    /// The ordering of the fence before the instruction, at the form's scope.
    pub before: Option<Order>,
    /// The instruction, with its operands still as `$names`.
    pub text: String,
    /// The ordering of the fence after it.
    pub after: Option<Order>,
}

impl Lowering {
    /// The instruction's opcode, or its last if it has several statements: `atom.relaxed.gpu.add.u32`.
    pub fn opcode(&self) -> &str {
        self.opcodes().last().unwrap_or_default()
    }

    fn opcodes(&self) -> impl Iterator<Item = &str> {
        let statements = self.text.rsplit_once(';').map_or(self.text.as_str(), |(statements, _)| statements);
        statements.split(';').filter_map(|statement| statement.split_whitespace().next())
    }
}

impl Table {
    /// Every function, in the table's order.
    pub fn functions(&self) -> impl Iterator<Item = Function<'_>> {
        self.instructions.iter().flat_map(move |instruction| {
            let mut ops = Vec::from_iter(instruction.rows.iter().map(|row| row.op));
            ops.sort_unstable();
            ops.dedup();
            ops.into_iter().map(move |op| Function { table: self, instruction, op })
        })
    }

    /// The function at a path such as `atom::add`.
    pub fn function(&self, path: &str) -> Option<Function<'_>> {
        self.functions().find(|function| path.starts_with(&function.instruction.path) && function.path() == path)
    }

    /// Every form of every function.
    pub fn forms(&self) -> impl Iterator<Item = Form<'_>> {
        self.functions().flat_map(Function::forms)
    }
}

impl<'t> Function<'t> {
    /// Its op, if the instruction has several.
    pub fn op(self) -> Option<&'t Op> {
        self.op.map(|index| &self.table.ops[index])
    }

    /// What its op computes.
    pub fn meaning(self) -> Option<Meaning> {
        self.op()?.meaning
    }

    /// Its path from the crate's root: `atom::add`.
    pub fn path(self) -> String {
        let module = &self.instruction.path;
        self.op().map_or_else(|| module.clone(), |op| format!("{module}::{}", op.name))
    }

    /// The names that CUDA and clang have for it.
    pub fn aliases(self) -> impl Iterator<Item = &'t String> {
        let path = self.path();
        self.table.aliases.iter().filter(move |alias| alias.function == path).flat_map(|alias| &alias.names)
    }

    /// A row for each of its types.
    pub fn rows(self) -> impl Iterator<Item = &'t Row> {
        self.instruction.rows.iter().filter(move |row| row.op == self.op)
    }

    /// Every form.
    pub fn forms(self) -> impl Iterator<Item = Form<'t>> {
        self.rows().flat_map(move |row| self.forms_of(row))
    }

    /// The forms of one of its rows.
    pub fn forms_of(self, row: &'t Row) -> Vec<Form<'t>> {
        let scopes = choices(self.instruction.scopes());
        let orders = choices(self.instruction.orders());
        let mut forms = Vec::new();
        for space in choices(self.instruction.spaces()).into_iter().filter(|&space| row.spaces.matches(space)) {
            for &scope in &scopes {
                forms.extend(orders.iter().map(|&order| Form { function: self, row, space, scope, order }));
            }
        }
        forms
    }

    /// The form with these choices, if PTX has it.
    pub fn form(
        self,
        ty: Option<Type>,
        space: Option<Space>,
        scope: Option<Scope>,
        order: Option<Order>,
    ) -> Option<Form<'t>> {
        let forms = self.forms_of(self.rows().find(|row| row.ty == ty)?);
        forms.into_iter().find(|form| (form.space, form.scope, form.order) == (space, scope, order))
    }
}

fn choices<T>(names: Vec<T>) -> Vec<Option<T>> {
    if names.is_empty() { vec![None] } else { names.into_iter().map(Some).collect() }
}

/// The spellings of one name, the newest first.
fn alternatives<T: PartialEq + Copy>(all: &[Spelling<T>], name: Option<T>) -> impl Iterator<Item = &Spelling<T>> {
    all.iter().filter(move |spelling| Some(spelling.name) == name)
}

fn oldest<T: PartialEq + Copy>(all: &[Spelling<T>], name: Option<T>) -> Option<&Gate> {
    alternatives(all, name).last().map(|spelling| &spelling.gate)
}

fn newest<'t, T: PartialEq + Copy>(all: &'t [Spelling<T>], name: Option<T>, level: &Level) -> Option<&'t Spelling<T>> {
    alternatives(all, name).find(|spelling| level.meets(&spelling.gate))
}

impl<'t> Form<'t> {
    /// The strictest of the rows that match it.
    pub fn gate(&self) -> Gate {
        let Instruction { spaces, scopes, orders, mnemonics, extras, .. } = self.function.instruction;
        let mnemonic = mnemonics.last().map(|oldest| &oldest.gate);
        let axes = [oldest(spaces, self.space), oldest(scopes, self.scope), oldest(orders, self.order), mnemonic];
        let extras = extras.iter().filter(|extra| extra.matches(self.row, self.scope));
        axes.into_iter().flatten().chain(extras.map(|extra| &extra.gate)).fold(self.row.gate.clone(), Gate::and)
    }

    /// Every gate at which its spelling or its fences change, starting with its own.
    pub fn steps(&self) -> Vec<Gate> {
        let Instruction { spaces, scopes, orders, mnemonics, .. } = self.function.instruction;
        let gates = alternatives(spaces, self.space).map(|spelling| &spelling.gate);
        let gates = gates.chain(alternatives(scopes, self.scope).map(|spelling| &spelling.gate));
        let gates = gates.chain(alternatives(orders, self.order).map(|spelling| &spelling.gate));
        let gates = gates.chain(mnemonics.iter().map(|spelling| &spelling.gate));
        let own = self.gate();
        let mut steps = Vec::from_iter(gates.map(|gate| own.clone().and(gate)));
        steps.push(own);
        steps.sort();
        steps.dedup();
        steps
    }

    /// What it becomes at `level`, or `None` below its gate.
    pub fn lower(&self, level: &Level) -> Option<Lowering> {
        if !level.meets(&self.gate()) {
            return None;
        }
        let instruction = self.function.instruction;
        let space = newest(&instruction.spaces, self.space, level);
        let scope = newest(&instruction.scopes, self.scope, level);
        let order = newest(&instruction.orders, self.order, level);
        let mnemonic = instruction.mnemonics.iter().find(|spelling| level.meets(&spelling.gate));
        let text = fill(&instruction.template, |name| match name {
            "mnemonic" => mnemonic.map(|spelling| spelling.text.as_str()),
            "space" => space.map(|spelling| spelling.text.as_str()),
            "scope" => scope.map(|spelling| spelling.text.as_str()),
            "order" => order.map(|spelling| spelling.text.as_str()),
            "op" => self.function.op().map(|op| op.spelling.as_str()),
            "type" => Some(&self.row.spelling),
            _ => None,
        });
        Some(Lowering {
            before: order.and_then(|order| order.before),
            text,
            after: order.and_then(|order| order.after),
        })
    }

    /// The opcodes that it emits at `level`, fences included, or `None` below its gate.
    pub fn sequence(&self, level: &Level) -> Option<Vec<String>> {
        let lowering = self.lower(level)?;
        let fence = |order| self.function.table.function("fence")?.form(None, None, self.scope, order)?.lower(level);
        let [before, after] = [lowering.before, lowering.after].map(|order| order.and_then(|_| fence(order)));
        Some([before, Some(lowering), after].iter().flatten().flat_map(Lowering::opcodes).map(str::to_owned).collect())
    }

    /// How its operands travel through `asm!`.
    pub fn asm(&self) -> Asm<'t> {
        Asm::new(self.function.table, self.function.instruction, self.row)
    }
}
