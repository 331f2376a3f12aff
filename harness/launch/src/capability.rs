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

#[test]
fn a_gpu_runs_older_targets_but_only_its_own_architecture_and_family() {
    let targets = "sm_35 sm_90 sm_90a sm_100 sm_100a sm_100f sm_103f sm_120 compute".split(' ');
    let runs = |number| {
        let runnable = targets.clone().filter(|name| Capability(number).runs(name));
        runnable.collect::<Vec<_>>().join(" ")
    };
    assert_eq!(runs(90), "sm_35 sm_90 sm_90a");
    assert_eq!(runs(100), "sm_35 sm_90 sm_100 sm_100a sm_100f");
    assert_eq!(runs(103), "sm_35 sm_90 sm_100 sm_100f sm_103f");
    assert_eq!(runs(120), "sm_35 sm_90 sm_100 sm_120");
}
