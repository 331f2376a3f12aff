//! What each name in a function's body stands for. Braces open a scope, for labels too.

use rustc_hash::FxHashMap;

use crate::error::Refusal;
use crate::program::{Register, Slot};
use crate::read::{Statement, Variable};
use crate::types::Type;

#[derive(Clone, Copy)]
pub enum Name<'a> {
    /// A 128-bit register is this one and the next.
    Register(Register, Type),
    Frame(Slot),
    KernelParameter(Slot),
    Variable(&'a Variable),
    Function(u32),
    /// The index of the label's statement.
    Label(u32),
    Targets(&'a [&'a str]),
}

/// `%r<9>`. Only those that are used get a register.
struct Numbered {
    ty: Type,
    count: u64,
    used: FxHashMap<u64, Register>,
}

#[derive(Default)]
struct Scope<'a> {
    names: FxHashMap<&'a str, Name<'a>>,
    numbered: FxHashMap<&'a str, Numbered>,
}

pub struct Names<'a> {
    open: Vec<Scope<'a>>,
    /// The scopes still to come, last first, with their labels: a branch may come before its label.
    coming: Vec<Scope<'a>>,
    /// For each register, whether it only passes a value between the operations of one instruction.
    pub is_temporary: Vec<bool>,
}

impl<'a> Names<'a> {
    pub fn new(statements: &'a [(u32, Statement<'a>)]) -> Result<Self, Refusal> {
        let (mut scopes, mut open) = (vec![Scope::default()], vec![0]);
        for (index, (at, statement)) in (0..).zip(statements) {
            let (label, name) = match statement {
                Statement::Label(label) => (label, Name::Label(index)),
                Statement::Targets(label, targets) => (label, Name::Targets(targets)),
                Statement::Open => {
                    open.push(scopes.len());
                    scopes.push(Scope::default());
                    continue;
                }
                Statement::Close => {
                    open.pop();
                    continue;
                }
                _ => continue,
            };
            let Some(&scope) = open.last() else { return Err(Refusal::new(*at, "the braces do not match")) };
            if scopes[scope].names.insert(label, name).is_some() {
                return Err(Refusal::new(*at, format!("the label `{label}` is defined twice")));
            }
        }
        scopes.reverse();
        let mut names = Self { open: Vec::new(), coming: scopes, is_temporary: Vec::new() };
        names.open();
        Ok(names)
    }

    pub fn open(&mut self) {
        self.open.extend(self.coming.pop());
    }

    pub fn close(&mut self) {
        self.open.pop();
    }

    pub fn declare(&mut self, name: &'a str, meaning: Name<'a>) {
        if let Some(scope) = self.open.last_mut() {
            scope.names.insert(name, meaning);
        }
    }

    pub fn declare_register(&mut self, name: &'a str, ty: Type) -> Register {
        let register = allocate(&mut self.is_temporary, ty);
        self.declare(name, Name::Register(register, ty));
        register
    }

    pub fn declare_numbered(&mut self, prefix: &'a str, ty: Type, count: u64) {
        if let Some(scope) = self.open.last_mut() {
            scope.numbered.insert(prefix, Numbered { ty, count, used: FxHashMap::default() });
        }
    }

    pub fn temporary(&mut self) -> Register {
        self.is_temporary.push(true);
        self.is_temporary.len() as Register - 1
    }

    pub fn find(&mut self, name: &str) -> Option<Name<'a>> {
        let (prefix, digits) = name.split_at(name.trim_end_matches(|c: char| c.is_ascii_digit()).len());
        self.open.iter_mut().rev().find_map(|scope| {
            scope.names.get(name).copied().or_else(|| {
                let numbered = scope.numbered.get_mut(prefix)?;
                let number = digits.parse().ok().filter(|&number| number < numbered.count)?;
                let register =
                    numbered.used.entry(number).or_insert_with(|| allocate(&mut self.is_temporary, numbered.ty));
                Some(Name::Register(*register, numbered.ty))
            })
        })
    }
}

fn allocate(is_temporary: &mut Vec<bool>, ty: Type) -> Register {
    let first = is_temporary.len();
    is_temporary.resize(first + ty.bits.div_ceil(64) as usize, false);
    first as Register
}
