use nvptx_atomics::*;

pub fn kernel() {
    unsafe { warp::sync(!0) };
}

fn main() {}
