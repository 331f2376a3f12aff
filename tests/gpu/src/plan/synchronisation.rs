//! The scripts of barriers, mbarriers, bulk updates and the types of `sync`.

use launch::Grid;

use super::scripts::{PLAIN, Row, Setting};
use crate::layout::{bulk_cell, bulk_operand};

pub(super) const ROWS: [&[Row]; 6] = [BLOCK, CLUSTER, MBARRIER, BULK, REMOTE_BULK, SYNC];

/// Two pairs of warps, each pair with a barrier of its own.
const NAMED: Setting = Setting(&[], Grid::new(1, 128));

#[rustfmt::skip]
const BLOCK: &[Row] = &[
    PLAIN.row("block::sync", "meetings::trade(|| FUNCTION())", |thread| thread ^ 32),
    PLAIN.row("block::count", "FUNCTION(thread::idx().x % 3 == 0)", |_| 22),
    PLAIN.row("block::all", "meetings::votes(thread::idx().x == 40, |it| FUNCTION(it))", |_| 0b1000),
    PLAIN.row("block::any", "meetings::votes(thread::idx().x == 40, |it| FUNCTION(it))", |_| 0b1110),
    NAMED.row("block::sync_named", "meetings::trade(|| FUNCTION(meetings::pair(), 64))", |thread| thread ^ 32),
    NAMED.row("block::arrive_named", "meetings::hand_over(|| FUNCTION(meetings::pair(), 64))", |thread| thread & !32),
    NAMED.row("block::count_named", "FUNCTION(meetings::pair(), 64, thread::idx().x < 70)",
        |thread| if thread < 64 { 64 } else { 6 }),
    NAMED.row("block::all_named", "FUNCTION(meetings::pair(), 64, thread::idx().x != 70) as u32",
        |thread| (thread < 64).into()),
    NAMED.row("block::any_named", "FUNCTION(meetings::pair(), 64, thread::idx().x == 70) as u32",
        |thread| (thread >= 64).into()),
];

const CLUSTERS: Setting = Setting(&["sm_90", "ptx_80"], Grid::new(4, 64).in_clusters(2));

#[rustfmt::skip]
const CLUSTER: &[Row] = &[
    CLUSTERS.row("cluster::rank", "FUNCTION()", |thread| thread / 64 % 2),
    CLUSTERS.row("mapa cluster::sync", "remote::trade_indices(|| cluster::sync())", |thread| thread ^ 64),
    CLUSTERS.row("cluster::wait", "remote::trade_indices(|| { cluster::arrive(Release); FUNCTION() })", |thread| thread ^ 64),
    CLUSTERS.row("cluster::arrive", "remote::trade_indices(|| {
        FUNCTION(ORDER); cluster::wait(); if phases::is_relaxed(ORDER) { cluster::sync() } })", |thread| thread ^ 64),
    CLUSTERS.row("mbarrier::fence_init", "remote::await_twin(|| FUNCTION())", |thread| thread ^ 64),
];

const AMPERE: Setting = Setting(&["sm_80", "ptx_71"], PLAIN.1);

const ONCE: &str = "phases::count(|bar| { FUNCTION(bar, ORDER, SCOPE); 0 })";
const THRICE: &str = "phases::count(|bar| { FUNCTION(bar, 3, ORDER, SCOPE); 0 })";
const EXPECTING: &str = "phases::count(|bar| {
    FUNCTION(SPACE::ptr(bar.as_ptr()), 48, ORDER, SCOPE); mbarrier::complete_tx(bar, 48, Relaxed, Cta); 0 })";
const COMPLETING: &str = "phases::count(|bar| {
    mbarrier::expect_tx(bar, 48, Relaxed, Cta); FUNCTION(SPACE::ptr(bar.as_ptr()), 48, ORDER, SCOPE); 0 })";
