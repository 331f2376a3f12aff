//! All of the benchmark but the launch.

use std::collections::BTreeSet;

use anyhow::Result;
use bench::Ptx;
use toolchain::Toolchain;

#[test]
fn every_case_gives_right_results_on_the_simulator() -> Result<()> {
    bench::check_on_simulator(&Ptx::build(90)?)
}

/// The kernels of each contender, as ptxas assembles them.
fn assembled(capability: u32) -> Result<Vec<BTreeSet<String>>> {
    let tools = Toolchain::pinned()?;
    let names = |ptx| {
        let cubin = tools.assemble(ptx, &format!("sm_{capability}"))?;
        Ok(tools.disassemble(&cubin)?.into_keys().collect())
    };
    Ptx::build(capability)?.texts().into_iter().map(names).collect()
}

/// A misspelt peer would otherwise drop out of the race unseen.
#[test]
fn every_kernel_assembles_and_has_a_case_and_its_peers() -> Result<()> {
    let no_builtin = ["acq_rel", "seq_cst"];
    let no_libcudacxx = ["inc_", "dec_", "f16", "f32x", "u128"];
    for capability in [70, 90] {
        let [ours, builtin, libcudacxx] = &assembled(capability)?[..] else { unreachable!() };
        let less = |parts: &[&str]| -> BTreeSet<_> {
            let kept = |name: &&String| !parts.iter().any(|part| name.contains(part));
            ours.iter().filter(kept).cloned().collect()
        };
        assert_eq!(builtin, &less(&no_builtin));
        assert_eq!(libcudacxx, &less(&no_libcudacxx));
        if capability == 90 {
            assert_eq!(ours, &bench::kernel_names().into_iter().map(String::from).collect());
        }
    }
    Ok(())
}
