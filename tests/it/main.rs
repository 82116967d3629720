//! End-to-end tests of the `sim` binary.

mod commands;
mod common;
mod differential;
mod import;
mod listings;
mod mutation;
mod operations;
mod piglit;
mod r600_backend;
