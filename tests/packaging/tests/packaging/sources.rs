//! A kernel builds with plain cargo and `-Zbuild-std`, wherever the library comes from.

use std::fs;
use std::path::Path;

use anyhow::Result;
use toolchain::duct::cmd;
use toolchain::{DEVICE_TRIPLE, Toolchain, capture, workspace_root};

use crate::{PUBLISHED, for_published, user};

/// `LIBRARY` is the dependency's name, and `OPTIONS` is what the attribute must be told of it.
const KERNEL: &str = r#"
#![no_std]
#![feature(abi_ptx)]

use LIBRARY::{Atomic, Relaxed, nvptx_atomics};

#[nvptx_atomics(OPTIONS space = global, requires(sm_70))]
mod ops {
    #[op(umin)]
    pub unsafe fn relax(distance: *mut u32, candidate: u32) -> u32;

    #[when(not(sm_80))]
    pub const STEP: u64 = 1;
}

static CALLS: Atomic<u64> = Atomic::new(0);

#[unsafe(no_mangle)]
pub unsafe extern "ptx-kernel" fn kernel(distance: *mut u32, candidate: u32) {
    unsafe { ops::relax(distance, candidate) };
    CALLS.store_add(ops::STEP, Relaxed);
}

#[panic_handler]
fn panic(_: &core::panic::PanicInfo) -> ! {
    loop {}
}
"#;

/// Builds the library `name` in `folder`, assembles it, and looks for `instructions` in it.
fn build(folder: &Path, command: &str, name: &str, instructions: &[&str]) -> Result<()> {
    let command = format!("{command} -Zbuild-std=core");
    capture(&user::cargo(folder, &command, &["-Ctarget-cpu=sm_80"])?)?;
    let file = format!("{DEVICE_TRIPLE}/release/{name}.ptx");
    let ptx = fs::read_to_string(user::output_folder().join(file))?;
    Toolchain::pinned()?.assemble(&ptx, "sm_80")?;
    for instruction in instructions {
        assert!(ptx.contains(instruction), "no `{instruction}` in\n{ptx}");
    }
    Ok(())
}

/// Builds the kernel with the library under its own name, and under another.
fn build_from(origin: &str, location: &str, patches: &str) -> Result<()> {
    for (library, options) in [("nvptx-atomics", ""), ("gpu", "crate = gpu,")] {
        let dependencies = format!("{library} = {{ package = 'nvptx-atomics', {location} }}\n{patches}");
        let library = library.replace('-', "_");
        let source = KERNEL.replace("LIBRARY", &library).replace("OPTIONS", options);
        let name = format!("{library}_from_{origin}");
        let folder = user::new_crate(&name, &dependencies, &source)?;
        let instructions = ["atom.relaxed.gpu.global.min.u32", "red.relaxed.gpu.global.add.u64"];
        build(folder.path(), "build", &name, &instructions)?;
    }
    Ok(())
}

#[test]
fn from_a_git_url() -> Result<()> {
    // One address and one date, so that cargo's cache of repositories grows only when the tree changes.
    let repository = user::output_folder().join("nvptx-atomics.git");
    if repository.exists() {
        fs::remove_dir_all(&repository)?;
    }
    fs::create_dir_all(&repository)?;
    let commit = "-c user.name=test -c user.email= commit --no-gpg-sign --no-verify --message=snapshot";
    for command in ["init", "add --all", commit] {
        let git = toolchain::duct::cmd("git", command.split(' '))
            .dir(workspace_root())
            .env("GIT_DIR", &repository)
            .env("GIT_WORK_TREE", workspace_root())
            .env("GIT_INDEX_FILE", repository.join("index"))
            .env("GIT_AUTHOR_DATE", "2000-01-01T00:00:00Z")
            .env("GIT_COMMITTER_DATE", "2000-01-01T00:00:00Z");
        capture(&git)?;
    }
    build_from("git", &format!("git = 'file://{}'", repository.display()), "")
}

#[test]
fn from_the_output_of_cargo_package() -> Result<()> {
    let fresh = tempfile::tempdir()?;
    let package = Toolchain::pinned()?.rust("cargo", for_published("package --allow-dirty --no-verify"));
    capture(&package.env("CARGO_TARGET_DIR", fresh.path()))?;

    let version = env!("CARGO_PKG_VERSION");
    let mut patches = "[patch.crates-io]\n".to_owned();
    for name in PUBLISHED {
        let archive = format!("package/{name}-{version}.crate");
        capture(&cmd!("tar", "xzf", archive).dir(fresh.path()))?;
        let folder = fresh.path().join(format!("{name}-{version}"));
        patches += &format!("{name}.path = '{}'\n", folder.display());
    }
    build_from("package", &format!("version = '={version}'"), &patches)
}

#[test]
fn the_histogram_from_the_checkout() -> Result<()> {
    let command = "rustc -p example-kernels --crate-type=cdylib --no-default-features -F histogram,nvptx-atomics/sm_80";
    build(workspace_root(), command, "example_kernels", &["red.relaxed.cta.shared.add.u32"])
}
