use nvptx_atomics::*;

#[derive(Clone, Copy, Value)]
pub struct Slot(#[atomic_value(crate = nvptx_atomics)] u32);

fn main() {}
