//! Scripts for bulk updates, in blocks of 64 threads that each own one element.

use nvptx_atomics::{
    Acquire, Cluster, Global, Ptr, Release, Shared, SharedCluster, Value, block, cluster, fence_proxy, mapa, mbarrier,
    red_bulk,
};
use nvptx_kernel::thread;

use super::declare::shared;
use super::layout::{bulk_cell, bulk_operand};

const THREADS: usize = 64;

shared!(fn operands() -> [u64; THREADS]);
shared!(fn elements() -> [u64; THREADS]);
shared!(fn bytes_done() -> [u64; 1]);

/// An element that can hold a small integer of either sign.
pub trait Number: Value + PartialEq {
    fn of(value: i32) -> Self;
    fn low_word(self) -> i32;

    /// The integer, or a mark that no test expects if it is not one.
    fn report(self) -> u32 {
        if Self::of(self.low_word()) == self { self.low_word() as u32 } else { 0xdead }
    }
}

macro_rules! numbers {
    ($($ty:ty),*: |$value:ident| $of:expr, $low_word:expr) => {$(
        impl Number for $ty {
            fn of($value: i32) -> Self { $of }
            fn low_word(self) -> i32 { let $value = self; $low_word }
        }
    )*};
}

numbers!(u32, i32, u64, i64, usize, isize, f32, f64: |value| value as _, value as _);
numbers!(half::f16, half::bf16: |value| Self::from_f32(value as f32), value.to_f32() as _);

/// Updates the block's elements in `memory`, and returns this thread's.
///
/// # Safety
/// The whole block makes this call, `memory` has an element for each thread, and `update` starts a bulk update.
pub unsafe fn to_global<T: Number>(memory: *mut u32, update: impl Fn(Ptr<T, Global>, Ptr<T, Shared>, u32)) -> u32 {
    // SAFETY: a proxy fence and a barrier come before the update, and a wait and a barrier after it.
    unsafe {
        let (cells, operands) =
            (memory.cast::<T>().add(thread::block_idx().x as usize * THREADS), operands().cast::<T>());
        *cells.add(thread::idx().x as usize) = T::of(bulk_cell(thread::index() as u32));
        *operands.add(thread::idx().x as usize) = T::of(bulk_operand(thread::index() as u32));
        fence_proxy::async_();
        block::sync();
        if thread::idx().x == 0 {
            update(Global::ptr(cells), Shared::ptr(operands), size_of::<[T; THREADS]>() as u32);
            red_bulk::commit();
            red_bulk::wait::<0>();
        }
        block::sync();
        (*cells.add(thread::idx().x as usize)).report()
    }
}

/// Updates the elements in the shared memory of the cluster's other block, and returns this thread's own.
///
/// # Safety
/// The whole cluster of two blocks makes this call, and `update` starts a bulk update.
pub unsafe fn to_twin<T: Number>(
    update: impl Fn(Ptr<T, SharedCluster>, Ptr<T, Shared>, u32, Ptr<u64, SharedCluster>),
) -> u32 {
    // SAFETY: a proxy fence and a barrier come before the update, and no block ends until both updates are done.
    unsafe {
        let (cells, operands) = (Shared::ptr(elements().cast::<T>()), Shared::ptr(operands().cast::<T>()));
        let (bar, bytes, twin) = (Shared::ptr(bytes_done()), size_of::<[T; THREADS]>() as u32, cluster::rank() ^ 1);
        *cells.add(thread::idx().x as usize).as_ptr() = T::of(bulk_cell(thread::index() as u32));
        *operands.add(thread::idx().x as usize).as_ptr() = T::of(bulk_operand((thread::index() ^ THREADS) as u32));
        if thread::idx().x == 0 {
            mbarrier::init(bar, 1);
        }
        fence_proxy::async_();
        cluster::sync();
        if thread::idx().x == 0 {
            mbarrier::arrive_expect_tx(bar, bytes, Release, Cluster);
            update(mapa(cells, twin), operands, bytes, mapa(bar, twin));
        }
        mbarrier::wait_parity(bar, false, Acquire, Cluster);
        let found = *cells.add(thread::idx().x as usize).as_ptr();
        cluster::sync();
        found.report()
    }
}

/// Adds to each thread's word in three groups: its index twice, and then 1,000 from the same source, once the first
/// two have read it. A fourth group adds elsewhere, so that a wait for all but one covers the word.
///
/// # Safety
/// The whole block makes this call, and `memory` has two zeros for each thread.
pub unsafe fn in_groups(memory: *mut u32) -> u32 {
    // SAFETY: the source is written only once it has been read, and the word is read only once its groups are done.
    unsafe {
        let (cells, source) =
            (Global::ptr(memory.add(2 * THREADS * thread::block_idx().x as usize)), Shared::ptr(operands().cast()));
        let add = |value: u32, targets: [usize; 2], wait: fn()| {
            *source.add(thread::idx().x as usize).as_ptr() = value;
            fence_proxy::async_shared();
            block::sync();
            if thread::idx().x == 0 {
                for target in targets {
                    red_bulk::add(cells.add(target), source, 4 * THREADS as u32);
                    red_bulk::commit();
                }
                wait();
            }
            block::sync();
        };
        add(thread::index() as u32, [0, 0], red_bulk::wait_read::<0>);
        add(1000, [0, THREADS], red_bulk::wait::<1>);
        let found = *cells.add(thread::idx().x as usize).as_ptr();
        red_bulk::wait::<0>();
        found
    }
}
