use nvptx_atomics::*;

pub fn kernel(p: *mut u128) {
    unsafe { atom::cas(p, 0, 1, AcqRel, Gpu) };
}

fn main() {}
