use nvptx_atomics::*;

pub fn kernel(p: *mut half::f16) {
    unsafe { ld(p, Relaxed, Gpu) };
}

fn main() {}
