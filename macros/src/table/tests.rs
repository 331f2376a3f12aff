//! What the table expands to, against the architecture page and the rules for safety.

use nvptx_atomics_spec::Table;
use quote::quote;
use std::collections::BTreeSet;

/// Without the spaces, paths and trailing commas in which the page may differ.
fn essence(code: &str) -> String {
    let code = String::from_iter(code.split_whitespace());
    let paths = ["table::public::", "value::", "form::", "pointer::", ""];
    let code = paths.iter().fold(code, |code, path| code.replace(&format!("crate::{path}"), ""));
    [",>", ",)", ",{"].iter().fold(code, |code, end| code.replace(end, &end[1..]))
}

#[test]
fn the_architecture_page_shows_the_generated_code() {
    let generated = essence(&super::expand(Table::builtin(), quote! { enum Features {} }).unwrap().to_string());
    let page = std::fs::read_to_string(concat!(env!("CARGO_MANIFEST_DIR"), "/../docs/architecture.md")).unwrap();
    let blocks = Vec::from_iter(page.split("```rust").skip(1).filter_map(|rest| rest.split("```").next()));
    assert_eq!(blocks.len(), 2);
    let class = "<T as atom_min_operand>::Class";
    let repeated = [
        ("Gate", "<A as SpaceIn<..>>::Checked, <O as OrderIn<..>>::Checked, <S as ScopeIn<..>>::Checked".to_owned()),
        ("SpaceIn", format!("<{class} as Class>::Spaces, atom::min, T")),
        ("OrderIn", format!("<{class} as Class>::Orders, atom::min")),
        ("ScopeIn", format!("<{class} as Class>::Scopes, atom::min")),
        ("Gated", "<T as Value>::Checked, P::Space, O, S".to_owned()),
    ];
    for block in blocks {
        let fill = |code: String, (name, all): &(&str, String)| {
            code.replace(&format!("{name}<..>"), &format!("{name}<{all}>"))
        };
        assert!(generated.contains(&essence(&repeated.iter().fold(block.to_owned(), fill))), "{block}");
    }
}

#[test]
fn a_function_that_reads_a_derived_type_asks_for_a_valid_one() {
    let generated = super::expand(Table::builtin(), quote! { enum Features {} }).unwrap().to_string();
    let after_rules = generated.split("holds a valid `T`").skip(1);
    let names = BTreeSet::from_iter(after_rules.filter_map(|rest| rest.split(" fn ").nth(1)?.split(' ').next()));
    let hinted_loads = ["evict_first", "evict_normal", "evict_last", "evict_unchanged", "no_allocate"];
    assert_eq!(names, ["ld", "exch", "cas"].into_iter().chain(hinted_loads).collect());
}
