use nvptx_atomics::*;

pub fn kernel() {
    nanosleep(100);
}

fn main() {}
