use nvptx_atomics::*;

pub fn kernel(v: f32) {
    unsafe { warp::reduce_add(v, !0) };
}

fn main() {}
