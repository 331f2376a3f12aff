use nvptx_atomics::*;

pub fn kernel(bar: Ptr<u64, Shared>) {
    unsafe { mbarrier::arrive(bar, Relaxed, Cta) };
}

fn main() {}
