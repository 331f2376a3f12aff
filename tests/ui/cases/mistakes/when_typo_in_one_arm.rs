use nvptx_atomics::nvptx_atomics;

#[nvptx_atomics]
pub fn pick() -> u32 {
    #[when(sm80)]
    {
        1
    }
    #[when(not(sm_80))]
    {
        2
    }
}

fn main() {}
