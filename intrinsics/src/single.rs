//! Keeps the compiler from copying a barrier into the arms of a branch.
//!
//! In `if c { a } barrier; if c { b } else { d }`, copying the barrier saves the second test. Rust cannot mark a call as
//! convergent, so each pass that would do it is put off in its own way. None of this emits an instruction.

use crate::{gate::Need, table::gates::independent_lanes};
use core::arch::asm;

macro_rules! nothing {
    ($text:literal) => {
        // SAFETY: there is no instruction.
        unsafe { asm!($text, options(nomem, nostack)) }
    };
}

/// Calls `barrier` once. This must stay small, so that rustc inlines it together with a small function of the user's.
#[inline(always)]
pub fn keep_single<R>(barrier: impl Fn() -> R + Copy) -> R {
    // Both rustc and LLVM would copy a call, but neither copies a loop. This is one until LLVM inlines the call.
    let mut again = true;
    loop {
        let result = padded(barrier, &mut again);
        if !again {
            return result;
        }
    }
}

/// Once it is inlined, LLVM would copy a block of up to ten instructions. With over 20, rustc leaves the inlining to it.
#[inline(always)]
fn padded<R>(barrier: impl Fn() -> R, again: &mut bool) -> R {
    macro_rules! each {
        ($($count:literal)*) => {$(
            let _ = $count;
            nothing!("");
        )*};
    }
    each!(1 2 3 4 5 6 7 8 9 10 11 12 13 14 15 16 17 18 19 20 21);
    // Unrolling a loop parts the lanes whose counts differ, which only older GPUs cannot bear. LLVM prices an `asm!`
    // by its statements, and finds 40 in this comment.
    if !independent_lanes::MET {
        nothing!("// ;x;x;x;x;x;x;x;x;x;x;x;x;x;x;x;x;x;x;x;x;x;x;x;x;x;x;x;x;x;x;x;x;x;x;x;x;x;x;x;x");
    }
    *again = false;
    barrier()
}
