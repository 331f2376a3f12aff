use nvptx_atomics::*;

pub fn kernel(p: *mut u128) {
    unsafe { atom::exch(p, 1, Relaxed, Sys) };
}

fn main() {}
