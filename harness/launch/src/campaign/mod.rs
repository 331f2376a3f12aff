//! Runs many cases in worker processes, so that one which faults or hangs loses only itself.
//!
//! After a kernel faults, the driver fails every later call of its process, and only the end of the process stops a
//! kernel that spins. So a worker is replaced after any failure. It is the same program again, whose `main` asks
//! [`is_worker`] and then calls [`serve`].

mod journal;
mod supervisor;
mod worker;

use std::ffi::OsString;
use std::path::{self, PathBuf};

pub use journal::{Journal, table};
pub use supervisor::{Stop, Supervisor};
pub use worker::{is_worker, serve};

#[derive(clap::Parser)]
pub struct Options {
    /// Run only what has this in its name, such as `warp`. A filter that matches nothing lists the names
    pub filter: Option<String>,
    /// Run on the simulator, with less work
    #[arg(long)]
    pub simulate: bool,
    /// Stop after this long. The most telling cases come first
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..))]
    pub seconds: Option<u32>,
    /// The folder for the report and the log [default: one in `target`]
    #[arg(long)]
    pub out: Option<PathBuf>,
}

impl Options {
    /// The same options, for a process in any folder.
    pub fn arguments(&self) -> anyhow::Result<Vec<OsString>> {
        let seconds = self.seconds.map(|seconds| format!("--seconds={seconds}"));
        let flags = [self.filter.clone(), self.simulate.then(|| "--simulate".into()), seconds];
        let out = self.out.as_ref().map(path::absolute).transpose()?.map(|out| ["--out".into(), out.into()]);
        Ok(flags.into_iter().flatten().map(OsString::from).chain(out.into_iter().flatten()).collect())
    }

    /// Those of `all` whose name contains the filter.
    pub fn choose<T>(&self, mut all: Vec<T>, name: impl Fn(&T) -> &str) -> anyhow::Result<Vec<T>> {
        let filter = self.filter.as_deref().unwrap_or("");
        let names = Vec::from_iter(std::collections::BTreeSet::from_iter(all.iter().map(&name))).join(", ");
        all.retain(|one| name(one).contains(filter));
        anyhow::ensure!(!all.is_empty(), "no name contains `{filter}`; the names are {names}");
        Ok(all)
    }
}
