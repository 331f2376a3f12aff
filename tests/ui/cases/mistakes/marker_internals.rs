use nvptx_atomics::*;

pub fn id<S: Scope>() -> usize {
    S::TABLE_ID
}

pub fn is_fixed<O: RmwOrder>() -> bool {
    O::FIXED.is_some()
}

fn main() {}
