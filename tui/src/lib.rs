//! wavesim's terminal debugger.
