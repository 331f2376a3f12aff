use nvptx_atomics::*;

#[derive(Clone, Copy, Value)]
pub struct Colour([u8; 3]);

pub fn kernel(cell: &Atomic<Colour>) {
    cell.load(Relaxed);
}

fn main() {}
