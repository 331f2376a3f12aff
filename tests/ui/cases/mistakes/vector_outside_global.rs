use nvptx_atomics::*;

pub fn kernel(p: *mut [f32; 4]) {
    unsafe { atom::add(Shared::ptr(p), [1.0; 4], Relaxed, Cta) };
}

fn main() {}
