use nvptx_atomics::nvptx_atomics;

#[nvptx_atomics(space = global, space = shared)]
pub mod ops {
    #[op(add)]
    pub unsafe fn bump(cell: *mut u32, by: u32) -> u32;
}

fn main() {}
