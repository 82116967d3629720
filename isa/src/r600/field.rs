//! Values that fit a bit field of an instruction, and their names in listings.

use std::borrow::Cow;

/// A value that a bit field holds.
pub(super) trait Field {
    /// Whether the field is a flag, which a listing sets by naming it.
    const IS_FLAG: bool = false;

    /// The value as a number, if it has one.
    fn get(&self) -> Option<u32>;

    /// Takes the value with this number. `None` if there is no such value.
    fn set(&mut self, number: u32) -> Option<()>;

    /// The name in listings of the value with this number.
    fn name_of(_number: u32) -> Option<Cow<'static, str>> {
        None
    }
}

macro_rules! integer_fields {
    ($($Integer:ty),*) => {$(
        impl Field for $Integer {
            fn get(&self) -> Option<u32> {
                Some((*self).into())
            }

            fn set(&mut self, number: u32) -> Option<()> {
                number.try_into().ok().map(|value| *self = value)
            }
        }
    )*};
}
integer_fields!(u8, u16, u32);

impl Field for bool {
    const IS_FLAG: bool = true;

    fn get(&self) -> Option<u32> {
        Some((*self).into())
    }

    fn set(&mut self, number: u32) -> Option<()> {
        (number <= 1).then(|| *self = number == 1)
    }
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
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub enum $Name {
            $(#[$first_doc])* #[default] $first,
            $($(#[$variant_doc])* $variant,)*
        }

        impl $Name {
            /// Every value, in the order of their numbers in the encoding and in LLVM's MIR.
            pub const ALL: &'static [Self] = &[Self::$first, $(Self::$variant),*];

            /// The name in listings.
            pub const fn name(self) -> &'static str {
                [$first_name, $($name),*][self as usize]
            }
        }

        impl super::field::Field for $Name {
            fn get(&self) -> Option<u32> {
                Some(*self as u32)
            }

            fn set(&mut self, number: u32) -> Option<()> {
                Self::ALL.get(number as usize).map(|value| *self = *value)
            }

            fn name_of(number: u32) -> Option<std::borrow::Cow<'static, str>> {
                Self::ALL.get(number as usize).map(|value| value.name().into())
            }
        }
    };
}
pub(super) use field_enum;
