use nvptx_atomics::*;

#[derive(Clone, Copy, Value)]
pub union Bits {
    float: f32,
    integer: u32,
}

fn main() {}
