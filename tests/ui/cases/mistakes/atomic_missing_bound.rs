use nvptx_atomics::*;

pub fn bump<T: Value>(cell: &Atomic<T>, by: T) {
    cell.store_add(by, Relaxed);
}

fn main() {}
