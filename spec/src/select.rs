//! From cargo features to the flags that keep their promise.

use crate::{Level, Table, Target, Version, target::sm_number};

impl Target {
    /// rustc's flags for this target, with at least the PTX version `ptx`.
    pub fn rustflags(&self, ptx: Version) -> Vec<String> {
        // A `+ptxNN` below a target's own version aborts LLVM.
        let version = (ptx > self.ptx).then(|| format!("-Ctarget-feature=+ptx{}", ptx.number()));
        [format!("-Ctarget-cpu={}", self.name)].into_iter().chain(version).collect()
    }

    /// Whether this is an `f` target whose family a later `target`, which the table lacks, may have joined.
    pub fn may_gain_member(&self, target: &str) -> bool {
        self.name.ends_with('f') && target.ends_with(['a', 'f']) && sm_number(target) > Some(self.number)
    }
}

impl Table {
    /// The target that keeps every promise of `level`, and whose code runs on the most GPUs.
    ///
    /// # Errors
    /// A message that names two features which no target has together.
    pub fn oldest_target(&self, level: &Level) -> Result<&Target, String> {
        let targets = self.targets().iter();
        let fit = targets.clone().filter(|target| self.broken_promise(level, &target.name).is_none());
        fit.min_by_key(|target| (target.number, target.name.ends_with('a'), target.is_specific())).ok_or_else(|| {
            let conflict = targets.clone().filter(|one| level.has(&one.name)).find_map(|one| {
                let newest =
                    targets.clone().rfind(|target| one.runs_on(&target.name) && !target.name.ends_with('f'))?;
                Some((one, self.broken_promise(level, &newest.name).filter(|_| one.is_specific())?))
            });
            let names =
                conflict.map_or_else(String::new, |(one, other)| format!("`{}` and `{}`", one.name, other.name));
            format!("no target has both {names}; turn one of these features off, and build once for each GPU")
        })
    }
}
