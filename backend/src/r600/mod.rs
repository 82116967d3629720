//! The R600-family backend.

mod vocabulary;

pub use vocabulary::*;

/// The passes, in order.
pub const PASSES: &[crate::Pass] = &[];
