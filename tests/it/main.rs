//! End-to-end tests of the `sim` binary.

mod abi;
mod checking;
mod commands;
mod common;
mod debugger;
mod defaults;
mod differential;
mod fuzzing;
mod gcn_backend;
mod import;
mod intrinsics;
mod listings;
mod mistakes;
mod mutation;
mod operations;
mod passes;
mod piglit;
mod programs;
mod r600_backend;
mod released;
mod sanitizers;
mod shaders;
mod source_lines;
mod textures;
mod timing;
mod verdicts;
