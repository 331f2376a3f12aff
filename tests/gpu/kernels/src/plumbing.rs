//! Scripts for the methods that make, convert and take apart cells and pointers.

use nvptx_atomics::{Atomic, Cta, Global, Gpu, Packed, Ptr, Relaxed, red};
use nvptx_kernel::thread;

/// Passes the thread's index through owned cells, each of which adds 1 to it: 5 in all.
pub fn owned_cells() -> u32 {
    let mut first = Atomic::new(thread::index() as u32);
    *first.get_mut() += 1;
    let second = Atomic::new_sys(first.into_inner());
    second.store(second.load(Relaxed) + 1, Relaxed);
    let mut plain = [0, second.into_inner()];
    Atomic::from_mut(&mut plain[1]).store_add(1, Relaxed);
    Atomic::from_mut_slice(&mut plain)[1].store_add(1, Relaxed);
    let [value, one] = Packed::new([plain[1] as f32, 1.0]).to_array();
    (value + one) as u32
}

/// Reaches the thread's own word in four ways, which add 1, 2, 4 and 8 to it.
///
/// # Safety
/// `memory` is in global memory, and has a zero for each thread.
pub unsafe fn borrowed_cells(memory: *mut u32) -> u32 {
    let own = thread::index();
    // SAFETY: the word is this thread's alone, so any scope holds its users.
    unsafe {
        let cell = &Atomic::<u32>::from_raw_parts(memory, own + 1)[own];
        cell.fetch_add(1, Relaxed);
        cell.with_scope::<Cta>().fetch_add(2, Relaxed);
        *Ptr::<u8, Global>::new(memory.cast()).cast::<u32>().add(own).as_ptr() += 4;
        red::add(Atomic::<u32, Gpu, Global>::from_ptr(cell.as_ptr()).ptr(), 8, Relaxed, Gpu);
        *cell.as_ptr()
    }
}
