//! The GCN backend.

mod vocabulary;

pub use vocabulary::*;

/// The passes, in order.
pub const PASSES: &[crate::Pass] = &[];
