use nvptx_atomics::*;

#[derive(Clone, Copy, Value)]
#[repr(C, align(8))]
pub struct Tile {
    ready: bool,
    sum: f32,
}

pub fn kernel(cell: &Atomic<Tile>) {
    cell.load(Relaxed);
}

fn main() {}
