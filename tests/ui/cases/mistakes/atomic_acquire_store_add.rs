use nvptx_atomics::*;

pub fn kernel(cell: &Atomic<u32>) {
    cell.store_add(1, Acquire);
}

fn main() {}
