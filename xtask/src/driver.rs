//! `cargo xtask driver`

use std::fs;

use anyhow::{Result, ensure};
use toolchain::{Toolchain, workspace_root};

const UNOPTIMISED: &str = "--config=profile.dev.package.nvptx-atomics-sim.opt-level=0";

pub fn run(quick: bool) -> Result<()> {
    let (profile, name) = if quick { (UNOPTIMISED, "debug") } else { ("--release", "release") };
    // cust looks for a `lib64` under `CUDA_LIBRARY_PATH`.
    let (target, folder) = (workspace_root().join("target"), workspace_root().join("target/driver/lib64"));
    let build = ["rustc", "--package=nvptx-atomics-driver", "--crate-type=cdylib", profile, "--"];
    // It has threads and a function to run at exit, so it must never be unloaded.
    let flags = ["--cfg=is_standalone", "-Clink-arg=-Wl,-soname,libcuda.so.1,-z,nodelete"];
    let cargo = Toolchain::pinned()?.rust("cargo", build.into_iter().chain(flags)).env("CARGO_TARGET_DIR", &target);
    ensure!(cargo.unchecked().run()?.status.success(), "cannot build the driver");

    // A program that is running keeps the old file.
    _ = fs::remove_dir_all(&folder);
    fs::create_dir_all(&folder)?;
    fs::copy(target.join(name).join("libnvptx_atomics_driver.so"), folder.join("libcuda.so.1"))?;
    std::os::unix::fs::symlink("libcuda.so.1", folder.join("libcuda.so"))?;
    println!("{}", folder.display());
    Ok(())
}
