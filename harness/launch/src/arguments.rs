//! Kernel arguments, as tuples.

/// A pointer or a number.
pub trait Argument: Copy {
    /// Its bytes, in a word that is aligned for any of them.
    fn bits(self) -> u64;
}

macro_rules! numbers {
    ($($Number:ty)*) => {$(
        impl Argument for $Number {
            fn bits(self) -> u64 {
                let mut bytes = [0; 8];
                bytes[..size_of::<Self>()].copy_from_slice(&self.to_le_bytes());
                u64::from_le_bytes(bytes)
            }
        }
    )*};
}
numbers!(u8 u16 u32 u64 usize i8 i16 i32 i64 isize f32 f64);

impl<T> Argument for *const T {
    fn bits(self) -> u64 {
        self.expose_provenance() as u64
    }
}

impl<T> Argument for *mut T {
    fn bits(self) -> u64 {
        self.cast_const().bits()
    }
}

/// A tuple of up to ten of [`Argument`].
pub trait Arguments: Copy {
    /// A kernel that takes these, as the host sees it.
    type Signature;

    /// Each one's bits and size.
    fn words(self) -> Vec<(u64, usize)>;
}

macro_rules! tuples {
    () => {};
    ($first:ident: $First:ident $(, $rest:ident: $Rest:ident)*) => {
        impl<$First: Argument, $($Rest: Argument),*> Arguments for ($First, $($Rest),*) {
            type Signature = unsafe fn($First, $($Rest),*);

            fn words(self) -> Vec<(u64, usize)> {
                let ($first, $($rest),*) = self;
                vec![($first.bits(), size_of::<$First>()), $(($rest.bits(), size_of::<$Rest>())),*]
            }
        }
        tuples!($($rest: $Rest),*);
    };
}
tuples!(a: A, b: B, c: C, d: D, e: E, f: F, g: G, h: H, i: I, j: J);
