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

#[test]
fn the_oldest_target_has_every_feature_and_runs_on_the_most_gpus() {
    let cases: [(&[&str], &str); 7] = [
        (&[], "-Ctarget-cpu=sm_20"),
        (&["sm_70", "ptx_70"], "-Ctarget-cpu=sm_70 -Ctarget-feature=+ptx70"),
        (&["sm_80", "ptx_70"], "-Ctarget-cpu=sm_80"),
        (&["sm_90", "ptx_83"], "-Ctarget-cpu=sm_90 -Ctarget-feature=+ptx83"),
        (&["sm_100a", "sm_100f"], "-Ctarget-cpu=sm_100a -Ctarget-feature=+ptx88"),
        (&["sm_100f", "sm_103"], "-Ctarget-cpu=sm_103f"),
        (&["sm_120f", "sm_121a"], "-Ctarget-cpu=sm_121a"),
    ];
    for (features, flags) in cases {
        let level = level(features);
        assert_eq!(Table::builtin().oldest_target(&level).unwrap().rustflags(level.ptx).join(" "), flags);
    }
}

#[test]
fn features_that_no_target_has_together_are_named() {
    let cases: [(&[&str], &str); 4] = [
        (&["sm_100a", "sm_120"], "`sm_100a` and `sm_120`"),
        (&["sm_90a", "sm_100a"], "`sm_90a` and `sm_100a`"),
        (&["sm_100f", "sm_110"], "`sm_100f` and `sm_110`"),
        (&["sm_100f", "sm_101f", "sm_103a"], "`sm_100f` and `sm_101f`"),
    ];
    for (features, names) in cases {
        let message = Table::builtin().oldest_target(&level(features)).unwrap_err();
        assert!(message.starts_with(&format!("no target has both {names};")), "{message}");
    }
}
