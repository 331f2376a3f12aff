//! The three contenders have the same kernels, and ptxas accepts them.

use anyhow::Result;
use bench::Ptx;

use crate::SM_90;

#[test]
fn every_kernel_assembles_and_has_a_case_and_a_peer() -> Result<()> {
    let [ours, builtin, libcudacxx] = SM_90.kernels();
    assert_eq!((&ours, &ours), (&bench::kernel_names(), &(&builtin | &libcudacxx)));
    let oldest = Ptx::build(70)?.machine_code("sm_70")?;
    assert!(oldest[0].contains_key("add_f16_shared_used") && !oldest[0].contains_key("add_bf16_used"));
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
