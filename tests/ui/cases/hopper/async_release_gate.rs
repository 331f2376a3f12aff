use nvptx_atomics::*;

pub fn kernel(p: *mut u32) {
    unsafe { red_async::release::add(Global::ptr(p), 1, Gpu) };
}

fn main() {}
