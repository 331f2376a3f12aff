//! What `#[nvptx_atomics]` accepts. Its mistakes are in `tests/ui`, and its instructions in `tests/ptx`.
#![allow(clippy::missing_safety_doc, reason = "each is its intrinsic's")]

use nvptx_atomics::{self as renamed, nvptx_atomics};

type Slot = *mut Key;
type Key = u64;

#[nvptx_atomics(space = global, order = release)]
mod ops {
    /// Docs, visibility and other attributes pass through.
    #[op(umin)]
    #[must_use]
    pub unsafe fn relax(dist: *mut u32, candidate: u32) -> u32;

    #[inline]
    #[op(add, space = shared, scope = cta,)]
    pub(super) unsafe fn count(bin: *mut u32, n: u32);

    #[op(cas, order = acq_rel, scope = sys)]
    pub unsafe fn claim(slot: super::Slot, expected: super::Key, new: super::Key) -> super::Key;

    #[op(st)]
    pub unsafe fn publish(flag: *mut u8, value: u8);

    #[op(add)]
    #[cfg(false)]
    pub unsafe fn never(cell: *mut Missing, value: Missing);

    // A load cannot have the outer ordering.
    #[nvptx_atomics::nvptx_atomics(order = acquire)]
    pub mod inner {
        #[op(ld)]
        pub unsafe fn peek(flag: *mut u8) -> u8;
    }
}

#[test]
fn declared_functions_call_their_intrinsic() {
    let (mut word, mut slot, mut flag) = (9, 1, 0);
    unsafe {
        assert_eq!(ops::relax(&raw mut word, 4), 9);
        ops::count(&raw mut word, 3);
        assert_eq!(ops::claim(&raw mut slot, 1, 2), 1);
        ops::publish(&raw mut flag, 5);
        assert_eq!(ops::inner::peek(&raw mut flag), 5);
    }
    assert_eq!((word, slot), (7, 2));
}

struct Counter;

#[nvptx_atomics(crate = renamed, requires(sm_90, ptx_83))]
impl Counter {
    #[op(exch)]
    unsafe fn swap(cell: *mut u128, value: u128) -> u128;

    #[when(sm_90)]
    const HOPPER: bool = true;
    #[when(not(sm_90))]
    const HOPPER: bool = false;
}

impl Counter {
    #[nvptx_atomics]
    #[op(max)]
    unsafe fn raise(cell: *mut i64, value: i64);

    #[nvptx_atomics]
    fn pick(&self, newer: u32, older: u32) -> u32 {
        #[when(all(sm_80, any(ptx_70, sm_120a), not(any())))]
        {
            let _ = (self, older);
            newer
        }
        #[when(not(all(sm_80, ptx_70)))]
        {
            older
        }
    }
}

#[test]
fn it_goes_on_impls_and_methods() {
    let (mut wide, mut signed) = (1, -5);
    unsafe { Counter::raise(&raw mut signed, -2) };
    assert_eq!(unsafe { Counter::swap(&raw mut wide, 2) }, 1);
    assert_eq!((wide, signed, Counter::HOPPER, Counter.pick(1, 2)), (2, -2, true, 1));
}

#[nvptx_atomics]
#[test]
fn when_keeps_only_the_statements_whose_condition_holds() {
    let mut kept = vec!["start"];
    #[when(sm_100a)]
    kept.push("sm_100a");
    #[when(not(ptx_87))]
    kept.push(this_is_never_resolved);
    #[when(any(not(sm_20), all(sm_70, not(sm_60))))]
    kept.push("impossible");
    #[when(all())]
    kept.push("always");
    assert_eq!(kept, ["start", "sm_100a", "always"]);
}

macro_rules! declare {
    ($name:ident, $op:ident, $ty:ty) => {
        #[nvptx_atomics(requires(sm_32))]
        #[op($op)]
        unsafe fn $name(cell: *mut $ty, value: $ty) -> $ty;
    };
}

declare!(toggle, xor, u64);

#[test]
fn it_works_inside_a_users_macro() {
    let mut cell = 0b11;
    assert_eq!((unsafe { toggle(&raw mut cell, 0b01) }, cell), (0b11, 0b10));
}
