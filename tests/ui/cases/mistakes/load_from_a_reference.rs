use nvptx_atomics::*;

pub fn kernel(p: &u32) {
    unsafe { ld(p, Relaxed, Gpu) };
}

fn main() {}
