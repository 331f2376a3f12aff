use nvptx_atomics::*;

pub fn kernel(cell: &Atomic<u128>) {
    cell.fetch_add(1, Relaxed);
}

fn main() {}
