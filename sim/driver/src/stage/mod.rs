//! Target MIR, at any stage of lowering, as a program for the engine.

pub(crate) mod gcn;
pub(crate) mod r600;
