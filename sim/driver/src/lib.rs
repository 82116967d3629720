//! wavesim as a library: open a kernel, launch it, read the results.
