use nvptx_atomics::*;

pub fn kernel(bar: Ptr<u64, SharedCluster>) {
    unsafe { mbarrier::wait_parity(bar, false, Acquire, Cluster) };
}

fn main() {}
