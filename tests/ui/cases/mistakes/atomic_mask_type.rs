use nvptx_atomics::*;

pub fn kernel(cell: &Atomic<*mut u8>) {
    cell.fetch_or(1u32, Relaxed);
}

fn main() {}
