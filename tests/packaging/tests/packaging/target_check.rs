//! A device build is refused when its features promise more than its flags give.

use anyhow::Result;
use toolchain::{Target, Toolchain, capture, workspace_root};

use crate::user;

/// Checks a crate that enables `features`, with `flags` as its only choice of target.
fn check(features: &[&str], flags: &[&str]) -> Result<Result<String>> {
    let library = workspace_root().join("intrinsics");
    let dependency =
        format!("nvptx-atomics = {{ path = {library:?}, default-features = false, features = {features:?} }}");
    let source = "#![no_std]\npub use nvptx_atomics::*;\n#[panic_handler]\nfn panic(_: &core::panic::PanicInfo) -> ! { loop {} }";
    let folder = user::new_crate("user", &dependency, source)?;

    // A ready `core`, since each set of flags would rebuild it.
    let all_flags = Toolchain::pinned()?.device_flags(&Target::new("sm_20")?)?;
    let sysroot = all_flags.iter().filter(|flag| flag.starts_with("--sysroot"));
    let flags: Vec<_> = sysroot.map(String::as_str).chain(flags.iter().copied()).collect();
    Ok(capture(&user::cargo(folder.path(), "check", &flags)?))
}

fn assert_refused(features: &[&str], flags: &[&str], cure: &str) -> Result<()> {
    let message = check(features, flags)?.expect_err("the build is refused").to_string();
    for phrase in [cure, "cargo tree"] {
        assert!(message.contains(phrase), "no `{phrase}` in:\n{message}");
    }
    Ok(())
}

#[test]
fn features_above_the_target_cpu_are_refused() -> Result<()> {
    assert_refused(&["sm_90"], &["-Ctarget-cpu=sm_89"], "target-cpu=sm_90")
}

#[test]
fn features_above_the_ptx_version_are_refused() -> Result<()> {
    let flags = ["-Ctarget-cpu=sm_90", "-Ctarget-feature=+ptx82"];
    assert_refused(&["sm_90", "ptx_83"], &flags, "target-feature=+ptx83")
}

#[test]
fn no_flag_means_rustcs_default_target() -> Result<()> {
    assert_refused(&["sm_90"], &[], "target-cpu=sm_90")
}

#[test]
fn targets_that_set_no_cfg_of_their_own_are_accepted() -> Result<()> {
    check(&["sm_88"], &["-Ctarget-cpu=sm_88"])??;
    check(&["sm_100f"], &["-Ctarget-cpu=sm_100f"])??;
    check(&["sm_103a"], &["-C", "target-cpu=sm_103a"])??;
    check(&["sm_90", "ptx_88"], &["-Ctarget-cpu=sm_90", "-Ctarget-feature=+ptx88"])??;
    Ok(())
}
