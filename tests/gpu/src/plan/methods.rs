//! A case for each method of `Atomic`, for each type.

use calls::{Call, METHODS, Method, independent_lanes, input};
use nvptx_atomics_spec::{Class, Level, Order, Scope, Space, Table, Type};

use super::case::suits_contention;
use super::{Case, Depth, Op, Output, in_turn};
use crate::layout::Place;

/// A call that is not one of [`METHODS`], but has the gate and the orderings of the one that it is `like`.
struct Derived {
    name: &'static str,
    like: &'static str,
    only: Option<Class>,
    op: Op,
    /// In terms of the cell `atomic`, the operands `a` and `b`, and `ORDER`.
    rust: &'static str,
}

const fn derived(name: &'static str, like: &'static str, only: Option<Class>, op: Op, rust: &'static str) -> Derived {
    Derived { name, like, only, op, rust }
}

const CAS: &str = "compare_exchange";
const VERDICT: &str = "compare_exchange's verdict";
const POINTER: Option<Class> = Some(Class::Pointer);
const UNSIGNED: Option<Class> = Some(Class::Unsigned);
const WEAK_LOOP: &str = "let mut seen = b; \
    loop { match atomic.compare_exchange_weak(seen, a, ORDER, Relaxed) { Ok(old) => break old, Err(it) => seen = it } }";

const TWIN_CAS: &str = "let found = twins::cell(atomic).compare_exchange(twins::twin(a), twins::twin(b), ORDER, Relaxed); \
    twins::integer(found.unwrap_or_else(|found| found))";

#[rustfmt::skip]
const DERIVED: &[Derived] = &[
    derived(VERDICT, CAS, None, Op::Cas, "atomic.compare_exchange(a, b, ORDER, Acquire).is_ok()"),
    derived("compare_exchange_weak", CAS, None, Op::Swap, WEAK_LOOP),
    derived("update", CAS, None, Op::Swap, "atomic.update(ORDER, Relaxed, |_| a)"),
    derived("try_update", CAS, None, Op::Swap, "atomic.try_update(ORDER, Acquire, |_| Some(a)).unwrap_or(b)"),
    derived("fetch_update", CAS, None, Op::Load, "atomic.fetch_update(ORDER, SeqCst, |_| None).err().unwrap_or(b)"),
    derived("wait_until", "wait", None, Op::Load, "let mut n = 0; atomic.wait_until(|_| { n += 1; n > 2 }, ORDER)"),
    derived("wait_with_backoff", "wait", None, Op::Wait, "atomic.wait_with_backoff(a, 0, ORDER)"),
    derived("wait_until_with_backoff", "wait", UNSIGNED, Op::Load,
        "let mut n = 0; atomic.wait_until_with_backoff(|_| { n += 1; n > 30 }, u32::MAX, ORDER)"),
    derived("store_add_at", "store_add", None, Op::Add, "core::slice::from_ref(atomic).store_add_at(0, a, ORDER)"),
    derived("load of a struct", "load", UNSIGNED, Op::Load, "twins::integer(twins::cell(atomic).load(ORDER))"),
    derived("store of a struct", "store", UNSIGNED, Op::Swap, "twins::cell(atomic).store(twins::twin(a), ORDER)"),
    derived("swap of a struct", "swap", UNSIGNED, Op::Swap,
        "twins::integer(twins::cell(atomic).swap(twins::twin(a), ORDER))"),
    derived("compare_exchange of a struct", CAS, UNSIGNED, Op::Cas, TWIN_CAS),
    derived("swap by core's", "swap", None, Op::Swap, "atomic.swap(a, core::sync::atomic::Ordering::ORDER)"),
    derived("fetch_not", "fetch_xor", Some(Class::Bool), Op::Not, "atomic.fetch_not(ORDER)"),
    derived("fetch_ptr_add", "swap", POINTER, Op::Add, "atomic.fetch_ptr_add(a.addr(), ORDER)"),
    derived("fetch_ptr_sub", "swap", POINTER, Op::Sub, "atomic.fetch_ptr_sub(a.addr(), ORDER)"),
    derived("fetch_byte_add", "swap", POINTER, Op::Add, "atomic.fetch_byte_add(a.addr(), ORDER)"),
    derived("fetch_byte_sub", "swap", POINTER, Op::Sub, "atomic.fetch_byte_sub(a.addr(), ORDER)"),
];

