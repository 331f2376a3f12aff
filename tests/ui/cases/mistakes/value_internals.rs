use nvptx_atomics::*;

pub fn forge<T: Value>() -> T {
    T::from_operand(1)
}

fn main() {}
