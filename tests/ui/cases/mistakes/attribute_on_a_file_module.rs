use nvptx_atomics::nvptx_atomics;

#[nvptx_atomics]
#[path = "../modules/ops.rs"]
pub mod ops;

pub use ops::bump;

fn main() {}