pub(crate) fn cases(level: &Level, depth: Depth) -> Vec<Case> {
    let plain = METHODS.iter().map(|method| (method, None));
    let derived = DERIVED.iter().map(|derived| (method(derived.like), Some(derived)));
    let mut cases = Vec::new();
    for (method, derived) in plain.chain(derived) {
        let only = derived.and_then(|derived| derived.only);
        for ty in Type::all().filter(|ty| only.is_none_or(|class| class == ty.class())) {
            // A derived call adds nothing that depends on the space.
            let depth = if derived.is_some() { Depth::EachType } else { depth };
            for (space, scope) in cells(method, ty, level, depth, cases.len()) {
                let order = in_turn(method.orders(), 3 * cases.len()).expect("a method has orderings");
                let case = case(method, derived, ty, (space, scope, order), level);
                if depth == Depth::Every && space == Space::Generic {
                    let places = [Place::Global, Place::Shared, Place::Stack].into_iter();
                    let remote = method.gate(ty, Space::SharedCluster, scope).is_some_and(|gate| level.meets(&gate));
                    cases.extend(places.chain(remote.then_some(Place::Remote)).map(|place| case.fixed_in(place)));
                }
                cases.push(case);
            }
        }
    }
    cases
}

/// Most lowerings change only where lanes become independent.
pub(crate) fn era(level: &Level) -> &'static str {
    if level.meets(independent_lanes()) { "independent lanes" } else { "lock step" }
}

pub(crate) fn method(name: &str) -> &'static Method {
    Method::named(name).expect("a method of `Atomic`")
}

/// The spaces in which to try `method` on `ty`, each with a scope.
pub(crate) fn cells(method: &Method, ty: Type, level: &Level, depth: Depth, turn: usize) -> Vec<(Space, Scope)> {
    let spaces = Table::builtin().function("ld").expect("the table has loads").instruction.spaces();
    let cells = spaces.into_iter().enumerate().filter_map(|(index, space)| {
        let exists = |scope| method.gate(ty, space, scope).is_some_and(|gate| level.meets(&gate));
        let scopes = Scope::ALL.iter().copied().filter(|&it| suits_contention(Some(space), Some(it)) && exists(it));
        Some((space, in_turn(&Vec::from_iter(scopes), 5 * turn + index)?))
    });
    let cells = Vec::from_iter(cells);
    if depth == Depth::EachType { Vec::from_iter(in_turn(&cells, turn)) } else { cells }
}

/// Declares the cell `atomic` and the operands `a` and `b`.
pub(crate) fn bindings(ty: Type, space: Space, scope: Scope) -> String {
    let (cell, value) = (Method::cell_type(ty, space, scope), Method::value_type(ty));
    let operands = format!("({}, {})", input(0, &value), input(1, &value));
    format!("let atomic = <{cell}>::from_ptr(cell as *mut {value}); let (a, b) = {operands};")
}

fn case(method: &Method, derived: Option<&Derived>, ty: Type, axes: (Space, Scope, Order), level: &Level) -> Case {
    let (space, scope, order) = axes;
    let is_verdict = derived.is_some_and(|derived| derived.name == VERDICT);
    let (name, op, call) = match derived {
        None => (method.name, Op::named(method.op).expect("a modelled op"), method.call(ty, space, scope, order)),
        Some(Derived { name, op, rust, .. }) => {
            let expression = format!("{{ {} {} }}", bindings(ty, space, scope), rust.replace("ORDER", order.name()));
            let result = if is_verdict { "bool".to_owned() } else { Method::value_type(ty) };
            (*name, *op, Call { expression, result: (!method.is_store()).then_some(result) })
        }
    };
    let title = format!("Atomic<{ty}, {scope}, {space}>::{name} {order}");
    let case = Case::new(title, &call, method.accessed(ty), op, space, scope);
    let output = if is_verdict { Output::Matched } else { case.output };
    let (era, is_native) = (era(level), method.native_gate(ty, space, scope).is_some_and(|gate| level.meets(&gate)));
    // Arithmetic on halves changes from target to target, inside the emulations.
    let arithmetic = ty.needs_half().then_some(level.sm);
    let kind = format!("{} {op:?}", method.op);
    let traits = vec![
        format!("{name} {ty}"),
        format!("{kind} {ty} {is_native} {arithmetic:?}"),
        format!("{kind} {space} {is_native} {era}"),
        format!("{kind} {order} {is_native} {era}"),
    ];
    Case { output, contended: !is_verdict, traits, ..case.or_on_stack(space) }
}
