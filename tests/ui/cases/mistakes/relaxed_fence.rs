use nvptx_atomics::*;

pub fn kernel() {
    fence(Relaxed, Gpu);
}

fn main() {}
