//! A case for each form of the table that is one call on a cell, or on a warp's lanes.

use std::collections::{BTreeMap, HashSet};

use nvptx_atomics_spec::{Form, Function, Kind, Level, Scope, Space, Table};

use super::case::{suits_contention, type_named};
use super::{Case, Depth, Module, Op, Team, in_turn, scripts};

/// The bits of `cuda::access_property::normal`.
const NORMAL_ACCESS: u64 = 0x10f0_0000_0000_0000;

pub(super) fn cases(level: &Level, depth: Depth) -> Vec<Case> {
    on_cells(level, depth, |form| runs_on_gpu(form, level))
}

/// The `redux` forms.
pub(super) fn reductions(level: &Level) -> Vec<Case> {
    let forms = modelled().filter(|function| slot_of(*function, Kind::Mask).is_some()).flat_map(Function::forms);
    let forms = forms.filter(|form| level.meets(&form.gate()));
    forms.map(|form| case(&form, level, form.function).under_mask(Team::Reduction)).collect()
}

/// The forms on cells that `fullest` has, and a GPU of the `usual` level cannot run.
pub(super) fn beyond(usual: &Level, fullest: &Level) -> Vec<Case> {
    on_cells(fullest, Depth::Every, |form| fullest.meets(&form.gate()) && !runs_on_gpu(form, usual))
}

fn runs_on_gpu(form: &Form<'_>, level: &Level) -> bool {
    form.space != Some(Space::Multimem) && level.meets(&form.gate())
}

fn modelled() -> impl Iterator<Item = Function<'static>> {
    Table::builtin().functions().filter(|function| op(*function).is_some() && !scripts::cover(*function))
}

fn on_cells(level: &Level, depth: Depth, wanted: impl Fn(&Form<'_>) -> bool) -> Vec<Case> {
    let policies = Vec::from_iter(Table::builtin().functions().filter(|function| makes(*function, Kind::Policy)));
    let functions = modelled().filter(|function| slot_of(*function, Kind::Mask).is_none());
    let (mut cases, mut instructions) = (Vec::new(), HashSet::new());
    for (turn, mut forms) in functions.flat_map(|it| it.rows().map(move |row| it.forms_of(row))).enumerate() {
        forms.retain(&wanted);
        // An instruction's first row is tried in full, which reaches every spelling of its axes on this target.
        let is_first = forms.first().is_some_and(|form| instructions.insert(&form.function.instruction.path));
        let depth = if is_first { Depth::Every } else { depth };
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
                    // This store is weak, so two would race.
                    let contended = Some(index) == chosen && form.function.path() != "st_async";
                    cases.push(Case { contended, ..case(form, level, policy) });
                }
            }
        }
    }
    cases
}

/// How many public forms have no test in `plan`, by instruction and reason.
pub fn left_out(plan: &[Module]) -> BTreeMap<(String, String), usize> {
    let tested: HashSet<_> = plan.iter().flat_map(|module| &module.tests).flat_map(|test| test.forms()).collect();
    let levels =
        Vec::from_iter(plan.iter().map(|module| module.target).collect::<HashSet<_>>().into_iter().map(super::level));
    let mut counts = BTreeMap::new();
    let public = Table::builtin().forms().filter(|form| !form.function.instruction.is_internal());
    for form in public.filter(|form| !tested.contains(&form_name(form))) {
        let reason = match form.gate() {
            gate if !levels.iter().any(|level| level.meets(&gate)) => format!("needs {gate}"),
            _ if form.space == Some(Space::Multimem) => "needs a multicast object".to_owned(),
            _ => "has no case in plan/forms.rs and no row in plan/scripts.rs".to_owned(),
        };
        *counts.entry((form.function.instruction.path.clone(), reason)).or_default() += 1;
    }
    counts
}

pub(super) fn form_name(form: &Form<'_>) -> String {
    let axes = [form.space.map(Space::name), form.order.map(|order| order.name()), form.scope.map(Scope::name)];
    let typed = form.function.path() + &form.row.ty.map_or(String::new(), |ty| format!(" {ty}"));
    axes.into_iter().flatten().fold(typed, |name, axis| name + " " + axis)
}

/// Its op and type, and what `level` makes of its other choices.
pub(super) fn form_traits(form: &Form<'_>, level: &Level) -> [String; 2] {
    let op = form.function.op().map_or("", |op| &op.spelling);
    let axes = form.sequence(level).unwrap_or_default().join(" ").replace(op, "").replace(&form.row.spelling, "");
    let instruction = &form.function.instruction.path;
    [format!("{} {:?}", form.function.path(), form.row.ty), format!("{instruction} {:?} {axes}", form.order)]
}

fn makes(function: Function<'_>, kind: Kind) -> bool {
    function.instruction.output.as_ref().is_some_and(|output| output.kind == kind)
}

fn slot_of(function: Function<'_>, kind: Kind) -> Option<usize> {
    let operands = function.instruction.inputs.iter().filter(|it| !matches!(it.kind, Kind::Address | Kind::Pointer));
    operands.map(|operand| operand.kind).position(|found| found == kind)
}

/// What its name promises. The table's own meanings are among the things under test.
fn op(function: Function<'_>) -> Option<Op> {
    let path = function.path();
    let name = path.rsplit("::").next()?;
    match name {
        _ if function.instruction.is_internal() => None,
        // A simulated mapping has one copy.
        _ if path.starts_with("multimem::ld_reduce") => Some(Op::Load),
        _ if path.starts_with("l1_hint::ld") || path.starts_with("fence_proxy") => Some(Op::Load),
        _ if path.starts_with("l1_hint::st") || path.starts_with("st_async") => Some(Op::Swap),
        "ld" | "fence" | "membar" | "nanosleep" => Some(Op::Load),
        "st" | "exch" => Some(Op::Swap),
        "umin" | "fmin" | "fmin_abs" => Some(Op::Min),
        "umax" | "fmax" | "fmax_abs" => Some(Op::Max),
        "fmin_nan" | "fmin_abs_nan" => Some(Op::Minimum),
        "fmax_nan" | "fmax_abs_nan" => Some(Op::Maximum),
        _ => Op::named(name).filter(|&op| op != Op::Wait),
    }
}

/// A cache hint gets its policy from the function `policy`, which it thereby tests.
fn case(form: &Form<'_>, level: &Level, policy: Function<'_>) -> Case {
    let (function, name) = (form.function, form_name(form));
    let ty = form.row.ty.unwrap_or_else(|| type_named("u8"));
    let mbarrier =
        slot_of(function, Kind::Mbarrier).map(|slot| (slot, format!("remote::expect_bytes({})", ty.bytes())));
    // An update that reports to an mbarrier must come from the other block, so only that one shares the cell.
    let scope = form.scope.unwrap_or(if mbarrier.is_some() { Scope::Cta } else { Scope::Gpu });
    let op = op(function).expect("the caller has checked");
    let mut case = Case::new(name, &calls::intrinsic(form), ty, op, form.space.unwrap_or(Space::Global), scope);
    case.forms.push(case.name.clone());
    case.traits.extend(form_traits(form, level));
    case.magnitudes = function.path().contains("_abs");
    let hint = slot_of(function, Kind::Policy).map(|slot| (slot, create(policy)));
    if hint.is_some() {
        case.forms.extend(policy.forms().map(|form| form_name(&form)));
        case.traits.push(policy.path());
    }
    if let Some((slot, operand)) = mbarrier.or(hint) {
        let operands = format!("let operands = jobs::with_operand(input, {slot}, {operand});");
        case.statement = format!("{operands} let input = &raw const operands as *const u8; {}", case.statement);
    }
    case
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
