use nvptx_atomics::*;

pub fn kernel(cell: &Atomic<u8, Sys>) {
    cell.store(1, Release);
    cell.fetch_or(1, Relaxed);
}

fn main() {}
