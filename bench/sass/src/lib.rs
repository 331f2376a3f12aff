//! Builds `out[i] = cell[i].op(v)` with nvptx-atomics, CUDA's built-ins and libcu++, and puts all through one ptxas.

mod operations;

use std::fmt::Write;

use anyhow::{Context, Result};
use comfy_table::{Table, presets};
use toolchain::{Profile, Sass, Target, Toolchain};

use operations::{OPERATIONS, Operation};

const SM: &str = "sm_90";

/// One operation's machine code, written in each way that has it.
pub struct Comparison {
    pub operation: &'static str,
    pub libcudacxx: Sass,
    pub builtin: Option<Sass>,
    /// Layer 1, on `Global`.
    pub intrinsic: Option<Sass>,
    /// `Atomic<T, Gpu, Global>`.
    pub global: Sass,
    /// `Atomic<T>`.
    pub generic: Sass,
}

impl Comparison {
    /// Each way's name and code.
    pub fn columns(&self) -> [(&'static str, Option<&Sass>); 5] {
        [
            ("libcu++", Some(&self.libcudacxx)),
            ("built-in", self.builtin.as_ref()),
            ("intrinsic", self.intrinsic.as_ref()),
            ("Atomic, Global", Some(&self.global)),
            ("Atomic, Generic", Some(&self.generic)),
        ]
    }
}

/// Compiles every operation for sm_90.
pub fn compare(tools: &Toolchain) -> Result<Vec<Comparison>> {
    let mut rust = String::from("use nvptx_atomics::*;\n");
    let mut cuda = String::from("#include <cuda/atomic>\nusing namespace cuda;\n");
    for (n, operation) in OPERATIONS.iter().enumerate() {
        let Operation { types: (rust_type, cuda_type), method, libcudacxx, .. } = operation;
        for space in ["Global", "Generic"] {
            let call = format!("Atomic::<{rust_type}, Gpu, {space}>::from_ptr(cell).{method}");
            rust += &rust_kernel(&format!("{space}{n}"), operation, &call);
        }
        if let Some(call) = operation.intrinsic {
            let call = format!("{{ let cell = Global::ptr(cell); {call} }}");
            rust += &rust_kernel(&format!("intrinsic{n}"), operation, &call);
        }
        if let Some(call) = operation.builtin {
            cuda += &cuda_kernel(&format!("builtin{n}"), operation, call);
        }
        let call = format!("atomic_ref<{cuda_type}, thread_scope_device>(*cell).{libcudacxx}");
        cuda += &cuda_kernel(&format!("libcudacxx{n}"), operation, &call);
    }

    let machine_code = |ptx: String| tools.disassemble(&tools.assemble(&ptx, SM)?);
    let mut kernels = machine_code(tools.compile(&rust, &Target::new(SM)?, Profile::Release)?)?;
    kernels.extend(machine_code(tools.nvcc(&cuda, SM)?)?);

    let comparison = |(n, operation): (usize, &Operation)| {
        let mut take = |way| kernels.remove(&format!("{way}{n}"));
        Some(Comparison {
            operation: operation.name,
            libcudacxx: take("libcudacxx")?,
            builtin: take("builtin"),
            intrinsic: take("intrinsic"),
            global: take("Global")?,
            generic: take("Generic")?,
        })
    };
    let comparisons: Option<_> = OPERATIONS.iter().enumerate().map(comparison).collect();
    comparisons.context("nvdisasm's listing lacks a kernel")
}

fn rust_kernel(name: &str, operation: &Operation, call: &str) -> String {
    let (value, store) = (operation.types.0, if operation.used { "*out.add(i) =" } else { "" });
    format!(
        "#[unsafe(no_mangle)]
        pub unsafe extern \"ptx-kernel\" fn {name}(cells: *mut {value}, v: {value}, out: *mut {value}) {{
            let i = kernel_support::global_index() as u32 as usize;
            let cell = cells.add(i);
            {store} {call};
        }}\n"
    )
}

fn cuda_kernel(name: &str, operation: &Operation, call: &str) -> String {
    let (value, store) = (operation.types.1, if operation.used { "out[i] =" } else { "" });
    format!(
        "extern \"C\" __global__ void {name}({value}* cells, {value} v, {value}* out) {{
            unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
            {value}* cell = cells + i;
            {store} {call};
        }}\n"
    )
}

/// The atomic instructions of `code`, such as `ATOMG.E.ADD.STRONG.GPU`.
pub fn atomics(code: &Sass) -> Vec<&str> {
    let atomic = |mnemonic: &str| mnemonic.starts_with("ATOM") || ["RED", "REDG"].contains(&mnemonic);
    let steps = code.instructions.iter().filter(|step| atomic(step.mnemonic()));
    steps.map(|step| step.opcode()).collect()
}

/// A Markdown table of each kernel's length, first atomic, and whether it holds a loop.
pub fn table(comparisons: &[Comparison]) -> String {
    let describe = |code: &Sass| {
        let mut text = code.len().to_string();
        if let Some((mnemonic, _)) = atomics(code).first().and_then(|opcode| opcode.split_once('.')) {
            let _ = write!(text, " {mnemonic}");
        }
        text + if code.loops() { ", loop" } else { "" }
    };
    let mut table = Table::new();
    table.load_preset(presets::ASCII_MARKDOWN);
    for comparison in comparisons {
        let (ways, code): (Vec<_>, Vec<_>) = comparison.columns().into_iter().unzip();
        table.set_header(["operation"].into_iter().chain(ways));
        let cells = code.into_iter().map(|code| code.map_or(String::new(), describe));
        table.add_row([comparison.operation.to_owned()].into_iter().chain(cells));
    }
    table.to_string()
}
