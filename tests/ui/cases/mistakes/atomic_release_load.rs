use nvptx_atomics::*;

pub fn kernel(cell: &Atomic<u32>) {
    cell.load(Release);
}

fn main() {}
