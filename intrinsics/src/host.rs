//! What each instruction means off the device. The table's `host` column names these functions.
//!
//! Each takes the operands' bits in the template's order, and before them the op's arithmetic if its `hosts` row lists
//! any meanings. Memory is accessed at each element's own width.

use crate::{
    Order, Release, Value,
    order::acquires,
    value::{Arithmetic, Raw, Repr},
};
use core::sync::atomic::{self, AtomicU8, AtomicU16, AtomicU32, AtomicU64, Ordering};
use portable_atomic::AtomicU128;

/// Runs `$body` with `$cell` as the atomic integer of `$ty`'s size at `$address`.
macro_rules! with_cell {
    ($cell:ident: $ty:ty = $address:expr, $body:expr) => {
        with_cell!(@ $cell, $ty, $address, $body, 1 AtomicU8 2 AtomicU16 4 AtomicU32 8 AtomicU64 _ AtomicU128)
    };
    (@ $cell:ident, $ty:ty, $address:expr, $body:expr, $($size:tt $atomic:ident)*) => {
        match size_of::<$ty>() {$(
            $size => {
                // SAFETY: every instruction's contract makes its address valid, aligned and atomically accessed.
                let $cell = unsafe { $atomic::from_ptr(Raw::from_operand($address)) };
                $body
            }
        )*}
    };
}

/// Gives `access` the address and the operand of each element of a `T`, and gathers what it returns.
fn each_element<T: Value>(address: u128, operand: u128, access: impl Fn(u128, u128) -> u128) -> u128 {
    let offsets = (0..size_of::<T>() as u128).step_by(size_of::<T::AsElement>());
    offsets.fold(0, |old, offset| old | access(address + offset, operand >> (offset * 8)) << (offset * 8))
}

/// # Safety
/// The first operand is the address of a `T`, as the instruction's contract describes it.
pub unsafe fn load<T: Value, O: Order>(operands: &[u128]) -> u128 {
    each_element::<T>(
        operands[0],
        0,
        |address, _| with_cell!(cell: T::AsElement = address, Raw::to_operand(cell.load(O::ORDERING))),
    )
}

/// # Safety
/// As for [`load`].
pub unsafe fn store<T: Value, O: Order>(operands: &[u128]) -> u128 {
    each_element::<T>(operands[0], operands[1], |address, value| {
        with_cell!(cell: T::AsElement = address, cell.store(Raw::from_operand(value), O::ORDERING));
        0
    })
}

/// # Safety
/// As for [`load`].
pub unsafe fn cas<T: Value, O: Order>(operands: &[u128]) -> u128 {
    let failure = match O::ORDERING {
        Ordering::SeqCst => Ordering::SeqCst,
        success if acquires(success) => Ordering::Acquire,
        _ => Ordering::Relaxed,
    };
    with_cell!(cell: T = operands[0], {
        let outcome = cell.compare_exchange(Raw::from_operand(operands[1]), Raw::from_operand(operands[2]), O::ORDERING, failure);
        Raw::to_operand(outcome.unwrap_or_else(|found| found))
    })
}

/// # Safety
/// As for [`load`].
pub unsafe fn update<T: Value, O: Order>(operation: Arithmetic, operands: &[u128]) -> u128 {
    each_element::<T>(operands[0], operands[1], |address, operand| {
        let next = |old| {
            Raw::to_operand(T::AsElement::after_update(operation, Raw::from_operand(old), Raw::from_operand(operand)))
        };
        with_cell!(cell: T::AsElement = address, {
            let mut seen = cell.load(Ordering::Relaxed);
            loop {
                let new = Raw::from_operand(next(Raw::to_operand(seen)));
                match cell.compare_exchange_weak(seen, new, O::ORDERING, Ordering::Relaxed) {
                    Ok(old) => break Raw::to_operand(old),
                    Err(found) => seen = found,
                }
            }
        })
    })
}

/// An update whose instruction always releases, and so takes no ordering.
///
/// # Safety
/// As for [`load`].
#[expect(clippy::extra_unused_type_parameters)]
pub unsafe fn release<T: Value, O: Order>(operation: Arithmetic, operands: &[u128]) -> u128 {
    // SAFETY: the contract is the same.
    unsafe { update::<T, Release>(operation, operands) }
}

/// The same for a store.
///
/// # Safety
/// As for [`load`].
#[expect(clippy::extra_unused_type_parameters)]
pub unsafe fn release_store<T: Value, O: Order>(operands: &[u128]) -> u128 {
    // SAFETY: the contract is the same.
    unsafe { store::<T, Release>(operands) }
}

/// # Safety
/// The operands are the addresses of a destination and a source, and the bytes for which both are valid.
pub unsafe fn bulk<T: Value, O: Order>(operation: Arithmetic, operands: &[u128]) -> u128 {
    for offset in (0..operands[2]).step_by(size_of::<T>()) {
        // SAFETY: both elements are in the ranges that the caller vouches for.
        unsafe {
            let operand = <*mut T>::from_operand(operands[1] + offset).read();
            update::<T, O>(operation, &[operands[0] + offset, T::to_operand(operand)]);
        }
    }
    0
}

/// Declares the stand-ins that touch no memory.
macro_rules! plain {
    ($($(#[$doc:meta])* $name:ident<$t:ident, $o:ident>($($parameters:tt)*) $body:block)*) => {$(
        $(#[$doc])*
        #[allow(clippy::extra_unused_type_parameters)]
        pub fn $name<$t: Value, $o: Order>($($parameters)*) -> u128 $body
    )*};
}

plain! {
    fence<T, O>(_: &[u128]) {
        atomic::fence(O::ORDERING);
        0
    }

    membar<T, O>(_: &[u128]) {
        atomic::fence(Ordering::SeqCst);
        0
    }

    /// A sleep may last no time at all. It gives up the core, which the thread that is awaited may need.
    pause<T, O>(_: &[u128]) {
        #[cfg(unix)]
        {
            // `std` would bring a panic handler into a kernel's crate, which may have its own.
            unsafe extern "C" {
                safe fn sched_yield() -> i32;
            }
            sched_yield();
        }
        core::hint::spin_loop();
        0
    }

    /// The reduction of a warp of one lane.
    own_value<T, O>(operation: Arithmetic, operands: &[u128]) {
        let value = T::from_operand(operands[0]);
        T::to_operand(if operation == Arithmetic::Abs { T::after_update(operation, value, value) } else { value })
    }

    /// The ballot of a warp of one lane.
    truth<T, O>(operands: &[u128]) {
        (operands[0] != 0).into()
    }

    no_meaning<T, O>(_: &[u128]) {
        panic!("this instruction has no meaning on the host; run the kernel on the simulator, nvptx-atomics-sim")
    }

    first<T, O>(operands: &[u128]) {
        operands[0]
    }

    /// The mask of the only lane.
    one<T, O>(_: &[u128]) {
        1
    }

    zero<T, O>(_: &[u128]) {
        0
    }
}
