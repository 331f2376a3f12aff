use nvptx_atomics::*;

pub fn kernel(p: *const u32) {
    unsafe { st(p, 1, Relaxed, Gpu) };
}

fn main() {}
