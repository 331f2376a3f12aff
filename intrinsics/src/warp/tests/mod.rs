//! The device's warp code on simulated lanes, against sequential sums.

mod simulator;

pub use simulator::simulate;

use super::lanes::Lanes;
use crate::{Atomic, Packed, Relaxed, op};
use simulator::{lanes, run};
use std::vec::Vec;

/// Whole, partial, scattered, and single at each end.
const MASKS: [u32; 7] = [u32::MAX, 0x0007_ffff, 0xffff_fffe, 0xa5c3_0691, 0x8000_0001, 1, 1 << 31];

/// Each lane's cell: one for all, all different in rising and in falling order, and mixed groups.
const KEYS: [fn(u32) -> u32; 7] = [
    |_| 3,
    |lane| lane,
    |lane| 31 - lane,
    |lane| lane % 2,
    |lane| lane / 5,
    |lane| lane * lane % 11,
    |lane| lane.min(30),
];

/// Different in both halves for every lane.
fn value(lane: u32) -> u64 {
    u64::from(lane + 1).wrapping_mul(0x9e37_79b9_7f4a_7c15)
}

#[test]
fn a_reduction_gives_every_live_lane_the_result() {
    for live in MASKS {
        // SAFETY: every live lane makes the same calls, and the mask names them all.
        let found = run(live, |lane| unsafe {
            (
                Lanes::reduce_live::<op::Add, _>(value(lane), u32::MAX),
                Lanes::reduce_live::<op::Xor, _>(value(lane) as u32, live),
                Lanes::reduce_live::<op::Min, _>(-f64::from(lane), u32::MAX),
            )
        });
        let (sum, xor) =
            lanes(live).map(value).fold((0u64, 0), |(sum, xor), it| (sum.wrapping_add(it), xor ^ it as u32));
        let expected = (sum, xor, -f64::from(lanes(live).last().unwrap()));
        assert_eq!(found, Vec::from_iter(lanes(live).map(|_| expected)), "{live:#x}");
    }
}

#[test]
#[cfg_attr(not(all(feature = "sm_70", feature = "ptx_62")), ignore = "these features do not aggregate")]
fn aggregated_adds_equal_adds_in_lane_order() {
    for (live, key) in MASKS.into_iter().flat_map(|live| KEYS.map(|key| (live, key))) {
        let (counts, sums) = ([100u64; 32].map(Atomic::new), [Packed::new([0f32; 2]); 32].map(Atomic::new));
        let found = run(live, |lane| {
            let cell = key(lane) as usize;
            super::store_add(&sums[cell], Packed::new([1.0, lane as f32]));
            let sees_its_own = sums[cell].load(Relaxed)[0] >= 1.0;
            (super::fetch_add(&counts[cell], value(lane)), sees_its_own)
        });

        let (mut expected_counts, mut expected_sums) = ([100u64; 32], [[0f32; 2]; 32]);
        let expected = Vec::from_iter(lanes(live).map(|lane| {
            let (cell, old) = (key(lane) as usize, expected_counts[key(lane) as usize]);
            expected_counts[cell] = old.wrapping_add(value(lane));
            expected_sums[cell] = [expected_sums[cell][0] + 1.0, expected_sums[cell][1] + lane as f32];
            (old, true)
        }));
        assert_eq!(found, expected, "{live:#x}");
        assert_eq!(
            (counts.map(Atomic::into_inner), sums.map(|sum| *sum.into_inner())),
            (expected_counts, expected_sums)
        );
    }
}
