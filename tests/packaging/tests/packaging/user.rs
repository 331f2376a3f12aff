//! A user's crate, outside the checkout.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::Result;
use tempfile::TempDir;
use toolchain::duct::Expression;
use toolchain::{DEVICE_TRIPLE, Toolchain};

/// Shared by all the tests, so that `core` and syn are built once.
pub fn output_folder() -> PathBuf {
    Path::new(env!("CARGO_TARGET_TMPDIR")).join("packaging")
}

/// Writes a `cdylib` whose manifest ends with `dependencies`.
pub fn new_crate(name: &str, dependencies: &str, source: &str) -> Result<TempDir> {
    let folder = tempfile::tempdir()?;
    let manifest = format!(
        "[package]\nname = '{name}'\nedition = '2024'\n[lib]\ncrate-type = ['cdylib']\n[dependencies]\n{dependencies}"
    );
    fs::write(folder.path().join("Cargo.toml"), manifest)?;
    fs::create_dir(folder.path().join("src"))?;
    fs::write(folder.path().join("src/lib.rs"), source)?;
    Ok(folder)
}

/// Cargo for the device in `folder`, with `flags` as a user would set them.
pub fn cargo(folder: &Path, command: &str, flags: &[&str]) -> Result<Expression> {
    let arguments = command.split(' ').chain(["--release", "--target", DEVICE_TRIPLE]);
    let cargo = Toolchain::pinned()?.rust_in(folder, "cargo", arguments);
    Ok(cargo
        .env("RUSTC_BOOTSTRAP", "1")
        .env("CARGO_TARGET_DIR", output_folder())
        .env("CARGO_PROFILE_RELEASE_LTO", "true")
        .env("CARGO_ENCODED_RUSTFLAGS", flags.join("\x1f")))
}
