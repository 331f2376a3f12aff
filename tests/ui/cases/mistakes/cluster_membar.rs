use nvptx_atomics::*;

pub fn kernel() {
    membar(Cluster);
}

fn main() {}
