//! Runs kernels on a GPU, or the same kernels' logic on host threads.
//!
//! ```
//! use launch::{Device, Grid, launch};
//!
//! mod kernels {
//!     kernel_support::kernel!(
//!         pub unsafe fn double(values: *mut u32, len: usize) {
//!             for i in kernel_support::grid_stride(len) {
//!                 unsafe { *values.add(i) *= 2 };
//!             }
//!         }
//!     );
//! }
//!
//! # let ptx = "";
//! let device = Device::Host; // or Device::best()?
//! let program = device.load(ptx)?;
//! let values = device.upload(&[1, 2, 3])?;
//! unsafe { launch!(program, Grid::new(2, 2), kernels::double(values.ptr(), values.len()))? };
//! assert_eq!(values.read()?, [2, 4, 6]);
//! # anyhow::Ok(())
//! ```

mod arguments;
mod buffer;
mod capability;
mod gpu;
mod history;
pub mod isolate;
mod watchdog;

use std::fmt;

use anyhow::{Result, bail, ensure};
use bytemuck::Pod;

pub use arguments::Arguments;
pub use buffer::Buffer;
pub use capability::Capability;
pub use cudarc;
pub use gpu::{Gpu, Kernel, Module};
pub use history::has_order;

/// The lanes in a warp.
pub const WARP_SIZE: usize = 32;

/// The shape of a launch.
#[derive(Clone, Copy, Debug)]
pub struct Grid {
    pub blocks: u32,
    /// Threads in each block.
    pub threads: u32,
    /// Blocks in each cluster.
    pub cluster: u32,
}

impl Grid {
    pub const fn new(blocks: u32, threads: u32) -> Self {
        Self { blocks, threads, cluster: 1 }
    }

    /// More than one block to a cluster needs sm_90.
    pub const fn in_clusters(self, cluster: u32) -> Self {
        Self { cluster, ..self }
    }

    /// The number of threads in all.
    pub const fn size(self) -> usize {
        self.blocks as usize * self.threads as usize
    }
}

/// Where kernels run.
#[derive(Clone)]
pub enum Device {
    Gpu(Gpu),
    Host,
}

impl Device {
    /// The first GPU if there is one, else host threads.
    pub fn best() -> Result<Self> {
        Ok(Gpu::find()?.map_or(Self::Host, Self::Gpu))
    }

    /// A grid that keeps this device busy, for kernels that stride over their work.
    pub fn full_grid(&self) -> Grid {
        match self {
            Self::Gpu(gpu) => Grid::new(4 * gpu.multiprocessors(), 256),
            Self::Host => Grid::new(4, 4),
        }
    }

    /// The lanes in a warp. A host thread is a warp of its own.
    pub fn warp_size(&self) -> u32 {
        match self {
            Self::Gpu(_) => 32,
            Self::Host => 1,
        }
    }

    /// Has the driver compile `ptx`. The host ignores it, and calls the kernels' Rust instead.
    pub fn load(&self, ptx: &str) -> Result<Program> {
        Ok(match self {
            Self::Gpu(gpu) => Program::Gpu(gpu.load(ptx)?),
            Self::Host => Program::Host,
        })
    }

    /// Copies `values` to the device's global memory.
    pub fn upload<T: Pod>(&self, values: &[T]) -> Result<Buffer<T>> {
        match self {
            Self::Gpu(gpu) => gpu.upload(values),
            Self::Host => Buffer::on_host(values),
        }
    }

    /// Copies `values` to host memory that the host and a running kernel can both reach, at one address.
    pub fn map<T: Pod>(&self, values: &[T]) -> Result<Buffer<T>> {
        match self {
            Self::Gpu(gpu) => Buffer::mapped(gpu, values),
            Self::Host => Buffer::on_host(values),
        }
    }
}

impl fmt::Display for Device {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Gpu(gpu) => gpu.fmt(f),
            Self::Host => f.write_str("host threads"),
        }
    }
}

/// A set of kernels that is ready to run.
pub enum Program {
    Gpu(Module),
    Host,
}

impl Program {
    /// Runs the entry point `name`, and waits for it. A kernel that hangs ends the process.
    ///
    /// # Safety
    /// `arguments` must have the kernel's parameter types and, with `grid`, meet its contract.
    pub unsafe fn run(&self, name: &str, grid: Grid, arguments: impl Arguments) -> Result<()> {
        let _watchdog = watchdog::start(name);
        match self {
            // SAFETY: the caller's contract.
            Self::Gpu(module) => unsafe { module.kernel(name)?.run(grid, arguments) },
            Self::Host => bail!("host threads cannot run `{name}` by its name"),
        }
    }

    /// Runs the entry point `name` on the GPU, or `host_kernel` on host threads, and waits for it.
    /// [`launch!`] is shorter. A kernel that hangs ends the process.
    ///
    /// # Safety
    /// Both must be the same kernel, and `arguments` and `grid` must meet its contract.
    pub unsafe fn launch<A: Arguments>(
        &self,
        grid: Grid,
        arguments: A,
        name: &str,
        host_kernel: A::HostKernel,
    ) -> Result<()> {
        ensure!(grid.size() > 0, "`{name}` needs at least one thread");
        let _watchdog = watchdog::start(name);
        match self {
            // SAFETY: the caller's contract.
            Self::Gpu(module) => unsafe { module.kernel(name)?.run(grid, arguments) },
            Self::Host => {
                // SAFETY: the caller's contract.
                unsafe { arguments::run_on_host(grid, arguments, host_kernel) };
                Ok(())
            }
        }
    }
}

/// `launch!(program, grid, module::kernel(arguments))` calls [`Program::launch`], which is unsafe.
#[macro_export]
macro_rules! launch {
    ($program:expr, $grid:expr, $module:ident::$kernel:ident($($argument:expr),* $(,)?)) => {
        $program.launch($grid, ($($argument,)*), stringify!($kernel), $module::$kernel)
    };
}
