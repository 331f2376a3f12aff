//! The scripts of barriers, mbarriers, bulk updates and the types of `sync`.

use gpu_kernels::layout::{bulk_cell, bulk_operand};
use launch::Grid;

use super::scripts::{PLAIN, Row};

pub(super) const ROWS: [&[Row]; 6] = [BLOCK, CLUSTER, MBARRIER, BULK, REMOTE_BULK, SYNC];

/// Two pairs of warps, each pair with a barrier of its own.
const NAMED: Row = Row { grid: Grid::new(1, 128), ..PLAIN };

const BLOCK: &[Row] = &[
    Row { covers: "block::sync", rust: "meetings::trade(|| FUNCTION())", expected: |thread| thread ^ 32, ..PLAIN },
    Row { covers: "block::count", rust: "FUNCTION(meetings::thread() % 3 == 0)", expected: |_| 22, ..PLAIN },
    Row { covers: "block::all", rust: "meetings::votes(|it| FUNCTION(it))", expected: |_| 0b1000, ..PLAIN },
    Row { covers: "block::any", rust: "meetings::votes(|it| FUNCTION(it))", expected: |_| 0b1110, ..PLAIN },
    Row {
        covers: "block::sync_named",
        rust: "meetings::trade(|| FUNCTION(meetings::pair(), 64))",
        expected: |thread| thread ^ 32,
        ..NAMED
    },
    Row {
        covers: "block::arrive_named",
        rust: "meetings::hand_over(|| FUNCTION(meetings::pair(), 64))",
        expected: |thread| thread & !32,
        ..NAMED
    },
    Row {
        covers: "block::count_named",
        rust: "FUNCTION(meetings::pair(), 64, meetings::thread() < 70)",
        expected: |thread| if thread < 64 { 64 } else { 6 },
        ..NAMED
    },
    Row {
        covers: "block::all_named",
        rust: "FUNCTION(meetings::pair(), 64, meetings::thread() != 70) as u32",
        expected: |thread| (thread < 64).into(),
        ..NAMED
    },
    Row {
        covers: "block::any_named",
        rust: "FUNCTION(meetings::pair(), 64, meetings::thread() == 70) as u32",
        expected: |thread| (thread >= 64).into(),
        ..NAMED
    },
];

const CLUSTERS: Row = Row { needs: &["sm_90", "ptx_80"], grid: Grid::new(4, 64).in_clusters(2), ..PLAIN };
const TRADE: Row = Row { expected: |thread| thread ^ 64, ..CLUSTERS };

const CLUSTER: &[Row] = &[
    Row { covers: "cluster::rank", rust: "FUNCTION()", expected: |thread| thread / 64 % 2, ..CLUSTERS },
    Row { covers: "mapa cluster::sync", rust: "remote::trade_indices(|| cluster::sync())", ..TRADE },
    Row {
        covers: "cluster::wait",
        rust: "remote::trade_indices(|| { cluster::arrive(Release); FUNCTION() })",
        ..TRADE
    },
    Row {
        covers: "cluster::arrive",
        rust: "remote::trade_indices(|| {
                   FUNCTION(ORDER);
                   cluster::wait();
                   if phases::is_relaxed(ORDER) { cluster::sync() }
               })",
        ..TRADE
    },
    Row { covers: "mbarrier::fence_init", rust: "remote::await_twin(|| FUNCTION())", ..TRADE },
];

/// A call on an mbarrier that awaits five arrivals. The digits of the value are what the call returned, the arrivals
/// that its phase then lacked, and those that the next phase needed.
const fn local(covers: &'static str, rust: &'static str, expected: fn(u32) -> u32) -> Row {
    Row { covers, needs: &["sm_80", "ptx_71"], rust, expected, ..PLAIN }
}

/// The same, from the other block of a cluster.
const fn remote(covers: &'static str, rust: &'static str, expected: fn(u32) -> u32) -> Row {
    Row { covers, rust, expected, ..CLUSTERS }
}

const ONCE: &str = "phases::count(|bar| { FUNCTION(bar, ORDER, SCOPE); 0 })";
const THRICE: &str = "phases::count(|bar| { FUNCTION(bar, 3, ORDER, SCOPE); 0 })";
const EXPECTING: &str = "phases::count(|bar| {
    FUNCTION(SPACE::ptr(bar.as_ptr()), 48, ORDER, SCOPE);
    mbarrier::complete_tx(bar, 48, Relaxed, Cta);
    0
})";
const COMPLETING: &str = "phases::count(|bar| {
    mbarrier::expect_tx(bar, 48, Relaxed, Cta);
    FUNCTION(SPACE::ptr(bar.as_ptr()), 48, ORDER, SCOPE);
    0
})";
const PENDING: &str = "phases::count(|bar| mbarrier::pending_count(FUNCTION(bar, 3)))";
const REMOTE_ONCE: &str = "remote::count(|bar| FUNCTION(bar, ORDER, SCOPE))";
const REMOTE_THRICE: &str = "remote::count(|bar| FUNCTION(bar, 3, ORDER, SCOPE))";
const REMOTE_EXPECTING: &str =
    "remote::count(|bar| { FUNCTION(bar, 48, ORDER, SCOPE); mbarrier::complete_tx(bar, 48, Relaxed, Cluster) })";

const fn asks(covers: &'static str, rust: &'static str) -> Row {
    local(covers, rust, |thread| thread ^ 32)
}

