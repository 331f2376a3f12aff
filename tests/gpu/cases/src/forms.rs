//! A case for each form of the table.

use std::collections::BTreeMap;

use nvptx_atomics_spec::{Form, Function, Kind, Level, Scope, Space, Table};

use crate::case::{suits_contention, type_named};
use crate::{Case, Depth, Op, Target, Team, in_turn};

/// The bits of `cuda::access_property::normal`.
const NORMAL_ACCESS: u64 = 0x10f0_0000_0000_0000;

pub(crate) fn cases(level: &Level, depth: Depth) -> Vec<Case> {
    let policies = Vec::from_iter(Table::builtin().functions().filter(|function| makes(*function, Kind::Policy)));
    let functions =
        Table::builtin().functions().filter(|function| op(*function).is_some() && !is_collective(*function));
    let mut cases = Vec::new();
    for (turn, forms) in functions.flat_map(|it| it.rows().map(move |row| it.forms_of(row))).enumerate() {
        let forms = Vec::from_iter(forms.into_iter().filter(|form| obstacle(form, level).is_none()));
        let mut spaces = Vec::from_iter(forms.chunk_by(|a, b| a.space == b.space));
        if depth == Depth::EachType {
            spaces = Vec::from_iter(in_turn(&spaces, turn));
        }
        for forms in spaces {
            let suited = (0..forms.len()).filter(|&index| suits_contention(forms[index].space, forms[index].scope));
            let chosen = in_turn(&Vec::from_iter(suited), cases.len() + 7 * turn);
            for (index, form) in forms.iter().enumerate() {
                if Some(index) == chosen || depth == Depth::Every {
                    let policy = policies[cases.len() % policies.len()];
                    cases.push(Case { contended: Some(index) == chosen, ..case(form, policy) });
                }
            }
        }
    }
    cases
}

/// The `redux` forms.
pub(crate) fn reductions(level: &Level) -> Vec<Case> {
    let functions = Table::builtin().functions().filter(|function| is_collective(*function) && op(*function).is_some());
    let forms = functions.flat_map(Function::forms).filter(|form| obstacle(form, level).is_none());
    forms.map(|form| case(&form, form.function).under_mask(Team::Reduction)).collect()
}

/// How many public forms have no case on `target`, by instruction and reason.
pub fn left_out(target: Target) -> BTreeMap<(String, String), usize> {
    let (level, mut counts) = (crate::level(target), BTreeMap::new());
    for form in Table::builtin().forms().filter(|form| !form.function.instruction.is_internal()) {
        if let Some(reason) = obstacle(&form, &level) {
            *counts.entry((form.function.instruction.path.clone(), reason)).or_default() += 1;
        }
    }
    counts
}

fn obstacle(form: &Form<'_>, level: &Level) -> Option<String> {
    // Other cases stand on these, and would fail with them. The warp barrier's are in `warp`.
    let is_used = makes(form.function, Kind::Policy)
        || makes(form.function, Kind::Remote)
        || form.function.path() == "warp::sync";
    if form.space == Some(Space::Multimem) {
        Some("needs a multicast object".to_owned())
    } else if !level.meets(&form.gate()) {
        Some(format!("needs {}", form.gate()))
    } else {
        (op(form.function).is_none() && !is_used).then(|| "the suite has no model of it".to_owned())
    }
}

fn makes(function: Function<'_>, kind: Kind) -> bool {
    function.instruction.output.as_ref().is_some_and(|output| output.kind == kind)
}

fn slot_of(function: Function<'_>, kind: Kind) -> Option<usize> {
    let operands = function.instruction.inputs.iter().filter(|it| !matches!(it.kind, Kind::Address | Kind::Pointer));
    operands.map(|operand| operand.kind).position(|found| found == kind)
}

fn is_collective(function: Function<'_>) -> bool {
    !function.instruction.is_internal() && slot_of(function, Kind::Mask).is_some()
}

fn op(function: Function<'_>) -> Option<Op> {
    match function.instruction.host.as_str() {
        _ if function.instruction.is_internal() => None,
        "load" | "fence" | "membar" | "pause" => Some(Op::Load),
        "store" => Some(Op::Swap),
        "cas" => Some(Op::Cas),
        _ => Op::named(function.meaning()?.name()),
    }
}

/// A cache hint gets its policy from the function `policy`.
fn case(form: &Form<'_>, policy: Function<'_>) -> Case {
    let function = form.function;
    let ty = form.row.ty.unwrap_or_else(|| type_named("u8"));
    let axes = [form.space.map(Space::name), form.order.map(|order| order.name()), form.scope.map(Scope::name)];
    let name = axes.into_iter().flatten().fold(format!("{} {ty}", function.path()), |name, axis| name + " " + axis);
    let mbarrier =
        slot_of(function, Kind::Mbarrier).map(|slot| (slot, format!("cluster::expect_bytes({})", ty.bytes())));
    // An update that reports to an mbarrier must come from the other block, so only that one shares the cell.
    let scope = form.scope.unwrap_or(if mbarrier.is_some() { Scope::Cta } else { Scope::Gpu });
    let op = op(function).expect("the caller has checked");
    let mut case = Case::new(name, &calls::intrinsic(form), ty, op, form.space.unwrap_or(Space::Global), scope);
    if let Some((slot, operand)) = mbarrier.or(slot_of(function, Kind::Policy).map(|slot| (slot, create(policy)))) {
        let operands = format!("let operands = with_operand(input, {slot}, {operand});");
        case.statement = format!("{operands} let input = &raw const operands as *const u8; {}", case.statement);
    }
    Case { native: true, ..case }
}

fn create(policy: Function<'_>) -> String {
    let arguments = policy.instruction.inputs.iter().map(|operand| match operand.kind {
        Kind::Address => "Global::ptr(memory)".to_owned(),
        Kind::F32 => "0.5".to_owned(),
        Kind::U64 => format!("{NORMAL_ACCESS:#x}"),
        _ if operand.name == "primary_bytes" => "2048".to_owned(),
        _ => "4096".to_owned(),
    });
    format!("{}({})", policy.path(), Vec::from_iter(arguments).join(", "))
}
