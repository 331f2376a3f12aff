//! Arithmetic against ptxas, which works an instruction out for itself when its operands are constants.
//!
//! Each case becomes a store that runs only if ptxas's result differs from the simulator's. So the store vanishes
//! where they agree, stays where they do not, and keeps its condition where ptxas has left the work to the GPU.

use std::collections::BTreeSet;

use toolchain::Toolchain;

use crate::support::Instruction;

const INTEGERS: [u64; 13] =
    [0, 1, 7, 31, 32, 0x8000, 0x00c0_0123, 0x7fff_ffff, 0x8000_0000, 0x9e37_79b9_7f4a_7c15, 1 << 63, !6, !0];
const FLOATS: [f64; 13] =
    [0.0, -0.0, 1.0, -2.5, 0.1, 1e-40, -1e-310, 3e38, 65520.0, -3e9, 1e19, f64::INFINITY, f64::NAN];
const ROWS: usize = 13;

struct Form {
    text: String,
    result: u32,
    operands: Vec<u32>,
    rows: Vec<[u64; 4]>,
}

/// `signature` has the types of the result and of the operands, such as `b32 f64 f64`.
fn form(name: &str, signature: &str) -> Form {
    let types: Vec<_> = signature.split(' ').collect();
    let bits = |ty: &str| ty[1..].parse().unwrap();
    let value = |ty: &str, index: usize| match ty {
        "f16" => half::f16::from_f64(FLOATS[index]).to_bits().into(),
        "f32" => (FLOATS[index] as f32).to_bits().into(),
        "f64" => FLOATS[index].to_bits(),
        _ => INTEGERS[index] & u64::MAX >> (64 - bits(ty)),
    };
    // Each operand takes every value once, in an order of its own that changes from one form to the next.
    let start = name.bytes().map(usize::from).sum::<usize>();
    let row = |row: usize| {
        std::array::from_fn(|at| types.get(at + 1).map_or(0, |ty| value(ty, (row * (2 * at + 1) + at * start) % ROWS)))
    };
    let text = format!("{name} {}", NAMES[..types.len()].join(", "));
    let operands = types[1..].iter().map(|ty| bits(ty)).collect();
    Form { text, result: bits(types[0]), operands, rows: (0..ROWS).map(row).collect() }
}

const NAMES: [&str; 5] = ["%d", "%a", "%b", "%c", "%e"];

/// Those that ptxas works out. It gets `sub.sat.s32` wrong for `0 - i32::MIN`, though the code that it makes is right.
fn forms() -> Vec<Form> {
    let families = [
        ("b32 b32", "abs.s32 neg.s32 not.b32 cnot.b32 popc.b32 clz.b32 brev.b32 bfind.u32 bfind.shiftamt.s32"),
        ("b32 b32", "cvt.sat.u8.s32 cvt.sat.s16.u32 cvt.sat.u32.s32 cvt.s32.s8"),
        ("b32 b64", "popc.b64 clz.b64 bfind.s64 cvt.sat.s32.s64 cvt.sat.u32.u64"),
        ("b32 b32 b32", "add.sat.s32 mul.hi.s32 mul.hi.u32 mul24.lo.s32 mul24.hi.s32 mul24.hi.u32 min.s32 max.u32"),
        ("b32 b32 b32", "shl.b32 shr.u32 shr.s32 szext.clamp.s32 szext.wrap.s32 set.lt.u32.s32 set.hs.f32.u32"),
        ("b64 b64 b64", "mul.lo.s64 min.s64"),
        ("b64 b64 b32", "shl.b64 shr.s64"),
        (
            "b32 b32 b32 b32",
            "mad24.lo.u32 mad24.hi.sat.s32 slct.b32.s32 bfe.u32 bfe.s32 shf.l.clamp.b32 shf.r.wrap.b32",
        ),
        ("b64 b32 b32 b64", "mad.wide.s32 mad.wide.u32"),
        ("b32 b32 b32 b32 b32", "bfi.b32"),
        ("f32 f32", "abs.ftz.f32 neg.ftz.f32 cvt.sat.f32.f32 cvt.rni.f32.f32 cvt.rpi.ftz.f32.f32"),
        ("f32 f32 f32", "add.f32 mul.ftz.f32 add.sat.f32 min.f32 max.ftz.f32 set.ltu.f32.f32 set.ne.ftz.f32.f32"),
        ("f64 f64", "abs.f64 neg.f64 cvt.rzi.f64.f64 cvt.sat.f64.f64"),
        ("f64 f64 f64", "add.f64 mul.f64 min.f64 max.f64"),
        ("b32 f32", "cvt.rzi.s32.f32 cvt.rni.u32.f32"),
        ("b16 f32", "cvt.rn.f16.f32 cvt.rn.bf16.f32"),
        ("b64 f32", "cvt.rzi.s64.f32 cvt.rzi.u64.f32 cvt.f64.f32 cvt.ftz.f64.f32"),
        ("b32 f64", "cvt.rzi.s32.f64 cvt.rni.u32.f64 cvt.rn.f32.f64"),
        ("b64 f64", "cvt.rzi.s64.f64 cvt.rzi.u64.f64"),
        ("b32 f16", "cvt.f32.f16 cvt.rzi.s32.f16"),
        ("f32 b32", "cvt.rn.f32.s32"),
    ];
    families.into_iter().flat_map(|(signature, names)| names.split(' ').map(|name| form(name, signature))).collect()
}

