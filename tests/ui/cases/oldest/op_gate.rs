use nvptx_atomics::nvptx_atomics;

#[nvptx_atomics]
pub mod ops {
    #[op(umin)]
    pub unsafe fn relax(dist: *mut u64, candidate: u64) -> u64;
}

fn main() {}
