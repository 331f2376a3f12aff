use nvptx_atomics::*;

#[derive(Clone, Copy, Value)]
#[atomic_value(crate = "nvptx_atomics")]
pub struct Slot(u32);

fn main() {}
