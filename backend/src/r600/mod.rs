//! The R600-family backend.

mod vocabulary;

pub use vocabulary::*;
