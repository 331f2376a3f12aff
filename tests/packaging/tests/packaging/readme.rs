//! The README's crate builds as it is written.

use std::fs;

use anyhow::{Context, Result};
use toolchain::{DEVICE_TRIPLE, Toolchain, capture, workspace_root};

use crate::user::output_folder;

#[test]
fn the_readmes_three_files_build_a_kernel() -> Result<()> {
    let readme = fs::read_to_string(workspace_root().join("README.md"))?;
    let blocks = readme.split("```").filter_map(|block| block.strip_prefix("rust\n").or(block.strip_prefix("toml\n")));
    let checkout = workspace_root().display().to_string();
    let folder = tempfile::tempdir()?;
    for (file, text) in ["src/lib.rs", "Cargo.toml", ".cargo/config.toml"].into_iter().zip(blocks) {
        let file = folder.path().join(file);
        fs::create_dir_all(file.parent().context("no folder")?)?;
        fs::write(file, text.replace("../nvptx-atomics", &checkout))?;
    }

    let tools = Toolchain::pinned()?;
    let cargo = tools.rust_in(folder.path(), "cargo", ["build", "--release"]);
    capture(&cargo.env("RUSTC_BOOTSTRAP", "1").env("CARGO_TARGET_DIR", output_folder()))?;
    let ptx = fs::read_to_string(output_folder().join(DEVICE_TRIPLE).join("release/kernels.ptx"))?;
    tools.assemble(&ptx, "sm_80")?;
    for expected in ["shfl.sync", "red.relaxed.gpu.global.add.f32", "atom.relaxed.gpu.global.max.s32"] {
        assert!(ptx.contains(expected), "no {expected} in:\n{ptx}");
    }
    Ok(())
}
