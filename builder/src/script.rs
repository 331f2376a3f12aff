//! What a build script tells cargo.

use crate::{Error, Kernels};
use std::path::{Path, PathBuf};
use std::{env, fs};

pub fn run(mut kernels: Kernels) -> Result<(), Error> {
    let out = env::var_os("OUT_DIR").map(PathBuf::from);
    let out = out.ok_or_else(|| Error::new("OUT_DIR is not set; outside a build script, call `compile`"))?;
    kernels.cache = kernels.cache.or_else(|| shared_cache(&out));
    let built = kernels.compile(out.join("device"))?;

    for (extension, ptx) in [("ptx", Some(&built.ptx)), ("lines.ptx", built.ptx_with_lines.as_ref())] {
        let file = out.join(format!("{}.{extension}", built.name));
        ptx.map_or(Ok(()), |ptx| fs::write(&file, ptx)).map_err(Error::cannot("write", &file))?;
    }
    for input in &built.inputs {
        println!("cargo::rerun-if-changed={}", input.display());
    }
    for line in built.warnings.iter().flat_map(|warning| warning.trim_start_matches("warning: ").trim_end().lines()) {
        println!("cargo::warning={line}");
    }
    Ok(())
}

/// A folder at the top of the outer target folder, which cargo tags. Each profile has an `OUT_DIR` of its own, and
/// would build `core` again there.
fn shared_cache(out: &Path) -> Option<PathBuf> {
    out.ancestors().find(|folder| folder.join("CACHEDIR.TAG").exists()).map(|top| top.join("nvptx-atomics"))
}
