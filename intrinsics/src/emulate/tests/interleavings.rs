//! The loops under loom, which tries every interleaving and every stale read that relaxed ordering allows.

use crate::{
    Value,
    emulate::{
        algorithms::{cas_loop, compare_exchange, float_extreme, float_extreme_or_nan, masked},
        word::{Field, Word},
    },
    op::{self, Access, Operation},
    value::{Arithmetic, recast},
};
use loom::sync::{
    Arc,
    atomic::{AtomicU32, Ordering::Relaxed},
};

impl Word for &AtomicU32 {
    type Bits = u32;

    fn load(self) -> u32 {
        AtomicU32::load(self, Relaxed)
    }

    fn cas(self, expected: u32, new: u32) -> u32 {
        self.compare_exchange(expected, new, Relaxed, Relaxed).unwrap_or_else(|found| found)
    }

    fn apply<Op: Operation, V: Value>(self, operand: V) -> V {
        let Access::Update(operation) = Op::ACCESS else { unreachable!() };
        recast(
            self.fetch_update(Relaxed, Relaxed, |old| Some(recast(V::after_update(operation, recast(old), operand))))
                .unwrap(),
        )
    }
}

/// Races two threads on a word, and gives `check` their results and the final word.
fn race<R: 'static>(start: u32, first: fn(&AtomicU32) -> R, second: fn(&AtomicU32) -> R, check: fn(R, R, u32)) {
    loom::model(move || {
        let word = Arc::new(AtomicU32::new(start));
        let shared = word.clone();
        let other = loom::thread::spawn(move || second(&shared));
        let own = first(&word);
        check(own, other.join().unwrap(), Word::load(&*word));
    });
}

fn byte(word: &AtomicU32, index: u32) -> Field<&AtomicU32, u8> {
    Field::new(word, 8 * index)
}

#[test]
fn a_neighbours_writes_do_not_fail_a_strong_compare_exchange() {
    race(
        0x0105,
        |word| compare_exchange(byte(word, 0), 5, 9),
        |word| masked::<op::Or, _, _>(byte(word, 1), 2) + cas_loop(byte(word, 1), Arithmetic::Add, 1),
        |found, neighbour, end| assert_eq!((found, neighbour, end), (5, 1 + 3, 0x0409)),
    );
}

#[test]
fn exactly_one_compare_exchange_wins() {
    race(
        0x00ff,
        |word| compare_exchange(byte(word, 1), 0, 1),
        |word| compare_exchange(byte(word, 1), 0, 2),
        |first, second, end| assert!([(0, 1, 0x01ff), (2, 0, 0x02ff)].contains(&(first, second, end))),
    );
}

#[test]
fn adds_to_one_byte_happen_in_some_order() {
    race(
        0x07ff,
        |word| cas_loop(byte(word, 0), Arithmetic::Add, 1),
        |word| cas_loop(byte(word, 0), Arithmetic::Add, 2),
        |first, second, end| assert!([(255, 0, 0x0702), (1, 255, 0x0702)].contains(&(first, second, end))),
    );
}

#[test]
fn one_of_two_maxima_replaces_a_nan_and_the_other_sees_it() {
    for start in [f32::NAN, -f32::NAN] {
        race(
            start.to_bits(),
            |word| float_extreme(Field::new(word, 0), Arithmetic::Max, 1.0f32),
            |word| float_extreme(Field::new(word, 0), Arithmetic::Max, -2.0f32),
            |first, second, end| {
                assert!((first.is_nan() && second == 1.0) || (second.is_nan() && first == -2.0), "{first} {second}");
                assert_eq!(f32::from_bits(end), 1.0);
            },
        );
    }
}

fn maximum(word: &AtomicU32, operand: f32) -> f32 {
    float_extreme_or_nan(Field::new(word, 0), Arithmetic::Maximum, operand)
}

#[test]
fn two_maxima_that_cross_zero_happen_in_some_order() {
    race(
        (-1f32).to_bits(),
        |word| maximum(word, 1.0),
        |word| maximum(word, 2.0),
        |first, second, end| {
            assert!([(-1.0, 1.0, 2.0), (2.0, -1.0, 2.0)].contains(&(first, second, f32::from_bits(end))));
        },
    );
}

/// A signed maximum would replace this NaN, and the load would see a number before any repair.
#[test]
fn a_maximum_never_hides_a_nan_that_arrives_beside_it() {
    let store_nan_and_look = |word: &AtomicU32| {
        word.swap((-f32::NAN).to_bits(), Relaxed);
        f32::from_bits(Word::load(word))
    };
    let maxima: [fn(&AtomicU32) -> f32; 2] = [|word| maximum(word, 1.0), |word| maximum(word, -1.0)];
    for (start, update) in [-2f32, 0.5].into_iter().flat_map(|start| maxima.map(|update| (start, update))) {
        race(start.to_bits(), update, store_nan_and_look, |_, seen, end| {
            assert!(seen.is_nan() && f32::from_bits(end).is_nan());
        });
    }
}
