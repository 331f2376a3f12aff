//! Builds a module's PTX. A whole plan's takes minutes, so each is kept until something that it stands on changes.

use std::fs;

use anyhow::Result;
use toolchain::{Target, Toolchain, cache, workspace_root};
use walkdir::WalkDir;

use crate::plan::Module;

const INPUTS: [&str; 7] =
    ["environment.yml", "spec/table.def", "spec/src", "macros/src", "intrinsics/src", "kernel/src", "builder/src"];

pub fn build(module: &Module) -> Result<String> {
    let (source, name) = (module.source()?, module.name.replace('/', "-"));
    let folder = workspace_root().join("target/conformance/ptx").join(&name);
    cache::ensure(&folder, &cache::fingerprint((inputs()?, &source, module.target)), |_| {
        let target = Target::new(module.target.0)?.with_ptx(module.target.1);
        let ptx = Toolchain::pinned()?.build_source(&format!("conformance-{name}"), &source, &target)?;
        Ok(fs::create_dir(&folder).and_then(|()| fs::write(folder.join("kernels.ptx"), ptx))?)
    })?;
    Ok(fs::read_to_string(folder.join("kernels.ptx"))?)
}

fn inputs() -> Result<Vec<Vec<u8>>> {
    let entries = INPUTS.iter().flat_map(|input| WalkDir::new(workspace_root().join(input)).sort_by_file_name());
    let files = entries.filter(|entry| !entry.as_ref().is_ok_and(|entry| entry.file_type().is_dir()));
    files.map(|file| Ok(fs::read(file?.path())?)).collect()
}
