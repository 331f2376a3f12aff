//! The value of every `atom`, `red`, `ld`, `st` and `redux` op and type, against results that are written out here.

use half::{bf16, f16};
use nvptx_atomics::*;

/// Aligned for any value.
#[repr(align(16))]
pub struct Cell<T>(pub T);

impl<T> Cell<T> {
    pub fn global(&mut self) -> Ptr<T, Global> {
        unsafe { Global::ptr(&raw mut self.0) }
    }
}

/// Tells −0 from +0, and equates NaNs.
macro_rules! assert_same {
    ($left:expr, $right:expr, $($context:tt)*) => {
        assert_eq!(format!("{:?}", $left), format!("{:?}", $right), $($context)*)
    };
}
pub(crate) use assert_same;

/// Checks `old op value => new` through `atom` and `red`, with and without a cache hint, for each type.
macro_rules! check {
    ($op:ident for $($ty:ty),*: $cases:tt) => { $(check!(@ $op $ty $cases);)* };
    (@ $op:ident $ty:ty [$($old:expr, $value:expr => $new:expr;)*]) => {{
        #[allow(dead_code)]
        type T = $ty;
        let cases: &[[T; 3]] = &[$([$old, $value, $new]),*];
        for &[old, value, new] in cases {
            let case = format!("{} of {} {old:?} and {value:?}", stringify!($op), stringify!($ty));
            let mut cells = [old; 4].map(Cell);
            unsafe {
                let policy = createpolicy::fractional::evict_last(1.0);
                assert_same!(atom::$op(cells[0].global(), value, AcqRel, Gpu), old, "{case}");
                assert_same!(cache_hint::atom::$op(cells[1].global(), value, policy, Acquire, Sys), old, "{case}");
                red::$op(cells[2].global(), value, Release, Cta);
                cache_hint::red::$op(cells[3].global(), value, policy, SeqCst, Cluster);
            }
            assert_same!(cells.map(|cell| cell.0), [new; 4], "{case}");
        }
    }};
}

#[test]
fn integers_add_and_subtract_with_wrapping() {
    check!(add for u32, i32, u64, i64, usize, isize: [2, 3 => 5; T::MAX, 1 => T::MIN;]);
    check!(sub for u32, i32, u64, i64, usize, isize: [5, 3 => 2; T::MIN, 1 => T::MAX; 0, T::MIN => T::MIN;]);
    check!(add for u64, i64: [0xffff_ffff, 1 => 0x1_0000_0000;]);
}

#[test]
fn min_and_max_follow_their_signedness() {
    check!(umax for u32: [0xffff_ffff, 1 => 0xffff_ffff;]);
    check!(umax for u32, u64, usize: [T::MAX, 1 => T::MAX; 1, T::MAX => T::MAX;]);
    check!(umin for u32, u64, usize: [T::MAX, 1 => 1; 1, T::MAX => 1;]);
    check!(max for i32, i64, isize: [-1, 1 => 1; 1, -1 => 1;]);
    check!(min for i32, i64, isize: [-1, 1 => -1; 1, T::MIN => T::MIN;]);
}

#[test]
fn inc_and_dec_wrap_at_their_limit() {
    check!(inc for u32: [3, 5 => 4; 5, 5 => 0; 9, 5 => 0; 0, 0 => 0; T::MAX, T::MAX => 0;]);
    check!(dec for u32: [3, 5 => 2; 5, 5 => 4; 0, 5 => 5; 9, 5 => 5;]);
}

#[test]
fn logic_covers_the_whole_width() {
    check!(and for u32, i32, u64, i64, usize, isize: [0b1100, 0b1010 => 0b1000; !0, !1 => !1;]);
    check!(or for u32, i32, u64, i64, usize, isize: [0b1100, 0b1010 => 0b1110; 1, !1 => !0;]);
    check!(xor for u32, i32, u64, i64, usize, isize: [0b1100, 0b1010 => 0b0110; !0, 1 => !1;]);
}

