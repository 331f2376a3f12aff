use nvptx_atomics::nvptx_atomics;

#[nvptx_atomics(requires("sm_90"))]
pub fn kernel() {}

fn main() {}
