//! Gives each thread one job: a call, its operands, and a cell in the memory under test.

use kernel_support::{block_index, block_stride, shared, sync_threads};

/// The 16-byte slots of memory that each block has, and the most jobs.
pub const SLOTS: usize = 256;
/// A block's region of memory, in bytes.
pub const REGION: usize = 16 * SLOTS;
/// In place of a case: the thread ends at once, unless the block needs it at a barrier.
pub const EXIT: u32 = u32::MAX;
/// The result of a job that gave none.
pub const NO_RESULT: u128 = 0x6b6b_6b6b_6b6b_6b6b_6b6b_6b6b_6b6b_6b6b;

const ON_DEVICE: bool = cfg!(target_arch = "nvptx64");

/// Where the memory is while the calls run. It starts and ends in global memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(u32)]
pub enum Place {
    Global,
    /// A job's cell is in its own block's region.
    Shared,
    /// A job's slot is its alone.
    Stack,
    /// In a cluster of two blocks, each holds the other's region in its shared memory.
    Remote,
}

#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct Job {
    pub operands: [u128; 2],
    /// The cell, in bytes from the start of memory.
    pub offset: u32,
    /// Which of the kernel's calls to make.
    pub case: u32,
}

/// A generated kernel, on the host: a place, then the fields of [`Work`].
pub type Kernel = unsafe fn(Place, *mut u128, *const Job, *mut u128, usize);

/// Makes the numbered call on a cell, with its operands and the address for its result.
pub trait Calls: Fn(u32, *mut u8, *const u8, *mut u8) {}
impl<F: Fn(u32, *mut u8, *const u8, *mut u8)> Calls for F {}

#[derive(Clone, Copy)]
pub struct Work {
    /// A region for each block.
    pub memory: *mut u128,
    pub jobs: *const Job,
    /// One for each job.
    pub results: *mut u128,
    /// On the device, this is the size of a block.
    pub block_jobs: usize,
}

shared!(pub fn staged() -> [u128; SLOTS]);

impl Work {
    /// If `HIDE`, the compiler cannot tell which space a cell is in.
    ///
    /// # Safety
    /// The fields are as described, and each job meets the contract of its call and of `place`.
    #[inline(always)]
    pub unsafe fn run<const HIDE: bool>(self, place: Place, calls: impl Calls) {
        // SAFETY: the caller's contract.
        unsafe {
            let region = self.memory.add(block_index() * SLOTS);
            if place == Place::Shared {
                copy_region(region, staged());
            }
            for (job, result) in self.jobs() {
                if (*job).case == EXIT {
                    continue;
                }
                let offset = (*job).offset as usize;
                let slot = self.memory.add(offset / 16);
                let mut private = if place == Place::Stack { *slot } else { 0 };
                let cell = match place {
                    Place::Shared => staged().cast::<u8>().add(offset % REGION),
                    Place::Stack => (&raw mut private).cast::<u8>().add(offset % 16),
                    _ => self.memory.cast::<u8>().add(offset),
                };
                calls((*job).case, hide::<HIDE, _>(cell), job.cast(), result.cast());
                if hide::<HIDE, _>(place) == Place::Stack {
                    *slot = private;
                }
            }
            if hide::<HIDE, _>(place) == Place::Shared {
                sync_threads();
                copy_region(staged(), region);
            }
        }
    }

    /// This thread's jobs, each with the address for its result. A host thread is dear, so it does several.
    ///
    /// # Safety
    /// The fields are as described.
    #[inline(always)]
    pub unsafe fn jobs(self) -> impl Iterator<Item = (*const Job, *mut u128)> {
        block_stride(self.block_jobs).take(if ON_DEVICE { 1 } else { SLOTS }).map(move |own| {
            let index = block_index() * self.block_jobs + own;
            // SAFETY: the caller's contract.
            unsafe {
                *self.results.add(index) = NO_RESULT;
                (self.jobs.add(index), self.results.add(index))
            }
        })
    }
}

/// Hiding the place too stops the compiler from making a copy of the calls for each one.
#[inline(always)]
fn hide<const HIDE: bool, T>(value: T) -> T {
    if HIDE { core::hint::black_box(value) } else { value }
}

/// # Safety
/// Both are regions, and the whole block makes this call.
#[inline(always)]
pub unsafe fn copy_region(from: *const u128, to: *mut u128) {
    for slot in block_stride(SLOTS) {
        // SAFETY: each slot has one thread.
        unsafe { *to.add(slot) = *from.add(slot) };
    }
    sync_threads();
}

/// A job's operands, with one that only the device can make.
///
/// # Safety
/// `input` points to a job's operands, `slot` is 0 or 1, and `T` fits in 16 bytes.
#[inline(always)]
pub unsafe fn with_operand<T>(input: *const u8, slot: usize, operand: T) -> [u128; 2] {
    // SAFETY: the caller's contract.
    unsafe {
        let mut operands = *input.cast::<[u128; 2]>();
        operands.as_mut_ptr().add(slot).cast::<T>().write(operand);
        operands
    }
}
