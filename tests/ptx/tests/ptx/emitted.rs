//! Compiles many calls into one module, and finds each one's instructions in it.

use calls::{PRELUDE, kernel};
use std::collections::BTreeSet;
use toolchain::{Profile, Target, Toolchain};

pub fn tools() -> &'static Toolchain {
    Toolchain::pinned().unwrap()
}

/// A line of a module, counted from 1, and the opcode on it.
#[derive(Clone, Debug)]
pub struct Line {
    pub number: usize,
    pub opcode: String,
}

fn is_arithmetic(opcode: &str) -> bool {
    ["add.", "sub.", "mul.", "fma.", "min.", "max.", "cvt."].iter().any(|name| opcode.starts_with(name))
}

pub struct Module {
    pub ptx: String,
    /// For each statement, the instructions that its `asm!` blocks emitted.
    pub statements: Vec<Vec<Line>>,
}

impl Module {
    /// Statements share a kernel, `per_kernel` at a time. One that branches needs its own.
    pub fn compile(statements: &[String], per_kernel: usize, target: &Target, profile: Profile) -> Self {
        let marked = statements
            .iter()
            .enumerate()
            .map(|(index, statement)| format!("core::arch::asm!(\"// statement {index}\"); {statement}"));
        let marked = Vec::from_iter(marked);
        let kernels =
            marked.chunks(per_kernel).enumerate().map(|(index, chunk)| kernel(&format!("k{index}"), &chunk.join("\n")));
        let source = PRELUDE.to_owned() + &String::from_iter(kernels);
        let ptx = tools().compile(&source, target, profile).unwrap_or_else(|error| panic!("{error:#}"));

        let mut found = vec![Vec::new(); statements.len()];
        let (mut current, mut in_asm) = (None, false);
        for (index, line) in ptx.lines().map(str::trim).enumerate() {
            match line {
                "// begin inline asm" => in_asm = true,
                "// end inline asm" => in_asm = false,
                _ if line.contains(".func") || line.contains(".entry") => current = None,
                _ => match (line.strip_prefix("// statement "), current) {
                    (Some(number), _) => current = number.parse::<usize>().ok(),
                    (None, Some(statement)) if in_asm && line.starts_with(char::is_alphabetic) => {
                        let opcode = line.split([' ', ';']).next().unwrap().to_owned();
                        found[statement].push(Line { number: index + 1, opcode });
                    }
                    _ => {}
                },
            }
        }
        Self { ptx, statements: found }
    }

    /// A statement's opcodes, less those that only move or convert an operand, and the `exit` that LLVM adds.
    pub fn opcodes(&self, statement: usize) -> Vec<&str> {
        let opcodes = self.statements[statement].iter().map(|line| line.opcode.as_str());
        opcodes
            .filter(|opcode| !["cvta.", "mov.", "setp.", "selp.", "exit"].iter().any(|glue| opcode.starts_with(glue)))
            .collect()
    }

    /// The same, less its arithmetic.
    pub fn accesses(&self, statement: usize) -> Vec<&str> {
        self.opcodes(statement).into_iter().filter(|opcode| !is_arithmetic(opcode)).collect()
    }

    /// The opcodes with which a statement computes on floats.
    pub fn arithmetic(&self, statement: usize) -> impl Iterator<Item = &str> {
        self.statements[statement].iter().map(|line| line.opcode.as_str()).filter(|opcode| is_arithmetic(opcode))
    }

    /// Whether, on every path through a statement that has a kernel of its own, the last `asm!` instruction is `wanted`.
    pub fn always_ends_with(&self, statement: usize, wanted: impl Fn(&str) -> bool) -> bool {
        let (lines, own) = (Vec::from_iter(self.ptx.lines().map(str::trim)), &self.statements[statement]);
        let mut pending = vec![(own[0].number - 1, false)];
        let mut visited = BTreeSet::new();
        while let Some((at, satisfied)) = pending.pop() {
            if !visited.insert((at, satisfied)) {
                continue;
            }
            let satisfied =
                own.iter().find(|line| line.number == at + 1).map_or(satisfied, |line| wanted(&line.opcode));
            let words = Vec::from_iter(lines[at].trim_end_matches(';').split_whitespace());
            let label = |name: &str| lines.iter().position(|line| line.strip_suffix(':') == Some(name)).unwrap();
            match words[..] {
                ["ret"] if !satisfied => return false,
                ["ret"] => {}
                ["bra" | "bra.uni", name] => pending.push((label(name), satisfied)),
                [_, "bra", name] => pending.extend([(label(name), satisfied), (at + 1, satisfied)]),
                _ => pending.push((at + 1, satisfied)),
            }
        }
        true
    }
}
