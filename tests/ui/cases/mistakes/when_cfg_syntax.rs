use nvptx_atomics::nvptx_atomics;

#[nvptx_atomics]
pub fn kernel() {
    #[when(feature = "sm_80")]
    {}
}

fn main() {}
