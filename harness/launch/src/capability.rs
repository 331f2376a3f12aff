//! Which targets a GPU can run.

use std::fmt;

/// A compute capability, numbered as in a target's name: 90 for 9.0.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Capability(pub u32);

impl Capability {
    /// Whether the driver can compile PTX for `target`, such as `sm_90a`, for this GPU.
    pub fn runs(self, target: &str) -> bool {
        let name = target.trim_start_matches("sm_");
        let digits = name.trim_end_matches(char::is_alphabetic);
        let Ok(number) = digits.parse::<u32>() else {
            return false;
        };
        match &name[digits.len()..] {
            "" => number <= self.0,
            "a" => number == self.0,
            "f" => number <= self.0 && number / 10 == self.0 / 10,
            _ => false,
        }
    }
}

impl fmt::Display for Capability {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "sm_{}", self.0)
    }
}
