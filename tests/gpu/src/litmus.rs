//! Runs a litmus test in each layout, and counts its weak outcomes.

use anyhow::Result;
use gpu_cases::{Litmus, Shape};
use gpu_kernels::litmus::{BLOCK_TRIALS, LINE, Layout};
use launch::{Device, Grid};
use nvptx_atomics_spec::Scope;

use crate::Loaded;
use crate::report::Report;

const ROUNDS: usize = 3;

/// Strides, and a backlog. A location that shares its line with other trials' is slow to reach.
const SPACINGS: [([usize; 2], u32); 5] =
    [([1, 1], 0), ([LINE, LINE], 0), ([LINE, 1], 0), ([LINE, 1], 16), ([1, LINE], 16)];

/// # Safety
/// `loaded` has `test`.
pub unsafe fn check(loaded: &Loaded<'_>, test: &Litmus, report: &mut Report) -> Result<()> {
    let device = loaded.device;
    // Every block is resident at once, so the two threads of a trial can meet.
    let grid = match device {
        Device::Gpu(gpu) => Grid::new(2 * gpu.multiprocessors(), 2 * BLOCK_TRIALS as u32),
        Device::Host => Grid::new(2, 2),
    };
    let twin = loaded.twin(loaded.host.litmus, &test.name, |_, _, _, _, _| ())?;
    let (pairs, mut trials, mut weak) = (grid.size() / 2, 0, 0);
    for layout in layouts(test, grid) {
        let parameters = device.upload(&[layout])?;
        let zeros = vec![0; pairs * (layout.strides[0] + layout.strides[1] + 3)];
        let memory = device.upload(&zeros)?;
        let at = |words: usize| memory.ptr().wrapping_add(pairs * words);
        let arguments = (at(3), at(3 + layout.strides[0]), at(2), at(0).cast(), parameters.const_ptr());
        for _ in 0..ROUNDS {
            memory.write(&zeros)?;
            // SAFETY: the caller's contract; each array has room for the layout.
            unsafe { loaded.program.launch(grid, arguments, &test.name, twin) }?;
            for outcome in memory.read()?[..2 * pairs].chunks(2) {
                // A reader that gave up before the flag was set shows nothing.
                let counts = test.shape == Shape::StoreBuffering || outcome[0] == 1;
                trials += usize::from(counts);
                weak += usize::from(outcome == [u32::from(test.shape == Shape::MessagePassing), 0]);
            }
        }
    }
    let mistake = if weak > 0 && !test.is_control() {
        Some(format!("{weak} of {trials} trials had the forbidden outcome"))
    } else {
        // A busy host may run the threads one after the other, unless one waits.
        (trials == 0 && (test.waits || matches!(device, Device::Gpu(_)))).then(|| "no reader saw its flag".to_owned())
    };
    report.record_litmus(loaded.module, test, [weak, trials], mistake);
    Ok(())
}

fn layouts(test: &Litmus, grid: Grid) -> Vec<Layout> {
    let block_bit = grid.threads.ilog2();
    // In a block, global and shared memory take different paths, so the tests mix them.
    let (role_bit, places) = match test.scope {
        Scope::Cta => (block_bit - 1, &[[false, false], [true, false], [false, true], [true, true]][..]),
        _ => (block_bit, &[[false, false]][..]),
    };
    let spaced = |&shared| SPACINGS.map(|(strides, backlog)| Layout { role_bit, strides, shared, backlog });
    let mut layouts = Vec::from_iter(places.iter().flat_map(spaced));
    // A lane may wait for its neighbour too.
    layouts.extend(test.waits.then_some(Layout { role_bit: 0, ..layouts[0] }));
    layouts
}
