use nvptx_atomics::*;

#[derive(Clone, Copy, Value)]
#[repr(u8, align(4))]
pub enum Status {
    Empty,
    Done,
}

fn main() {}
