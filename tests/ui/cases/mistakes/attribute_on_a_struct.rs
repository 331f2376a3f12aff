use nvptx_atomics::nvptx_atomics;

#[nvptx_atomics]
pub struct Counter;

fn main() {}
