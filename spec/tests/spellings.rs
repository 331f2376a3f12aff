//! Each form's opcode says what its Rust names say. ptxas cannot tell: a wrong scope or sign still assembles.

use nvptx_atomics_spec::{Class, Form, Order, Space, Table};

/// Every form with the parts of its opcode, on a target that has them all.
fn spelled() -> impl Iterator<Item = (Form<'static>, Vec<String>)> {
    let newest = Table::builtin().level(["sm_100a", "ptx_90"]).unwrap();
    Table::builtin().forms().map(move |form| {
        let parts = form.lower(&newest).unwrap().opcode().split('.').map(str::to_owned).collect();
        (form, parts)
    })
}

#[track_caller]
fn assert_has(parts: &[String], expected: &str) {
    assert!(parts.iter().any(|part| part == expected), "no `.{expected}` in {}", parts.join("."));
}

#[test]
fn spaces_scopes_and_orderings_have_the_manuals_names() {
    for (form, parts) in spelled() {
        let path = form.function.path();
        match form.space {
            Some(Space::Global | Space::Multimem) => assert_has(&parts, "global"),
            Some(Space::Shared) if path != "mapa" => assert_has(&parts, "shared"),
            Some(Space::SharedCluster) => assert_has(&parts, "shared::cluster"),
            None if path == "fence_proxy::async_global" => assert_has(&parts, "global"),
            None if path == "fence_proxy::async_shared" => assert_has(&parts, "shared::cta"),
            None if path == "fence_proxy::async_shared_cluster" => assert_has(&parts, "shared::cluster"),
            _ => assert!(!parts.iter().any(|part| part == "global" || part.starts_with("shared")), "{parts:?}"),
        }
        if let Some(scope) = form.scope {
            assert_has(&parts, &if path == "membar" { scope.keyword().replace("gpu", "gl") } else { scope.keyword() });
        }
        match form.order {
            Some(Order::SeqCst) if path == "fence" => assert_has(&parts, "sc"),
            Some(Order::SeqCst) => {
                assert_has(&parts, if form.function.instruction.output.is_some() { "acquire" } else { "relaxed" });
            }
            Some(order) => assert_has(&parts, &order.keyword()),
            None => {}
        }
    }
}

#[test]
fn ops_have_the_manuals_names() {
    for (form, parts) in spelled() {
        let Some(op) = form.function.op().filter(|_| !form.function.instruction.is_internal()) else { continue };
        let expected = match op.name.strip_suffix("_or_first") {
            Some(primary) => format!("L2::{primary}.L2::evict_first"),
            None if form.function.path().starts_with("l1_hint") => format!("L1::{}", op.name),
            None if op.name.starts_with("evict") => format!("L2::{}", op.name),
            None => {
                let name = op.name.trim_start_matches(['u', 'f']).replace("sub", "add");
                name.replace("_wide", ".acc::f32").replace("_abs", ".abs").replace("_nan", ".NaN")
            }
        };
        let (opcode, ends) = (parts.join("."), ["noftz", "L2::cache_hint", "v", "u", "s", "b", "f"]);
        assert!(ends.iter().any(|next| opcode.contains(&format!(".{expected}.{next}"))), "{} is {opcode}", op.name);
    }
}

#[test]
fn arithmetic_has_the_class_of_its_type() {
    for (form, parts) in spelled() {
        let (Some(op), Some(ty)) = (form.function.op().filter(|op| op.meaning.is_some()), form.row.ty) else {
            continue;
        };
        let spelled = parts.last().unwrap().trim_end_matches("x2");
        let expected = match (op.name.as_str(), ty.class()) {
            ("exch" | "and" | "or" | "xor", _) => format!("b{}", 8 * ty.bytes()),
            (_, Class::Float) => ty.element().to_string(),
            // A sum has the same bits either way, and most instructions have no `add.s64`.
            ("add" | "sub", _) => format!("{}{}", if spelled.starts_with('s') { 's' } else { 'u' }, 8 * ty.bytes()),
            (_, Class::Signed) => format!("s{}", 8 * ty.bytes()),
            _ => format!("u{}", 8 * ty.bytes()),
        };
        assert_eq!(spelled, expected, "{} of {ty}", form.function.path());
    }
}
