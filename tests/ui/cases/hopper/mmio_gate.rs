use nvptx_atomics::*;

pub fn kernel(p: *mut u32) {
    unsafe { mmio::st(Global::ptr(p), 1) };
}

fn main() {}
