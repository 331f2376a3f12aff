//! Targets, the cargo features that follow from them, and the check of one against the other.

use crate::{Gate, Level, Table, Version, row::unknown};

/// A `target-cpu` of rustc, and the cargo feature of the same name.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Target {
    /// `sm_90a`.
    pub name: String,
    /// 90.
    pub number: u32,
    /// The PTX version that the target brings by itself.
    pub ptx: Version,
    /// For an `f` target, the others that run its code.
    pub family: Vec<String>,
}

impl Target {
    /// Whether this is an `a` or `f` target, whose code newer GPUs do not run.
    pub fn is_specific(&self) -> bool {
        self.name.ends_with(char::is_alphabetic)
    }

    /// Whether code that assumes this target is valid in a module for `target`.
    pub fn runs_on(&self, target: &str) -> bool {
        if self.is_specific() {
            self.name == target || self.family.iter().any(|member| member == target)
        } else {
            sm_number(target).is_some_and(|number| number >= self.number)
        }
    }
}

/// 90, from `sm_90a`.
pub(crate) fn sm_number(name: &str) -> Option<u32> {
    name.strip_prefix("sm_")?.trim_end_matches(['a', 'f']).parse().ok()
}

impl Table {
    /// Every target, the oldest first.
    pub fn targets(&self) -> &[Target] {
        &self.targets
    }

    /// The target of that name.
    ///
    /// # Errors
    /// A message that lists the targets.
    pub fn target(&self, name: &str) -> Result<&Target, String> {
        let found = self.targets.iter().find(|target| target.name == name);
        found.ok_or_else(|| unknown("target", name, self.targets.iter().map(|target| &target.name)))
    }

    /// Every PTX version, the oldest first.
    pub fn versions(&self) -> &[Version] {
        &self.versions
    }

    /// The gate of what every target has, which a row writes as `-`.
    pub fn no_gate(&self) -> Gate {
        let sm = self.targets.first().map_or(0, |oldest| oldest.number);
        Gate { sm, ptx: self.versions.first().copied().unwrap_or_default(), only: Vec::new() }
    }

    /// The PTX version that a target's feature enables: the highest that every GPU which runs its code has.
    pub fn implied_version(&self, target: &Target) -> Version {
        let runners = self.targets.iter().filter(|other| other.number >= target.number && !target.is_specific());
        runners.map(|other| other.ptx).fold(target.ptx, Version::min)
    }

    /// Every `sm_*` and `ptx_*` feature with those that it enables directly, as Cargo.toml must list them.
    pub fn cargo_features(&self) -> Vec<(String, Vec<String>)> {
        let mut features = Vec::new();
        let mut base: Option<&Target> = None;
        for target in &self.targets {
            let version = self.implied_version(target);
            let mut enables = Vec::from_iter(base.map(|base| base.name.clone()));
            if base.is_none_or(|base| self.implied_version(base) < version) {
                enables.push(version.feature());
            }
            features.push((target.name.clone(), enables));
            if !target.is_specific() {
                base = Some(target);
            }
        }
        let mut older = None;
        for version in &self.versions {
            features.push((version.feature(), Vec::from_iter(older.replace(version.feature()))));
        }
        features
    }

    /// What the named features give. None at all gives the oldest target.
    ///
    /// # Errors
    /// A message that lists the features, if a name is not one.
    pub fn level(&self, features: impl IntoIterator<Item: AsRef<str>>) -> Result<Level, String> {
        let all = self.cargo_features();
        let mut enabled = vec![false; all.len()];
        let mut pending = Vec::from_iter(features.into_iter().map(|name| name.as_ref().to_owned()));
        pending.extend(self.targets.first().map(|oldest| oldest.name.clone()));
        while let Some(name) = pending.pop() {
            let index = all.iter().position(|(known, _)| *known == name);
            let index = index.ok_or_else(|| unknown("feature", &name, all.iter().map(|(known, _)| known)))?;
            if !std::mem::replace(&mut enabled[index], true) {
                pending.extend_from_slice(&all[index].1);
            }
        }
        let (targets, versions) = enabled.split_at(self.targets.len());
        Ok(Level {
            sm: targets.iter().rposition(|&on| on).map_or(0, |index| self.targets[index].number),
            ptx: versions.iter().rposition(|&on| on).map_or(Version::default(), |index| self.versions[index]),
            features: all.into_iter().zip(&enabled).filter(|(_, on)| **on).map(|((name, _), _)| name).collect(),
        })
    }

    /// The features to add to `level` to open `gate`: at most an SM and a PTX version, each as its alternatives.
    pub fn missing(&self, level: &Level, gate: &Gate) -> Vec<Vec<String>> {
        let mut missing = Vec::new();
        let mut ptx = level.ptx;
        if !level.meets_sm(gate) {
            let targets = gate.targets();
            if let Ok(target) = self.target(&targets[0]) {
                ptx = ptx.max(self.implied_version(target));
            }
            missing.push(targets);
        }
        if ptx < gate.ptx {
            missing.push(vec![gate.ptx.feature()]);
        }
        missing
    }

    /// The newest SM feature of `level` whose code is not valid in a module for `target`.
    pub fn broken_promise(&self, level: &Level, target: &str) -> Option<&Target> {
        self.targets.iter().rfind(|promised| level.has(&promised.name) && !promised.runs_on(target))
    }
}