#[test]
fn floats_add_and_keep_subnormals() {
    check!(add for f32, f64: [1.5, 2.25 => 3.75; T::from_bits(1), T::from_bits(2) => T::from_bits(3); T::NAN, 1.0 => T::NAN;]);
    check!(sub for f32, f64: [1.5, 2.25 => -0.75; -0.0, 0.0 => -0.0; 0.0, 0.0 => 0.0;]);
    check!(add for f16, bf16: [T::ONE, T::from_f32(0.5) => T::from_f32(1.5); T::from_bits(1), T::from_bits(2) => T::from_bits(3);]);
    check!(sub for f16, bf16: [T::ZERO, T::ONE => T::NEG_ONE;]);
    // Ties round to even.
    check!(add for f16: [T::from_f32(2048.0), T::ONE => T::from_f32(2048.0);]);
    check!(add for bf16: [T::from_f32(258.0), T::ONE => T::from_f32(260.0);]);
}

/// The first elements of eight, as an array of any float.
pub fn lanes<E: FromF32, const N: usize>(values: [f32; 8]) -> [E; N] {
    std::array::from_fn(|index| E::from_f32(values[index]))
}

pub trait FromF32 {
    fn from_f32(value: f32) -> Self;
}

macro_rules! from_f32 {
    ($($ty:ty: $convert:expr),*) => {$(
        impl FromF32 for $ty {
            fn from_f32(value: f32) -> Self {
                $convert(value)
            }
        }
    )*};
}
from_f32!(f32: f32::from, f64: f64::from, f16: f16::from_f32, bf16: bf16::from_f32);

#[test]
fn vectors_work_per_element() {
    const NAN: f32 = f32::NAN;
    let (old, value) = ([1., 2., 3., 4., 5., 6., 7., 8.], [8., 1., 5., 0., 2., 9., 4., 3.]);
    check!(add for [f32; 2], [f32; 4], [f16; 2], [f16; 4], [f16; 8], [bf16; 2], [bf16; 4], [bf16; 8]:
        [lanes(old), lanes(value) => lanes([9., 3., 8., 4., 7., 15., 11., 11.]);]);
    check!(sub for [f32; 2], [f32; 4], [f16; 2], [f16; 4], [f16; 8], [bf16; 2], [bf16; 4], [bf16; 8]:
        [lanes(old), lanes(value) => lanes([-7., 1., -2., 4., 3., -3., 3., 5.]);]);
    let (old, value) = ([NAN, 0., 1., -0., -1., 6., NAN, 8.], [2., -0., NAN, 0., -2., 9., NAN, 3.]);
    check!(fmin for [f16; 2], [f16; 4], [f16; 8], [bf16; 2], [bf16; 4], [bf16; 8]:
        [lanes(old), lanes(value) => lanes([2., -0., 1., -0., -2., 6., NAN, 3.]);]);
    check!(fmax for [f16; 2], [f16; 4], [f16; 8], [bf16; 2], [bf16; 4], [bf16; 8]:
        [lanes(old), lanes(value) => lanes([2., 0., 1., 0., -1., 9., NAN, 8.]);]);
}

/// Runs a generic check on two different values of each type of at least the given width.
macro_rules! pairs {
    ($check:ident from 32) => {
        $check(1u32, u32::MAX);
        $check(1i32, -1);
        $check(1u64, 1 << 32 | 1);
        $check(1i64, i64::MIN);
        $check(1usize, usize::MAX);
        $check(1isize, -1);
        $check(0.0f32, -0.0);
        $check(0.0f64, -0.0);
        $check(std::ptr::null_mut::<u8>(), std::ptr::dangling_mut());
        // These differ in one half each.
        $check(7u128, 1 << 64 | 7);
        $check(7i128 << 64, 7 << 64 | 1);
    };
    ($check:ident from 16) => {
        pairs!($check from 32);
        $check(1u16, u16::MAX);
        $check(1i16, -1);
        $check(f16::ZERO, f16::NEG_ZERO);
        $check(bf16::ONE, bf16::NEG_ONE);
    };
}

#[test]
fn exch_returns_the_old_value() {
    fn exch<T: Value + std::fmt::Debug>(old: T, new: T)
    where
        *mut T: Has<atom::exch, SeqCst, Sys>,
    {
        let mut cell = old;
        assert_same!((unsafe { atom::exch(&raw mut cell, new, SeqCst, Sys) }, cell), (old, new), "");
    }
    pairs!(exch from 32);
}

