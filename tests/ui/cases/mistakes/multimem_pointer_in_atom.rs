use nvptx_atomics::*;

pub fn kernel(p: *mut u32) {
    unsafe { atom::add(Multimem::ptr(p), 1, Relaxed, Sys) };
}

fn main() {}
