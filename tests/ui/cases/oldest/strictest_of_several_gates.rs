use nvptx_atomics::*;

pub fn kernel(p: *mut f64) {
    unsafe { atom::add(p, 1.0, Relaxed, Cluster) };
}

fn main() {}
