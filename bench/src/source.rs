//! Writes a kernel in Rust and in CUDA C++, around the code that differs.

use toolchain::workspace_root;

/// The files of `kernels`, and the examples that are whole kernels here.
const MODULES: [(&str, &[&str]); 2] =
    [("bench/src/kernels", &["shapes", "whole"]), ("examples/kernels/src", &["histogram", "radix_sort", "union_find"])];

const PRELUDE: &str = "use {half::f16, nvptx_atomics::*, nvptx_kernel::*, shapes::*};
    unsafe fn atomic<T: Value>(cell: *mut T) -> &'static Atomic<T> { Atomic::from_ptr(cell) }
    #[derive(Clone, Copy, Value)] #[repr(u32)] pub enum Status { Empty = 0, Partial, Done }
    #[derive(Clone, Copy, Value)] #[repr(C, align(4))] pub struct Colour([u8; 4]);
    #[derive(Clone, Copy, Value)] #[repr(C, align(8))] pub struct Tile { status: Status, sum: f32 }
    #[derive(Clone, Copy, Value)] #[repr(C, align(16))] pub struct Tagged(*mut u8, u64);\n";

const PEERS: [&str; 2] = [
    concat!(
        include_str!("../peers/shapes.cuh"),
        include_str!("../peers/builtin.cu"),
        include_str!("../peers/whole.cu")
    ),
    concat!(include_str!("../peers/shapes.cuh"), include_str!("../peers/libcudacxx.cu")),
];

/// How a kernel's threads share the work.
#[derive(Clone, Copy, PartialEq)]
pub enum Shape {
    /// One operation for each thread.
    Global,
    /// Each block works on its own cells in shared memory.
    Shared,
    /// The blocks wait for each other, so all must be resident.
    Cooperative,
}

#[derive(Clone)]
pub struct Kernel {
    pub name: String,
    /// Of cells and values, in Rust and in C++.
    pub types: [String; 2],
    pub shape: Shape,
    /// Whether it writes `out`.
    pub returns: bool,
    /// For each contender that has it, an expression or a body. It names the `cell`, its `key` and the operand `v`, and
    /// may name `cells`, their `len`, `out`, and `bins` in shared memory.
    pub code: [String; 3],
}

/// Each contender's source.
pub fn sources<'a>(kernels: impl IntoIterator<Item = &'a Kernel>) -> [String; 3] {
    let mut sources = [PRELUDE, PEERS[0], PEERS[1]].map(String::from);
    for (folder, name) in MODULES.iter().flat_map(|(folder, names)| names.iter().map(move |name| (folder, name))) {
        sources[0] += &format!("#[path = {:?}] mod {name};\n", workspace_root().join(format!("{folder}/{name}.rs")));
    }
    for Kernel { name, types: [ty, cuda_type], shape, returns, code: [ours, peers @ ..] } in kernels {
        let (function, more) = match shape {
            Shape::Global => ("in_global", ""),
            Shape::Shared => ("in_shared", "bins.cast(),"),
            Shape::Cooperative => ("in_turn", ""),
        };
        let has_bins = *shape == Shape::Shared || ours.contains("bins");
        let (bins, end) =
            (if has_bins { format!("#[shared] bins: *mut [{ty}; BINS]") } else { String::new() }, [";", ""]);
        sources[0] += &format!(
            "#[kernel] pub unsafe fn {name}(cells: *mut {ty}, keys: *const u32, values: *const {ty}, out: *mut {ty}, len: u32, \
             last: u32, {bins}) {{ {function}((cells, keys, values, out, last), {more} |cell, key, v| {{ {ours}{} }}) }}\n",
            end[usize::from(*returns)]
        );
        for (source, code) in sources[1..].iter_mut().zip(peers).filter(|(_, code)| !code.is_empty()) {
            let body = if code.ends_with(';') { code } else { &format!("return {code};") };
            *source += &format!("KERNEL({name}, {function}, {returns}, {cuda_type}, {body})\n");
        }
    }
    sources
}
