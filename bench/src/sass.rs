//! The machine code of the benchmark's kernels, and of some that are only compiled, beside that of CUDA C++.

use anyhow::Result;
use toolchain::Sass;

use crate::cases::CASES;
use crate::ptx::{BUILTIN, LIBCUDACXX, OURS, Ptx};
use crate::source::{Kernel, Shape};
use crate::whole;

/// One kernel, written in several ways.
pub struct Row {
    pub name: &'static str,
    /// Each way's name, and its code if it has the kernel.
    pub ways: Vec<(&'static str, Option<Sass>)>,
}

impl Row {
    pub fn code(&self, way: &str) -> Option<&Sass> {
        self.ways.iter().find(|(name, _)| *name == way)?.1.as_ref()
    }
}

/// A row's name, and the kernel that calls the intrinsic. With `atomic_` before that, it is the kernel of `Atomic`.
#[rustfmt::skip]
const OPERATIONS: [(&str, &str); 12] = [
    ("u32 add", "add_u32_used"), ("u32 add, AcqRel", "add_u32_acq_rel_used"), ("u32 add, SeqCst", "add_u32_seq_cst_used"),
    ("u32 add, unused", "add_u32_unused"), ("f32 add", "add_f32_used"), ("f32 add, unused", "add_f32_unused"),
    ("i64 min", "min_i64_used"), ("u8 or", "or_u8_used"), ("u8 add", "add_u8_used"), ("i16 max", "max_i16_used"),
    ("f32 max", "max_f32_used"), ("f64 max", "max_f64_used"),
];

/// A row's name, and its kernel.
#[rustfmt::skip]
const UPDATES: [(&str, &str); 7] = [
    ("bf16 pair add, sm_80", "atomic_add_bf16x2_unused"), ("f16 max", "atomic_max_f16_unused"),
    ("f16 multiply", "atomic_mul_f16_unused"), ("f16 pair warp::store_add", "warp_add_f16x2_unused"),
    ("warp::fetch_increment", "warp_increment_u32_used"), ("Mutex", "sync_mutex_used"), ("Barrier::wait_grid", "sync_grid"),
];

const ARRIVE_AND_WAIT: &str = "let bar = Shared::ptr(bins.cast::<u64>());
    if thread::idx().x == 0 { mbarrier::init(bar, len) }
    block::sync(); *cell = v; mbarrier::wait(bar, mbarrier::arrive(bar, Release, Cta), Acquire, Cta); *cells";

/// What is only compiled: a row's name, the type, and each contender's code.
#[rustfmt::skip]
const JOBS: [(&str, &str, [&str; 3]); 7] = [
    ("f16 store_add_at", "f16", [
        "if key < len as usize { Atomic::<f16>::from_raw_parts(cells, len as usize).store_add_at(key, v, Relaxed) }",
        "if (key >= len) return; bool is_upper = size_t(cell) % 4; f16 zero = __ushort_as_half(0);
         if (key == (is_upper ? 0 : len - 1)) atomicAdd(cell, v);
         else atomicAdd((f16x2*)(cell - is_upper), is_upper ? f16x2(zero, v) : f16x2(v, zero));", ""]),
    ("block::sync", "u32", ["*cell = v; block::sync(); *cells", "*cell = v; __syncthreads(); return *cells;", ""]),
    ("cluster::sync", "u32", ["*cell = v; cluster::sync(); *cells", "*cell = v; cg::this_cluster().sync(); return *cells;", ""]),
    ("mbarrier arrive and wait", "u64", [ARRIVE_AND_WAIT, "",
        "__shared__ cuda::barrier<Cta> bar; if (threadIdx.x == 0) init(&bar, len);
         __syncthreads(); *cell = v; bar.arrive_and_wait(); return *cells;"]),
    ("mbarrier, beside cuda::ptx", "u64", [ARRIVE_AND_WAIT, "",
        "__shared__ uint64_t bar; if (threadIdx.x == 0) cuda::ptx::mbarrier_init(&bar, len);
         __syncthreads(); *cell = v; uint64_t phase = cuda::ptx::mbarrier_arrive(&bar);
         while (!cuda::ptx::mbarrier_try_wait(&bar, phase)); return *cells;"]),
    ("Semaphore", "u32", ["let slots = <sync::Semaphore>::from_ptr(out.cast()); slots.acquire(); *cell = v; slots.release()", "",
        "auto slots = (cuda::counting_semaphore<Gpu, INT_MAX>*)out; slots->acquire(); *cell = v; slots->release();"]),
    ("Latch", "u32", ["let done = <sync::Latch>::from_ptr(cells.cast()); *cell = v; done.arrive(len); done.wait(len); *cells.add(2)", "",
        "*cell = v; ((cuda::latch<Gpu>*)cells)->arrive_and_wait(); return cells[2];"]),
];

/// A row's name, a type with `#[derive(Value)]`, and the integer of its size.
const DERIVED: [(&str, &str, &str); 4] = [
    ("enum of 4 bytes", "Status", "u32"),
    ("struct of 4 bytes", "Colour", "u32"),
    ("struct of 8 bytes", "Tile", "u64"),
    ("struct of 16 bytes", "Tagged", "u128"),
];

const EVERY_ACCESS: &str = "let cell = atomic(cell);
    let (Ok(old) | Err(old)) = cell.compare_exchange(cell.load(Acquire), v, AcqRel, Acquire);
    cell.store(v, Release); cell.swap(old, Relaxed)";

/// The kernels of the rows.
fn kernels() -> Vec<Kernel> {
    let named = |name: &str| CASES.iter().find(|case| case.name == name).map(|case| case.kernel.clone());
    let mut kernels = Vec::from_iter(OPERATIONS.iter().chain(&UPDATES).filter_map(|(_, name)| named(name)));
    for generic in OPERATIONS.iter().filter_map(|(_, name)| named(&format!("atomic_{name}"))) {
        let code = generic.code[OURS].replace("atomic(", "Atomic::<_, Gpu, Global>::from_ptr(");
        let (name, code) = (generic.name.replace("atomic", "global"), [code, String::new(), String::new()]);
        kernels.extend([Kernel { name, code, ..generic.clone() }, generic]);
    }
    let jobs = JOBS.iter().enumerate().map(|(number, &(_, ty, code))| (format!("job_{number}"), ty, code));
    let accesses = ["u32", "u64", "u128"].into_iter().chain(DERIVED.map(|(_, ty, _)| ty));
    for (name, ty, code) in jobs.chain(accesses.map(|ty| (format!("access_{ty}"), ty, [EVERY_ACCESS, "", ""]))) {
        let returns = code[OURS] == EVERY_ACCESS || code[OURS].contains("*cells");
        let (types, code) = ([ty; 2].map(String::from), code.map(String::from));
        kernels.push(Kernel { name, types, shape: Shape::Global, returns, code });
    }
    kernels
}

/// Compiles every row, for sm_90 unless its name says otherwise.
pub fn compare() -> Result<Vec<Row>> {
    let kernels = kernels();
    let (sm_80, sm_90) = rayon::join(
        || Ptx::of("sass", 80, kernels.iter().filter(|it| it.name == UPDATES[0].1))?.machine_code("sm_80"),
        || Ptx::of("sass", 90, &kernels)?.machine_code("sm_90"),
    );
    let (sm_80, sm_90) = (sm_80?, sm_90?);
    let code =
        |contender: usize, prefix: &str, kernel: &str| sm_90[contender].get(&format!("{prefix}{kernel}")).cloned();
    let pair = |name: &'static str, kernel: &str, label| {
        let code =
            |contender: usize| if name.ends_with("sm_80") { &sm_80 } else { &sm_90 }[contender].get(kernel).cloned();
        Row { name, ways: vec![("CUDA C++", code(BUILTIN).or(code(LIBCUDACXX))), (label, code(OURS))] }
    };

    let mut rows = Vec::from_iter(OPERATIONS.map(|(name, kernel)| {
        let ways = [
            ("libcu++", LIBCUDACXX, "atomic_"),
            ("built-in", BUILTIN, ""),
            ("intrinsic", OURS, ""),
            ("Atomic, Global", OURS, "global_"),
            ("Atomic, Generic", OURS, "atomic_"),
        ];
        Row { name, ways: ways.map(|(way, contender, prefix)| (way, code(contender, prefix, kernel))).into() }
    }));
    rows.extend(UPDATES.map(|(name, kernel)| pair(name, kernel, "nvptx-atomics")));
    rows.extend(JOBS.iter().enumerate().map(|(number, job)| pair(job.0, &format!("job_{number}"), "nvptx-atomics")));
    rows.extend(DERIVED.map(|(name, derived, integer)| Row {
        name,
        ways: vec![("integer", code(OURS, "access_", integer)), ("derived", code(OURS, "access_", derived))],
    }));
    rows.extend(whole::KERNELS.map(|(kernel, name, _)| pair(name, kernel, "nvptx-kernel")));
    Ok(rows)
}

/// The atomic instructions of `code`, such as `ATOMG.E.ADD.STRONG.GPU`.
pub fn atomics(code: &Sass) -> Vec<&str> {
    let atomic = |mnemonic: &str| mnemonic.starts_with("ATOM") || ["RED", "REDG"].contains(&mnemonic);
    let steps = code.iter().filter(|step| atomic(step.mnemonic()));
    steps.map(|step| step.opcode()).collect()
}

/// Markdown tables of each kernel's length, first atomic, and whether it holds a loop.
pub fn tables(rows: &[Row]) -> String {
    let describe = |code: &Sass| {
        let first = atomics(code).first().and_then(|opcode| opcode.split('.').next());
        let first = first.map_or(String::new(), |mnemonic| format!(" {mnemonic}"));
        format!("{}{first}{}", code.len(), if code.loops() { ", loop" } else { "" })
    };
    let header = |row: &Row| Vec::from_iter(["operation"].into_iter().chain(row.ways.iter().map(|way| way.0)));
    let table = |rows: &[Row]| {
        let mut table = launch::campaign::table(header(&rows[0]));
        for row in rows {
            let cells = row.ways.iter().map(|(_, code)| code.as_ref().map_or(String::new(), describe));
            table.add_row([row.name.to_owned()].into_iter().chain(cells));
        }
        table.to_string()
    };
    Vec::from_iter(rows.chunk_by(|a, b| header(a) == header(b)).map(table)).join("\n\n")
}
