use nvptx_atomics::*;

pub fn kernel(p: *mut [f32; 4]) {
    unsafe { red::add(Global::ptr(p), [1.0; 4], Relaxed, Gpu) };
}

fn main() {}
