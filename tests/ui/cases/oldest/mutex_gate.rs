use nvptx_atomics::*;

pub fn kernel(lock: &sync::Mutex<u32>) {
    *lock.lock() += 1;
}

fn main() {}
