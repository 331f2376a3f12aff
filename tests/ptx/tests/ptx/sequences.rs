//! The exact instructions of each ordering. `UPDATE_EXPECT=1` rewrites the snapshots; check them against
//! `docs/memory-model.md`.

use crate::{
    emitted::{Module, tools},
    targets::target,
};
use calls::{Method, PRELUDE, kernel};
use expect_test::expect_file;
use nvptx_atomics_spec::{Order, Scope, Space, Table};
use toolchain::{Profile, Target};

/// Each call beside its opcodes.
fn listing(calls: &[calls::Call], target: &Target, profile: Profile) -> Vec<(String, String)> {
    let module = Module::compile(&Vec::from_iter(calls.iter().map(calls::Call::statement)), 1, target, profile);
    tools().assemble(&module.ptx, target.name()).unwrap();
    calls.iter().enumerate().map(|(index, call)| (call.expression.clone(), module.accesses(index).join("; "))).collect()
}

#[test]
fn each_ordering_has_its_sequence() {
    let table = Table::builtin();
    let forms =
        ["ld", "st", "atom::add", "atom::cas", "red::add", "fence", "membar"].map(|path| table.function(path).unwrap());
    let forms = forms.iter().flat_map(|function| function.forms()).filter(|form| {
        form.row.ty.is_none_or(|ty| ty.to_string() == "u32")
            && form.space.is_none_or(|space| space == Space::Global)
            && form.scope != Some(Scope::Cluster)
    });
    let forms = Vec::from_iter(forms);
    let calls = Vec::from_iter(forms.iter().map(calls::intrinsic));
    for target in [target("sm_60", 50), target("sm_90", 78), target("sm_90", 86)] {
        let listed = listing(&calls, &target, Profile::Release);
        let lines = forms.iter().zip(&listed).map(|(form, (_, opcodes))| {
            let order = form.order.map_or("", Order::name);
            format!("{:<10} {:<4} {order:<8} {opcodes}\n", form.function.path(), form.scope.unwrap())
        });
        expect_file![format!("snapshots/{target}.txt")].assert_eq(&String::from_iter(lines));

        // A native method is its intrinsic.
        for (name, path) in [("load", "ld"), ("store", "st"), ("fetch_add", "atom::add"), ("store_add", "red::add")] {
            let method = Method::named(name).unwrap();
            let own = Vec::from_iter(forms.iter().zip(&listed).filter(|(form, _)| form.function.path() == path));
            let calls = own.iter().map(|(form, _)| {
                method.call(form.row.ty.unwrap(), Space::Generic, form.scope.unwrap(), form.order.unwrap())
            });
            for ((call, opcodes), (_, (_, expected))) in
                listing(&Vec::from_iter(calls), &target, Profile::Release).iter().zip(own)
            {
                assert_eq!(opcodes, expected, "{call} on {target}");
            }
        }
    }
}

fn opcodes(statements: &[&str], target: &Target) -> Vec<String> {
    let module =
        Module::compile(&Vec::from_iter(statements.iter().map(|it| it.to_string())), 1, target, Profile::Release);
    (0..statements.len()).map(|index| module.accesses(index).join("; ")).collect()
}

#[test]
fn a_compare_exchange_takes_the_join_of_its_orderings() {
    let cases = [
        ("Relaxed, Relaxed", "atom.relaxed"),
        ("Relaxed, Acquire", "atom.acquire"),
        ("Release, Relaxed", "atom.release"),
        ("Release, Acquire", "atom.acq_rel"),
        ("AcqRel, Relaxed", "atom.acq_rel"),
        ("Release, SeqCst", "fence.sc.gpu; atom.acquire"),
        ("SeqCst, Acquire", "fence.sc.gpu; atom.acquire"),
        ("core::sync::atomic::Ordering::Release, core::sync::atomic::Ordering::Acquire", "atom.acq_rel"),
    ];
    let statements =
        cases.map(|(orders, _)| format!("Atomic::<u32>::from_ptr(cell.cast()).compare_exchange(0, 1, {orders});"));
    let found = opcodes(&statements.each_ref().map(String::as_str), &target("sm_90", 78));
    assert_eq!(found, cases.map(|(_, start)| format!("{start}.gpu.global.cas.b32")));
}

