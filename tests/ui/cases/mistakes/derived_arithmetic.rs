use nvptx_atomics::*;

#[derive(Clone, Copy, Value)]
pub struct Slot(u32);

pub fn kernel(cell: &Atomic<Slot>) {
    cell.fetch_add(Slot(1), Relaxed);
}

fn main() {}
