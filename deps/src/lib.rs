//! Depends on every outside crate, so that `cargo check -p X -p wavesim-deps` reuses the
//! dependencies of a whole-workspace build instead of building them with other features.