#[test]
fn the_attribute_emits_what_it_declares() {
    let declared = |defaults: &str, op: &str, result: &str| {
        format!(
            "#[nvptx_atomics({defaults})] #[op({op})] unsafe fn f(p: *mut u32, v: u32) {result}; f(cell.cast(), 1);"
        )
    };
    let statements = [
        declared("", "add", "-> u32"),
        declared("", "add", ""),
        declared("space = shared, scope = cta, order = release", "umax", ""),
        declared("space = shared, scope = cta", "exch, space = global, scope = sys, order = acq_rel", "-> u32"),
        "#[nvptx_atomics(space = global, scope = sys, order = seq_cst)] ".to_owned()
            + &declared("requires(sm_80), scope = cta", "xor", "-> u32"),
    ];
    let expected = [
        "atom.relaxed.gpu.add.u32",
        "red.relaxed.gpu.add.u32",
        "red.release.cta.shared.max.u32",
        "atom.acq_rel.sys.global.exch.b32",
        "fence.sc.cta; atom.acquire.cta.global.xor.b32",
    ];
    assert_eq!(opcodes(&statements.each_ref().map(String::as_str), &target("sm_90", 78)), expected);
}

#[test]
fn a_plain_load_is_not_reused_across_an_acquire() {
    let between = [
        ("", 1),
        ("ld(cell.cast::<u32>(), Acquire, Gpu);", 2),
        ("atom::exch(Global::ptr(cell.cast::<u32>()), 1, Acquire, Gpu);", 2),
        ("fence(Acquire, Gpu);", 2),
        ("Atomic::<u8>::from_ptr(cell).fetch_or(1, Acquire);", 2),
    ];
    for (statement, loads) in between {
        let body =
            format!("let data = input.cast::<u64>(); let first = *data; {statement} *out.cast() = first * *data;");
        let ptx = tools()
            .compile(&(PRELUDE.to_owned() + &kernel("k", &body)), &target("sm_90", 78), Profile::Release)
            .unwrap();
        assert_eq!(ptx.matches("ld.global.b64").count(), loads, "{statement}\n{ptx}");
    }
}

#[test]
fn a_debug_build_emits_only_the_chosen_form() {
    let body = "atom::add(Global::ptr(cell.cast::<u32>()), 1, SeqCst, Sys); Atomic::<i64, Cta, Shared>::from_ptr(cell.cast()).store_max(1, Release);";
    let target = target("sm_90", 78);
    let module = Module::compile(&[body.to_owned()], 1, &target, Profile::Debug);
    assert_eq!(
        module.accesses(0),
        ["fence.sc.sys", "atom.acquire.sys.global.add.u32", "red.release.cta.shared.max.s64"]
    );
    tools().assemble(&module.ptx, target.name()).unwrap();
}

/// Constant operands show in the PTX which register each one reaches.
#[test]
fn operands_reach_their_places() {
    let body = "
        *out.cast() = atom::cas(Shared::ptr(cell.cast::<u32>()), 11, 22, Relaxed, Cta);
        *out.cast() = atom::cas(Global::ptr(cell.cast::<u128>()), 2 << 64 | 1, 4 << 64 | 3, Relaxed, Gpu);
        *out.cast() = atom::sub(Global::ptr(cell.cast::<[f32; 4]>()), [1.0, 2.0, 4.0, 8.0], Relaxed, Gpu);
        red::sub(cell.cast::<i64>(), 5, Relaxed, Gpu);
        red::fmax(Global::ptr(cell.cast()), [half::f16::from_bits(1), half::f16::from_bits(2)], Relaxed, Gpu);
        *out.cast() = ld(cell.cast::<i8>(), Relaxed, Gpu);
        *out.cast() = redux::add(33u32, 44);
        let policy = createpolicy::range::evict_last(Global::ptr(cell), 55, 66);
        cache_hint::st(Global::ptr(cell), 77, policy, Relaxed, Gpu);
        red_async::add(mapa(Shared::ptr(cell.cast::<u32>()), 1), 88, mapa(Shared::ptr(out.cast()), 1));
        *out.cast() = block::all_named(2, 96, true);
        *out.cast() = mbarrier::try_wait_for_parity(Shared::ptr(cell.cast::<u64>()), true, 99, Acquire, Cta);
        red_bulk::add(Global::ptr(cell.cast::<u32>()), Shared::ptr(out.cast()), 32);
        red_bulk::wait::<3>();";
    let ptx =
        tools().compile(&(PRELUDE.to_owned() + &kernel("k", body)), &target("sm_90", 83), Profile::Release).unwrap();
    let code = ptx.lines().skip_while(|line| !line.contains("ld.param")).map(str::trim);
    let code = code.filter(|line| !line.is_empty() && !line.starts_with("//"));
    let code = code.map(|line| Vec::from_iter(line.split_whitespace()).join(" ") + "\n");
    expect_file!["snapshots/operands.txt"].assert_eq(&String::from_iter(code));
}
