//! wavesim's judges: reference interpreter, checker, bisector, fuzzer and shrinker.
