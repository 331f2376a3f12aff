use nvptx_atomics::*;

pub fn kernel(cell: &Atomic<u32>) {
    cell.wait(0, Acquire);
}

fn main() {}
