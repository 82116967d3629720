//! Texels, for both families: how their bits become register values, and which of them a sample
//! weighs. Formatted buffer accesses and vertex fetches convert here too.
//!
//! `docs/textures.md` states the precision that is assumed.

mod cube;
mod filter;
mod format;
mod host;

pub(crate) use filter::{Lookup, Tap};
pub(crate) use format::{Texel, expand, narrow, widen};
