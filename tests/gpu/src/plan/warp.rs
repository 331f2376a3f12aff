//! The cases of `warp`. Neighbours in the list differ in type, and become the two arms of a branch.

use calls::{Call, Method, independent_lanes, input};
use nvptx_atomics_spec::{Class, Level, Scope, Space, Type};

use super::case::type_named;
use super::methods::{bindings, cells, method};
use super::{Case, Depth, Op, Output, Team, forms};

pub(crate) fn cases(level: &Level, depth: Depth) -> Vec<Case> {
    let (mut cases, are_independent) = (Vec::new(), level.meets(independent_lanes()));
    if are_independent {
        cases.extend(barriers());
        cases.extend(reductions());
        cases.extend(forms::reductions(level));
    }
    // Lanes that cannot find each other make plain atomic updates.
    cases.extend(aggregates(level, if are_independent { depth } else { Depth::EachType }));
    let instructions = forms::reductions(level);
    for case in &mut cases {
        // What decides the code: whether lanes can find each other, and whether `redux` exists, and for this type.
        let means = (are_independent, instructions.is_empty(), instructions.iter().any(|it| it.ty == case.ty));
        case.traits.push(format!("{} {} {means:?}", case.name.split(' ').next().unwrap_or_default(), case.ty));
        case.traits.push(format!("{:?} {:?} {:?}", case.team, case.output, case.places));
    }
    cases
}

/// The 32- and 64-bit integers and floats, with those of one size together.
fn scalars() -> Vec<Type> {
    let is_number = |ty: &Type| ty.elements() == 1 && ty.class() != Class::Pointer && matches!(ty.bytes(), 4 | 8);
    let mut types = Vec::from_iter(Type::all().filter(is_number));
    types.sort_by_key(|ty| (ty.bytes(), ty.class() == Class::Unsigned));
    types
}

fn collective(name: String, expression: String, ty: Type, op: Op, team: Team) -> Case {
    let call = Call { expression, result: Some(ty.rust()) };
    Case::new(name, &call, ty, op, Space::Global, Scope::Gpu).under_mask(team)
}

/// One arm stores late, so that a barrier which does not wait is seen.
fn barriers() -> [Case; 2] {
    [("at once", ""), ("late", "nanosleep(2000);")].map(|(name, delay)| {
        let expression = format!(
            "{{ let [mask, distance] = *(input.add(16) as *const [u32; 2]); {delay} \
             *(cell as *mut u32) = *(input as *const u32); warp::sync(mask); \
             *(cell.offset(distance as i32 as isize) as *const u32) }}"
        );
        let case = collective(format!("warp::sync, {name}"), expression, type_named("u32"), Op::Swap, Team::Barrier);
        Case { forms: vec!["warp::sync".to_owned()], traits: vec![case.name.clone()], ..case }
    })
}

fn reductions() -> Vec<Case> {
    let mut cases = Vec::new();
    for op in [Op::Add, Op::Min, Op::Max, Op::And, Op::Or, Op::Xor] {
        let name = format!("{op:?}").to_lowercase();
        for ty in scalars().into_iter().filter(|&ty| method(&format!("fetch_{name}")).takes(ty)) {
            let expression = format!("warp::reduce_{name}({}, {})", input(0, &ty.rust()), input(1, "u32"));
            cases.push(collective(format!("warp::reduce_{name} {ty}"), expression, ty, op, Team::Reduction));
        }
    }
    cases
}

fn aggregates(level: &Level, depth: Depth) -> Vec<Case> {
    const RELOADED: &str = "warp::store_add(atomic, a); atomic.load(Relaxed)";
    let types =
        Vec::from_iter(scalars().into_iter().chain(Type::all().filter(|ty| ty.elements() > 1 || ty.needs_half())));
    let integers = Vec::from_iter(scalars().into_iter().filter(|ty| ty.class() != Class::Float));
    let unsigned = Vec::from_iter(["u32", "u64"].map(type_named));
    let mut cases = Vec::new();
    for (name, op, rust, output, types) in [
        ("store_add", Op::Add, "warp::store_add(atomic, a)", Output::Nothing, &types),
        ("fetch_add", Op::Add, "warp::fetch_add(atomic, a)", Output::Old, &types),
        ("store_min", Op::Min, "warp::store_min(atomic, a)", Output::Nothing, &types),
        ("store_max", Op::Max, "warp::store_max(atomic, a)", Output::Nothing, &types),
        ("store_and", Op::And, "warp::store_and(atomic, a)", Output::Nothing, &integers),
        ("store_or", Op::Or, "warp::store_or(atomic, a)", Output::Nothing, &integers),
        ("fetch_increment", Op::Increment, "warp::fetch_increment(atomic)", Output::Old, &integers),
        ("store_add, then load", Op::Add, RELOADED, Output::Reloaded, &unsigned),
    ] {
        for (turn, &ty) in types.iter().enumerate() {
            for (space, scope) in cells(method("fetch_add"), ty, level, depth, turn / 2) {
                let expression = format!("{{ {} {rust} }}", bindings(ty, space, scope));
                let call = Call { expression, result: (output != Output::Nothing).then(|| Method::value_type(ty)) };
                let name = format!("warp::{name} on Atomic<{ty}, {scope}, {space}>");
                let case = Case::new(name, &call, ty, op, space, scope).or_on_stack(space);
                let contended = output != Output::Reloaded;
                cases.push((space, Case { team: Team::Aggregate, output, contended, ..case }));
            }
        }
    }
    cases.sort_by_key(|(space, _)| *space);
    cases.into_iter().map(|(_, case)| case).collect()
}
