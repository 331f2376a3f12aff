use nvptx_atomics::*;

pub fn forge<P: Pointer>() -> P {
    P::from_operand(1)
}

pub fn address<P: ReadPointer>(pointer: P) -> u128 {
    P::address(pointer)
}

fn main() {}
