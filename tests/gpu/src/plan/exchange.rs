//! The scripts of a warp's shuffles, votes and matches.

use launch::Grid;

use super::scripts::{Row, Setting};

const WHOLE: Setting = Setting(&[], Grid::new(1, 64));
/// The second warp has only 16 lanes, and masks name the other 16 too.
const PARTIAL: Setting = Setting(&[], Grid::new(1, 48));

/// The mask of the lanes that exist in `thread`'s warp of [`PARTIAL`], and that `wanted` picks.
fn lanes(thread: u32, wanted: impl Fn(u32) -> bool) -> u32 {
    (0..if thread < 32 { 32 } else { 16 }).filter(|&lane| wanted(lane)).map(|lane| 1 << lane).sum()
}

#[rustfmt::skip]
pub(super) const ROWS: &[Row] = &[
    WHOLE.row("warp::shuffle", "exchanges::Shuffle::From(exchanges::lane() * 7 + 3).source(u32::MAX)",
        |thread| (thread * 7 + 3) % 32),
    WHOLE.row("warp::shuffle_up", "exchanges::Shuffle::Up(5).source(u32::MAX)",
        |thread| (thread % 32).checked_sub(5).unwrap_or(thread % 32)),
    WHOLE.row("warp::shuffle_down", "exchanges::Shuffle::Down(6).source(exchanges::same_parity())",
        |thread| if thread % 32 < 26 { thread % 32 + 6 } else { thread % 32 }),
    PARTIAL.row("warp::shuffle_xor", "exchanges::Shuffle::Xor(10).source(u32::MAX)", |thread| (thread % 32) ^ 10),
    PARTIAL.row("warp::ballot", "FUNCTION(exchanges::lane() % 3 == 0, exchanges::same_parity())",
        |thread| lanes(thread, |lane| lane % 3 == 0 && lane % 2 == thread % 2)),
    PARTIAL.row("warp::any", "meetings::votes(exchanges::lane() == 8, |it| FUNCTION(it, exchanges::same_parity()))",
        |thread| if thread % 2 == 0 { 0b1110 } else { 0b1100 }),
    PARTIAL.row("warp::all", "meetings::votes(exchanges::lane() == 8, |it| FUNCTION(it, exchanges::same_parity()))",
        |thread| if thread % 2 == 0 { 0b1000 } else { 0b1100 }),
    PARTIAL.row("warp::match_any", "FUNCTION(exchanges::key::<TYPE>(exchanges::lane() % 3 * 64), exchanges::same_parity())",
        |thread| lanes(thread, |lane| lane % 6 == thread % 32 % 6)),
    PARTIAL.row("warp::match_all",
        "FUNCTION(exchanges::key::<TYPE>(u32::from(exchanges::lane() == 8) * 128), exchanges::same_parity())",
        |thread| if thread % 2 == 0 { 0 } else { lanes(thread, |lane| lane % 2 == 1) }),
    PARTIAL.row("warp::active_mask", "exchanges::active_in_two_arms(|| FUNCTION(), || FUNCTION())", |_| 1),
    WHOLE.row("warp::lanes_below", "FUNCTION()", |thread| (1 << (thread % 32)) - 1),
];
