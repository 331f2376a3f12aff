use nvptx_atomics::*;

pub fn kernel(cell: &Atomic<u32>) {
    let _ = cell.compare_exchange(0, 1, AcqRel, Release);
}

fn main() {}
