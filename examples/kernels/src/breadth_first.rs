//! A breadth-first search in one launch: the grid stays resident, and meets at a barrier after each level.

use kernel_support::{grid_stride, kernel};
use nvptx_atomics::{Atomic, Global, Gpu, Relaxed, sync::Barrier, warp};

/// The level of a node that has not been reached.
pub const UNSEEN: u32 = u32::MAX;

static LEVEL_DONE: Barrier = Barrier::new();

kernel!(
    /// Gives each node that can be reached from node 0 its distance, in `levels`.
    ///
    /// # Safety
    /// Node `n`'s neighbours are `neighbours[starts[n]..starts[n + 1]]`. `levels` and `queue` have `nodes` elements,
    /// and `sizes` has one more, all in global memory. At the start, `levels` is 0 and then [`UNSEEN`], `queue` begins
    /// with 0, and `sizes` is 1 and then zeros. All blocks are resident at once.
    pub unsafe fn search(
        starts: *const u32,
        neighbours: *const u32,
        nodes: usize,
        levels: *mut u32,
        queue: *mut u32,
        sizes: *mut u32,
    ) {
        // SAFETY: the caller's contract, and both are reached only through atomics.
        let (levels, sizes) = unsafe {
            (
                Atomic::<u32, Gpu, Global>::from_raw_parts(levels, nodes),
                Atomic::<u32, Gpu, Global>::from_raw_parts(sizes, nodes + 1),
            )
        };
        // The levels lie one after another in the queue. Each has a size of its own, so one barrier a level is enough.
        let mut first = 0;
        for level in 0.. {
            let size = sizes[level].load(Relaxed) as usize;
            if size == 0 {
                break;
            }
            for i in grid_stride(size) {
                // SAFETY: the barrier has published this level's nodes, and a node is queued once, in a slot of its own.
                unsafe {
                    let node = *queue.add(first + i) as usize;
                    for edge in *starts.add(node)..*starts.add(node + 1) {
                        let next = *neighbours.add(edge as usize);
                        if levels[next as usize].compare_exchange(UNSEEN, level as u32 + 1, Relaxed, Relaxed).is_ok() {
                            let slot = warp::fetch_increment(&sizes[level + 1]);
                            *queue.add(first + size + slot as usize) = next;
                        }
                    }
                }
            }
            first += size;
            // SAFETY: every thread read the same size, so all are here.
            unsafe { LEVEL_DONE.wait_grid() };
        }
    }
);
