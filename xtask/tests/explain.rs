//! `cargo xtask explain`, as a user calls it.

use std::process::Command;

/// Checks the exit status, and that the output has each phrase.
#[track_caller]
fn explain(arguments: &str, succeeds: bool, phrases: &[&str]) {
    let output = Command::new(env!("CARGO_BIN_EXE_xtask")).arg("explain").args(arguments.split(' ')).output().unwrap();
    let text = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
    assert_eq!(output.status.success(), succeeds, "{text}");
    for phrase in phrases {
        assert!(text.contains(phrase), "no `{phrase}` in:\n{text}");
    }
}

#[test]
fn it_shows_the_gate_the_lowering_and_the_code() {
    let emulated =
        ["Native:  no", "fence.acq_rel.gpu", "atom.relaxed.gpu.global.max.s32", "ATOMG.E.MAX.S32", "with a loop"];
    explain("fetch_max f32 --sm 80 --order acq_rel", true, &emulated);
    explain("store_add bf16 --sm 80", true, &["Gate:    sm_20", "emulated until sm_90, PTX 7.8", "cas.b32"]);
    explain(
        "store_add [f32;4]",
        true,
        &["Target:  sm_90, PTX 8.1", "Native:  yes", "red.relaxed.gpu.global.add.v4.f32"],
    );
    explain(
        "fence --order seq_cst --scope cluster",
        true,
        &["Gate:    sm_90, PTX 7.8", "fence.sc.cluster", "MEMBAR.SC"],
    );
}

#[test]
fn a_mistake_lists_what_is_valid() {
    explain("fetch_mx f32", false, &["unknown operation `fetch_mx`", "fetch_max", "atom::umax"]);
    explain("atom::umin i32", false, &["does not take `i32`", "u32, u64, usize"]);
    explain("fetch_add", false, &["needs a type", "[f32;4]"]);
    explain("load u8 --order release", false, &["no order `release`", "relaxed, acquire, seq_cst"]);
    explain("load u8 --sm 91", false, &["unknown target `sm_91`", "sm_90a"]);
    explain("swap u128 --sm 80", false, &["needs sm_90, PTX 8.3"]);
}
