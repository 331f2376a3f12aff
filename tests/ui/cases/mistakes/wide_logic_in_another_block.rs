use nvptx_atomics::*;

fn mark(flags: Ptr<u64, SharedCluster>) {
    unsafe { red::or(flags, 1, Relaxed, Cluster) };
}

fn main() {}
