use nvptx_atomics::nvptx_atomics;

#[nvptx_atomics(requires(sm_90, ptx_83))]
pub mod hopper {
    use nvptx_atomics::*;

    #[op(exch)]
    pub unsafe fn swap(p: *mut u128, v: u128) -> u128;

    pub fn twice(cell: &Atomic<u128>) {
        cell.fetch_add(2, Relaxed);
    }
}

pub use hopper::{swap, twice};

fn main() {}
