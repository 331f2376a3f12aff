//! Every arithmetic instruction that the simulator has, as PTX that both it and a GPU can run.

use anyhow::Result;
use fastrand::Rng;
use launch::{Device, Grid};

/// The oldest target, and a pattern whose braces are choices. Each letter after it is the width of an operand: of the `F`irst
/// or the `L`ast type, `W`ide, of 32 bits as `U`, of 16 as `H`, a `B`yte, or a `P`redicate. Any other word stands for itself.
#[rustfmt::skip]
const PATTERNS: &[(u32, &str)] = &[
    (70, "{add,sub,min,max,div,rem,mul.lo,mul.hi}.{u,s}{16,32,64} L L L"), (70, "{add,sub}.sat.s32 L L L"),
    (70, "{mad.lo,mad.hi,sad}.{u,s}{16,32,64} L L L L"), (70, "{mad,mad24}.hi.sat.s32 L L L L"),
    (70, "mul.wide.{u,s}{16,32} W L L"), (70, "mad.wide.{u,s}{16,32} W L L W"), (70, "{abs,neg}.s{16,32,64} L L"),
    (70, "mul24.{lo,hi}.{u,s}32 L L L"), (70, "{mad24.lo,mad24.hi,dp4a.{u,s}32,dp2a.{lo,hi}.{u,s}32}.{u,s}32 L L L L"),
    (70, "{{add,sub}.cc,{addc,subc}{,.cc}}.u{32,64} L L L"), (70, "{mad.{lo,hi}.cc,madc.{lo,hi}{,.cc}}.{u,s}{32,64} L L L L"),
    (70, "{and,or,xor}.b{16,32,64} L L L"), (70, "{not,cnot}.b{16,32,64} L L"), (70, "lop3.b32 L L L L 0xb4"),
    (70, "{shl.b,shr.u,shr.s}{16,32,64} L L U"), (70, "shf.{l,r}.{clamp,wrap}.b32 L L L U"),
    (70, "{popc.b,clz.b,bfind{,.shiftamt}.{u,s}}{32,64} U L"), (70, "brev.b{32,64} L L"), (70, "fns.b32 L L 7 U"),
    (70, "bfe.{u,s}{32,64} L L B B"), (70, "bfi.b{32,64} L L L B B"), (70, "{bmsk.{clamp,wrap}.b,szext.{clamp,wrap}.{u,s}}32 L L U"),
    (70, "prmt.b32{,.f4e,.b4e,.rc8,.ecl,.ecr,.rc16} L L L L"),
    (70, "{add,sub,mul}.{rn,rz,rm,rp}{{,.ftz}{,.sat}.f32,.f64} L L L"), (70, "div.{rn,rz,rm,rp}{{,.ftz}.f32,.f64} L L L"),
    (70, "{fma,mad}.{rn,rz,rm,rp}{{,.ftz}{,.sat}.f32,.f64} L L L L"), (70, "{rcp,sqrt}.{rn,rz,rm,rp}{{,.ftz}.f32,.f64} L L"),
    (70, "{min,max}{{,.ftz}.f32,.f64} L L L"), (70, "{abs,neg}{{,.ftz}.f32,.f64} L L"), (70, "copysign.f{32,64} L L L"),
    (70, "testp.{finite,infinite,number,notanumber,normal,subnormal}.f{32,64} P L"),
    (70, "{{rcp,sqrt,rsqrt,sin,cos,ex2,lg2}.approx{,.ftz}.f32,{rcp,rsqrt}.approx.ftz.f64} L L"), (70, "div.{approx,full}{,.ftz}.f32 L L L"),
    (70, "{add,sub,mul}.rn{,.ftz}{,.sat}.f16{,x2} L L L"), (70, "fma.rn{,.ftz}{,.sat}.f16{,x2} L L L L"),
    (70, "setp.{{eq,ne,lt,le,gt,ge}.{u,s}{16,32,64},{{eq,ne,lt,le,gt,ge}{,u},num,nan}{.f16,{,.ftz}.f32,.f64}} P L L"),
    (70, "setp.lt.{and,or,xor}.s32 P L L P"), (70, "set.{lt,neu}.{u32,f32}.f{32,64} F L L"),
    (70, "selp.b{16,32,64} L L L P"), (70, "slct.b{32,64}.{s32,f32} F F F L"),
    (70, "cvt.{u,s}{16,32,64}.{u,s}{16,32,64} F L"), (70, "cvt.sat.{{u,s}16.{u,s}{32,64},{u,s}32.{u,s}64} F L"),
    (70, "cvt.{rn,rz,rm,rp}.{f{16,32,64}.{u,s}{16,32,64},f16.f32,f16.f64,f32.f64} F L"), (70, "cvt.{f32.f16,f64.f16,f64.f32} F L"),
    (70, "cvt.{rn,rz,rm,rp}i.{{u,s}{16,32,64}.f{16,32,64},f16.f16,f32.f32,f64.f64} F L"), (70, "cvt.{ftz,sat}.f32.f32 F L"),
    (90, "{add.{u,s},{min,max}.{u,s,relu.s}}16x2 L L L"), (90, "{min,max}.relu.s32 L L L"),
    (90, "{add.rn,sub.rn,mul.rn}.bf16{,x2} L L L"), (90, "fma.rn{,.relu}.{f,bf}16{,x2} L L L L"), (90, "{abs,neg}.{f,bf}16{,x2} L L"),
    (90, "{min,max}{,.NaN}{,.xorsign.abs}.{f32,{f,bf}16{,x2}} L L L"),
    (90, "{tanh.approx.{f32,{f,bf}16{,x2}},ex2.approx.{f16,ftz.bf16}{,x2}} L L"),
    (90, "cvt.{rn,rz}{,.relu}{,.satfinite}.{f,bf}16.f32 F L"), (90, "cvt.{rn,rz}{,.relu}.{f,bf}16x2.f32 F L L"),
    (90, "cvt.{f32.bf16,rn.bf16.{s32,u64,f64},rzi.s32.bf16} F L"), (90, "cvt.rn.satfinite{,.relu}.{e4m3,e5m2}x2.f32 H L L"),
    (90, "cvt.rn.satfinite.{e4m3,e5m2}x2.f16x2 H U"), (90, "cvt.rn{,.relu}.f16x2.{e4m3,e5m2}x2 U H"),
    (100, "{add,sub,mul}.{rn,rz,rm,rp}{,.ftz}.f32x2 L L L"), (100, "fma.{rn,rz,rm,rp}{,.ftz}.f32x2 L L L L"),
];
const THREADS: usize = 3072;
const WIDTHS: [u32; 3] = [16, 32, 64];
/// An instruction has up to this many operands.
const OPERANDS: usize = 4;

