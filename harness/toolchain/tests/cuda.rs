//! NVIDIA's tools, and the reading of what they print.

use anyhow::Result;
use toolchain::Toolchain;

#[test]
fn a_rejection_names_each_bad_line() -> Result<()> {
    let ptx = ".version 6.0\n.target sm_35\n.address_size 64\n.entry k() {\n.reg .b64 p, v;
        atom.add.u64 v, [p], v;
        atom.add.f64 v, [p], v;
        }";
    let tools = Toolchain::pinned()?;
    let errors = tools.try_assemble(ptx, "sm_35")?.unwrap_err();
    let places: Vec<_> = errors.iter().map(|e| (e.line, &*e.source)).collect();
    assert_eq!(places, [(Some(7), "atom.add.f64 v, [p], v;")]);
    assert!(errors[0].message.contains("sm_60"), "{errors:?}");
    tools.assemble(&ptx.replace("sm_35", "sm_60"), "sm_60")?;
    Ok(())
}

#[test]
fn sass_tells_one_instruction_from_a_loop() -> Result<()> {
    let source = r#"
        extern "C" __global__ void add(float* p, float v) { atomicAdd(p, v); }
        extern "C" __global__ void lock(int* p) { while (atomicCAS(p, 0, 1)); }"#;
    let tools = Toolchain::pinned()?;
    let ptx = tools.nvcc(source, "sm_90")?;
    let kernels = tools.disassemble(&tools.assemble(&ptx, "sm_90")?)?;
    let (add, lock) = (&kernels["add"], &kernels["lock"]);
    assert!(add.has("REDG") && !add.loops(), "{add}");
    assert_eq!(add[add.len() - 1].text, "EXIT");
    assert!(lock.has("ATOMG") && lock.loops(), "{lock}");
    Ok(())
}
