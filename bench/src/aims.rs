//! The speeds that the project aims for on an H100.

use crate::cases::CASES;
use crate::layout::Layout::{self, Few, InOrder, One, Scattered, Whole};
use crate::ptx::{BUILTIN, LIBCUDACXX};

pub struct Aim {
    pub work: &'static str,
    /// `None` for every native op.
    pub kernels: Option<Names>,
    pub layouts: &'static [Layout],
    pub peer: usize,
    pub speed_up: f64,
}

type Names = &'static [&'static str];

const fn aim(work: &'static str, kernels: Names, layouts: &'static [Layout], peer: usize, speed_up: f64) -> Aim {
    Aim { work, kernels: Some(kernels), layouts, peer, speed_up }
}

const WARP_ADDS: Names = &["warp_add_u32_unused", "warp_add_u64_unused", "warp_add_f32_unused", "warp_add_f64_unused"];
/// Within 2% of the peer's time.
const LEVEL: f64 = 1.0 / 1.02;
const APART: &[Layout] = &[InOrder, Scattered];

#[rustfmt::skip]
pub const AIMS: &[Aim] = &[
    Aim { work: "every native op", kernels: None, layouts: &Layout::ALL, peer: BUILTIN, speed_up: LEVEL },
    aim("f32 `fetch_max`, 32 cells",                &["atomic_max_f32_used"],        &[Few],       LIBCUDACXX, 5.0),
    aim("the same, rising operands",                &["atomic_max_f32_used_rising"], &[Few],       LIBCUDACXX, 5.0),
    aim("u8 `fetch_or`, 32 cells",                  &["atomic_or_u8_used"],          &[Few],       LIBCUDACXX, 5.0),
    aim("the same, while others clear bits",        &["atomic_or_and_u8_used"],      &[Few],       LIBCUDACXX, 5.0),
    aim("f32 `warp::store_add`, one cell",          &["warp_add_f32_unused"],        &[One],       BUILTIN,    10.0),
    aim("`warp::store_add`, no cell shared",        WARP_ADDS,                       APART,        BUILTIN,    1.0 / 1.3),
    aim("the same, 16 adds for each thread",        &["warp_burst_f32_unused"],      APART,        BUILTIN,    1.0 / 1.3),
    aim("u32 `warp::store_max`, one cell, rising",  &["warp_max_u32_unused_rising"], &[One],       LIBCUDACXX, 10.0),
    aim("f32 `warp::store_max`, one cell, rising",  &["warp_max_f32_unused_rising"], &[One],       LIBCUDACXX, 10.0),
    aim("`ExactSum::add`, beside an f32 add",       &["exact_sum_f32_unused"],       &Layout::ALL, BUILTIN,    1.0 / 2.5),
    aim("f16 `store_add_at`, beside a scalar add",  &["atomic_add_at_f16_unused"],   &Layout::ALL, BUILTIN,    3.0),
    aim("one `Mutex`, beside `binary_semaphore`",   &["sync_mutex_used"],            &[One],       LIBCUDACXX, 1.0),
    aim("`wait_grid`, beside `grid.sync()`",        &["sync_grid"],                  &[InOrder],   BUILTIN,    1.0),
    aim("histogram",                                &["whole_count_bytes"],          &[Whole],     BUILTIN,    LEVEL),
    aim("tiled transpose",                          &["whole_transpose"],            &[Whole],     BUILTIN,    LEVEL),
    aim("scatter through dynamic shared memory",    &["whole_scatter"],              &[Whole],     BUILTIN,    LEVEL),
    aim("union-find",                               &["whole_unite"],                &[Whole],     BUILTIN,    LEVEL),
    aim("radix sort pass",                          &["whole_sort_pass"],            &[Whole],     BUILTIN,    LEVEL),
];

/// Whether a kernel calls an intrinsic.
pub fn is_native(kernel: &str) -> bool {
    CASES.iter().any(|case| case.name == kernel && case.row.is_native())
}

impl Aim {
    pub fn covers(&self, kernel: &str, layout: Layout) -> bool {
        self.layouts.contains(&layout) && self.kernels.map_or(is_native(kernel), |names| names.contains(&kernel))
    }
}

/// Whether an aim names this kernel and layout.
pub fn singles_out(kernel: &str, layout: Layout) -> bool {
    AIMS.iter().any(|aim| aim.kernels.is_some() && aim.covers(kernel, layout))
}
