//! ptxas judges every form in both directions: it assembles at its gate, and one step below it does not.
//!
//! A form is also tried at each gate where its spelling changes.

use crate::emitted::{Module, tools};
use crate::targets::{level, one_step_below, target_at};
use nvptx_atomics_spec::{Form, Gate, Table};
use rayon::prelude::*;
use std::collections::{BTreeMap, BTreeSet};
use toolchain::{Profile, Target};

/// Opcodes that ptxas 12.9 accepts below their gate, each with the reason that the gate stands.
const ACCEPTED_EARLY: [(&str, &str); 5] = [
    ("nanosleep.*", "the manual says PTX 6.3"),
    ("fence.acquire.*", "the manual says sm_90 and PTX 8.6, and ptxas 12.0 agrees; below that it is `fence.acq_rel`"),
    ("fence.release.*", "as `fence.acquire`"),
    (
        "mbarrier.*.release.cta.shared.b64",
        "libcu++ spells an mbarrier's ordering only from sm_90; below that it is the default",
    ),
    ("mbarrier.*.acquire.cta.shared.b64", "as `.release`"),
];

/// Enough forms to share the cost of starting the tools, and few enough to keep two cores busy.
const FORMS_PER_MODULE: usize = 4000;

#[test]
fn every_form_assembles_at_its_gate_and_not_below() {
    let mut by_gate = BTreeMap::<Gate, Vec<Form<'_>>>::new();
    for form in Table::builtin().forms() {
        for step in form.steps() {
            by_gate.entry(step).or_default().push(form);
        }
    }
    let batches =
        by_gate.iter().flat_map(|(gate, forms)| forms.chunks(FORMS_PER_MODULE).map(move |forms| (gate, forms)));
    let accepted: BTreeSet<_> =
        Vec::from_iter(batches).into_par_iter().flat_map(|(gate, forms)| judge(gate, forms)).collect();

    let excused = |opcode: &str| ACCEPTED_EARLY.iter().any(|(pattern, _)| matches(opcode, pattern));
    let unexcused = Vec::from_iter(accepted.iter().filter(|(opcode, _)| !excused(opcode)));
    assert!(
        unexcused.is_empty(),
        "{} gates are too high, such as {:#?}",
        unexcused.len(),
        &unexcused[..unexcused.len().min(40)]
    );
    for (pattern, reason) in ACCEPTED_EARLY {
        assert!(accepted.iter().any(|(opcode, _)| matches(opcode, pattern)), "`{pattern}` needs no excuse: {reason}");
    }
}

fn matches(opcode: &str, pattern: &str) -> bool {
    pattern.split_once('*').is_some_and(|(start, end)| opcode.starts_with(start) && opcode.ends_with(end))
}

/// Checks the forms at `gate`, and returns the opcodes that a header one step lower lets through.
fn judge(gate: &Gate, forms: &[Form<'_>]) -> Vec<(String, String)> {
    let target = target_at(gate);
    let statements = Vec::from_iter(forms.iter().map(|form| calls::intrinsic(form).statement()));
    let module = Module::compile(&statements, 40, &target, Profile::Release);
    let level = level(&target);
    let own_lines = Vec::from_iter(forms.iter().enumerate().map(|(index, form)| {
        let own = form.lower(&level).unwrap();
        let mut expected = form.sequence(&level).unwrap();
        expected.retain(|opcode| !opcode.starts_with("cvta.") && !opcode.starts_with("mov."));
        // An add may first compute its operand.
        let found =
            if form.function.instruction.is_internal() { module.opcodes(index) } else { module.accesses(index) };
        assert_eq!(found, expected, "{} on {target}", statements[index]);
        // LLVM shares a `cvta` between statements, so a later one has no line of its own.
        module.statements[index].iter().find(|line| line.opcode == own.opcode())
    }));
    assert!(!module.ptx.contains("call.uni"), "a form was not inlined on {target}");

    for name in gate.targets() {
        let sibling = Target::new(&name).unwrap().with_ptx(target.ptx());
        let ptx = with_header(&module.ptx, &name, sibling.ptx());
        tools().assemble(&ptx, &name).unwrap_or_else(|error| panic!("at {gate}: {error:#}"));
    }

    let mut accepted = Vec::new();
    for lower in one_step_below(gate) {
        let (name, version) = (lower.name(), lower.ptx());
        let verdict = tools().try_assemble(&with_header(&module.ptx, name, version), name).unwrap();
        let rejected = BTreeSet::from_iter(verdict.err().iter().flatten().filter_map(|error| error.line));
        let survivors = own_lines.iter().flatten().filter(|line| !rejected.contains(&line.number));
        accepted.extend(survivors.map(|line| (line.opcode.clone(), format!("{name} with PTX {version}"))));
    }
    accepted
}

/// The same module, line for line, for another target and PTX version.
fn with_header(ptx: &str, target: &str, version: u32) -> String {
    let lines = ptx.lines().map(|line| match line.split_once(' ') {
        Some((".version", _)) => format!(".version {}.{}\n", version / 10, version % 10),
        Some((".target", _)) => format!(".target {target}\n"),
        _ => format!("{line}\n"),
    });
    lines.collect()
}
