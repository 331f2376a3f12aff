use nvptx_atomics::*;

pub fn kernel(cell: &Atomic<i32>) {
    cell.fetch_inc(9, Relaxed);
}

fn main() {}
