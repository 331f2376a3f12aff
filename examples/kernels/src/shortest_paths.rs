//! Shortest paths by Bellman-Ford: the host relaxes all edges, again and again, until nothing changes.
//!
//! PTX has no atomic minimum of one float. `fetch_min` uses an integer one on its bits.

use kernel_support::{grid_stride, kernel};
use nvptx_atomics::{Atomic, Global, Gpu, Relaxed};

/// A directed edge.
#[derive(Clone, Copy)]
#[cfg_attr(not(target_arch = "nvptx64"), derive(bytemuck::Pod, bytemuck::Zeroable))]
#[repr(C)]
pub struct Edge {
    pub from: u32,
    pub to: u32,
    pub length: f32,
}

kernel!(
    /// Relaxes each edge once, and sets `changed` if that shortened any distance.
    ///
    /// # Safety
    /// `edges` has `len` elements, and `distances` has `nodes`. `distances` and `changed` are in global
    /// memory, and so is the whole word around `changed`.
    pub unsafe fn relax(edges: *const Edge, len: usize, distances: *mut f32, nodes: usize, changed: *mut bool) {
        // SAFETY: the caller's contract, and both are reached only through atomics.
        let (distances, changed) = unsafe {
            (
                Atomic::<f32, Gpu, Global>::from_raw_parts(distances, nodes),
                Atomic::<bool, Gpu, Global>::from_ptr(changed),
            )
        };
        for i in grid_stride(len) {
            // SAFETY: `i` is below `len`.
            let edge = unsafe { *edges.add(i) };
            let candidate = distances[edge.from as usize].load(Relaxed) + edge.length;
            if candidate < distances[edge.to as usize].fetch_min(candidate, Relaxed) {
                changed.store(true, Relaxed);
            }
        }
    }
);
