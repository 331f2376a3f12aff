use nvptx_atomics::nvptx_atomics;

#[nvptx_atomics]
pub mod ops {
    #[op(add)]
    pub struct Counter;
}

fn main() {}
