use nvptx_atomics::*;

#[derive(Clone, Copy, Value)]
pub enum Tile {
    Empty,
    Done(f32),
}

pub fn kernel(cell: &Atomic<Tile>) {
    cell.load(Relaxed);
}

fn main() {}
