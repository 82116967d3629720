//! Tests of the backend against LLVM.

mod r600_finalizer;
