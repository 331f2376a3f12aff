//! A function's rustdoc: what it does, an example, its types and gates as a table, and its safety contract.

use super::{Build, example::example, takes_derived, type_name};
use crate::listing;
use nvptx_atomics_spec::{Form, Function, Gate, Instruction, Kind, Row, Table};
use std::collections::BTreeSet;

pub fn page(build: &Build<'_>, function: Function<'_>) -> String {
    let instruction = function.instruction;
    if instruction.is_internal() {
        return String::new();
    }
    let summary = function.op().map(|op| format!("{}.", op.summary));
    let (description, forms) = (instruction.description.clone(), forms(build.table, function));
    let sections = [summary, Some(description), Some(example(build, function)), Some(forms), safety(function)];
    Vec::from_iter(sections.into_iter().flatten()).join("\n\n")
}

fn forms(table: &Table, function: Function<'_>) -> String {
    let mut page = "# Forms\n\n| Types | Spaces | Needs | Needs more |\n|---|---|---|---|\n".to_owned();
    let rows = Vec::from_iter(function.rows().map(|row| (row.ty, columns(table, function, row))));
    for alike in rows.chunk_by(|a, b| a.1 == b.1) {
        let types = Vec::from_iter(alike.iter().filter_map(|(ty, _)| Some(format!("`{}`", type_name((*ty)?)))));
        page += &format!("| {} | {} |\n", or_dash(types.join(", ")), alike[0].1);
    }
    let Instruction { template, .. } = function.instruction;
    let (orders, scopes) = (function.instruction.orders(), function.instruction.scopes());
    if !orders.is_empty() {
        page += &format!("\n`order` is {}.", listing(orders, "or"));
    }
    if !scopes.is_empty() {
        page += &format!("\n`scope` is {}.", listing(scopes, "or"));
    }
    let template = template.replace("$op", function.op().map_or("", |op| &op.spelling));
    page + &format!("\n\nPTX: `{template}`")
}

/// The spaces of a row, its lowest gate, and the choices that raise it.
fn columns(table: &Table, function: Function<'_>, row: &Row) -> String {
    let forms = Vec::from_iter(function.forms_of(row).into_iter().map(|form| (form, form.gate())));
    let lowest =
        |keep: &dyn Fn(&Form<'_>) -> bool| forms.iter().filter(|(form, _)| keep(form)).map(|(_, gate)| gate).min();
    let Some(base) = lowest(&|_| true) else { return String::new() };
    let spaces = BTreeSet::from_iter(forms.iter().filter_map(|(form, _)| form.space));
    let by_space = spaces.iter().map(|&space| (space.name(), lowest(&|form| form.space == Some(space))));
    let scopes = function.instruction.scopes();
    let orders = function.instruction.orders();
    let by_order = orders.iter().map(|&order| (order.name(), lowest(&|form| form.order == Some(order))));
    let by_scope = scopes.iter().map(|&scope| (scope.name(), lowest(&|form| form.scope == Some(scope))));
    let raised = by_space.chain(by_scope).chain(by_order).filter_map(|(name, gate)| {
        gate.filter(|&gate| gate != base).map(|gate| format!("`{name}`: {}", features(gate)))
    });
    let raised = Vec::from_iter(raised).join("<br>");
    let spaces = Vec::from_iter(spaces.iter().map(|space| space.name())).join(", ");
    let needs = if *base == table.no_gate() { String::new() } else { features(base) };
    [spaces, needs, raised].map(or_dash).join(" | ")
}

fn or_dash(text: String) -> String {
    if text.is_empty() { "–".to_owned() } else { text }
}

fn features(gate: &Gate) -> String {
    gate.to_string().replace("PTX ", "PTX&nbsp;")
}

/// The table's own types can be made from any bits, but an enum cannot.
const HOLDS_VALID_VALUE: &str = "If `T` [derives `Value`](macro@crate::Value), `*ptr` holds a valid `T`.";

fn safety(function: Function<'_>) -> Option<String> {
    let instruction = function.instruction;
    let returns_value = instruction.output.as_ref().is_some_and(|output| output.kind == Kind::Value);
    let validity = (returns_value && takes_derived(function)).then_some(HOLDS_VALID_VALUE);
    let rules = instruction.contract().map(String::as_str).chain(validity).map(|rule| format!("\n- {rule}"));
    (!instruction.safe).then(|| format!("# Safety\n{}", String::from_iter(rules)))
}
