use nvptx_atomics::*;

pub struct Consume;

impl Has<Consume> for u32 {
    unsafe fn emit(_: &[u128]) -> u128 {
        0
    }
}

fn main() {}
