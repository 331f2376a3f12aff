use nvptx_atomics::*;

#[derive(Clone, Copy, Value)]
#[repr(u32)]
pub enum Status {
    Partial = 1,
    Done,
}

fn main() {}
