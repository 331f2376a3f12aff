use nvptx_atomics::*;

#[derive(Clone, Copy, Value)]
pub struct Letter(char);

fn main() {}
