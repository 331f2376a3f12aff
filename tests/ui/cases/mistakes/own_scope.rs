use nvptx_atomics::*;

#[derive(Clone, Copy, Debug, Default, Value)]
pub struct Warp(u8);

impl Scope for Warp {}

fn main() {}
