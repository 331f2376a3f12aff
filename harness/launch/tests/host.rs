//! Host threads behave as a GPU's grid does.

use anyhow::Result;
use launch::{Capability, Device, Grid, launch};

mod kernels {
    use kernel_support::*;

    shared!(fn slots() -> [usize; 4]);

    kernel!(
        /// # Safety
        /// `visits` has `len` elements.
        pub unsafe fn visit(visits: *mut u8, len: usize) {
            for i in grid_stride(len) {
                // SAFETY: each index belongs to one thread.
                unsafe { *visits.add(i) += 1 };
            }
        }

        /// The first four threads of each block reverse their global indices. The others leave early.
        ///
        /// # Safety
        /// `out` has four elements for each block.
        pub unsafe fn reverse(out: *mut usize) {
            let me = thread_index();
            if me >= 4 {
                return;
            }
            // SAFETY: each slot has one writer, and is read only after the barrier.
            unsafe {
                *slots().add(me) = global_index();
                sync_threads();
                *out.add(4 * block_index() + me) = *slots().add(3 - me);
            }
        }
    );
}

#[test]
fn a_grid_larger_than_what_is_resident_visits_each_index_once() -> Result<()> {
    let visits = Device::Host.upload(&[0u8; 1001])?;
    let (program, grid) = (Device::Host.load("")?, Grid::new(50, 3));
    // SAFETY: the length is the buffer's.
    unsafe { launch!(program, grid, kernels::visit(visits.ptr(), visits.len())) }?;
    assert_eq!(visits.read()?, [1; 1001]);
    Ok(())
}

#[test]
fn each_block_has_its_own_shared_memory_and_a_barrier_that_ignores_ended_threads() -> Result<()> {
    let out = Device::Host.upload(&[0; 8])?;
    let (program, grid) = (Device::Host.load("")?, Grid::new(2, 6));
    // SAFETY: two blocks, and eight elements.
    unsafe { launch!(program, grid, kernels::reverse(out.ptr())) }?;
    assert_eq!(out.read()?, [3, 2, 1, 0, 9, 8, 7, 6]);
    Ok(())
}

#[test]
fn a_gpu_runs_older_targets_but_only_its_own_architecture_and_family() {
    let targets = "sm_35 sm_90 sm_90a sm_100 sm_100a sm_100f sm_103f sm_120 compute".split(' ');
    let runs = |number| {
        let runnable = targets.clone().filter(|name| Capability(number).runs(name));
        runnable.collect::<Vec<_>>().join(" ")
    };
    assert_eq!(runs(90), "sm_35 sm_90 sm_90a");
    assert_eq!(runs(100), "sm_35 sm_90 sm_100 sm_100a sm_100f");
    assert_eq!(runs(103), "sm_35 sm_90 sm_100 sm_100f sm_103f");
    assert_eq!(runs(120), "sm_35 sm_90 sm_100 sm_120");
}
