use nvptx_atomics::*;

pub fn kernel(bar: Ptr<u64, Shared>, phase: mbarrier::Phase) {
    unsafe { mbarrier::wait(bar, phase, Acquire, Cta) };
}

fn main() {}
