use nvptx_atomics::*;

pub fn kernel(v: f32) {
    unsafe { redux::fmin(v, !0) };
}

fn main() {}
