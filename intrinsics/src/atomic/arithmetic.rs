//! The read-modify-write methods, each with an example that is also its test.

use crate::{
    Atomic, RmwOrder, Scope, Space, StoreOrder, Supports, Value,
    op::{self, Discard},
    order::check_store,
    value::recast,
};

macro_rules! updates {
    ($(
        $(#[$doc:meta])*
        $op:ident: $fetch:ident($operand:ident) $(, $store:ident)?; $before:literal, $given:literal => $after:literal;
    )*) => {$(
        $(#[$doc])*
        ///
        /// Returns the previous value. It takes any ordering.
        ///
        /// ```
        /// # use nvptx_atomics::*;
        #[doc = concat!("let cell = Atomic::new(", $before, ");")]
        #[doc = concat!("assert_eq!(cell.", stringify!($fetch), "(", $given, ", Relaxed), ", $before, ");")]
        #[doc = concat!("assert_eq!(cell.into_inner(), ", $after, ");")]
        /// ```
        #[inline(always)]
        pub fn $fetch(&self, $operand: T, order: impl RmwOrder) -> T
        where
            Self: Supports<op::$op>,
        {
            // SAFETY: the bound gives the operation, which takes any ordering.
            unsafe { self.execute::<op::$op, _>([$operand; 2], order) }
        }

        $(
            #[doc = concat!("As [`", stringify!($fetch), "`](Self::", stringify!($fetch), "), with no result: a `red` where there is one.")]
            ///
            /// `order` is `Relaxed`, `Release` or `SeqCst`. This is not a read, so a later acquire fence does not
            /// pair with it.
            ///
            /// ```
            /// # use nvptx_atomics::*;
            #[doc = concat!("let cell = Atomic::new(", $before, ");")]
            #[doc = concat!("cell.", stringify!($store), "(", $given, ", Release);")]
            #[doc = concat!("assert_eq!(cell.into_inner(), ", $after, ");")]
            /// ```
            ///
            /// # Panics
            /// If `order` is `core`'s `Acquire` or `AcqRel`.
            #[inline(always)]
            #[track_caller]
            pub fn $store(&self, value: T, order: impl StoreOrder)
            where
                Self: Supports<op::$op>,
            {
                check_store(order);
                // SAFETY: the bound gives the operation, and the ordering is a store's.
                unsafe { self.execute::<Discard<op::$op>, _>([value; 2], order) };
            }
        )?
    )*};
}

impl<T: Value, S: Scope, A: Space> Atomic<T, S, A> {
    updates! {
        /// Adds `value`. Integers wrap. In global memory an `f32` add flushes subnormals to zero.
        Add: fetch_add(value), store_add; "255u8", "3" => "2";
        /// Subtracts `value`. Integers wrap. In global memory an `f32` subtraction flushes subnormals to zero.
        Sub: fetch_sub(value), store_sub; "1.0f32", "0.25" => "0.75";
        /// Bitwise and with `value`.
        And: fetch_and(value), store_and; "0b1100u32", "0b1010" => "0b1000";
        /// Bitwise or with `value`.
        Or: fetch_or(value), store_or; "0b1100u8", "0b1010" => "0b1110";
        /// Bitwise exclusive or with `value`.
        Xor: fetch_xor(value), store_xor; "0b1100i64", "0b1010" => "0b0110";
        /// Stores `!(old & value)`.
        Nand: fetch_nand(value); "0b1100u8", "0b1010" => "0b1111_0111";
        /// Keeps the lesser. For floats, a NaN loses to a number and −0 is below +0.
        Min: fetch_min(value), store_min; "1i32", "-1" => "-1";
        /// Keeps the greater. For floats, a NaN loses to a number and −0 is below +0.
        Max: fetch_max(value), store_max; "1.0f64", "f64::NAN" => "1.0";
        /// Counts up, and wraps to 0 from `limit` or above.
        Inc: fetch_inc(limit); "9u32", "9" => "0";
        /// Counts down, and wraps to `limit` from 0 or from above `limit`.
        Dec: fetch_dec(limit); "0u16", "9" => "9";
    }
}

impl<S: Scope, A: Space> Atomic<bool, S, A> {
    /// Negates the value and returns the previous one. It takes any ordering.
    ///
    /// ```
    /// # use nvptx_atomics::*;
    /// let flag = Atomic::new(true);
    /// assert!(flag.fetch_not(Relaxed));
    /// assert!(!flag.into_inner());
    /// ```
    #[inline(always)]
    pub fn fetch_not(&self, order: impl RmwOrder) -> bool
    where
        Self: Supports<op::Xor>,
    {
        self.fetch_xor(true, order)
    }
}

macro_rules! offsets {
    ($($(#[$doc:meta])* $name:ident: $op:ident, $unit:ty, $example:literal;)*) => {$(
        $(#[$doc])*
        ///
        /// The address wraps. Returns the previous pointer. It takes any ordering.
        ///
        /// ```
        /// # use nvptx_atomics::*;
        /// let cursor = Atomic::new(core::ptr::without_provenance_mut::<u32>(64));
        #[doc = concat!("assert_eq!(cursor.", stringify!($name), "(2, Relaxed).addr(), 64);")]
        #[doc = concat!("assert_eq!(cursor.into_inner().addr(), ", $example, ");")]
        /// ```
        #[inline(always)]
        pub fn $name(&self, count: usize, order: impl RmwOrder) -> *mut U
        where
            Self: Supports<op::Swap>,
        {
            let bytes = count.wrapping_mul(size_of::<$unit>());
            // SAFETY: every update has a swap's gate, a pointer is its address, and any ordering is valid.
            let address = unsafe { Atomic::<usize, S, A>::from_ptr(self.as_ptr().cast()).execute::<op::$op, _>([bytes; 2], order) };
            recast(address)
        }
    )*};
}

impl<U, S: Scope, A: Space> Atomic<*mut U, S, A> {
    offsets! {
        /// Moves the pointer forward by `count` elements.
        fetch_ptr_add: Add, U, "72";
        /// Moves the pointer back by `count` elements.
        fetch_ptr_sub: Sub, U, "56";
        /// Moves the pointer forward by `count` bytes.
        fetch_byte_add: Add, u8, "66";
        /// Moves the pointer back by `count` bytes.
        fetch_byte_sub: Sub, u8, "62";
    }
}
