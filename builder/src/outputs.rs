//! What the inner cargo reports: its JSON messages, and its list of the sources.

use crate::Error;
use serde_json::Value;
use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

#[derive(Default)]
pub struct Messages {
    pub errors: Vec<String>,
    pub warnings: Vec<String>,
    /// Those with no place in the source. Each crate repeats them.
    pub flag_warnings: BTreeSet<String>,
    /// The last PTX file that was made.
    pub module: Option<PathBuf>,
    /// The library `compiler_builtins`, if it was built too.
    pub builtins: Option<PathBuf>,
    /// Those of packages that are not from a registry or a git repository, and so may change.
    manifests: Vec<PathBuf>,
}

impl Messages {
    pub fn parse(stdout: &[u8]) -> Self {
        let mut messages = Self::default();
        // A procedural macro may print lines of its own.
        for line in stdout.split(|&byte| byte == b'\n').filter_map(|line| serde_json::from_slice::<Value>(line).ok()) {
            let diagnostic = &line["message"];
            let rendered = diagnostic["rendered"].as_str().map(str::to_owned);
            match diagnostic["level"].as_str() {
                Some("warning") if diagnostic["spans"][0].is_null() => messages.flag_warnings.extend(rendered),
                Some("warning") => messages.warnings.extend(rendered),
                _ => messages.errors.extend(rendered),
            }
            if line["package_id"].as_str().is_some_and(|id| id.starts_with("path+")) {
                messages.manifests.extend(line["manifest_path"].as_str().map(PathBuf::from));
            }
            for file in line["filenames"].as_array().into_iter().flatten().filter_map(Value::as_str).map(Path::new) {
                if file.extension().is_some_and(|extension| extension == "ptx") {
                    messages.module = Some(file.to_owned());
                } else if is_builtins(file) {
                    messages.builtins = Some(file.to_owned());
                }
            }
        }
        messages
    }

    /// The manifests, and the sources in the Makefile rule that cargo writes beside `module`.
    pub fn inputs(&self, module: &Path) -> Result<Vec<PathBuf>, Error> {
        let rule = read(&module.with_extension("d"))?.replace("\\ ", "\0");
        let sources = rule.trim_end().split(' ').skip(1).map(|source| PathBuf::from(source.replace('\0', " ")));
        let mut inputs = Vec::from_iter(sources.chain(self.manifests.iter().cloned()));
        inputs.sort();
        inputs.dedup();
        Ok(inputs)
    }
}

pub fn is_builtins(file: &Path) -> bool {
    let name = file.file_name().unwrap_or_default().to_string_lossy();
    name.starts_with("libcompiler_builtins-") && name.ends_with(".rlib")
}

pub fn read(file: &Path) -> Result<String, Error> {
    fs::read_to_string(file).map_err(Error::cannot("read", file))
}
