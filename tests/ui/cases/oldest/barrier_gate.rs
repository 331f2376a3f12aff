use nvptx_atomics::*;

pub fn kernel(step: &sync::Barrier) {
    step.wait(2);
}

fn main() {}
