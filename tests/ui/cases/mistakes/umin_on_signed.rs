use nvptx_atomics::*;

pub fn kernel(p: *mut i32) {
    unsafe { atom::umin(p, 1, Relaxed, Gpu) };
}

fn main() {}
