use nvptx_atomics::*;

pub fn kernel(p: *mut u32) {
    unsafe { multimem::ld_reduce::add(Multimem::ptr(p), Relaxed, Sys) };
}

fn main() {}
