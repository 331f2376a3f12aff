//! Scripts for a warp's shuffles, votes and matches.

use core::mem::transmute_copy;

use nvptx_atomics::{Packed, Value, warp};
use nvptx_kernel::thread;

#[inline(always)]
pub fn lane() -> u32 {
    thread::idx().x % 32
}

/// The even lanes for an even lane, and the odd lanes for an odd one.
#[inline(always)]
pub fn same_parity() -> u32 {
    0x5555_5555 << (lane() % 2)
}

/// A shuffle, with its operand.
#[derive(Clone, Copy)]
pub enum Shuffle {
    From(u32),
    Up(u32),
    Down(u32),
    Xor(u32),
}

#[derive(Clone, Copy, PartialEq, Value)]
#[repr(u8)]
enum Suit {
    Clubs,
    Hearts,
    Spades,
}

#[derive(Clone, Copy, PartialEq, Value)]
#[repr(C, align(16))]
struct Card(f64, u32, [Suit; 4]);

/// Bytes that differ from lane to lane and from each other. They are a number in every float type.
#[inline(always)]
fn pattern<T>(lane: u32) -> T {
    let bytes = 0x0f0e_0d0c_0b0a_0908_0706_0504_0302_0100 + u128::from_le_bytes([lane as u8; 16]);
    // SAFETY: each type here has at most 16 bytes, and any bits are valid.
    unsafe { transmute_copy(&bytes) }
}

impl Shuffle {
    /// The lane that this one read, or `u32::MAX` if a value of some type came from another lane or was damaged.
    ///
    /// # Safety
    /// Every lane of `mask` makes this call, and reads a lane of `mask`.
    #[inline(always)]
    pub unsafe fn source(self, mask: u32) -> u32 {
        let suit = |lane: u32| [Suit::Clubs, Suit::Hearts, Suit::Spades][lane as usize % 3];
        // SAFETY: the caller's contract. No call is skipped, since `&` evaluates both sides.
        unsafe {
            let source = self.apply(lane(), mask);
            let is_intact = self.moves(|lane| lane % 3 == 0, source, mask)
                & self.moves(|lane| -(lane as i8), source, mask)
                & self.moves(pattern::<u16>, source, mask)
                & self.moves(pattern::<half::f16>, source, mask)
                & self.moves(pattern::<f32>, source, mask)
                & self.moves(pattern::<f64>, source, mask)
                & self.moves(pattern::<*mut u8>, source, mask)
                & self.moves(pattern::<u128>, source, mask)
                & self.moves(pattern::<Packed<f32, 4>>, source, mask)
                & self.moves(suit, source, mask)
                & self.moves(|lane| Card(pattern(lane), !lane, [suit(lane); 4]), source, mask);
            if is_intact { source } else { u32::MAX }
        }
    }

    /// # Safety
    /// As for [`source`](Self::source).
    #[inline(always)]
    unsafe fn moves<T: Value + PartialEq>(self, value_of: impl Fn(u32) -> T, source: u32, mask: u32) -> bool {
        // SAFETY: the caller's contract.
        unsafe { self.apply(value_of(lane()), mask) == value_of(source) }
    }

    /// # Safety
    /// As for [`source`](Self::source).
    #[inline(always)]
    unsafe fn apply<T: Value>(self, value: T, mask: u32) -> T {
        // SAFETY: the caller's contract.
        unsafe {
            match self {
                Self::From(lane) => warp::shuffle(value, lane, mask),
                Self::Up(delta) => warp::shuffle_up(value, delta, mask),
                Self::Down(delta) => warp::shuffle_down(value, delta, mask),
                Self::Xor(bits) => warp::shuffle_xor(value, bits, mask),
            }
        }
    }
}

/// A value whose only set bits are `top` in its last byte. So a float can be +0 or −0, which must not match.
///
/// # Safety
/// `T` has at most 8 bytes, and any bits are valid.
#[inline(always)]
pub unsafe fn key<T>(top: u32) -> T {
    // SAFETY: the caller's contract.
    unsafe { transmute_copy(&(u64::from(top) << (8 * size_of::<T>() - 8))) }
}

/// Even and odd lanes ask for the active mask in two arms of a branch, and go on to different collectives with it.
/// Returns 1 if the mask has this lane and no lane of the other arm.
#[inline(always)]
pub fn active_in_two_arms(even: impl Fn() -> u32, odd: impl Fn() -> u32) -> u32 {
    // SAFETY: the lanes of an active mask go on to the call that follows it.
    let mask = unsafe {
        if lane().is_multiple_of(2) {
            warp::ballot(true, even())
        } else {
            let mask = odd();
            warp::shuffle(mask, lane(), mask)
        }
    };
    u32::from(mask >> lane() & 1 == 1 && mask & !same_parity() == 0)
}
