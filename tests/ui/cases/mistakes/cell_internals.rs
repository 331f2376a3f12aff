use nvptx_atomics::*;

pub fn widen<C: warp::Aggregate>(cell: &C) {
    cell.as_atomic();
}

fn main() {}