fn expand(pattern: &str) -> Vec<String> {
    let Some((head, tail)) = pattern.split_once('}') else { return vec![pattern.to_owned()] };
    let (head, choices) = head.rsplit_once('{').expect("the braces are balanced");
    let all = choices.split(',').flat_map(|choice| expand(&format!("{head}{choice}{tail}")));
    Vec::from_iter(std::collections::BTreeSet::from_iter(all))
}

/// The PTX of one instruction, such as `add.u32 L L L`, whose result goes to `r64`.
fn statement(instruction: &str) -> String {
    let mut words = instruction.split(' ');
    let opcode = words.next().unwrap_or_default();
    let width = |part: &str| match part.trim_start_matches(char::is_alphabetic) {
        "16x2" => Some(32),
        "32x2" => Some(64),
        digits => digits.parse().ok().filter(|bits| WIDTHS.contains(bits) && !part.starts_with("rc")),
    };
    let types = Vec::from_iter(opcode.split('.').filter_map(width));
    let widths =
        [("F", types[0]), ("L", types[types.len() - 1]), ("W", 2 * types[0]), ("U", 32), ("H", 16), ("B", 8), ("P", 1)];
    let bits = |letter: &str| widths.iter().find(|(known, _)| *known == letter).map(|&(_, bits)| bits);
    let result = words.next().and_then(bits).expect("the result has a width");
    let operands = words.enumerate().map(|(n, word)| bits(word).map_or(word.to_owned(), |bits| format!("x{bits}_{n}")));
    // A carry comes from, and goes to, instructions of its own.
    let has_carry = opcode.contains("c.") && !opcode.starts_with("popc");
    let (before, after) = if has_carry { ("add.cc.u32 r32, x32_2, x32_3;", "addc.u64 r64, r64, 0;") } else { ("", "") };
    let widen =
        if result == 1 { "selp.u64 r64, 1, 0, r1;".to_owned() } else { format!("cvt.u64.u{result} r64, r{result};") };
    format!("{before} {opcode} r{result}, {}; {widen} {after}", Vec::from_iter(operands).join(", "))
}

