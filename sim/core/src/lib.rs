//! wavesim's wavefront engine, hardware stack, sanitizers and cycle model.