const PENDING: &str = "phases::count(|bar| mbarrier::pending_count(FUNCTION(bar, 3)))";
const REMOTE_ONCE: &str = "remote::count(|bar| FUNCTION(bar, ORDER, SCOPE))";
const REMOTE_THRICE: &str = "remote::count(|bar| FUNCTION(bar, 3, ORDER, SCOPE))";
const REMOTE_EXPECTING: &str =
    "remote::count(|bar| { FUNCTION(bar, 48, ORDER, SCOPE); mbarrier::complete_tx(bar, 48, Relaxed, Cluster) })";

const fn asks(covers: &'static str, rust: &'static str) -> Row {
    AMPERE.row(covers, rust, |thread| thread ^ 32)
}

/// `phases::count` says what the digits of an expected value mean.
#[rustfmt::skip]
const MBARRIER: &[Row] = &[
    AMPERE.row("mbarrier::init mbarrier::inval",
        "phases::count(|bar| { mbarrier::inval(bar); mbarrier::init(bar, 3); 0 })", |_| 33),
    AMPERE.row("mbarrier::arrive", ONCE, |_| 45),
    AMPERE.row("mbarrier::arrive_drop", ONCE, |_| 44),
    AMPERE.row("mbarrier::arrive_count", THRICE, |_| 25),
    AMPERE.row("mbarrier::arrive_drop_count", THRICE, |_| 22),
    AMPERE.row("mbarrier::arrive_expect_tx", EXPECTING, |_| 45),
    AMPERE.row("mbarrier::arrive_drop_expect_tx", EXPECTING, |_| 44),
    AMPERE.row("mbarrier::expect_tx", EXPECTING, |_| 55),
    AMPERE.row("mbarrier::complete_tx", COMPLETING, |_| 55),
    AMPERE.row("mbarrier::arrive_no_complete", PENDING, |_| 525),
    AMPERE.row("mbarrier::arrive_drop_no_complete", PENDING, |_| 522),
    AMPERE.row("mbarrier::pending_count",
        "phases::count(|bar| { mbarrier::arrive(bar, Release, Cta); FUNCTION(mbarrier::arrive_no_complete(bar, 1)) })", |_| 435),
    CLUSTERS.row("mbarrier::arrive_remote", REMOTE_ONCE, |_| 45),
    CLUSTERS.row("mbarrier::arrive_drop_remote", REMOTE_ONCE, |_| 44),
    CLUSTERS.row("mbarrier::arrive_count_remote", REMOTE_THRICE, |_| 25),
    CLUSTERS.row("mbarrier::arrive_drop_count_remote", REMOTE_THRICE, |_| 22),
    CLUSTERS.row("mbarrier::arrive_expect_tx_remote", REMOTE_EXPECTING, |_| 45),
    CLUSTERS.row("mbarrier::arrive_drop_expect_tx_remote", REMOTE_EXPECTING, |_| 44),
    asks("mbarrier::test_wait mbarrier::try_wait",
        "phases::ask(ORDER, |bar, phase, _| FUNCTION(bar, phase, ORDER, SCOPE))"),
    asks("mbarrier::test_wait_parity mbarrier::try_wait_parity",
        "phases::ask(ORDER, |bar, _, parity| FUNCTION(bar, parity, ORDER, SCOPE))"),
    asks("mbarrier::try_wait_for", "phases::ask(ORDER, |bar, phase, _| FUNCTION(bar, phase, 100, ORDER, SCOPE))"),
    asks("mbarrier::try_wait_for_parity",
        "phases::ask(ORDER, |bar, _, parity| FUNCTION(bar, parity, 100, ORDER, SCOPE))"),
    asks("an mbarrier's wait", "phases::pass(|bar, phase, _| mbarrier::wait(bar, phase, Acquire, Cta))"),
    asks("an mbarrier's wait by parity",
        "phases::pass(|bar, _, parity| mbarrier::wait_parity(bar, parity, Acquire, Cta))"),
];

/// A cell and its operand, as signed integers or floats have them.
fn signed(thread: u32, update: fn(i32, i32) -> i32) -> u32 {
    update(bulk_cell(thread), bulk_operand(thread)).cast_unsigned()
}

