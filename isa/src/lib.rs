//! Chips, instruction tables, encodings, listings and object files of AMD's
//! R600-family and GCN GPUs.
//!
//! This crate knows what the bits mean and nothing about executing or compiling them.

pub mod abi;
pub mod chip;
mod elf;
mod float;
pub mod gcn;
pub mod image;
mod listing;
pub mod r600;
mod stage;
mod suggest;

pub use chip::{Chip, ChipError, Family, Target, WaveSize};
pub use float::nearest_half;
pub use listing::{ListingCause, ListingError, chip_of_listing};
pub use stage::Stage;
pub use suggest::Suggestion;
