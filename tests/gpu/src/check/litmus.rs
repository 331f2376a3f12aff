//! Runs a litmus test in each spread, and counts its weak outcomes.

use anyhow::Result;
use launch::Grid;
use launch::driver::{Error, FaultKind};
use nvptx_atomics_spec::Scope;

use super::{Loaded, Run};
use crate::layout::{BLOCK_TRIALS, LINE, Spread};
use crate::plan::{Litmus, Shape};

/// Strides, and a backlog. A location that shares its line with other trials' is slow to reach.
const SPACINGS: [([u32; 2], u32); 5] =
    [([1, 1], 0), ([LINE, LINE], 0), ([LINE, 1], 0), ([LINE, 1], 16), ([1, LINE], 16)];

/// # Safety
/// `kernel` is `test`'s.
pub unsafe fn check(loaded: &Loaded, kernel: &str, test: &Litmus) -> Result<Vec<Run>> {
    let (device, stream, Litmus { shape, scope, .. }) = (loaded.device(), &loaded.device().stream, test);
    // Every block is resident at once, so the two threads of a trial can meet.
    let (blocks, rounds) = device.scale((2 * device.card.multiprocessors, 3), (2, 1));
    let devices = if *scope == Scope::Sys { loaded.programs.len() } else { 1 };
    // On two devices, the top bit of a thread's index is both its device and its role.
    let blocks = if devices == 2 { 1 << (blocks / 2).ilog2() } else { blocks };
    let grid = Grid::new(blocks, 2 * BLOCK_TRIALS as u32).in_clusters(if *scope == Scope::Cluster { 2 } else { 1 });
    let (pairs, mut trials, mut weak, mut race) = (devices * grid.size() / 2, 0, 0, None);
    let partner = if devices == 2 { grid.size() as u32 } else { grid.threads };
    for spread in spreads(test, partner.ilog2(), device.is_large) {
        let [x_words, y_words] = spread.strides.map(|stride| stride as usize);
        let parameters = stream.clone_htod(&[spread, Spread { first_thread: grid.size() as u32, ..spread }])?;
        for _ in 0..rounds {
            let memory = stream.alloc_zeros::<u32>(pairs * (x_words + y_words + 3))?;
            let at = |words: usize| device.address(&memory, pairs * words);
            let arguments = |number| vec![at(3), at(3 + x_words), at(2), at(0), device.address(&parameters, number)];
            // SAFETY: the caller's contract; each array has room for the spread.
            if let Err(error) = unsafe { loaded.run(kernel, grid, devices, arguments) } {
                match error.downcast_ref() {
                    Some(Error::Faults(report)) if report.faults.iter().all(|it| it.kind == FaultKind::Race) => {
                        race = Some(report.faults[0].to_string());
                    }
                    _ => return Err(error),
                }
            }
            for outcome in stream.clone_dtoh(&memory.slice(..2 * pairs))?.chunks(2) {
                // A reader that gave up before the flag was set shows nothing.
                trials += usize::from(*shape == Shape::StoreBuffering || outcome[0] == 1);
                weak += usize::from(outcome == [u32::from(*shape == Shape::MessagePassing), 0]);
            }
        }
    }
    let mistake = match test.is_control() {
        false if race.is_some() => race.as_ref().map(|race| format!("had a {race}")),
        true if device.card.is_simulated && weak == 0 && race.is_none() => {
            Some("had neither a weak outcome nor a race, so its test could not have failed".to_owned())
        }
        false if weak > 0 => Some(format!("had the forbidden outcome in {weak} of {trials} trials")),
        _ if trials == 0 => Some("had no reader that saw its flag".to_owned()),
        _ => None,
    };
    let check = if test.is_control() { "controls" } else { "ordered" }.to_owned();
    Ok(vec![Run { check, case: test.name.clone(), calls: trials, mistake, weak, raced: race.is_some() }])
}

/// Threads whose indices differ in `block_bit` are in different blocks.
fn spreads(test: &Litmus, block_bit: u32, is_gpu: bool) -> Vec<Spread> {
    // In a block, global and shared memory take different paths, so the tests mix them.
    let (role_bit, places) = match test.scope {
        Scope::Cta => (block_bit - 1, &[[0, 0], [1, 0], [0, 1], [1, 1]][..]),
        _ => (block_bit, &[[0, 0]][..]),
    };
    // The simulator has no caches to coax.
    let (spacings, provokes) = (&SPACINGS[..if is_gpu { SPACINGS.len() } else { 1 }], is_gpu.into());
    let spread = |shared, (strides, backlog)| Spread { first_thread: 0, role_bit, strides, shared, provokes, backlog };
    let spaced = |&shared| spacings.iter().map(move |&spacing| spread(shared, spacing));
    let mut spreads = Vec::from_iter(places.iter().flat_map(spaced));
    // A lane may wait for its neighbour too.
    spreads.extend(test.waits.then_some(Spread { role_bit: 0, ..spreads[0] }));
    spreads
}
