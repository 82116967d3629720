//! Tests of the instruction sets through their public interface.

mod gcn;
mod r600;
