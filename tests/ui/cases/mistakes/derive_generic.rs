use nvptx_atomics::*;

#[derive(Clone, Copy, Value)]
pub struct Link<T>(*mut T);

pub fn kernel(cell: &Atomic<Link<u8>>) {
    cell.load(Relaxed);
}

fn main() {}
