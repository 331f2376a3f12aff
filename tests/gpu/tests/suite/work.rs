//! What only lanes in lock step show: how many atomics a call issues, and in which order a warp's lanes count.

use std::collections::BTreeSet;

use anyhow::Result;
use launch::driver::{Counts, Simulator};
use launch::{Device, Grid, Program, WARP_SIZE};
use toolchain::{Profile, Target, Toolchain};

/// The key of a lane that exits at once.
const ABSENT: u64 = u64::MAX;

/// One warp, in which each lane makes a call on the cell that its key names.
struct Warp {
    program: Program,
    device: Device,
}

/// What a launch did.
struct Outcome {
    cells: Vec<u64>,
    results: Vec<u64>,
    counts: Counts,
}

impl Warp {
    /// A kernel for each type and call, which is in terms of `cell` and `value`, and gives a `u64`.
    fn new(target: &Target, calls: &[(&str, &str)]) -> Result<Self> {
        let kernels = calls.iter().enumerate().map(|(index, (ty, call))| {
            let body = format!(
                "let lane = nvptx_kernel::thread::idx().x as usize;
                let [key, value] = *input.cast::<[u64; 2]>().add(lane);
                if key != {ABSENT} {{
                    let cell = Atomic::<{ty}>::from_ptr(cell.add(8 * key as usize).cast());
                    let value: {ty} = core::mem::transmute_copy(&value);
                    *out.cast::<u64>().add(lane) = {{ {call} }};
                }}"
            );
            calls::kernel(&format!("call_{index}"), &body)
        });
        let source = calls::PRELUDE.to_owned() + &String::from_iter(kernels);
        let device = Device::simulated(0, Simulator::lockstep)?;
        Ok(Self { program: device.load(&Toolchain::pinned()?.compile(&source, target, Profile::Release)?)?, device })
    }

    fn run(&self, call: usize, initial: u64, keys_and_values: &[[u64; 2]]) -> Result<Outcome> {
        let (device, stream) = (&self.device, &self.device.stream);
        let upload = |words: &[u64]| stream.clone_htod(words);
        let buffers =
            [upload(&[initial; WARP_SIZE])?, upload(keys_and_values.as_flattened())?, upload(&[0; WARP_SIZE])?];
        let arguments = buffers.each_ref().map(|buffer| device.address(buffer, 0));
        // SAFETY: the device is the simulator.
        unsafe { device.launch(&self.program, &format!("call_{call}"), Grid::new(1, WARP_SIZE as u32), &arguments) }?;
        let counts = device.finish()?;
        Ok(Outcome { counts, cells: stream.clone_dtoh(&buffers[0])?, results: stream.clone_dtoh(&buffers[2])? })
    }
}

/// Each lane's key, for masks that are whole, partial, scattered and single, and cells that are one, all different in
/// rising and in falling order, and mixed.
fn patterns() -> impl Iterator<Item = Vec<u64>> {
    let masks = [u32::MAX, 0x0007_ffff, 0xffff_fffe, 0xa5c3_0691, 0x8000_0001, 1, 1 << 31];
    let keys: [fn(u64) -> u64; 7] = [|_| 3, |n| n, |n| 31 - n, |n| n % 2, |n| n / 5, |n| n * n % 11, |n| n.min(30)];
    let pattern = |mask: u32, key: fn(u64) -> u64| {
        Vec::from_iter((0..32).map(|lane| if mask >> lane & 1 == 1 { key(lane) } else { ABSENT }))
    };
    masks.into_iter().flat_map(move |mask| keys.map(|key| pattern(mask, key)))
}

/// What a cell's word becomes, from its old bits and a value's.
type Step = fn(u64, u64) -> u64;

