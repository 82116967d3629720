//! Tests of the backend through its public API.

mod r600_finalizer;
mod refusals;
