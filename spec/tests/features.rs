//! What each cargo feature enables, and which targets honour it.

use nvptx_atomics_spec::{Level, Table};

fn level(features: &[&str]) -> Level {
    Table::builtin().level(features).unwrap()
}

#[test]
fn an_sm_enables_the_ptx_version_that_every_newer_target_has() {
    let implied =
        [("sm_32", 32), ("sm_37", 40), ("sm_70", 60), ("sm_88", 78), ("sm_90a", 80), ("sm_110", 87), ("sm_100f", 88)];
    for (sm, ptx) in implied {
        assert_eq!(level(&[sm]).ptx.number(), ptx, "{sm}");
    }
    assert_eq!((level(&[]).sm, level(&[]).ptx.number()), (20, 32));
}

#[test]
fn a_specific_target_enables_its_base_and_nothing_enables_it() {
    assert!(level(&["sm_100a"]).has("sm_100"));
    for newer in ["sm_100f", "sm_103a", "sm_121a"] {
        assert!(!level(&[newer]).has("sm_100a") && !level(&[newer]).has("sm_90a"), "{newer}");
    }
}

#[test]
fn a_target_honours_older_features_and_those_of_its_own_family() {
    for (feature, target, broken) in [
        ("sm_90", "sm_90a", None),
        ("sm_90", "sm_130", None),
        ("sm_88", "sm_89", None),
        ("sm_100f", "sm_103a", None),
        ("sm_90", "sm_89", Some("sm_90")),
        ("sm_90a", "sm_100", Some("sm_90a")),
        ("sm_100f", "sm_103", Some("sm_100f")),
        ("sm_100a", "sm_100f", Some("sm_100a")),
        ("sm_100f", "sm_120f", Some("sm_100f")),
    ] {
        let found = Table::builtin().broken_promise(&level(&[feature]), target).map(|promised| promised.name.as_str());
        assert_eq!(found, broken, "{feature} on {target}");
    }
}
