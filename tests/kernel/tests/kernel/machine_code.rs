//! What ptxas makes of the builder's PTX.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use anyhow::Result;
use calls::{METHODS, PRELUDE};
use nvptx_atomics_sim::{Device, LaunchConfig, Module};
use nvptx_atomics_spec::{Scope, Space, Type};
use toolchain::{Sass, Target};

use crate::{HOPPER, tools};

static CODE: LazyLock<BTreeMap<String, Sass>> =
    LazyLock::new(|| tools().disassemble(&tools().assemble(&HOPPER.ptx, "sm_90").unwrap()).unwrap());

fn count(kernel: &str, mnemonic: &str) -> usize {
    CODE[kernel].iter().filter(|step| step.mnemonic() == mnemonic).count()
}

#[test]
fn every_access_names_its_space_and_no_bounds_check_calls() {
    for kernel in ["generic_cells", "cleared", "dynamic_words", "pointers", "strides", "fail"] {
        for mnemonic in ["LD", "ST", "ATOM", "RED", "QSPC", "LDL", "STL", "CALL"] {
            assert_eq!(count(kernel, mnemonic), 0, "{mnemonic} in {kernel}:\n{}", CODE[kernel]);
        }
    }
    assert!(["LDG", "LDS", "ATOMS", "REDG", "BPT"].iter().all(|mnemonic| count("generic_cells", mnemonic) > 0));
}

#[test]
fn clearing_takes_one_barrier_and_uninitialised_memory_none() {
    // The second kernel has one of its own.
    assert_eq!(["cleared", "uninitialised"].map(|kernel| count(kernel, "BAR")), [1, 1]);
}

#[test]
fn each_shared_parameter_is_declared_once() {
    assert_eq!(HOPPER.ptx.matches(" shared[20000];").count(), 2);
}

#[test]
fn max_threads_spares_a_bounds_check() {
    assert_eq!(count("bounded", "BPT"), 0, "{}", CODE["bounded"]);
}

const WARP_TYPES: [&str; 9] =
    ["u32", "i64", "f32", "f64", "f16", "bf16", "Packed<f32, 2>", "Packed<f32, 4>", "Packed<bf16, 8>"];

/// A statement for each method of `Atomic` and each type, and for the functions of `warp`, `sync` and `ExactSum`.
fn every_method(target: &Target) -> Result<Vec<String>> {
    let level = target.level()?;
    let mut statements = Vec::new();
    for (method, ty) in METHODS.iter().flat_map(|method| Type::all().map(move |ty| (method, ty))) {
        if method.gate(ty, Space::Generic, Scope::Gpu).is_some_and(|gate| level.meets(&gate)) {
            let order = method.orders()[statements.len() % method.orders().len()];
            statements.push(method.call(ty, Space::Generic, Scope::Gpu, order).statement());
        }
    }
    let is_new = level.has("sm_90");
    for ty in WARP_TYPES {
        let (cell, value) = (format!("Atomic::<{ty}>::from_ptr(cell.cast())"), format!("*input.cast::<{ty}>()"));
        statements.extend(["add", "min", "max"].map(|op| format!("warp::store_{op}({cell}, {value});")));
        statements.push(format!("*out.cast() = warp::fetch_add({cell}, {value});"));
        statements.push(format!("*out.cast() = warp::shuffle_xor({value}, 1, !0);"));
    }
    let always = [
        "*out.cast() = warp::fetch_increment(Atomic::<u64>::from_ptr(cell.cast()));",
        "*out.cast() = Atomic::<u16>::from_ptr(cell.cast()).update(Relaxed, Relaxed, |old| old ^ 3);",
        "Atomic::<f16>::from_raw_parts(cell.cast(), *input.cast()).store_add_at(2, *input.cast(), Relaxed);",
        "ExactSum::from_ptr(cell.cast()).add(*input.cast());",
        "*out.cast() = ExactSum::from_ptr(cell.cast()).total();",
    ];
    let from_sm_70 = [
        "*out.cast() = warp::reduce_add(*input.cast::<f64>(), *cell.cast());",
        "*out.cast() = warp::reduce_max(*input.cast::<u64>(), *cell.cast());",
        "*sync::Mutex::<u32>::from_ptr(cell.cast()).lock() += 1;",
        "let slots = <sync::Semaphore>::from_ptr(cell.cast()); slots.acquire(); slots.release();",
        "let done = <sync::Latch>::from_ptr(cell.cast()); done.arrive(*input.cast()); done.wait(*input.cast());",
        "<sync::Barrier>::from_ptr(cell.cast()).wait_grid();",
    ];
    statements.extend(always.iter().chain(from_sm_70.iter().filter(|_| is_new)).map(ToString::to_string));
    Ok(statements)
}

/// The builder's flags differ on the two sides of sm_70.
#[test]
fn no_method_of_the_library_uses_the_stack() -> Result<()> {
    for target in [Target::new("sm_60")?.with_ptx(60), Target::new("sm_90")?.with_ptx(83)] {
        let statements = every_method(&target)?;
        let kernel = |(index, statement)| {
            format!(
                "#[nvptx_kernel::kernel] unsafe fn k{index}(cell: *mut u8, input: *const u8, out: *mut u8) {{ {statement} }}\n"
            )
        };
        let source = format!("{PRELUDE} use half::*;") + &String::from_iter(statements.iter().enumerate().map(kernel));
        let ptx = tools().build_source(&format!("methods-{}", target.name()), &source, &target)?;
        let kernels = Vec::from_iter(ptx.split(".entry k").skip(1));
        assert_eq!(kernels.len(), statements.len());
        let on_stack = kernels.iter().filter(|body| body.contains("__local_depot") || body.contains("call.uni"));
        let named = on_stack.map(|body| Ok(&statements[body.split('(').next().unwrap_or_default().parse::<usize>()?]));
        let named = named.collect::<Result<Vec<_>>>()?;
        assert!(named.is_empty(), "on {target}: {named:#?}");
    }
    Ok(())
}

/// From sm_70 the builder lets rustc copy barriers, so it must make the copies harmless.
#[test]
fn a_hand_written_kernel_may_have_its_syncthreads_copied() -> Result<()> {
    let source = r#"#![feature(abi_ptx, stdarch_nvptx)]
        use core::arch::nvptx::*;
        use nvptx_kernel as _;
        #[unsafe(no_mangle)]
        unsafe extern "ptx-kernel" fn copied(words: *mut u32) {
            let own = _thread_idx_x() as usize;
            let leads = own == 0;
            if leads { *words = 7 }
            _syncthreads();
            if leads { words.add(1).write_volatile(7) } else { *words.add(1 + own) = *words }
        }"#;
    let ptx = tools().build_source("syncthreads", source, &Target::new("sm_90")?)?;
    assert_eq!(ptx.matches("barrier.sync").count(), 2, "{ptx}");
    let (gpu, kernel) = (Device::new(0), Module::from_ptx(&ptx)?.load_function("copied")?);
    let words = gpu.alloc_zeros::<u32>(65)?;
    gpu.launch_builder(&kernel).arg(&words).launch(LaunchConfig::new(1, 64))?;
    assert_eq!(gpu.clone_dtoh(&words)?, [7; 65]);
    Ok(())
}
