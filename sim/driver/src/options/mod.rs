//! Declares an option once, for the command line, launch files and replay commands.
//!
//! [`options!`] takes a struct whose fields each carry their help text, their spelling on the
//! command line and what they need in order to take effect. A field's name is its key in a launch
//! file, and its type says how a value is read, printed and overridden.

mod demand;
mod field;
mod value;
mod words;

use clap::{Arg, ArgAction};

pub use demand::{Demand, Part, Situation};
pub(crate) use field::Field;
pub(crate) use value::{Choice, Value, by_name, choose};
pub use value::{ValueError, whole_number};
pub use words::Words;

/// An option without a value.
pub(crate) fn switch(long: &'static str) -> Arg {
    Arg::default().long(long).action(ArgAction::SetTrue)
}

/// An option with a value. The last one given counts.
pub(crate) fn single(long: &'static str, value_name: &'static str) -> Arg {
    Arg::default().long(long).value_name(value_name).action(ArgAction::Set)
}

/// An option that may be given many times.
pub(crate) fn repeated(long: &'static str, value_name: &'static str) -> Arg {
    single(long, value_name).action(ArgAction::Append)
}

/// Like [`repeated`], for one that is spelled with a letter, as compilers do.
pub(crate) fn letter(short: char, value_name: &'static str) -> Arg {
    Arg::default().short(short).value_name(value_name).action(ArgAction::Append)
}

/// A field's documentation as a line of `--help`.
pub(crate) fn help(documentation: &str) -> String {
    documentation.trim().trim_end_matches('.').replace('`', "")
}

/// Declares a group of options, which `--help` lists under the heading that follows `in`.
///
/// After `=>` stands a function from a field's value to the [`Part`]s that it needs.
macro_rules! options {
    (
        $(#[doc = $group_doc:literal])*
        pub struct $group:ident in $heading:literal {$(
            $(#[doc = $doc:literal])+
            $(#[serde($($serde:tt)*)])?
            $field:ident: $type:ty = $arg:expr $(=> $needs:expr)?;
        )*}
    ) => {
        $(#[doc = $group_doc])*
        #[derive(Clone, Debug, Default, PartialEq, serde::Serialize, serde::Deserialize)]
        #[serde(default, deny_unknown_fields)]
        #[non_exhaustive]
        pub struct $group {$(
            $(#[doc = $doc])+
            $(#[serde($($serde)*)])?
            #[serde(skip_serializing_if = "crate::is_default")]
            pub $field: $type,
        )*}

        impl $group {
            /// Takes over what `over` has something to say about.
            pub fn overlay(&mut self, over: &Self) {
                $($crate::options::Field::overlay(&mut self.$field, &over.$field);)*
            }

            /// The command line that gives these options.
            pub fn words(&self) -> $crate::Words {
                let mut words = $crate::Words::default();
                $(words.field(&$arg, &self.$field);)*
                words
            }

            /// What those that are set need in order to take effect.
            pub fn demands(&self) -> Vec<$crate::Demand> {
                let of_fields: Vec<Vec<$crate::Demand>> =
                    vec![$($($crate::Demand::of(&$arg, &self.$field, $needs),)?)*];
                of_fields.concat()
            }
        }

        impl clap::Args for $group {
            fn augment_args(command: clap::Command) -> clap::Command {
                command.next_help_heading($heading)$(.arg(
                    $arg.id(stringify!($field))
                        .help($crate::options::help(concat!($($doc),+)))
                        .value_parser(<$type as $crate::options::Field>::parser())
                        .ignore_case(<$type as $crate::options::Field>::TAKES_VALUES)
                ))*
            }

            fn augment_args_for_update(command: clap::Command) -> clap::Command {
                Self::augment_args(command)
            }
        }

        impl clap::FromArgMatches for $group {
            fn from_arg_matches(matches: &clap::ArgMatches) -> Result<Self, clap::Error> {
                Ok(Self { $($field: $crate::options::Field::read(matches, stringify!($field)),)* })
            }

            fn update_from_arg_matches(
                &mut self,
                matches: &clap::ArgMatches,
            ) -> Result<(), clap::Error> {
                Self::from_arg_matches(matches).map(|over| self.overlay(&over))
            }
        }
    };
}

pub(crate) use options;
