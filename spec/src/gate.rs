//! What a form needs, and what a set of cargo features gives.

use std::{fmt, str::FromStr};

/// A PTX ISA version.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Version(u32);

impl Version {
    /// The version without its dot, as rustc's `+ptx83` has it.
    pub fn number(self) -> u32 {
        self.0
    }

    /// The cargo feature that promises this version: `ptx_83`.
    pub fn feature(self) -> String {
        format!("ptx_{}", self.0)
    }
}

impl fmt::Display for Version {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}.{}", self.0 / 10, self.0 % 10)
    }
}

impl FromStr for Version {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let parts = text.split_once('.').map(|(major, minor)| (major.parse::<u8>(), minor.parse::<u8>()));
        match parts {
            Some((Ok(major), Ok(minor @ ..10))) => Ok(Self(u32::from(major) * 10 + u32::from(minor))),
            _ => Err(format!("`{text}` is not a PTX version; write one such as `7.8`")),
        }
    }
}

/// The oldest SM and PTX version that have something.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub struct Gate {
    /// The SM number: 90 for sm_90.
    pub sm: u32,
    /// The PTX version.
    pub ptx: Version,
    /// If not empty, only these targets have it, and newer ones do not.
    pub only: Vec<String>,
}

impl Gate {
    /// The stricter of each part.
    #[must_use]
    pub fn and(mut self, other: &Self) -> Self {
        self.sm = self.sm.max(other.sm);
        self.ptx = self.ptx.max(other.ptx);
        if self.only.is_empty() {
            self.only.clone_from(&other.only);
        }
        self
    }

    /// The SM features of which any one opens the gate, the oldest first.
    pub fn targets(&self) -> Vec<String> {
        if self.only.is_empty() { vec![format!("sm_{}", self.sm)] } else { self.only.clone() }
    }
}

impl fmt::Display for Gate {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}, PTX {}", self.targets().join(" or "), self.ptx)
    }
}

/// A set of `sm_*` and `ptx_*` features, with all that they enable. [`Table::level`](crate::Table::level) makes one.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Level {
    /// The highest SM number.
    pub sm: u32,
    /// The highest PTX version.
    pub ptx: Version,
    pub(crate) features: Vec<String>,
}

impl Level {
    /// Every feature that is on, in the table's order.
    pub fn features(&self) -> &[String] {
        &self.features
    }

    /// Whether a feature is on.
    pub fn has(&self, feature: &str) -> bool {
        self.features.iter().any(|enabled| enabled == feature)
    }

    /// Whether the features open the gate.
    pub fn meets(&self, gate: &Gate) -> bool {
        self.meets_sm(gate) && self.ptx >= gate.ptx
    }

    pub(crate) fn meets_sm(&self, gate: &Gate) -> bool {
        self.sm >= gate.sm && (gate.only.is_empty() || gate.only.iter().any(|name| self.has(name)))
    }
}