/// Each pattern that such a GPU has, with a module that stores each of its instructions' results.
pub fn modules(capability: u32) -> impl Iterator<Item = (String, String)> {
    PATTERNS.iter().filter(move |(sm, _)| *sm <= capability).map(|(sm, pattern)| {
        let version = if *sm < 100 { "8.1" } else { "8.6" };
        let mut ptx = format!(
            ".version {version}\n.target sm_{sm}\n.address_size 64\n.entry all(.param .u64 operands, .param .u64 results) {{
            .reg .b16 r16, x16_<4>; .reg .b32 r32, x32_<4>, x8_<4>; .reg .b64 r64, x64_<4>, from, to; .reg .pred r1, x1_<4>;
            mov.u32 r32, %ctaid.x; mov.u32 x32_0, %tid.x; mad.lo.u32 r32, r32, 128, x32_0; ld.param.u64 from, [operands];
            mad.wide.u32 from, r32, 96, from; ld.param.u64 to, [results]; mad.wide.u32 to, r32, 8, to;\n"
        );
        for (word, (bits, n)) in WIDTHS.into_iter().flat_map(|bits| (0..OPERANDS).map(move |n| (bits, n))).enumerate() {
            ptx += &format!("ld.b{bits} x{bits}_{n}, [from+{}]; setp.lt.s{bits} x1_{n}, x{bits}_{n}, 0;\n", 8 * word);
        }
        ptx.extend((0..OPERANDS).map(|n| format!("and.b32 x8_{n}, x32_{n}, 255;\n")));
        for (number, instruction) in expand(pattern).iter().enumerate() {
            ptx += &format!("{} st.u64 [to+{}], r64;\n", statement(instruction), 8 * THREADS * number);
        }
        (pattern.to_string(), ptx + "ret;\n}\n")
    })
}

/// A thread's operands of each width. The first threads have every pair of edge values, and the others random bits.
fn operands(thread: usize) -> impl Iterator<Item = u64> {
    let mut rng = Rng::with_seed(thread as u64);
    // Each width with the exponent's lowest bit in each of its formats.
    [(16, [10, 7]), (32, [23, 26]), (64, [52, 52])].into_iter().flat_map(move |(bits, fractions)| {
        let sign = 1u64 << (bits - 1);
        let floats = fractions.map(|at| {
            let (normal, infinity) = (1 << at, sign - (1 << at));
            let one = (infinity / 2) & infinity;
            [normal - 1, normal, normal + 1, one - 2, one, one + 1, infinity - 1, infinity, infinity + 1]
        });
        let positive = [&[0, 1, 7, 31, 32, sign - 1][..], floats.as_flattened()].concat();
        let edges = Vec::from_iter(positive.into_iter().flat_map(|value| [value, value | sign]));
        let picks = [thread, thread / edges.len(), rng.usize(..), rng.usize(..)];
        let is_edge = thread < edges.len().pow(2);
        picks.map(|pick| if is_edge { edges[pick % edges.len()] } else { rng.u64(..) >> (64 - bits) })
    })
}

/// The results of every thread, for one instruction after another.
pub fn run(device: &Device, pattern: &str, ptx: &str) -> Result<Vec<u64>> {
    let (stream, program) = (&device.stream, device.load(ptx)?);
    let operands = stream.clone_htod(&Vec::from_iter((0..THREADS).flat_map(operands)))?;
    let results = stream.alloc_zeros::<u64>(THREADS * expand(pattern).len())?;
    let arguments = [&operands, &results].map(|buffer| device.address(buffer, 0));
    // SAFETY: both buffers are as long as the module's accesses.
    unsafe { device.launch(&program, "all", Grid::new(THREADS as u32 / 128, 128), &arguments) }?;
    device.finish()?;
    Ok(stream.clone_dtoh(&results)?)
}

