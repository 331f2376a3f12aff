use nvptx_atomics::*;

pub fn kernel(cell: &Atomic<Packed<f32, 4>>) {
    cell.swap(Packed::default(), Relaxed);
}

fn main() {}
