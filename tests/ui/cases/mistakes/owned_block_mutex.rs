use nvptx_atomics::*;

pub static LOCK: sync::Mutex<u32, Cta> = sync::Mutex::new(0);

fn main() {}
