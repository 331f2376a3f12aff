use nvptx_atomics::*;

pub fn kernel(p: *mut u8) {
    unsafe { atom::add(p, 1, Relaxed, Gpu) };
}

fn main() {}
