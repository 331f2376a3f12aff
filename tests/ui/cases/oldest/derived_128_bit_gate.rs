use nvptx_atomics::*;

#[derive(Clone, Copy, Value)]
#[repr(align(16))]
pub struct Wide(u64, u64);

pub fn kernel(cell: &Atomic<Wide>) {
    cell.swap(Wide(1, 2), Relaxed);
}

fn main() {}
