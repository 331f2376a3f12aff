use nvptx_atomics::*;

pub fn kernel() {
    fence(SeqCst, Cluster);
}

fn main() {}
