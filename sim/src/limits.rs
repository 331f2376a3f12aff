//! What the simulator refuses to go past. `docs/simulator.md` lists the same numbers.

pub const FILE_BYTES: usize = 256 << 20;
/// Of braces in a function, and of an array's dimensions.
pub const NESTING: usize = 64;

pub const BUFFER_BYTES: usize = 1 << 30;
pub const DEVICE_BYTES: usize = 4 << 30;
/// Buffers and statics at one time.
pub const ALLOCATIONS: usize = 32_000;
/// The registers and stacks of the resident threads.
pub const THREAD_STATE_BYTES: usize = 4 << 30;
/// The default for what the checker remembers of the launches under way. With the buffers, it fits in a process of 4 GiB.
pub const CHECKER_BYTES: usize = 3 << 29;
/// Blocks of the launches under way, and of their asynchronous operations. Half of what a warp's number can name.
pub const NAMED_BLOCKS: u32 = 1 << 25;
/// What a device holds of its kernels' text.
pub const PRINTED_BYTES: usize = 64 << 20;

/// The default. Each counts once for all the lanes that run it together.
pub const INSTRUCTIONS: u64 = 1_000_000_000;

/// In one launch of an exhaustive search.
pub const SEARCHED_THREADS: usize = 1024;
pub const SEARCHED_EVENTS: usize = 5000;
/// The laps of one loop that a search brings about.
pub const FORKED_LAPS: usize = 128;
/// The default for a search's runs, and the most that it may know of and not yet have run.
pub const RUNS: u64 = 1_000_000;
pub const PENDING_RUNS: u64 = 1 << 22;

pub const BLOCKS: u64 = 1 << 24;
pub const CALL_DEPTH: u32 = 1024;
/// Distinct chains of calls in one launch.
pub const CALL_CHAINS: usize = 1 << 22;
pub const SHARED_VARIABLES: usize = 1000;
/// How far after its tag an enum's unwritten field is recognised.
pub const ENUM_BYTES: usize = 64;

// These are a GPU's own.
pub const BLOCK_THREADS: u64 = 1024;
pub const CLUSTER_BLOCKS: u64 = 16;
pub const SHARED_BYTES: usize = 227 << 10;
pub const STATIC_SHARED_BYTES: usize = 48 << 10;
pub const STACK_BYTES: usize = 512 << 10;
pub const PARAMETER_BYTES: usize = 32 << 10;
