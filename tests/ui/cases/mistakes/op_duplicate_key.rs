use nvptx_atomics::nvptx_atomics;

#[nvptx_atomics]
pub mod ops {
    #[op(add, scope = cta, scope = gpu)]
    pub unsafe fn bump(cell: *mut u32, by: u32) -> u32;
}

fn main() {}
