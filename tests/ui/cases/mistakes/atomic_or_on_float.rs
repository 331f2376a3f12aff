use nvptx_atomics::*;

pub fn kernel(cell: &Atomic<f32>) {
    cell.fetch_or(1.0, Relaxed);
}

fn main() {}
