//! Reads nvdisasm's listing.

use std::collections::{BTreeMap, HashSet};
use std::{fmt, ops::Deref};

/// A kernel's machine code, less the padding after its end: a branch to itself, then `NOP`s.
#[derive(Clone, Debug, Default)]
pub struct Sass(Vec<Instruction>);

impl Deref for Sass {
    type Target = [Instruction];

    fn deref(&self) -> &[Instruction] {
        &self.0
    }
}

/// One machine instruction.
#[derive(Clone, Debug)]
pub struct Instruction {
    /// Such as `@P0 REDG.E.ADD.STRONG.GPU desc[UR4][R2.64], R5`.
    pub text: String,
    /// Whether it branches to an earlier instruction, or to itself.
    pub branches_back: bool,
}

impl Instruction {
    /// Such as `REDG.E.ADD.STRONG.GPU`.
    pub fn opcode(&self) -> &str {
        let mut words = self.text.split_whitespace();
        words.find(|word| !word.starts_with(['@', '{'])).unwrap_or("")
    }

    /// Such as `REDG`.
    pub fn mnemonic(&self) -> &str {
        self.opcode().split('.').next().unwrap_or("")
    }
}

impl Sass {
    /// Whether any branch goes backwards.
    pub fn loops(&self) -> bool {
        self.iter().any(|step| step.branches_back)
    }

    /// Whether any instruction has this mnemonic, such as `CALL`.
    pub fn has(&self, mnemonic: &str) -> bool {
        self.iter().any(|step| step.mnemonic() == mnemonic)
    }

    fn parse(section: &str) -> Self {
        let mut labels = HashSet::new();
        let (mut own_label, mut end) = (None, None);
        let mut instructions = Vec::new();
        for line in section.lines().map(str::trim) {
            if let Some(label) = line.strip_suffix(':') {
                labels.insert(label);
                own_label = Some(label);
            } else if let Some((_address, text)) = line.split_once("*/") {
                let text = text.trim_end_matches(';').trim();
                if own_label.take().is_some_and(|label| text == format!("BRA `({label})")) {
                    end = Some(instructions.len());
                }
                let destination = text.split_once("`(").filter(|_| text.contains("BRA"));
                let destination = destination.and_then(|(_, rest)| rest.split(')').next());
                let branches_back = destination.is_some_and(|label| labels.contains(label));
                instructions.push(Instruction { text: text.to_owned(), branches_back });
            }
        }
        // An endless loop is such a branch too, so only the last one is the end.
        instructions.truncate(end.unwrap_or(usize::MAX));
        Self(instructions)
    }
}

impl fmt::Display for Sass {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        self.iter().try_for_each(|step| writeln!(f, "{}", step.text))
    }
}

pub(crate) fn parse(listing: &str) -> BTreeMap<String, Sass> {
    let sections = listing.split(".section\t.text.").skip(1).filter_map(|section| section.split_once(','));
    sections.map(|(name, body)| (name.to_owned(), Sass::parse(body))).collect()
}
