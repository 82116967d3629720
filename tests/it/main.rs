//! End-to-end tests of the `sim` binary.

mod commands;
mod common;
mod differential;
mod listings;
mod mutation;
mod piglit;
mod r600_backend;
