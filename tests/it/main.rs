//! End-to-end tests of the `sim` binary.

mod common;
mod differential;
mod listings;
