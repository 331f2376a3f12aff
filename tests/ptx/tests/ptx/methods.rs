//! `Atomic` and `warp` on the device: every lowering assembles, and has the fences that its ordering needs.

use crate::{
    emitted::{Module, tools},
    targets::{level, target, target_at},
};
use calls::{METHODS, Method};
use nvptx_atomics_spec::{Order, Scope, Space, Type};
use rayon::prelude::*;
use std::collections::{BTreeMap, BTreeSet};
use toolchain::{Profile, Target};

fn method(name: &str) -> &'static Method {
    Method::named(name).unwrap()
}

fn is_fence(opcode: &str) -> bool {
    opcode.starts_with("fence.") || opcode.starts_with("membar.")
}

/// Compiles each statement into a kernel of its own, and requires that nothing is left to call and ptxas agrees.
fn assembled(statements: &[String], target: &Target) -> Module {
    let module = Module::compile(statements, 1, target, Profile::Release);
    assert!(!module.ptx.contains("call.uni"), "something was not inlined, or can panic, on {target}");
    tools().assemble(&module.ptx, target.name()).unwrap_or_else(|error| panic!("on {target}: {error:#}"));
    module
}

#[test]
fn every_type_and_method_assembles_wherever_its_lowering_changes() {
    let mut by_target = BTreeMap::<Target, Vec<(&Method, Type)>>::new();
    for (method, ty) in METHODS.iter().flat_map(|method| Type::all().map(move |ty| (method, ty))) {
        let Some(floor) = method.gate(ty, Space::Generic, Scope::Gpu) else { continue };
        // Emulation uses the instruction of a piece or of the integer of the same size, where there is one.
        let parts = [ty.to_string(), format!("[{};2]", ty.element()), format!("u{}", 8 * ty.bytes())];
        let natives = parts.iter().filter_map(|part| method.native_gate(part.parse().ok()?, Space::Global, Scope::Gpu));
        let mut targets = BTreeSet::from_iter(natives.map(|gate| target_at(&gate.and(&floor))));
        targets.insert(target_at(&floor));
        targets.extend((floor.sm < 70).then(|| target("sm_70", 60)));
        for target in targets {
            by_target.entry(target).or_default().push((method, ty));
        }
    }
    by_target.into_par_iter().for_each(|(target, cases)| {
        let statements = cases.iter().enumerate().map(|(index, &(method, ty))| {
            // `Generic` holds the code for global, stack and shared memory.
            let order = method.orders()[index % method.orders().len()];
            let native =
                method.native_gate(ty, Space::Global, Scope::Gpu).is_some_and(|gate| level(&target).meets(&gate));
            let (cell, op) = (Method::cell_type(ty, Space::Global, Scope::Gpu), method.op);
            let claim = format!("const {{ assert!(<{cell} as Supports<op::{op}>>::NATIVE == {native}) }};");
            claim + &method.call(ty, Space::Generic, Scope::Gpu, order).statement()
        });
        assembled(&Vec::from_iter(statements), &target);
    });
}

/// One of each way to emulate, in shared memory so that the vector has no instruction.
const EMULATED: [(&str, &str); 9] = [
    ("fetch_add", "u8"),
    ("swap", "i16"),
    ("compare_exchange", "i8"),
    ("fetch_or", "u8"),
    ("store_and", "u16"),
    ("fetch_nand", "u64"),
    ("fetch_max", "f32"),
    ("store_min", "f64"),
    ("fetch_add", "[f32;4]"),
];

