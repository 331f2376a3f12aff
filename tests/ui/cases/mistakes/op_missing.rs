use nvptx_atomics::nvptx_atomics;

#[nvptx_atomics]
pub mod ops {
    #[op(scope = cta)]
    pub unsafe fn bump(cell: *mut u32, by: u32) -> u32;
}

fn main() {}
