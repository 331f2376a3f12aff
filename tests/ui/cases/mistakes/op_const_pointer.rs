use nvptx_atomics::nvptx_atomics;

#[nvptx_atomics]
pub mod ops {
    #[op(ld)]
    pub unsafe fn peek(cell: *const u32) -> u32;
}

fn main() {}
