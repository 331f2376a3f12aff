use nvptx_atomics::*;

pub fn kernel(p: *mut u32) {
    unsafe { atom::add(p, 1, core::sync::atomic::Ordering::Relaxed, Gpu) };
}

fn main() {}
