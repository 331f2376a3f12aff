//! The files that follow from the table are current. `UPDATE_EXPECT=1 cargo test` rewrites the page.

use nvptx_atomics_spec::Table;
use std::collections::BTreeMap;

#[test]
fn the_manifest_has_the_tables_features() {
    let manifest: toml::Table = include_str!("../../../../intrinsics/Cargo.toml").parse().unwrap();
    let mut listed: BTreeMap<String, Vec<String>> = manifest["features"].clone().try_into().unwrap();
    assert_eq!(listed.remove("default").unwrap(), ["sm_70", "ptx_70"]);
    assert_eq!(listed.remove("half").unwrap(), ["dep:half"]);
    for (name, enables) in Table::builtin().cargo_features() {
        assert_eq!(listed.remove(&name).as_ref(), Some(&enables), "intrinsics/Cargo.toml needs `{name} = {enables:?}`");
    }
    assert_eq!(listed, BTreeMap::new(), "these features are not in the table");
}

#[test]
fn the_support_matrix_is_current() {
    expect_test::expect_file!["../../../../docs/support-matrix.md"].assert_eq(&crate::support_matrix::page());
}
