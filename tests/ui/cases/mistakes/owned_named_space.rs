use nvptx_atomics::*;

pub fn kernel() {
    let _ = Atomic::<u32, Gpu, Shared>::new(0);
}

fn main() {}
