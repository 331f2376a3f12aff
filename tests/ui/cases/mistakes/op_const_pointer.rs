use nvptx_atomics::nvptx_atomics;

#[nvptx_atomics]
pub mod ops {
    #[op(add)]
    pub unsafe fn bump(cell: *const u32, by: u32) -> u32;
}

fn main() {}
