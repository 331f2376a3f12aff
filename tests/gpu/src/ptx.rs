//! Builds a plan's PTX. The whole of it takes minutes, so each module is kept until something that it stands on changes.

use std::fs;

use anyhow::{Context, Result};
use gpu_cases::{KERNELS_FOLDER, Module};
use rayon::prelude::*;
use toolchain::{Profile, Target, Toolchain, fingerprint, workspace_root};
use walkdir::WalkDir;

const INPUTS: [&str; 7] = [
    "environment.yml",
    "spec/table.def",
    "spec/src",
    "macros/src",
    "intrinsics/src",
    "harness/support/src",
    KERNELS_FOLDER,
];

/// The PTX of each module of `plan`.
pub fn build(plan: &[Module]) -> Result<Vec<String>> {
    let tools = Toolchain::pinned()?;
    let (inputs, cache) = (inputs()?, workspace_root().join("target/conformance"));
    fs::create_dir_all(&cache)?;
    let build = |module: &Module| {
        let source = module.device_source();
        let key = fingerprint((&inputs, &source, module.target));
        // Last, so that a file which was cut short does not match.
        let stamp = format!("// {key}\n");
        let file = cache.join(module.name.replace('/', "-")).with_extension("ptx");
        if let Some(ptx) = fs::read_to_string(&file).ok().filter(|ptx| ptx.ends_with(&stamp)) {
            return Ok(ptx);
        }
        eprintln!("Building {}", module.name);
        let target = Target::new(module.target.0)?.with_ptx(module.target.1);
        let ptx = tools.compile(&source, &target, Profile::Release).with_context(|| module.name.clone())?;
        let ptx = module.with_clusters(ptx) + &stamp;
        fs::write(file, &ptx)?;
        Ok(ptx)
    };
    plan.par_iter().with_max_len(1).map(build).collect()
}

fn inputs() -> Result<Vec<Vec<u8>>> {
    let entries = INPUTS.iter().flat_map(|input| WalkDir::new(workspace_root().join(input)).sort_by_file_name());
    let files = entries.filter(|entry| !entry.as_ref().is_ok_and(|entry| entry.file_type().is_dir()));
    files.map(|file| Ok(fs::read(file?.path())?)).collect()
}
