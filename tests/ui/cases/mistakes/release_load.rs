use nvptx_atomics::*;

pub fn kernel(p: *mut u32) {
    unsafe { ld(p, Release, Gpu) };
}

fn main() {}
