use nvptx_atomics::*;

#[derive(Clone, Copy, Value)]
#[repr(align(32))]
pub struct Box3([f64; 4]);

fn main() {}
