use nvptx_atomics::nvptx_atomics;

#[nvptx_atomics]
#[op(add, space = global)]
pub unsafe fn bump(cell: nvptx_atomics::Ptr<u32, nvptx_atomics::Shared>, by: u32);

fn main() {}
