//! The function that holds the `asm!` of each form of one row.
//!
//! It is written as text, since thousands of arms cross to the compiler much faster that way than as tokens.

use super::{immediate, lower::key};
use nvptx_atomics_spec::{Form, Lowering, Order, Register};
use std::collections::BTreeMap;

/// The source of the function `name`, for a row's forms. There is at least one.
pub fn source(name: &str, forms: &[(Form<'_>, Lowering)]) -> String {
    let (function, asm) = (forms[0].0.function, forms[0].0.asm());
    let mut bindings = String::from_iter(asm.registers().iter().map(bind));
    let mut constant = String::new();
    if let Some((operand, parameter)) = function.instruction.immediate.as_ref().zip(immediate(function)) {
        bindings += &format!("{} = const {parameter},", operand.name);
        constant = format!("const {parameter}: u32,");
    }
    let options = if function.instruction.pure { "pure, nomem, nostack" } else { "nostack" };

    let mut keys = BTreeMap::<_, Vec<_>>::new();
    for (form, lowering) in forms {
        keys.entry(&lowering.text).or_default().push(key(form).to_string());
    }
    let arms = String::from_iter(keys.iter().map(|(text, keys)| {
        format!("{} => asm!({:?}, {bindings} options({options})),", keys.join("|"), asm.template(text))
    }));
    let declarations = String::from_iter(asm.registers().iter().map(declare));
    let outputs = asm.registers().iter().filter(|register| register.input.is_none());
    let outputs = String::from_iter(outputs.map(|it| format!("| ({} as u128) {}", it.name, shift("<<", it))));
    let (before, after) = (fences(forms, |lowering| lowering.before), fences(forms, |lowering| lowering.after));
    format!(
        "#[inline(always)]
        unsafe fn {name}<{constant} A: Space, O: Order, S: Scope>(operands: &[u128]) -> u128 {{
            {declarations}
            unsafe {{
                {before}
                match Choices::<A, O, S>::KEY {{ {arms} _ => no_such_form() }}
                {after}
            }}
            0 {outputs}
        }}"
    )
}

/// Nothing for a shift by zero, which Rust-CUDA's emulation of 128-bit shifts does not handle.
fn shift(operator: &str, &Register { shift, .. }: &Register) -> String {
    if shift == 0 { String::new() } else { format!("{operator} {shift}") }
}

fn declare(register: &Register) -> String {
    let Register { name, bits, input, .. } = register;
    match input {
        Some(index) => format!("let {name} = (operands[{index}] {}) as u{bits};", shift(">>", register)),
        None => format!("let {name}: u{bits};"),
    }
}

fn bind(Register { name, input, bits, .. }: &Register) -> String {
    format!("{name} = {}(reg{bits}) {name},", if input.is_some() { "in" } else { "out" })
}

/// The fence on one side of the instruction, for each ordering that has one.
fn fences(forms: &[(Form<'_>, Lowering)], side: fn(&Lowering) -> Option<Order>) -> String {
    let fences = BTreeMap::from_iter(forms.iter().filter_map(|(form, lowering)| Some((form.order?, side(lowering)?))));
    let arms = fences.iter().map(|(&order, fence)| format!("{} => fence::<crate::{fence}, S>(),", order as usize));
    if fences.is_empty() {
        String::new()
    } else {
        format!("match O::TABLE_ID {{ {} _ => {{}} }}", String::from_iter(arms))
    }
}
