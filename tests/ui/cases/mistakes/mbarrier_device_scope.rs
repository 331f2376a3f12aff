use nvptx_atomics::*;

pub fn kernel(bar: Ptr<u64, Shared>) {
    unsafe { mbarrier::arrive(bar, Release, Gpu) };
}

fn main() {}
