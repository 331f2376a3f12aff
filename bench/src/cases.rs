//! The table of single operations, from which all three contenders' kernels are written.

use std::sync::LazyLock;

use calls::Method;
use launch::model::Op::{self, *};
use nvptx_atomics_spec::{Gate, Order, Scope, Space, Table, Type};

use crate::kernels::shapes::BURST;
use crate::layout::Layout::{self, Few, InOrder, One};
use crate::source::{Kernel, Shape};

/// One operation, written in each way.
#[derive(Clone, Copy)]
pub struct Row {
    /// `T` stands for each of the `types`.
    name: &'static str,
    types: &'static str,
    pub op: Op,
    /// Rust that uses the result and Rust that does not, the built-ins, and libcu++. Each is a [`Kernel`]'s code, or
    /// only the name of the function or method, or empty if there is no such kernel.
    code: [&'static str; 4],
    shape: Shape,
    pub layouts: &'static [Layout],
    pub operands: Operands,
    /// The most operations on one cell of global memory, in a checked run.
    pub operations_per_cell: usize,
    /// How often a thread repeats its operation.
    pub burst: usize,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Operands {
    Random,
    /// Each is above those before it, so a maximum keeps changing. A second pass over them would change nothing.
    Rising,
    /// A bit to set or a mask that clears one, so about half of them change their cell.
    SetOrClear,
    /// Terms that lie across two of `ExactSum`'s words, and so cost two atomics. This crate's cells are such sums.
    Straddling,
}

const fn row(name: &'static str, types: &'static str, op: Op, code: [&'static str; 4]) -> Row {
    let (shape, layouts, operands) = (Shape::Global, &Layout::ALL, Operands::Random);
    Row { name, types, op, code, shape, layouts, operands, operations_per_cell: 1 << 20, burst: 1 }
}

/// For a lock, or a CAS loop whose cell keeps changing: its time can grow with the square of the threads on a cell.
const fn retrying(row: Row) -> Row {
    Row { operations_per_cell: 1 << 9, ..row }
}

/// Every thread tries to claim an empty slot, as in a hash table.
const CLAIM: &str = "atom::cas(SPACE::ptr(cell), 0, v, Relaxed, SCOPE)";
const FMAX: &str = "LOOP(fmax(old, v))";

#[rustfmt::skip]
const ROWS: &[Row] = &[
    row("add_T",  "u32 u64 f32 f64 f16x2 bf16x2 f32x2 f32x4", Add, ["atom::add", "red::add", "atomicAdd", "fetch_add"]),
    retrying(row("add_T", "f16 bf16", Add, ["atom::add",  "red::add",   "atomicAdd",  ""])),
    row("sub_T",  "u32",              Sub,  ["atom::sub",  "red::sub",   "atomicSub",  "fetch_sub"]),
    row("inc_T",  "u32",              Inc,  ["atom::inc",  "red::inc",   "atomicInc",  ""]),
    row("dec_T",  "u32",              Dec,  ["atom::dec",  "red::dec",   "atomicDec",  ""]),
    row("min_T",  "u32 u64",          Min,  ["atom::umin", "red::umin",  "atomicMin",  "fetch_min"]),
    row("max_T",  "u32 u64",          Max,  ["atom::umax", "red::umax",  "atomicMax",  "fetch_max"]),
    row("min_T",  "i32 i64",          Min,  ["atom::min",  "red::min",   "atomicMin",  "fetch_min"]),
    row("max_T",  "i32 i64",          Max,  ["atom::max",  "red::max",   "atomicMax",  "fetch_max"]),
    row("and_T",  "u32 u64",          And,  ["atom::and",  "red::and",   "atomicAnd",  "fetch_and"]),
    row("or_T",   "u32 u64",          Or,   ["atom::or",   "red::or",    "atomicOr",   "fetch_or"]),
    row("xor_T",  "u32 u64",          Xor,  ["atom::xor",  "red::xor",   "atomicXor",  "fetch_xor"]),
    row("exch_T", "u32 u64 u128 f32", Swap, ["atom::exch", "atom::exch", "atomicExch", "exchange"]),
    row("cas_T",  "u16 u32 u64 u128", Cas,  [CLAIM, CLAIM, "atomicCAS(cell, T(0), v)", "claim"]),
    row("add_T_sys", "u32", Add, ["atom::add(Global::ptr(cell), v, Relaxed, Sys)", "red::add(Global::ptr(cell), v, Relaxed, Sys)",
                                  "atomicAdd_system", "REF(Sys).fetch_add(v, Relaxed)"]),

    row("atomic_add_T",         "u32 f32", Add, ["fetch_add", "store_add", "atomicAdd", "fetch_add"]),
    row("atomic_add_T_acq_rel", "u32", Add, ["atomic(cell).fetch_add(v, AcqRel)", "", "", "REF(Gpu).fetch_add(v, AcqRel)"]),
    row("atomic_add_T_seq_cst", "u32", Add, ["atomic(cell).fetch_add(v, SeqCst)", "", "", "REF(Gpu).fetch_add(v, SeqCst)"]),
    row("atomic_min_T",          "i64",     Min, ["fetch_min", "store_min", "atomicMin",             "fetch_min"]),
    row("atomic_or_T",           "u8",      Or,  ["fetch_or",  "store_or",  "LOOP(old | v)",         "fetch_or"]),
    row("atomic_max_T",          "i16",     Max, ["fetch_max", "",          "LOOP(max(old, v))",     "fetch_max"]),
    row("atomic_max_T",          "f32 f64", Max, ["fetch_max", "",          FMAX,                    "fetch_max"]),
    row("atomic_max_T",          "f16",     Max, ["fetch_max", "store_max", "LOOP(__hmax(old, v))",  ""]),
    retrying(row("atomic_mul_T", "f16",     Mul, ["fetch_mul", "store_mul", "LOOP(__hmul(old, v))",  ""])),
    retrying(row("atomic_add_T", "u8",      Add, ["fetch_add", "",          "LOOP(old + v)",         "fetch_add"])),
    retrying(row("atomic_add_T", "bf16x2",  Add, ["fetch_add", "store_add", "atomicAdd",             ""])),
    retrying(row("atomic_add_at_T", "f16", Add,
        ["", "Atomic::<f16>::from_raw_parts(cells, len as usize).store_add_at(key, v, Relaxed)", "atomicAdd", ""])),
    Row { operands: Operands::SetOrClear, ..retrying(row("atomic_or_and_T", "u8", Or, [
        "if v & v.wrapping_sub(1) == 0 { atomic(cell).fetch_or(v, Relaxed) } else { atomic(cell).fetch_and(v, Relaxed) }", "",
        "LOOP(v & v - 1 ? old & v : old | v)", "v & v - 1 ? REF(Gpu).fetch_and(v, Relaxed) : REF(Gpu).fetch_or(v, Relaxed)"])) },
    Row { operands: Operands::Straddling, ..row("exact_sum_T", "f32", Add,
        ["", "ExactSum::from_ptr(cells.cast::<ExactSum>().add(key)).add(v)", "atomicAdd", ""]) },

    row("warp_add_T", "u32 u64 f32 f64", Add, ["warp::fetch_add", "warp::store_add", "atomicAdd", "fetch_add"]),
    row("warp_max_T", "u32",             Max, ["",                "warp::store_max", "atomicMax", "fetch_max"]),
    row("warp_max_T", "f32",             Max, ["",                "warp::store_max", FMAX,        "fetch_max"]),
    row("warp_increment_T", "u32", Increment,
        ["warp::fetch_increment(atomic(cell))", "", "grouped_increment(cell, key)", "REF(Gpu).fetch_add(1, Relaxed)"]),
    // An f16 counts exactly up to 2,048.
    Row { operations_per_cell: 1 << 10, ..row("warp_add_T", "f16x2", Add, ["", "warp::store_add", "grouped_add(cell, key, v)", ""]) },
    Row { burst: BURST, ..row("warp_burst_T", "f32", Add, ["", "for _ in 0..BURST { warp::store_add(atomic(cell), v) }",
        "REPEAT(atomicAdd(cell, v))", "REPEAT(REF(Gpu).fetch_add(v, Relaxed))"]) },

    Row { layouts: &[One, Few], ..retrying(row("sync_mutex", "u32", Add, [
        "static LOCKS: [sync::Mutex<()>; 32] = [const { sync::Mutex::new(()) }; 32];
         let _guard = LOCKS[key % 32].lock(); cell.replace(cell.read().wrapping_add(v))", "", "",
        "locks[key % 32].permit.acquire(); u32 old = *cell; *cell = old + v; locks[key % 32].permit.release(); return old;"])) },
    Row { shape: Shape::Cooperative, layouts: &[InOrder], burst: BURST, ..row("sync_grid", "u32", Add,
        ["", "static STEP: sync::Barrier = sync::Barrier::new(); STEP.wait_grid()", "cg::this_grid().sync()", ""]) },
];

/// One kernel, on one kind of operands.
pub struct Case {
    /// The kernel's, with `_rising` for such operands.
    pub name: String,
    pub kernel: Kernel,
    pub ty: Type,
    /// For an intrinsic.
    pub gate: Option<Gate>,
    pub row: Row,
}

pub static CASES: LazyLock<Vec<Case>> = LazyLock::new(|| {
    let mut cases = Vec::new();
    for (row, type_name) in ROWS.iter().flat_map(|row| row.types.split(' ').map(move |name| (row, name))) {
        for operands in
            [row.operands].into_iter().chain((row.op == Max && !row.is_native()).then_some(Operands::Rising))
        {
            let variants = [row.shape, Shape::Shared].into_iter().flat_map(|shape| [(shape, true), (shape, false)]);
            cases.extend(
                variants.filter_map(|(shape, returns)| Row { shape, operands, ..*row }.case(type_name, returns)),
            );
        }
    }
    cases
});

impl Row {
    pub fn is_native(&self) -> bool {
        self.code[0].starts_with("atom::")
    }

    /// `None` if the row or the table has no such kernel.
    fn case(self, type_name: &str, returns: bool) -> Option<Case> {
        let spelt = type_name.split_once('x').map_or(type_name.to_owned(), |(element, n)| format!("[{element};{n}]"));
        let (ty, is_shared) = (spelt.parse::<Type>().expect("the table has the type"), self.shape == Shape::Shared);
        let (space, scope) = if is_shared { (Space::Shared, Scope::Cta) } else { (Space::Global, Scope::Gpu) };
        let complete = |code: &str, call: &str| match code {
            "" => None,
            _ if code.contains('(') => Some(code.to_owned()),
            _ => Some(call.replace("NAME", code)),
        };
        let ours = self.code[usize::from(!returns)];
        let call = match ours.split_once("::") {
            Some(("warp", _)) => "NAME(atomic(cell), v)",
            Some(_) => "NAME(SPACE::ptr(cell), v, Relaxed, SCOPE)",
            None => "atomic(cell).NAME(v, Relaxed)",
        };
        let ours = complete(ours, call).filter(|code| !is_shared || code.contains("SPACE"))?;
        let gate = match Table::builtin().function(ours.split('(').next()?).filter(|_| self.is_native()) {
            Some(function) => Some(function.form(Some(ty), Some(space), Some(scope), Some(Order::Relaxed))?.gate()),
            None => None,
        };
        // `atomic_ref` has no halves, vectors or 128 bits.
        let has_ref = ty.elements() == 1 && !ty.needs_half() && ty.bytes() < 16;
        let libcudacxx = complete(self.code[3], "REF(SCOPE).NAME(v, Relaxed)").filter(|_| has_ref);
        let code = [Some(ours), complete(self.code[2], "NAME(cell, v)"), libcudacxx]
            .map(|code| code.unwrap_or_default().replace("SPACE", space.name()).replace("SCOPE", scope.name()));

        let (place, usage) = (if is_shared { "_shared" } else { "" }, if returns { "_used" } else { "_unused" });
        let name =
            self.name.replace('T', type_name) + place + if self.shape == Shape::Cooperative { "" } else { usage };
        let types = [if self.is_native() { ty.rust() } else { Method::value_type(ty) }, type_name.to_owned()];
        let kernel = Kernel { name: name.clone(), types, shape: self.shape, returns, code };
        Some(Case {
            name: name + if self.operands == Operands::Rising { "_rising" } else { "" },
            kernel,
            ty,
            gate,
            row: self,
        })
    }
}
