//! Types that derive `Value`. What the derive refuses is in `tests/ui`.

use nvptx_atomics::{self as renamed, *};
use std::fmt::Debug;

#[derive(Clone, Copy, Debug, PartialEq, Value)]
enum Plain {
    Before = -1,
    Zero,
    After,
}

#[derive(Clone, Copy, Debug, PartialEq, Value)]
#[repr(u32)]
enum Status {
    Empty = 0,
    Done = u32::MAX,
}

#[derive(Clone, Copy, Debug, PartialEq, Value)]
#[repr(align(2))]
#[atomic_value(crate = renamed)]
struct Flags(bool, Plain);

#[derive(Clone, Copy, Debug, PartialEq, Value)]
#[repr(C, align(8))]
struct Tile {
    status: Status,
    sum: f32,
}

#[derive(Clone, Copy, Debug, PartialEq, Value)]
#[repr(C, align(16))]
struct Nested {
    pair: Packed<half::f16, 2>,
    grid: [[u8; 3]; 2],
    flags: [Flags; 3],
}

#[derive(Clone, Copy, Debug, PartialEq, Value)]
#[repr(align(16))]
struct Tagged {
    node: *mut u32,
    generation: u64,
}

#[derive(Clone, Copy, Debug, PartialEq, Value)]
struct Link {
    next: *mut Self,
}

/// Checks each method on the middle one of three cells.
fn behaves_as_a_cell<T: Value + Debug + PartialEq>(zero: T, first: T, second: T)
where
    Atomic<T>: Supports<op::Load> + Supports<op::Store> + Supports<op::Swap> + Supports<op::CompareExchange>,
    Atomic<T>: Supports<op::Wait>,
{
    let cells = [Atomic::new(second), Atomic::default(), Atomic::new(first)];
    let cell = &cells[1];
    assert_eq!(cell.load(Acquire), zero);
    cell.store(first, Release);
    assert_eq!(cell.wait(zero, Acquire), first);
    assert_eq!(cell.swap(second, AcqRel), first);
    assert_eq!(cell.compare_exchange(first, zero, SeqCst, Relaxed), Err(second));
    assert_eq!(cell.compare_exchange(second, first, SeqCst, Relaxed), Ok(second));
    assert_eq!(cell.update(Relaxed, Relaxed, |seen| if seen == first { zero } else { second }), first);
    assert_eq!(cells.map(Atomic::into_inner), [second, zero, first]);
}

#[test]
fn every_size_has_the_methods_that_move_bits() {
    behaves_as_a_cell(Plain::Zero, Plain::Before, Plain::After);
    behaves_as_a_cell(Flags(false, Plain::Zero), Flags(true, Plain::Zero), Flags(false, Plain::Before));
    behaves_as_a_cell(Status::Empty, Status::Done, Status::Empty);
    let link = |address| Link { next: std::ptr::without_provenance_mut(address) };
    behaves_as_a_cell(link(0), link(8), link(usize::MAX));
    let tile = |status, sum| Tile { status, sum };
    behaves_as_a_cell(tile(Status::Empty, 0.0), tile(Status::Done, 1.5), tile(Status::Done, -2.0));
    let nested = |byte: u8, last| Nested {
        pair: Packed::new([byte.into(); 2]),
        grid: [[byte; 3]; 2],
        flags: [Flags(false, Plain::Zero), Flags(false, Plain::Zero), Flags(false, last)],
    };
    behaves_as_a_cell(nested(0, Plain::Zero), nested(7, Plain::Before), nested(7, Plain::After));
}

#[test]
fn a_pointer_in_a_struct_still_reaches_its_target() {
    let mut node = 5;
    let head = Atomic::<Tagged>::default();
    head.update(AcqRel, Acquire, |old| Tagged { node: &raw mut node, generation: old.generation + 1 });
    let Tagged { node: found, generation } = head.load(Acquire);
    unsafe { *found += 1 };
    assert_eq!((node, generation), (6, 1));
}
