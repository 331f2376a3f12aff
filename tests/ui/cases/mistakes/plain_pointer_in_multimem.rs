use nvptx_atomics::*;

pub fn kernel(p: *mut u32) {
    unsafe { multimem::st(p, 1, Relaxed, Sys) };
}

fn main() {}
