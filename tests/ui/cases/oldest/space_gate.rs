use nvptx_atomics::*;

pub fn kernel(p: *mut u32) {
    unsafe { ld(SharedCluster::ptr(p), Acquire, Gpu) };
}

fn main() {}
