//! A prefix sum in one pass, with decoupled look-back.
//!
//! Each block scans a tile, and publishes the tile's sum at once. It then walks back over the earlier tiles, adding
//! their sums, until it meets one that knows its whole prefix. A tile's status and sum are one atomic value, so a
//! reader never sees one without the other, and `Relaxed` is enough.

use kernel_support::{block_size, kernel, shared, thread_index};
use nvptx_atomics::{Atomic, Global, Gpu, Relaxed, Value, block};

/// The most threads that a block may have. A tile has a value for each.
pub const MAX_THREADS: usize = 256;

#[derive(Clone, Copy, PartialEq, Value)]
#[repr(u32)]
enum Status {
    Empty = 0,
    /// The sum is of this tile alone.
    Partial,
    /// The sum is of this tile and all before it.
    Done,
}

/// What a tile has published. All-zero bytes are nothing yet.
#[derive(Clone, Copy, Value)]
#[repr(C, align(8))]
pub struct Tile {
    status: Status,
    sum: u32,
}

shared!(fn sums() -> [u32; MAX_THREADS]);
shared!(fn message() -> [u32; 1]);

/// The sum of `value` over the block's threads up to this one.
///
/// # Safety
/// Every thread of the block calls this together.
#[inline(always)]
unsafe fn block_scan(mut value: u32) -> u32 {
    let (own, mut distance) = (thread_index(), 1);
    while distance < block_size() {
        // SAFETY: each thread writes only its own slot, and barriers part the writes from the reads.
        unsafe {
            sums().add(own).write(value);
            block::sync();
            if own >= distance {
                value = value.wrapping_add(sums().add(own - distance).read());
            }
            block::sync();
        }
        distance *= 2;
    }
    value
}

/// Has the block's last thread run `work`, and gives every thread the result.
///
/// # Safety
/// As for [`block_scan`].
#[inline(always)]
unsafe fn by_last_thread(work: impl FnOnce() -> u32) -> u32 {
    // SAFETY: barriers part the one write from the reads, and those from the next call's write.
    unsafe {
        if thread_index() == block_size() - 1 {
            message().write(work());
        }
        block::sync();
        let result = message().read();
        block::sync();
        result
    }
}

/// Publishes a tile whose own values add up to `sum`, and returns the sum of the `earlier` tiles.
#[inline(always)]
fn look_back(earlier: &[Atomic<Tile, Gpu, Global>], own: &Atomic<Tile, Gpu, Global>, sum: u32) -> u32 {
    own.store(Tile { status: Status::Partial, sum }, Relaxed);
    let mut before = 0u32;
    for tile in earlier.iter().rev() {
        let tile = tile.wait_until(|tile| tile.status != Status::Empty, Relaxed);
        before = before.wrapping_add(tile.sum);
        if tile.status == Status::Done {
            break;
        }
    }
    own.store(Tile { status: Status::Done, sum: before.wrapping_add(sum) }, Relaxed);
    before
}

kernel!(
    /// Replaces each value by the wrapping sum of those up to it.
    ///
    /// # Safety
    /// `values` has `len` elements. `tiles` has one for each block's worth of them, and it and `next_tile` are zeros
    /// in global memory. A block has at most [`MAX_THREADS`].
    pub unsafe fn scan(values: *mut u32, len: usize, tiles: *mut Tile, next_tile: *mut u32) {
        // SAFETY: the caller's contract. Each value belongs to one thread, and the whole block takes each branch that
        // has a barrier.
        unsafe {
            let next_tile = Atomic::<u32, Gpu, Global>::from_ptr(next_tile);
            loop {
                // Tiles are handed out in order, so a block waits only for blocks that are running.
                let tile = by_last_thread(|| next_tile.fetch_add(1, Relaxed)) as usize;
                if tile * block_size() >= len {
                    return;
                }
                let index = tile * block_size() + thread_index();
                let sum = block_scan(if index < len { values.add(index).read() } else { 0 });
                let (earlier, own) = (Atomic::from_raw_parts(tiles, tile), Atomic::from_ptr(tiles.add(tile)));
                let before = by_last_thread(|| look_back(earlier, own, sum));
                if index < len {
                    values.add(index).write(before.wrapping_add(sum));
                }
            }
        }
    }
);
