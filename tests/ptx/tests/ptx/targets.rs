//! The targets on either side of a gate.

use nvptx_atomics_spec::{Gate, Level, Table};
use toolchain::Target;

pub fn target(name: &str, ptx: u32) -> Target {
    Target::new(name).unwrap().with_ptx(ptx)
}

pub fn level(target: &Target) -> Level {
    target.level().unwrap()
}

/// The lowest target that opens a gate.
pub fn target_at(gate: &Gate) -> Target {
    target(&gate.targets()[0], gate.ptx.number())
}

/// The targets that are just too low: the SM before, and the PTX version before unless the SM itself needs it.
/// For a gate that only some targets open, every other one from its SM up is too low.
pub fn one_step_below(gate: &Gate) -> Vec<Target> {
    let (table, at) = (Table::builtin(), target_at(gate));
    let assembled = Target::all().filter(Target::assembles);
    let number = |target: &Target| table.target(target.name()).unwrap().number;
    let plain = |target: &Target| !table.target(target.name()).unwrap().is_specific();
    let lower_sms = match gate.only[..] {
        [] => Vec::from_iter(assembled.rev().find(|target| number(target) < gate.sm && plain(target))),
        _ => assembled.filter(|it| number(it) >= gate.sm && !gate.only.iter().any(|name| name == it.name())).collect(),
    };
    let mut below = Vec::from_iter(lower_sms.into_iter().map(|lower| lower.with_ptx(at.ptx())));
    if gate.ptx > table.target(at.name()).unwrap().ptx {
        let before = table.versions().iter().rfind(|&&version| version < gate.ptx).unwrap();
        below.push(target(at.name(), before.number()));
    }
    below
}