const MBARRIER: &[Row] = &[
    local(
        "mbarrier::init mbarrier::inval",
        "phases::count(|bar| { mbarrier::inval(bar); mbarrier::init(bar, 3); 0 })",
        |_| 33,
    ),
    local("mbarrier::arrive", ONCE, |_| 45),
    local("mbarrier::arrive_drop", ONCE, |_| 44),
    local("mbarrier::arrive_count", THRICE, |_| 25),
    local("mbarrier::arrive_drop_count", THRICE, |_| 22),
    local("mbarrier::arrive_expect_tx", EXPECTING, |_| 45),
    local("mbarrier::arrive_drop_expect_tx", EXPECTING, |_| 44),
    local("mbarrier::expect_tx", EXPECTING, |_| 55),
    local("mbarrier::complete_tx", COMPLETING, |_| 55),
    local("mbarrier::arrive_no_complete", PENDING, |_| 525),
    local("mbarrier::arrive_drop_no_complete", PENDING, |_| 522),
    local(
        "mbarrier::pending_count",
        "phases::count(|bar| { mbarrier::arrive(bar, Release, Cta); FUNCTION(mbarrier::arrive_no_complete(bar, 1)) })",
        |_| 435,
    ),
    remote("mbarrier::arrive_remote", REMOTE_ONCE, |_| 45),
    remote("mbarrier::arrive_drop_remote", REMOTE_ONCE, |_| 44),
    remote("mbarrier::arrive_count_remote", REMOTE_THRICE, |_| 25),
    remote("mbarrier::arrive_drop_count_remote", REMOTE_THRICE, |_| 22),
    remote("mbarrier::arrive_expect_tx_remote", REMOTE_EXPECTING, |_| 45),
    remote("mbarrier::arrive_drop_expect_tx_remote", REMOTE_EXPECTING, |_| 44),
    asks(
        "mbarrier::test_wait mbarrier::try_wait",
        "phases::ask(ORDER, |bar, phase, _| FUNCTION(bar, phase, ORDER, SCOPE))",
    ),
    asks(
        "mbarrier::test_wait_parity mbarrier::try_wait_parity",
        "phases::ask(ORDER, |bar, _, parity| FUNCTION(bar, parity, ORDER, SCOPE))",
    ),
    asks("mbarrier::try_wait_for", "phases::ask(ORDER, |bar, phase, _| FUNCTION(bar, phase, 100, ORDER, SCOPE))"),
    asks(
        "mbarrier::try_wait_for_parity",
        "phases::ask(ORDER, |bar, _, parity| FUNCTION(bar, parity, 100, ORDER, SCOPE))",
    ),
    asks("an mbarrier's wait", "phases::pass(|bar, phase, _| mbarrier::wait(bar, phase, Acquire, Cta))"),
    asks(
        "an mbarrier's wait by parity",
        "phases::pass(|bar, _, parity| mbarrier::wait_parity(bar, parity, Acquire, Cta))",
    ),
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
            $(Row { covers: concat!("red_bulk::", stringify!($op)), rust: GLOBAL, expected: $expected, ..HOPPER },)*
            Row { covers: "red_bulk::fmin", rust: GLOBAL, expected: |thread| signed(thread, i32::min), ..HOPPER },
            Row { covers: "red_bulk::fmax", rust: GLOBAL, expected: |thread| signed(thread, i32::max), ..HOPPER },
            Row {
                covers: "red_bulk::commit red_bulk::wait red_bulk::wait_read",
                rust: "arrays::in_groups(memory)",
                expected: |thread| 2 * thread + 1000,
                ..HOPPER
            },
        ];
        const REMOTE_BULK: &[Row] =
            &[$(remote(concat!("red_bulk::remote::", stringify!($op)), REMOTE, $expected),)*];
    };
}

const HOPPER: Row = Row { needs: &["sm_90", "ptx_80"], ..PLAIN };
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
    Row { covers, needs: &["sm_70"], grid: Grid::new(blocks, 96 / blocks), rust, expected }
}

/// The sum of the threads' indices.
const TOTAL: u32 = 96 * 95 / 2;

const SYNC: &[Row] = &[
    sync("Mutex", 2, "locks::mutex::<Gpu, Generic>(memory, memory)", |_| TOTAL),
    sync("Mutex in shared memory", 1, "locks::mutex::<Cta, Shared>(memory, locks::cleared())", |_| TOTAL),
    sync("Semaphore", 2, "locks::semaphore::<Gpu, Generic>(memory, memory)", |_| TOTAL),
    sync("Semaphore in shared memory", 1, "locks::semaphore::<Cta, Shared>(memory, locks::cleared())", |_| TOTAL),
    sync("Latch", 2, "locks::latch::<Gpu, Generic>(memory, memory)", |_| 2 * TOTAL),
    sync("Latch in shared memory", 1, "locks::latch::<Cta, Shared>(memory, locks::cleared())", |_| 2 * TOTAL),
    sync("Barrier", 2, "locks::barrier::<Sys, Global>(memory, memory)", |thread| (thread + 3 * 49) % 96 + 3000),
    sync("Barrier in shared memory", 1, "locks::barrier::<Cta, Shared>(memory, locks::cleared())", |thread| {
        (thread + 3 * 49) % 96 + 3000
    }),
    sync("Barrier for the grid", 3, "locks::grid(memory)", |thread| (thread + 3 * 49) % 96),
    sync("owned locks", 2, "locks::owned()", |thread| thread + 8),
];
