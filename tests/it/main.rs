//! End-to-end tests of the `sim` binary.

mod differential;
