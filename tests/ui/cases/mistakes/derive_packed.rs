use nvptx_atomics::*;

#[derive(Clone, Copy, Value)]
#[repr(C, packed)]
pub struct Pair(u32, f32);

fn main() {}
