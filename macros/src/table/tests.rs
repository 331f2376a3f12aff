//! The code on the architecture page is what the table expands to.

use nvptx_atomics_spec::Table;
use quote::quote;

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
