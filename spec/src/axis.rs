//! The three independent axes of a form: where, among whom, and how strongly ordered.

/// Declares an enum that the table spells by name.
macro_rules! named {
    ($(#[$doc:meta])* $name:ident, $noun:literal { $($(#[$about:meta])* $variant:ident = $text:literal,)* }) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub enum $name { $($(#[$about])* $variant,)* }

        impl $name {
            /// Every value, in order of declaration.
            pub const ALL: &'static [Self] = &[$(Self::$variant,)*];

            /// The name that the table uses.
            pub fn name(self) -> &'static str {
                match self { $(Self::$variant => $text,)* }
            }
        }

        impl std::fmt::Display for $name {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                f.pad(self.name())
            }
        }

        impl std::str::FromStr for $name {
            type Err = String;

            fn from_str(text: &str) -> Result<Self, String> {
                let found = Self::ALL.iter().find(|value| value.name() == text);
                found.copied().ok_or_else(|| $crate::row::unknown($noun, text, Self::ALL))
            }
        }
    };
}
pub(crate) use named;

named! {
    /// The address space of a location.
    #[non_exhaustive]
    Space, "space" {
        /// Any of the others, decided at run time.
        Generic = "Generic",
        /// Device memory.
        Global = "Global",
        /// This block's shared memory.
        Shared = "Shared",
        /// The shared memory of any block in this cluster.
        SharedCluster = "SharedCluster",
        /// A multicast address, with a copy on several GPUs.
        Multimem = "Multimem",
    }
}

named! {
    /// The threads that an operation is atomic and ordered with.
    #[non_exhaustive]
    Scope, "scope" {
        /// One block.
        Cta = "Cta",
        /// One cluster of blocks.
        Cluster = "Cluster",
        /// One device.
        Gpu = "Gpu",
        /// Every device and the host.
        Sys = "Sys",
    }
}

named! {
    /// A memory ordering, as in C++ and Rust.
    #[non_exhaustive]
    Order, "ordering" {
        /// Atomic only.
        Relaxed = "Relaxed",
        /// Later accesses stay after it.
        Acquire = "Acquire",
        /// Earlier accesses stay before it.
        Release = "Release",
        /// Both.
        AcqRel = "AcqRel",
        /// Both, in one order with all others of its kind.
        SeqCst = "SeqCst",
    }
}

macro_rules! keywords {
    ($($axis:ident)*) => {$(
        impl $axis {
            /// The name in snake case, as attributes and command lines take it: `acq_rel`.
            pub fn keyword(self) -> String {
                snake_case(self.name())
            }
        }
    )*};
}
keywords!(Space Scope Order);

fn snake_case(name: &str) -> String {
    let mut snake = String::new();
    for letter in name.chars() {
        if letter.is_uppercase() && !snake.is_empty() {
            snake.push('_');
        }
        snake.push(letter.to_ascii_lowercase());
    }
    snake
}
