//! The GCN backend.

mod vocabulary;

pub use vocabulary::*;
