use nvptx_atomics::nvptx_atomics;

#[nvptx_atomics(requires(sm_90))]
pub mod hopper {
    pub const LANES: usize = lanes();

    const fn lanes() -> usize {
        32
    }

    pub fn each() -> impl Iterator<Item = usize> {
        0..LANES
    }
}

fn main() {}
