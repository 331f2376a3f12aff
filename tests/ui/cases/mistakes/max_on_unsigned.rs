use nvptx_atomics::*;

pub fn kernel(p: *mut u64) {
    unsafe { red::max(p, 1, Relaxed, Gpu) };
}

fn main() {}
