use nvptx_atomics::*;

#[derive(Clone, Copy, Value)]
pub struct Pair(u32, f32);

fn main() {}
