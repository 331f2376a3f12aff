use nvptx_atomics::*;

pub fn kernel(cell: &Atomic<u32>) {
    cell.fetch_maximum(1, Relaxed);
}

fn main() {}
