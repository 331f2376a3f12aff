use nvptx_atomics::nvptx_atomics;

#[nvptx_atomics]
pub mod ops {
    #[op(add)]
    #[cfg_attr(true, op(sub))]
    pub unsafe fn bump(cell: *mut u32, by: u32);
}

fn main() {}
