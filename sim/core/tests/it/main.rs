//! Tests of the engine through its public interface.

mod r600;
