use nvptx_atomics::*;

pub fn kernel(bar: Ptr<u32, Shared>) {
    unsafe { mbarrier::init(bar, 1) };
}

fn main() {}
