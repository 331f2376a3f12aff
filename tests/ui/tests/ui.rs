//! Each case makes one mistake, and its `.stderr` is the whole message. `TRYBUILD=overwrite` rewrites them.

#[test]
fn errors_name_the_cause_and_the_cure() {
    let cases = trybuild::TestCases::new();
    if cfg!(feature = "newest") {
        cases.compile_fail("cases/mistakes/*.rs");
    } else if cfg!(feature = "hopper") {
        cases.compile_fail("cases/hopper/*.rs");
    } else {
        cases.compile_fail("cases/oldest/*.rs");
    }
}