#[test]
fn an_emulation_fences_once_on_each_side_that_its_ordering_needs() {
    let eras = [
        (target("sm_60", 50), ["membar", "membar", "membar"]),
        (target("sm_70", 60), ["fence.sc", "fence.acq_rel", "fence.acq_rel"]),
        (target("sm_90", 86), ["fence.sc", "fence.release", "fence.acquire"]),
    ];
    eras.into_par_iter().for_each(|(target, [seq_cst, release, acquire])| {
        let mut cases = Vec::new();
        for (name, ty) in EMULATED {
            for scope in [Scope::Cta, Scope::Sys] {
                cases.extend(method(name).orders().iter().map(|&order| (method(name), ty, scope, order)));
            }
        }
        let call = |&(method, ty, scope, order): &(&Method, &str, _, _)| {
            method.call(ty.parse().unwrap(), Space::Shared, scope, order).statement()
        };
        let statements = Vec::from_iter(cases.iter().map(call));
        let module = assembled(&statements, &target);
        for (index, &(method, _, scope, order)) in cases.iter().enumerate() {
            let (before, after) = match order {
                Order::Relaxed => (None, None),
                Order::Acquire => (None, Some(acquire)),
                Order::Release => (Some(release), None),
                Order::AcqRel => (Some(release), Some(acquire)),
                _ => (Some(seq_cst), (!method.is_store()).then_some(acquire)),
            };
            let [before, after] =
                [before, after].map(|fence| fence.map(|fence| format!("{fence}.{}", scope.keyword())));
            let (opcodes, context) = (module.accesses(index), format!("{} on {target}", statements[index]));
            let fences = Vec::from_iter(opcodes.iter().copied().filter(|opcode| is_fence(opcode)));
            assert_eq!(fences, Vec::from_iter(before.iter().chain(&after)), "{context}");
            assert_eq!(is_fence(opcodes[0]), before.is_some(), "{context}");
            assert_eq!(module.always_ends_with(index, is_fence), after.is_some(), "{context}");
            let in_scope =
                |opcode: &&str| opcode.contains(&format!(".{}", scope.keyword())) || opcode.starts_with("ld.volatile");
            assert!(opcodes.iter().all(in_scope), "{context}: {opcodes:?}");
        }
    });
}

#[test]
fn a_narrow_scope_widens_to_the_device_for_a_word_that_other_blocks_share() {
    let statements = [Space::Global, Space::SharedCluster, Space::Shared]
        .map(|space| method("fetch_or").call("u8".parse().unwrap(), space, Scope::Cta, Order::Release).statement());
    let module = assembled(&statements, &target("sm_90", 78));
    assert_eq!(module.accesses(0), ["fence.acq_rel.cta", "atom.relaxed.gpu.global.or.b32"]);
    assert_eq!(module.accesses(1), ["fence.acq_rel.cta", "atom.relaxed.gpu.shared::cluster.or.b32"]);
    assert_eq!(module.accesses(2), ["fence.acq_rel.cta", "atom.relaxed.cta.shared.or.b32"]);
}

/// ptxas's loop for such a pair took each half from its own register, and on an H200 the upper sum was wrong.
#[test]
fn a_pair_from_a_wider_value_is_added_whole_in_shared_memory() {
    let add = |ty: &str| method("fetch_add").call(ty.parse().unwrap(), Space::Shared, Scope::Cta, Order::Relaxed);
    let module = assembled(&["[f16;4]", "[bf16;8]"].map(|ty| add(ty).statement()), &target("sm_90", 78));
    for code in tools().disassemble(&tools().assemble(&module.ptx, "sm_90").unwrap()).unwrap().values() {
        assert!(code.has("ATOMS") && code.iter().all(|step| !step.text.contains(".H0_H0")), "{code}");
    }
}

#[test]
fn before_sm_70_a_store_to_shared_memory_is_a_swap() {
    let store =
        |ty: &str, space| method("store").call(ty.parse().unwrap(), space, Scope::Sys, Order::Release).statement();
    let statements = [store("u32", Space::Shared), store("u8", Space::Shared), store("u8", Space::Global)];
    let module = assembled(&statements, &target("sm_32", 40));
    assert_eq!(module.accesses(0), ["membar.sys", "atom.shared.exch.b32"]);
    assert_eq!(module.accesses(1)[..3], ["membar.sys", "ld.volatile.shared.b32", "atom.shared.cas.b32"]);
    assert_eq!(module.accesses(2), ["membar.sys", "st.volatile.global.b8"]);
}

