//! Values that fit a bit field of an instruction, and their names in listings.

/// A value that a bit field holds.
pub(super) trait Field: Copy {
    /// The names of its values in listings, in the order of their numbers. Empty for a number.
    const NAMES: &'static [&'static str] = &[];

    fn to_bits(self) -> u32;

    fn from_bits(bits: u32) -> Option<Self>;
}

/// Defines an enum whose variants are the values of a bit field, the first being the default.
macro_rules! field_enum {
    (
        $(#[$doc:meta])*
        pub enum $Name:ident {
            $(#[$first_doc:meta])* $first:ident = $first_name:literal,
            $($(#[$variant_doc:meta])* $variant:ident = $name:literal,)*
        }
    ) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
        pub enum $Name {
            $(#[$first_doc])* #[default] $first,
            $($(#[$variant_doc])* $variant,)*
        }

        impl $Name {
            /// Every value, in the order of their numbers in the encoding and in LLVM's MIR.
            pub const ALL: &'static [Self] = &[Self::$first, $(Self::$variant),*];
        }

        impl super::field::Field for $Name {
            const NAMES: &'static [&'static str] = &[$first_name, $($name),*];

            fn to_bits(self) -> u32 {
                self as u32
            }

            fn from_bits(bits: u32) -> Option<Self> {
                Self::ALL.get(bits as usize).copied()
            }
        }
    };
}
pub(super) use field_enum;