#[test]
fn cas_compares_bits_and_a_failed_one_leaves_memory_alone() {
    fn cas<T: Value + std::fmt::Debug>(old: T, other: T)
    where
        *mut T: Has<atom::cas, Release, Gpu>,
    {
        let mut cell = old;
        assert_same!((unsafe { atom::cas(&raw mut cell, other, other, Release, Gpu) }, cell), (old, old), "failure");
        assert_same!((unsafe { atom::cas(&raw mut cell, old, other, Release, Gpu) }, cell), (old, other), "success");
    }
    pairs!(cas from 16);
}

#[test]
fn loads_and_stores_touch_only_their_own_bytes() {
    fn access<T: Value + std::fmt::Debug>(old: T, new: T)
    where
        *mut T: Has<ld, Acquire, Gpu> + Has<st, Release, Gpu>,
    {
        let mut cells = Cell([old; 3]);
        unsafe { st(&raw mut cells.0[1], new, Release, Gpu) };
        assert_same!(cells.0, [old, new, old], "");
        assert_same!(unsafe { ld(&raw mut cells.0[1], Acquire, Gpu) }, new, "");
    }
    pairs!(access from 16);
    access(false, true);
    access(1u8, 255);
    access(1i8, -1);
    access([1.0f32, 2.0, 3.0, 4.0], [5.0, 6.0, 7.0, 8.0]);
    access([f16::ZERO, f16::ONE], [f16::MAX, f16::MIN]);
    access(Packed::new([bf16::ZERO; 8]), Packed::new(lanes([1., 2., 3., 4., 5., 6., 7., 8.])));
}

#[test]
fn a_pointer_keeps_its_provenance_through_an_atomic() {
    let (mut target, mut cell) = (5u32, std::ptr::null_mut());
    unsafe {
        st(&raw mut cell, &raw mut target, Relaxed, Gpu);
        *ld(&raw mut cell, Relaxed, Gpu) += 1;
    }
    assert_eq!(target, 6);
}

#[test]
fn a_warp_of_one_lane_reduces_to_its_own_value() {
    unsafe {
        let unsigned = [redux::add, redux::umin, redux::umax, redux::and, redux::or, redux::xor];
        assert_eq!(unsigned.map(|reduce: unsafe fn(u32, u32) -> u32| reduce(6, 1)), [6; 6]);
        let signed = [redux::add, redux::min, redux::max, redux::and, redux::or, redux::xor];
        assert_eq!(signed.map(|reduce: unsafe fn(i32, u32) -> i32| reduce(-6, 1)), [-6; 6]);
        let plain = [redux::fmin, redux::fmax, redux::fmin_nan, redux::fmax_nan];
        assert_eq!(plain.map(|reduce: unsafe fn(f32, u32) -> f32| reduce(-1.5, 1)), [-1.5; 4]);
        let magnitudes = [redux::fmin_abs, redux::fmax_abs, redux::fmin_abs_nan, redux::fmax_abs_nan];
        assert_eq!(magnitudes.map(|reduce: unsafe fn(f32, u32) -> f32| reduce(-1.5, 1)), [1.5; 4]);
        assert_eq!(
            (warp::reduce_add(-3i64, !0), warp::reduce_min(2.5f64, !0), warp::reduce_xor(9u64, 1)),
            (-3, 2.5, 9)
        );
    }
}

#[test]
fn threads_lose_no_update() {
    let (count, sums, wide) =
        (Atomic::new(0u32), Atomic::new(Packed::new([0f32; 4])), Atomic::new(u128::from(u64::MAX)));
    std::thread::scope(|threads| {
        for _ in 0..4 {
            threads.spawn(|| {
                for _ in 0..10_000 {
                    unsafe {
                        red::add(count.as_ptr(), 1, Relaxed, Gpu);
                        atom::add(Global::ptr(sums.as_ptr()), Packed::new([1., 2., 3., 4.]), Relaxed, Gpu);
                    }
                    wide.fetch_add(1 << 64 | 1, Relaxed);
                }
            });
        }
    });
    assert_eq!((count.into_inner(), *sums.into_inner()), (40_000, [4e4, 8e4, 12e4, 16e4]));
    assert_eq!(wide.into_inner(), 40_001 << 64 | 39_999);
}
