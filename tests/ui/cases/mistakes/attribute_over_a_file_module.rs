use nvptx_atomics::nvptx_atomics;

#[nvptx_atomics(order = seq_cst)]
#[path = "../modules"]
pub mod outer {
    pub mod ops;
}

pub use outer::ops::bump;

fn main() {}
