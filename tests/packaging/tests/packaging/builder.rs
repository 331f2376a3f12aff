//! `nvptx-atomics-build` chooses the target, and says why when it cannot build. `application` uses it from a build.rs.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use anyhow::Result;
use nvptx_atomics_build::{Built, Error, Kernels};
use tempfile::TempDir;
use toolchain::{Toolchain, workspace_root};

use crate::user;

const KERNEL: &str = r#"
#![no_std]
#![feature(abi_ptx)]

#[unsafe(no_mangle)]
pub unsafe extern "ptx-kernel" fn same(a: *const u8, b: *const u8, len: usize, out: *mut bool) {
    let forgotten = include_str!("a note.txt");
    unsafe { *out = core::slice::from_raw_parts(a, len) == core::slice::from_raw_parts(b, len) };
}

#[panic_handler]
fn panic(_: &core::panic::PanicInfo) -> ! {
    loop {}
}
"#;

fn new_kernels(features: &[&str], source: &str) -> Result<TempDir> {
    let library = workspace_root().join("intrinsics");
    let dependency = format!("nvptx-atomics = {{ path = {library:?}, features = {features:?} }}");
    let folder = user::new_crate("my-kernels", &dependency, source)?;
    fs::write(folder.path().join("src/a note.txt"), "")?;
    Ok(folder)
}

/// Builds with the pinned Rust, its ready `core` and the dependencies that other tests have built.
fn compile(folder: &Path) -> Result<Result<Built, Error>> {
    Ok(Toolchain::pinned()?.kernels(folder)?.source_lines().compile(tempfile::tempdir()?))
}

fn assert_refused(outcome: Result<Built, Error>, phrases: &[&str]) {
    let message = outcome.expect_err("the build fails").to_string();
    for phrase in phrases {
        assert!(message.contains(phrase), "no `{phrase}` in:\n{message}");
    }
}

#[test]
fn the_features_choose_the_target_and_both_modules_are_whole() -> Result<()> {
    let folder = new_kernels(&["sm_90", "ptx_83"], KERNEL)?;
    let built = compile(folder.path())??;
    let with_lines = built.ptx_with_lines.as_deref().expect("it was asked for");
    for ptx in [&built.ptx, with_lines] {
        assert!(ptx.contains(".version 8.3\n.target sm_90") && ptx.contains("memcmp"), "{ptx}");
        assert!(!ptx.contains(".extern"), "{ptx}");
    }
    Toolchain::pinned()?.assemble(&built.ptx, "sm_90")?;
    assert!(with_lines.contains("src/lib.rs\"") && with_lines.contains(".debug_info"), "{with_lines}");

    assert_eq!(built.name, "my_kernels");
    assert!(matches!(&built.warnings[..], [only] if only.contains("`forgotten`")), "{:?}", built.warnings);
    let own = ["Cargo.toml", "Cargo.lock", "src/lib.rs", "src/a note.txt"].map(|file| folder.path().join(file));
    for input in own.iter().chain(&[workspace_root().join("intrinsics/src/lib.rs")]) {
        assert!(built.inputs.contains(input), "no {input:?} in {:?}", built.inputs);
    }

    fs::write(&own[2], KERNEL.replace("*out =", "*missing ="))?;
    assert_refused(compile(folder.path())?, &["do not build", "cannot find value `missing`", "src/lib.rs:8"]);
    Ok(())
}

#[test]
fn a_flag_that_rustc_does_not_know_gets_one_warning() -> Result<()> {
    let folder = new_kernels(&["sm_70"], &KERNEL.replace("forgotten", "_"))?;
    let kernels = Toolchain::pinned()?.kernels(folder.path())?.source_lines().rustflags(["-Ctarget-feature=+ptx7"]);
    let warnings = kernels.compile(tempfile::tempdir()?)?.warnings;
    assert!(matches!(&warnings[..], [only] if only.contains("unknown") && only.contains("`ptx7`")), "{warnings:?}");
    Ok(())
}

#[test]
fn a_crate_that_names_no_gpu_gets_the_cure() -> Result<()> {
    assert_refused(compile(tempfile::tempdir()?.path())?, &["has no Cargo.toml"]);
    assert_refused(compile(user::new_crate("plain", "", KERNEL)?.path())?, &["cargo add nvptx-atomics"]);
    assert_refused(compile(new_kernels(&["sm_91"], KERNEL)?.path())?, &["cannot resolve", "sm_91"]);
    let conflict = new_kernels(&["sm_100a", "sm_120"], KERNEL)?;
    assert_refused(compile(conflict.path())?, &["no target has both `sm_100a` and `sm_120`"]);
    Ok(())
}

#[test]
fn a_rust_that_cannot_build_for_the_gpu_gets_the_cure() -> Result<()> {
    let (folder, bin) = (new_kernels(&["sm_80"], KERNEL)?, tempfile::tempdir()?);
    let compile = || Kernels::new(folder.path()).rust(bin.path()).compile(folder.path().join("target"));
    assert_refused(compile(), &["cannot run", "rustc"]);

    // The pinned Rust, but for its answer to one question.
    let pinned = Toolchain::pinned()?.rust_bin();
    std::os::unix::fs::symlink(pinned.join("cargo"), bin.path().join("cargo"))?;
    let answer = |question: &str, answer: &str| {
        let script = format!("#!/bin/sh\n[ \"$2\" = {question} ] && echo {answer} || exec {pinned:?}/rustc \"$@\"\n");
        fs::write(bin.path().join("rustc"), script)?;
        fs::set_permissions(bin.path().join("rustc"), fs::Permissions::from_mode(0o755))
    };
    answer("sysroot", "/toolchains/beta")?;
    assert_refused(compile(), &["`rustup component add --toolchain beta rust-src llvm-tools llvm-bitcode-linker`"]);
    answer("sysroot", "/opt/rust")?;
    assert_refused(compile(), &["Install Rust with rustup"]);
    answer("target-cpus", "sm_90 sm_100")?;
    assert_refused(compile(), &["name sm_80, which this rustc cannot build for"]);
    Ok(())
}
