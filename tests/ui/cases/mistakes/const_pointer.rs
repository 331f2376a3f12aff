use nvptx_atomics::*;

pub fn kernel(p: *const u32) {
    unsafe { ld(p, Relaxed, Gpu) };
}

fn main() {}
