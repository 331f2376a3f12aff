use nvptx_atomics::*;

pub fn kernel() {
    red_bulk::wait::<0>();
}

fn main() {}
