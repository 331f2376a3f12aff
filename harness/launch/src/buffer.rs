//! Memory that kernels read and write.

use std::alloc::{self, Layout};

use anyhow::{Context, Result, ensure};
use bytemuck::Pod;
use cudarc::driver::{result, sys};

use crate::Gpu;

/// What the driver gives; host buffers match it.
const ALIGNMENT: usize = 256;

/// An array that kernels can reach, aligned to 256 bytes and padded to a multiple of that.
pub struct Buffer<T> {
    start: *mut T,
    len: usize,
    owner: Owner,
}

enum Owner {
    Host(Layout),
    Device(Gpu),
    Mapped(Gpu),
}

/// Never empty, and whole words even for an odd number of bytes.
fn layout<T>(values: &[T]) -> Result<Layout> {
    Ok(Layout::from_size_align(size_of_val(values).max(1), ALIGNMENT)?.pad_to_align())
}

impl<T: Pod> Buffer<T> {
    pub(crate) fn on_host(values: &[T]) -> Result<Self> {
        let layout = layout(values)?;
        // SAFETY: the layout is not empty.
        let start = unsafe { alloc::alloc_zeroed(layout) };
        ensure!(!start.is_null(), "out of memory for {} bytes", layout.size());
        Self::filled(start.cast(), values, Owner::Host(layout))
    }

    pub(crate) fn on_device(gpu: &Gpu, values: &[T]) -> Result<Self> {
        let bytes = layout(values)?.size();
        gpu.bind()?;
        // SAFETY: a context is current, and the memory is written before it is read.
        let start =
            unsafe { result::malloc_sync(bytes) }.with_context(|| format!("cannot allocate {bytes} bytes on {gpu}"))?;
        Self::filled(start as *mut T, values, Owner::Device(gpu.clone()))
    }

    pub(crate) fn mapped(gpu: &Gpu, values: &[T]) -> Result<Self> {
        let bytes = layout(values)?.size();
        gpu.bind()?;
        // SAFETY: as in `on_device`. With unified addressing, the device uses the host's address.
        let start = unsafe { result::malloc_host(bytes, sys::CU_MEMHOSTALLOC_DEVICEMAP) }
            .with_context(|| format!("cannot map {bytes} bytes of host memory for {gpu}"))?;
        Self::filled(start.cast(), values, Owner::Mapped(gpu.clone()))
    }

    fn filled(start: *mut T, values: &[T], owner: Owner) -> Result<Self> {
        let len = values.len();
        let buffer = Self { start, len, owner };
        buffer.write(values)?;
        Ok(buffer)
    }

    /// The address to pass to a kernel.
    pub fn ptr(&self) -> *mut T {
        self.start
    }

    /// The same address, for a kernel's `*const T` parameter.
    pub fn const_ptr(&self) -> *const T {
        self.start
    }

    pub fn len(&self) -> usize {
        self.len
    }

    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    /// Replaces the contents by as many other values.
    pub fn write(&self, values: &[T]) -> Result<()> {
        assert_eq!(values.len(), self.len, "a buffer's length is fixed");
        if let Owner::Device(gpu) = &self.owner {
            gpu.bind()?;
            // SAFETY: the allocation holds `len` values.
            unsafe { result::memcpy_htod_sync(self.start as u64, values) }?;
        } else {
            // SAFETY: the allocation is in host memory and holds `len` values.
            unsafe { self.start.copy_from(values.as_ptr(), self.len) };
        }
        Ok(())
    }

    /// Copies the contents back.
    pub fn read(&self) -> Result<Vec<T>> {
        let mut values = Vec::<T>::with_capacity(self.len);
        if let Owner::Device(gpu) = &self.owner {
            gpu.bind()?;
            let space = &mut values.spare_capacity_mut()[..self.len];
            // SAFETY: the allocation holds `len` values.
            unsafe { result::memcpy_dtoh_sync(space, self.start as u64) }?;
        } else {
            // SAFETY: the allocation is in host memory, and both hold `len` values.
            unsafe { self.start.copy_to(values.as_mut_ptr(), self.len) };
        }
        // SAFETY: `len` values were just copied in.
        unsafe { values.set_len(self.len) };
        Ok(values)
    }
}

impl<T> Drop for Buffer<T> {
    fn drop(&mut self) {
        // After a kernel faults, every driver call fails. The launch has reported that already.
        // SAFETY: each arm frees what its own constructor allocated.
        let _ = unsafe {
            match &self.owner {
                Owner::Host(layout) => return alloc::dealloc(self.start.cast(), *layout),
                Owner::Device(gpu) => gpu.bind().and(result::free_sync(self.start as u64)),
                Owner::Mapped(gpu) => gpu.bind().and(result::free_host(self.start.cast())),
            }
        };
    }
}
