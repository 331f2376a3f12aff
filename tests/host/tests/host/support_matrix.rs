//! Writes `docs/support-matrix.md` from the table.

use calls::{METHODS, Method};
use nvptx_atomics_spec::{Form, Function, Gate, Instruction, Scope, Space, Table, Type};
use std::collections::BTreeMap;

const INTRODUCTION: &str = "\
# Support matrix

<!-- Generated from spec/table.def. `UPDATE_EXPECT=1 cargo test -p host-tests` rewrites it. -->

A *gate* is the oldest GPU and PTX version that have an instruction. `90, 8.3` means sm_90 and PTX 8.3, so it needs the
features `sm_90` and `ptx_83`. `all` means every GPU. `f16` and `bf16` also need the feature `half`. The last section lists
[the parts of PTX that are left out](#what-is-left-out).

## `Atomic`

This table is for the scope `Gpu`, in global memory. An array type stands for its `Packed`, and each `store_*` method has
the same entry as its `fetch_*` method.

| Entry | Meaning |
|---|---|
| a **bold** gate | The method is one instruction from that gate, and is [emulated](emulation.md) on older GPUs. |
| a bold gate and `only` | The method is one instruction from that gate, and does not compile for older GPUs. |
| `emulated` | The method is always emulated. If a gate follows, it does not compile for older GPUs. |
| – | The type has no such method. |
";

const LEFT_OUT: &str = include_str!("left_out.md");

pub fn page() -> String {
    let table = Table::builtin();
    let methods = METHODS.iter().filter(|method| !method.name.starts_with("store_") && method.name != "wait");
    // Methods with equal columns share one.
    let columns = merge(methods.map(|method| (method.name, Vec::from_iter(Type::all().map(|ty| cell(method, ty))))));
    let rows = Type::all()
        .enumerate()
        .map(|(row, ty)| (ty, Vec::from_iter(columns.iter().map(|(_, cells)| cells[row].clone()))));
    let header = ["Type".to_owned()].into_iter().chain(columns.iter().map(|(names, _)| names.clone()));
    let atomic = grid(header, merge(rows).into_iter().map(|(types, cells)| [vec![types], cells].concat()));

    let mut intrinsics = Vec::new();
    for instruction in table.instructions().iter().filter(|instruction| !instruction.is_internal()) {
        let functions = table.functions().filter(|function| function.instruction.line == instruction.line);
        let by_op = merge(functions.map(|function| (function.op().map_or("-", |op| &op.name), types(function))));
        for (ops, types) in by_op {
            intrinsics.push((&instruction.path, vec![ops.replace("`-`", ""), types]));
        }
    }
    // Neighbours with equal cells share a row.
    let intrinsics = intrinsics.chunk_by(|a, b| a.1 == b.1).flat_map(|alike| merge(alike.iter().cloned()));
    let intrinsics = intrinsics.map(|(paths, cells)| [vec![paths], cells].concat());
    let intrinsics = grid(["Intrinsic", "Ops", "Types and gates"], intrinsics);

    let instructions = table.instructions().iter().filter(|instruction| !instruction.is_internal());
    let choices =
        merge(instructions.map(|it| (&it.path, choices(table, it))).filter(|(_, cells)| cells.concat() != ""));
    let choices = choices.into_iter().map(|(paths, cells)| [vec![paths], cells].concat());
    let choices = grid(["Intrinsic", "Spaces", "Scopes", "Orderings"], choices);
    format!(
        "{INTRODUCTION}\n{atomic}\n## Intrinsics\n\n{intrinsics}\n## Spaces, scopes and orderings\n\n\
         A call needs the highest of the gates of its type, space, scope and ordering. A few combinations need more \
         than that; each function's API documentation lists them.\n\n{choices}\n{LEFT_OUT}"
    )
}

fn cell(method: &Method, ty: Type) -> String {
    let Some(floor) = method.gate(ty, Space::Global, Scope::Gpu) else { return "–".to_owned() };
    match method.native_gate(ty, Space::Global, Scope::Gpu) {
        Some(native) => format!("**{}**", short(&native)) + if floor == native && floor.sm > 20 { " only" } else { "" },
        None if floor.sm > 20 => format!("emulated from {}", short(&floor)),
        None => "emulated".to_owned(),
    }
}

/// A function's types, grouped by their lowest gate.
fn types(function: Function<'_>) -> String {
    let rows = function.rows().map(|row| {
        let forms = function.forms_of(row);
        let narrowed =
            function.instruction.spaces().len() > 1 && forms.iter().all(|form| form.space == Some(Space::Global));
        let is_remote = |form: &Form<'_>| form.space == Some(Space::SharedCluster);
        let stays_near = function.instruction.spaces().contains(&Space::SharedCluster) && !forms.iter().any(is_remote);
        let limit = if narrowed {
            " in `Global`"
        } else if stays_near {
            ", not in `SharedCluster`"
        } else {
            ""
        };
        let gate = short(&forms.iter().map(Form::gate).min().unwrap());
        (row.ty.map_or("-".to_owned(), |ty| ty.to_string()), gate + limit)
    });
    let groups = merge(rows).into_iter().map(|(types, gate)| format!("{types}: {gate}").replace("`-`: ", ""));
    Vec::from_iter(groups).join("<br>")
}

/// An instruction's spaces, scopes and orderings, each with its gate if that is above the instruction's own.
fn choices(table: &Table, instruction: &Instruction) -> Vec<String> {
    let functions = table.functions().filter(|function| function.instruction.line == instruction.line);
    let forms = Vec::from_iter(functions.flat_map(Function::forms));
    let base = forms.iter().map(Form::gate).min().unwrap();
    type Axis = fn(&Form<'_>) -> Option<(usize, &'static str)>;
    let axes: [Axis; 3] = [
        |form| form.space.map(|space| (space as usize, space.name())),
        |form| form.scope.map(|scope| (scope as usize, scope.name())),
        |form| form.order.map(|order| (order as usize, order.name())),
    ];
    Vec::from(axes.map(|axis| {
        let mut lowest = BTreeMap::new();
        for (choice, gate) in forms.iter().filter_map(|form| Some((axis(form)?, form.gate()))) {
            lowest.entry(choice).and_modify(|low: &mut Gate| *low = gate.clone().min(low.clone())).or_insert(gate);
        }
        let raised = |gate: &Gate| if *gate == base { String::new() } else { format!(" ({})", short(gate)) };
        Vec::from_iter(lowest.iter().map(|((_, name), gate)| format!("`{name}`{}", raised(gate)))).join(", ")
    }))
}

fn short(gate: &Gate) -> String {
    if *gate == Table::builtin().no_gate() {
        return "all".to_owned();
    }
    gate.to_string().replace("sm_", "").replace("PTX ", "")
}

/// Joins the names that have equal values, in order of first appearance.
fn merge<V: PartialEq>(items: impl Iterator<Item = (impl std::fmt::Display, V)>) -> Vec<(String, V)> {
    let mut merged: Vec<(String, V)> = Vec::new();
    for (name, value) in items {
        match merged.iter_mut().find(|(_, known)| *known == value) {
            Some((names, _)) => *names += &format!(" `{name}`"),
            None => merged.push((format!("`{name}`"), value)),
        }
    }
    merged
}

fn grid(header: impl IntoIterator<Item: Into<String>>, rows: impl IntoIterator<Item = Vec<String>>) -> String {
    let header = Vec::from_iter(header.into_iter().map(Into::into));
    let rule = vec!["---".to_owned(); header.len()];
    [header, rule].into_iter().chain(rows).map(|cells| format!("| {} |\n", cells.join(" | "))).collect()
}
