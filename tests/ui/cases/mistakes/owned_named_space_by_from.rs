use nvptx_atomics::*;

pub fn kernel() {
    let _: Atomic<u32, Gpu, Global> = 0u32.into();
}

fn main() {}
