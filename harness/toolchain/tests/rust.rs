//! A source text becomes PTX for the target, version and profile that were asked for.

use anyhow::Result;
use toolchain::{Profile, Target, Toolchain};

const DIVIDE: &str = "use nvptx_atomics::*;
#[nvptx_kernel::kernel] pub unsafe fn divide(cell: *mut u32, by: u32) {
    unsafe { atom::add(cell, 1000 / by, Relaxed, Gpu) };
}";

#[test]
fn a_kernel_that_can_panic_is_linked_in_both_profiles() -> Result<()> {
    let tools = Toolchain::pinned()?;
    for profile in [Profile::Release, Profile::Debug] {
        let ptx = tools.compile(DIVIDE, &Target::new("sm_90")?.with_ptx(83), profile)?;
        for expected in [".version 8.3", ".target sm_90", "atom.relaxed.gpu", "trap;"] {
            assert!(ptx.contains(expected), "no `{expected}` in\n{ptx}");
        }
        tools.assemble(&ptx, "sm_90")?;
    }
    Ok(())
}

#[test]
fn a_version_below_the_targets_own_changes_nothing() -> Result<()> {
    let flags = |version| anyhow::Ok(Target::new("sm_90")?.with_ptx(version).rustflags());
    assert_eq!(flags(63)?, ["-Ctarget-cpu=sm_90"]);
    assert_eq!(flags(80)?, ["-Ctarget-cpu=sm_90", "-Ctarget-feature=+ptx80"]);
    Ok(())
}

#[test]
fn an_error_has_the_sources_own_line() -> Result<()> {
    let target = Target::new("sm_90")?.with_ptx(83);
    let outcome = Toolchain::pinned()?.compile("\nconst N: u8 = ();", &target, Profile::Release);
    let message = format!("{:#}", outcome.unwrap_err());
    assert!(message.contains("kernels.rs:2:15"), "{message}");
    Ok(())
}

#[test]
fn a_gpu_runs_older_targets_but_only_its_own_architecture_and_family() {
    let targets = ["sm_35", "sm_90", "sm_90a", "sm_100", "sm_100a", "sm_100f", "sm_103f", "sm_120"];
    let runs =
        |gpu| String::from_iter(targets.map(|it| if Target::new(it).unwrap().runs_on_gpu(gpu) { 'y' } else { '-' }));
    assert_eq!([90, 100, 103, 120].map(runs), ["yyy-----", "yy-yyy--", "yy-y-yy-", "yy-y---y"]);
}
