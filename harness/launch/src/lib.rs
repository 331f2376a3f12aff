//! Runs kernels through cudarc. The simulator is only another driver, so the code that meets a GPU also runs in CI.

pub mod campaign;
mod device;
mod grid;
pub mod judge;
pub mod model;

pub use cudarc::driver as cuda;
pub use device::{Card, Device};
pub use grid::{Grid, WARP_SIZE};
pub use nvptx_atomics_driver as driver;

/// PTX that a driver has loaded.
pub type Program = std::sync::Arc<cuda::CudaModule>;