/// Whether the manual leaves it open which of two `results` an instruction gives.
fn is_open(instruction: &str, operands: &[u64], results: [u64; 2]) -> bool {
    let parts = Vec::from_iter(instruction.split([' ', '.']));
    let ty = parts[1..].iter().find(|part| part.ends_with(char::is_numeric)).copied().unwrap_or_default();
    let (bits, infinity) = match ty.trim_end_matches("x2") {
        "f16" => (16, 0x7c00),
        "bf16" => (16, 0x7f80),
        "f32" => (32, f32::INFINITY.to_bits().into()),
        "f64" => (64, f64::INFINITY.to_bits()),
        _ => {
            let Some(width) = WIDTHS.iter().position(|bits| ty.ends_with(&bits.to_string())) else { return false };
            let [a, b] = [0, 1].map(|n| (operands[OPERANDS * width + n] << (64 - WIDTHS[width])) as i64);
            let is_signed = ty.starts_with('s');
            return parts[0] == "div" && (b == 0 || is_signed && a == i64::MIN)
                || parts[0] == "rem" && (b == 0 || is_signed && a | b < 0)
                || parts[0] == "fns" && operands[OPERANDS + 2] == 1 << 31;
        }
    };
    let are_alike = |shift: u32| {
        let [a, b] = results.map(|result| result >> shift & u64::MAX >> (64 - bits));
        a == b || [a, b].iter().all(|value| value & !(1 << (bits - 1)) > infinity)
    };
    parts.contains(&"approx") || parts.contains(&"full") || (0..64).step_by(bits as usize).all(are_alike)
}

/// For each instruction on which the two differ: whether the manual lets them, and one case.
pub fn differences(pattern: &str, simulated: &[u64], found: &[u64]) -> Vec<(bool, String)> {
    let describe = |(instruction, (simulated, found)): (String, (&[u64], &[u64]))| {
        let case = |n: usize| (Vec::from_iter(operands(n)), [found[n], simulated[n]]);
        let cases = (0..THREADS).filter(|&n| simulated[n] != found[n]).map(case);
        let cases =
            Vec::from_iter(cases.map(|(given, results)| (is_open(&instruction, &given, results), given, results)));
        let (is_open, operands, [found, simulated]) = cases.iter().min_by_key(|case| case.0)?;
        let (count, operands) = (cases.len(), Vec::from_iter(operands.chunks(OPERANDS)));
        let case = format!("It gives {found:#x}, and {simulated:#x} on the simulator, for {operands:x?}");
        Some((*is_open, format!("`{instruction}` differs in {count} cases. {case}")))
    };
    expand(pattern).into_iter().zip(simulated.chunks(THREADS).zip(found.chunks(THREADS))).filter_map(describe).collect()
}

#[test]
fn only_what_the_manual_leaves_open_may_differ() {
    let open = |instruction, divisor, results| is_open(instruction, &[7, divisor, 0, 0].repeat(3), results);
    assert!(open("neg.f32 L L", 1, [0x7fff_ffff, 0xff80_0001]) && !open("neg.f32 L L", 1, [0x7fff_ffff, 0xff80_0000]));
    let pair = |other| open("abs.f16x2 L L", 1, [0x7fff_0001, other]);
    assert!(pair(0x7c01_0001) && !pair(0x7c01_0002) && open("ex2.approx.f32 L L", 1, [0, 1]));
    assert!(open("div.u32 L L L", 0, [0, 1]) && !open("div.u32 L L L", 2, [0, 1]) && !open("add.u32 L L L", 0, [0, 1]));
}

#[test]
fn ptxas_and_the_simulator_take_every_instruction_and_a_wrong_one_shows() -> Result<()> {
    let (device, tools) = (Device::open(true)?, toolchain::Toolchain::pinned()?);
    for (pattern, ptx) in modules(100) {
        tools.assemble(&ptx, "sm_100")?;
        let results = run(&device, &pattern, &ptx)?;
        assert!(results.chunks(THREADS).all(|results| results.iter().any(|it| *it != results[0])), "{pattern}");
        if ptx.contains("fma.rz.f64") {
            let planted =
                differences(&pattern, &results, &run(&device, &pattern, &ptx.replace("fma.rz.f64", "fma.rn.f64"))?);
            assert!(matches!(&planted[..], [(false, text)] if text.starts_with("`fma.rz.f64")), "{planted:?}");
        }
    }
    Ok(())
}
