use nvptx_atomics::nvptx_atomics;

#[nvptx_atomics]
pub mod ops {
    #[op(cas)]
    pub unsafe fn claim(slot: *mut u32, expected: u32, new: u32);
}

fn main() {}