/// A value of 32 bits or fewer is its lane's number. The floats are subnormal, so they add and compare as their bits do.
const CALLS: [(&str, &str, Step); 11] = [
    ("u64", "warp::fetch_add(cell, value)", u64::wrapping_add),
    ("u64", "warp::fetch_increment(cell)", |old, _| old + 1),
    ("f64", "warp::fetch_add(cell, value).to_bits()", u64::wrapping_add),
    ("u32", "warp::store_add(cell, value); 0", |old, value| old + value % 32),
    ("half::f16", "warp::store_add(cell, value); 0", |old, value| old + value % 32),
    ("Packed<half::f16, 2>", "warp::store_add(cell, value); 0", |old, value| old + value % 32),
    ("i64", "warp::store_min(cell, -value); 0", |old, value| (old as i64).min(-(value as i64)) as u64),
    ("f32", "warp::store_max(cell, value); 0", |old, value| old.max(value % 32)),
    ("half::bf16", "warp::store_max(cell, value); 0", |old, value| old.max(value % 32)),
    ("u32", "warp::store_and(cell, !value); 0", |old, value| old & !(value % 32)),
    ("u64", "warp::store_or(cell, value); 0", |old, value| old | value),
];

#[test]
fn a_converged_warp_issues_one_atomic_for_each_cell_and_counts_in_lane_order() -> Result<()> {
    const INITIAL: u64 = 13;
    // With no `redux`, with one for integers, and with one for floats too.
    for (sm, ptx) in [("sm_70", 70), ("sm_90", 86), ("sm_100a", 88)] {
        let warp = Warp::new(&Target::new(sm)?.with_ptx(ptx), &CALLS.map(|(ty, call, _)| (ty, call)))?;
        for keys in patterns() {
            let input = Vec::from_iter((0..).zip(&keys).map(|(lane, &key)| [key, (lane + 1) << 32 | lane]));
            let atomics = BTreeSet::from_iter(keys.iter().filter(|&&key| key != ABSENT)).len() as u64;
            for (index, (ty, call, step)) in CALLS.into_iter().enumerate() {
                let mut cells = vec![INITIAL; WARP_SIZE];
                let results = Vec::from_iter(input.iter().map(|&[key, value]| {
                    let old = cells.get_mut(key as usize).map(|cell| std::mem::replace(cell, step(*cell, value)));
                    old.filter(|_| call.contains("fetch")).unwrap_or(0)
                }));
                let found = warp.run(index, INITIAL, &input)?;
                let found = (found.counts.atomics, found.results, found.cells);
                assert_eq!(found, (atomics, results, cells), "{call} of {ty} for {sm}, on the cells {keys:?}");
            }
        }
    }
    Ok(())
}

#[test]
fn float_updates_that_need_no_loop_make_none() -> Result<()> {
    let calls = [
        ("f32", "cell.store_maximum(value, Relaxed); 0"),
        ("f32", "cell.store_minimum(-value, Relaxed); 0"),
        ("f32", "ExactSum::from_ptr(cell.as_ptr().cast()).add(value * 3.7); 0"),
    ];
    let warp = Warp::new(&Target::new("sm_90")?.with_ptx(86), &calls)?;
    let bits = |value: f32| u64::from(value.to_bits());
    let rising = Vec::from_iter((1..=32).map(|lane| [0, bits(lane as f32)]));

    for (call, sign) in [(0, 1.0), (1, -1.0)] {
        let same_sign = warp.run(call, bits(0.5 * sign), &rising)?;
        assert_eq!((same_sign.cells[0], same_sign.counts.atomics), (bits(32.0 * sign), 32));
        // A lane whose CAS finds that another has crossed zero goes back to the single atomic.
        let crossing = warp.run(call, bits(f32::NEG_INFINITY * sign), &rising)?;
        assert_eq!(crossing.cells[0], bits(32.0 * sign));
        assert!(crossing.counts.atomics <= 3 * 32, "{:?}", crossing.counts);
    }
    let Counts { atomics, failed_cas, .. } = warp.run(2, 0, &rising)?.counts;
    assert!((32..=2 * 32).contains(&atomics) && failed_cas == 0, "{atomics} atomics");
    Ok(())
}
