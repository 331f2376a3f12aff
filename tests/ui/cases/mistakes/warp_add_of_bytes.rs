use nvptx_atomics::*;

pub fn kernel(cell: &Atomic<u8>) {
    warp::store_add(cell, 1);
}

fn main() {}
