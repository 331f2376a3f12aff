//! What the host and the kernels agree on.

/// The 16-byte slots of memory that each block has, and the most jobs.
pub const SLOTS: usize = 256;
/// A block's region of memory, in bytes.
pub const REGION: usize = 16 * SLOTS;
/// In place of a case: the thread ends at once, unless the block needs it at a barrier.
pub const EXIT: u32 = u32::MAX;

/// Where the memory is while the calls run. It starts and ends in global memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(not(target_arch = "nvptx64"), derive(serde::Serialize, serde::Deserialize))]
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

/// What one thread does.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct Job {
    pub operands: [u128; 2],
    /// The cell, in bytes from the start of memory.
    pub offset: u32,
    /// Which of the kernel's calls to make.
    pub case: u32,
}

/// The most litmus trials in a block.
pub const BLOCK_TRIALS: usize = 64;
/// The widest stride of a [`Spread`].
pub const LINE: u32 = 32;

/// Where a litmus test's trials are. Which one shows a weak outcome differs from GPU to GPU.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct Spread {
    /// The index of the launch's first thread. A second device goes on from the first one's last.
    pub first_thread: u32,
    /// The threads of a trial differ in this bit of their index.
    pub role_bit: u32,
    /// For `x` and `y`, the words between one trial's and the next's.
    pub strides: [u32; 2],
    /// For `x` and `y`, 1 if it is in shared memory.
    pub shared: [u32; 2],
    /// 1 to fill the caches with early loads. They coax a weak outcome from a GPU, but race by themselves.
    pub provokes: u32,
    /// How many stores queue up ahead of the one to `x`. They race too.
    pub backlog: u32,
}

#[cfg(not(target_arch = "nvptx64"))]
// SAFETY: it is only numbers, laid out alike on both sides.
unsafe impl launch::cuda::DeviceRepr for Job {}
#[cfg(not(target_arch = "nvptx64"))]
// SAFETY: likewise.
unsafe impl launch::cuda::DeviceRepr for Spread {}

/// What a thread's element holds before a bulk update. It has either sign, and is exact as a `bf16`.
pub const fn bulk_cell(thread: u32) -> i32 {
    (thread % 101) as i32 - 40
}

/// That element's operand.
pub const fn bulk_operand(thread: u32) -> i32 {
    (thread * 7 % 61) as i32 - 30
}
