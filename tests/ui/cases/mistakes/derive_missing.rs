use nvptx_atomics::*;

#[derive(Clone, Copy)]
pub struct Slot(u32);

pub fn kernel() {
    Atomic::new(Slot(0));
}

fn main() {}
