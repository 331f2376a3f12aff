use nvptx_atomics::*;

pub fn kernel(p: *mut u32, keep: CachePolicy) {
    unsafe { cache_hint::ld(Global::ptr(p), keep, Relaxed, Gpu) };
}

fn main() {}
