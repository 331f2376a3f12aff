use nvptx_atomics::nvptx_atomics;

#[nvptx_atomics]
pub fn kernel() {
    #[when(ptx_8)]
    {}
}

fn main() {}