/// A kernel that stores to word `row + 1` of its argument where `form` does not give that row of `results`.
fn comparison(name: &str, form: &Form, results: &[u64]) -> String {
    let registers = NAMES.iter().zip([&form.result].into_iter().chain(&form.operands));
    let mut body: String = registers.map(|(name, bits)| format!(".reg .b{bits} {name};")).collect();
    for (row, (operands, result)) in form.rows.iter().zip(results).enumerate() {
        for ((name, bits), value) in NAMES[1..].iter().zip(&form.operands).zip(operands) {
            body += &format!("mov.b{bits} {name}, {value:#x};");
        }
        let (text, bits, offset) = (&form.text, form.result, 4 * (row + 1));
        body +=
            &format!("{text}; setp.ne.b{bits} %p, %d, {result:#x}; @%p st.volatile.global.u32 [%out+{offset}], 0;\n");
    }
    // Without a store to word 0 after them, the last row's condition would become an exit.
    body += "st.volatile.global.u32 [%out], 0;";
    format!(".entry {name}(.param .u64 out) {{ .reg .pred %p; .reg .b64 %out; ld.param.u64 %out, [out]; {body} }}\n")
}

#[test]
fn ptxas_gives_the_same_values() {
    let (forms, tools) = (forms(), Toolchain::pinned().unwrap());
    let run = |form: &Form| Instruction::new(&form.text, form.result, &form.operands).on(&form.rows);
    let results: Vec<_> = forms.iter().map(run).collect();
    let mut ptx = ".version 8.6\n.target sm_90\n.address_size 64\n".to_owned();
    ptx.extend((0..forms.len()).map(|index| comparison(&format!("k{index}"), &forms[index], &results[index])));
    ptx += &comparison("planted", &forms[0], &results[0].iter().map(|result| result ^ 1).collect::<Vec<_>>());
    let kernels = tools.disassemble(&tools.assemble(&ptx, "sm_90").unwrap()).unwrap();

    // The rows whose stores have a condition, and those whose stores have none.
    let stores = |name: &str| -> (BTreeSet<_>, BTreeSet<_>) {
        let stores = kernels[name].iter().filter(|instruction| instruction.mnemonic() == "STG");
        let (open, differing): (Vec<_>, Vec<_>) = stores.partition(|store| store.text.starts_with('@'));
        let row = |text: &str| usize::from_str_radix(text.split("+0x").nth(1)?.split(']').next()?, 16).ok();
        let rows = |stores: Vec<&toolchain::Instruction>| {
            stores.iter().filter_map(|store| Some(row(&store.text)? / 4 - 1)).collect()
        };
        (rows(open), rows(differing))
    };
    assert_eq!(stores("planted").1.len(), ROWS);
    let mut disagreements = Vec::new();
    for (index, (form, results)) in forms.iter().zip(&results).enumerate() {
        let (open, differing) = stores(&format!("k{index}"));
        assert!(open.len() + 4 < ROWS, "ptxas hardly works out `{}`", form.text);
        let describe = |row: usize| format!("`{}` of {:x?} is not {:#x}", form.text, form.rows[row], results[row]);
        disagreements.extend(differing.into_iter().map(describe));
    }
    assert!(disagreements.is_empty(), "{}", disagreements.join("\n"));
}
