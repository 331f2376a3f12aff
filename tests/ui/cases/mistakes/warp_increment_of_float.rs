use nvptx_atomics::*;

pub fn kernel(cell: &Atomic<f32>) {
    warp::fetch_increment(cell);
}

fn main() {}
