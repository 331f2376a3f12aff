//! The three contenders have the same kernels, and ptxas accepts them.

use anyhow::Result;
use bench::Ptx;

use crate::SM_90;

/// A peer would otherwise drop out of the race unseen.
#[test]
fn every_kernel_assembles_and_has_a_case_and_its_peers() -> Result<()> {
    let no_libcudacxx = "inc_ dec_ f16 f32x u128 exact_sum sync_grid count_bytes transpose scatter unite sort_pass";
    for code in [Ptx::build(70)?.machine_code("sm_70")?, SM_90.machine_code("sm_90")?] {
        for (peer, lacks) in code[1..].iter().zip(["acq_rel seq_cst sync_mutex", no_libcudacxx]) {
            let kept = code[0].keys().filter(|name| !lacks.split(' ').any(|part| name.contains(part)));
            assert_eq!(Vec::from_iter(peer.keys()), Vec::from_iter(kept));
        }
    }
    assert_eq!(SM_90.kernels()[0], bench::kernel_names());
    Ok(())
}

/// Otherwise the code around an atomic could decide a race that is about 2%.
#[test]
fn native_kernels_in_global_memory_are_no_longer_than_the_built_ins() -> Result<()> {
    let [mut ours, builtin, _] = SM_90.machine_code("sm_90")?.try_into().expect("three contenders");
    ours.retain(|name, _| bench::is_native(name) && !name.contains("_shared_"));
    assert!(ours.contains_key("add_u32_used"));
    for (name, code) in ours {
        assert!(code.len() <= builtin[&name].len(), "{name}:\n{code}\nbuilt-in:\n{}", builtin[&name]);
    }
    Ok(())
}
