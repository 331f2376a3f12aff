use nvptx_atomics::*;

pub fn kernel(cell: &Atomic<[f32; 4]>) {
    cell.store_add([1.0; 4], Relaxed);
}

fn main() {}
