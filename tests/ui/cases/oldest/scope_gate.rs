use nvptx_atomics::*;

pub fn kernel(p: *mut u32) {
    unsafe { red::add(p, 1, Relaxed, Sys) };
}

fn main() {}
