//! Tests of the engine through its public interface.

mod levels;
mod r600;
