use nvptx_atomics::*;

pub fn kernel() {
    let _: Atomic<u32, Cta> = Default::default();
}

fn main() {}