fn unsigned(thread: u32, update: fn(u32, u32) -> u32) -> u32 {
    update(bulk_cell(thread).cast_unsigned(), bulk_operand(thread).cast_unsigned())
}

/// Declares a row for each op in global memory, and one for another block's shared memory.
macro_rules! bulk {
    ($($op:ident: $expected:expr,)*) => {
        const BULK: &[Row] = &[
            $(HOPPER.row(concat!("red_bulk::", stringify!($op)), GLOBAL, $expected),)*
            HOPPER.row("red_bulk::fmin", GLOBAL, |thread| signed(thread, i32::min)),
            HOPPER.row("red_bulk::fmax", GLOBAL, |thread| signed(thread, i32::max)),
            HOPPER.row("red_bulk::commit red_bulk::wait red_bulk::wait_read", "arrays::in_groups(memory)", |n| 2 * n + 1000),
        ];
        const REMOTE_BULK: &[Row] =
            &[$(CLUSTERS.row(concat!("red_bulk::remote::", stringify!($op)), REMOTE, $expected),)*];
    };
}

const HOPPER: Setting = Setting(CLUSTERS.0, PLAIN.1);
const GLOBAL: &str = "arrays::to_global::<TYPE>(memory, |to, from, bytes| FUNCTION(to, from, bytes))";
const REMOTE: &str = "arrays::to_twin::<TYPE>(|to, from, bytes, bar| FUNCTION(to, from, bytes, bar))";

bulk! {
    add: |thread| signed(thread, |cell, operand| cell + operand),
    min: |thread| signed(thread, i32::min),
    max: |thread| signed(thread, i32::max),
    umin: |thread| unsigned(thread, u32::min),
    umax: |thread| unsigned(thread, u32::max),
    inc: |thread| unsigned(thread, |cell, limit| if cell >= limit { 0 } else { cell + 1 }),
    dec: |thread| unsigned(thread, |cell, limit| if cell == 0 || cell > limit { limit } else { cell - 1 }),
    and: |thread| signed(thread, |cell, operand| cell & operand),
    or: |thread| signed(thread, |cell, operand| cell | operand),
    xor: |thread| signed(thread, |cell, operand| cell ^ operand),
}

/// A test for two blocks of 48 threads, or for one block of 96.
const fn sync(covers: &'static str, blocks: u32, rust: &'static str, expected: fn(u32) -> u32) -> Row {
    Setting(&["sm_70"], Grid::new(blocks, 96 / blocks)).row(covers, rust, expected)
}

/// The sum of the threads' indices.
const TOTAL: u32 = 96 * 95 / 2;
const ROTATED: fn(u32) -> u32 = |thread| (thread + 3 * 49) % 96 + 3000;

const SYNC: &[Row] = &[
    sync("Mutex", 2, "locks::mutex::<Gpu, Generic>(memory, memory)", |_| TOTAL),
    sync("Mutex in shared memory", 1, "locks::mutex::<Cta, Shared>(memory, locks::cleared())", |_| TOTAL),
    sync("Semaphore", 2, "locks::semaphore::<Gpu, Generic>(memory, memory)", |_| TOTAL),
    sync("Semaphore in shared memory", 1, "locks::semaphore::<Cta, Shared>(memory, locks::cleared())", |_| TOTAL),
    sync("Latch", 2, "locks::latch::<Gpu, Generic>(memory, memory)", |_| 2 * TOTAL),
    sync("Latch in shared memory", 1, "locks::latch::<Cta, Shared>(memory, locks::cleared())", |_| 2 * TOTAL),
    sync("Barrier", 2, "locks::barrier::<Sys, Global>(memory, memory)", ROTATED),
    sync("Barrier in shared memory", 1, "locks::barrier::<Cta, Shared>(memory, locks::cleared())", ROTATED),
    sync("Barrier for the grid", 3, "locks::grid(memory)", |thread| (thread + 3 * 49) % 96),
    sync("owned locks", 2, "locks::owned()", |thread| thread + 8),
];