#[test]
fn a_generic_cell_takes_the_space_that_the_compiler_can_see() {
    let statements = [
        "Atomic::<f32>::from_ptr(cell.cast()).store_add(1.0, Relaxed);",
        "static HITS: Atomic<u64> = Atomic::new(0); HITS.store_add(1, Release);",
        "let own = Atomic::new(*input); own.fetch_add(3, SeqCst); warp::store_add(&Atomic::new(1u32), 1); *out = own.load(Acquire);",
        "Atomic::<Packed<f32, 4>>::from_ptr(*input.cast()).store_add(Packed::new([1.0; 4]), Relaxed);",
    ];
    let module = assembled(&statements.map(String::from), &target("sm_90", 81));
    assert_eq!(module.accesses(0), ["red.relaxed.gpu.global.add.f32"]);
    assert_eq!(module.accesses(1), ["red.release.gpu.global.add.u64"]);
    assert_eq!(module.accesses(2), [""; 0], "an atomic on the stack is undefined");
    let unknown = BTreeSet::from_iter(module.accesses(3));
    assert_eq!(unknown, BTreeSet::from(["red.relaxed.gpu.global.add.v4.f32", "red.relaxed.gpu.add.f32"]));
}

#[test]
fn a_warp_uses_the_collectives_that_its_target_has() {
    let statements = [
        "warp::store_add(Atomic::<f32, Gpu, Global>::from_ptr(cell.cast()), *input.cast());",
        "*out.cast() = warp::fetch_add(Atomic::<u64, Cta, Shared>::from_ptr(cell.cast()), *input.cast());",
        "warp::store_add(Atomic::<Packed<half::bf16, 4>>::from_ptr(cell.cast()), *input.cast());",
        "*out.cast() = warp::reduce_min(*input.cast::<i32>(), *cell.cast());",
        "*out.cast() = warp::reduce_max(*input.cast::<f32>(), *cell.cast());",
    ]
    .map(String::from);
    let uses = |module: &Module, index, prefix| module.accesses(index).iter().any(|opcode| opcode.starts_with(prefix));

    let plain = assembled(&statements, &target("sm_70", 60));
    assert_eq!(plain.accesses(0), ["red.relaxed.gpu.global.add.f32"]);
    assert!(uses(&plain, 3, "shfl.sync") && uses(&plain, 3, "vote.sync.ballot"));

    let grouped = assembled(&statements, &target("sm_70", 62));
    assert!((0..3).all(|index| uses(&grouped, index, "match.any") && uses(&grouped, index, "bar.warp.sync")));
    // One barrier before the atomic that serves several lanes, and one after it.
    assert!(grouped.accesses(0).iter().filter(|&&opcode| opcode == "bar.warp.sync").count() >= 2);

    assert_eq!(assembled(&statements, &target("sm_80", 70)).accesses(3), ["redux.sync.min.s32"]);
    assert_eq!(assembled(&statements, &target("sm_100a", 86)).accesses(4), ["redux.sync.max.f32"]);
}

#[test]
fn a_shuffle_adds_one_machine_instruction_for_each_word() {
    let cases = [("u32", 1), ("f32", 1), ("f64", 2), ("*mut u8", 2), ("u128", 4), ("Packed<f32, 4>", 4)];
    let kernels = cases.iter().flat_map(|(ty, _)| {
        ["value", "warp::shuffle_xor(value, 16, !0)"].map(|result| {
            let own = format!("cell.cast::<{ty}>().add(core::arch::nvptx::_thread_idx_x() as usize)");
            format!("let value = *{own}; *{own}.add(32) = {result};")
        })
    });
    let module = assembled(&Vec::from_iter(kernels), &target("sm_90", 78));
    let sass = tools().disassemble(&tools().assemble(&module.ptx, "sm_90").unwrap()).unwrap();
    for (index, (ty, words)) in cases.into_iter().enumerate() {
        let [copy, shuffle] = [2 * index, 2 * index + 1].map(|kernel| &sass[&format!("k{kernel}")]);
        let shuffles = shuffle.iter().filter(|it| it.mnemonic() == "SHFL").count();
        assert!(shuffles == words && shuffle.len() <= copy.len() + words, "{ty}\n{shuffle}");
    }
}
