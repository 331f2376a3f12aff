use nvptx_atomics::*;

pub fn kernel() {
    let _ = Packed::new([1.0f32; 3]);
}

fn main() {}
