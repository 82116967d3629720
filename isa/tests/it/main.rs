//! Tests of the instruction sets through their public interface.

mod r600;
