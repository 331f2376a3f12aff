//! `cargo xtask explain`, as a user calls it.

use std::process::Command;

use serde_json::Value;
use toolchain::{Target, Toolchain};

/// Checks the exit status, and that the output has each phrase. Returns the output.
#[track_caller]
fn explain(arguments: &str, succeeds: bool, phrases: &[&str]) -> String {
    let output = Command::new(env!("CARGO_BIN_EXE_xtask")).arg("explain").args(arguments.split(' ')).output().unwrap();
    let text = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
    assert_eq!(output.status.success(), succeeds, "{text}");
    for phrase in phrases {
        assert!(text.contains(phrase), "no `{phrase}` in:\n{text}");
    }
    text
}

#[test]
fn it_shows_the_gate_the_lowering_and_the_code() {
    let emulated =
        ["Native:  no", "fence.acq_rel.gpu", "atom.relaxed.gpu.global.max.s32", "ATOMG.E.MAX.S32", "with a loop"];
    explain("fetch_max f32 --sm 80 --order acq_rel", true, &emulated);
    explain("store_add bf16 --sm 80", true, &["Gate:    sm_20", "emulated until sm_90, PTX 7.8", "cas.b32"]);
    let native = ["Target:  sm_90, PTX 8.1", "Native:  yes", "red.relaxed.gpu.global.add.v4.f32"];
    explain("store_add [f32;4]", true, &native);
    let fence = ["Gate:    sm_90, PTX 7.8", "fence.sc.cluster", "MEMBAR.SC"];
    explain("fence --order seq_cst --scope cluster", true, &fence);
}

#[test]
fn it_shows_what_a_warp_does() {
    explain("warp::store_max f16 --sm 80", true, &["Lanes:   combine", "match.any.sync.b64", "max.f16", "HMNMX2"]);
    explain("warp::fetch_add u32 --sm 70 --ptx 60", true, &["each makes that atomic, until sm_70, PTX 6.2"]);
    explain("warp::reduce_min u32 --sm 80", true, &["Gate:    sm_70", "Native:  yes", "redux.sync.min.u32"]);
    explain("warp::reduce_min f32 --sm 80", true, &["emulated until sm_100a", "shfl.sync.bfly"]);
}

/// The names come from rustdoc.
#[test]
fn it_knows_every_method_and_warp_function() {
    let reference = Toolchain::pinned().unwrap().reference(&Target::new("sm_100a").unwrap().with_ptx(88)).unwrap();
    let reference: Value = serde_json::from_str(&reference).unwrap();
    let names = Vec::from_iter(reference["index"].as_object().unwrap().values().filter_map(|item| {
        let (name, file) = (item["name"].as_str()?, item["span"]["filename"].as_str()?);
        let (_, prefix) = [("/atomic/", ""), ("/warp/", "warp::")].into_iter().find(|it| file.contains(it.0))?;
        (item["inner"]["function"].is_object() && item["docs"].is_string()).then(|| format!("{prefix}{name}"))
    }));
    assert!(["update", "store_add_at", "warp::reduce_or"].iter().all(|name| names.iter().any(|it| it == name)));
    for name in names {
        let refusal = explain(&name, false, &[]);
        assert!(refusal.contains("needs a type") || refusal.contains("makes no atomic access"), "{refusal}");
    }
    explain("ExactSum::add", true, &["atom.relaxed.gpu.global.add.u64"]);
}

#[test]
fn a_mistake_lists_what_is_valid() {
    explain("fetch_mx f32", false, &["unknown operation `fetch_mx`", "fetch_max", "atom::umax"]);
    explain("atom::umin i32", false, &["does not take `i32`", "u32, u64, usize"]);
    explain("fetch_add", false, &["needs a type", "[f32;4]"]);
    explain("load u8 --order release", false, &["no order `release`", "relaxed, acquire, seq_cst"]);
    explain("load u8 --sm 91", false, &["unknown target `sm_91`", "sm_90a"]);
    explain("warp::store_or f32", false, &["does not take `f32`", "u32, i32"]);
    explain("warp::store_add u32 --order release", false, &["has no order; leave out --order"]);
    explain("swap u128 --sm 80", false, &["needs sm_90, PTX 8.3"]);
}
