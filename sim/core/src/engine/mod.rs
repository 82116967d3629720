//! Executes micro-operations, for both families.
//!
//! A family lowers its instructions to a [`Routine`], and keeps only its control flow, as a
//! [`Sequencer`]. Wavefronts live in a [`Gang`], where one micro-operation serves all that are at
//! the same instruction. A [`Crew`] runs a gang flat out along a [`Tape`]; a [`WaveState`] is a
//! gang of one that takes a step at a time and says what it did.

mod access;
mod context;
mod control;
mod crew;
mod direct;
mod execute;
mod fusion;
mod gang;
mod layout;
mod liveness;
mod meter;
pub(crate) mod micro;
mod mover;
mod moves;
mod placed;
mod races;
mod registers;
pub(crate) mod resource;
mod routine;
mod sequencer;
mod setup;
mod shadow;
pub(crate) mod slots;
mod stepping;
mod tape;
mod transfer;

pub(crate) use context::Context;
pub(crate) use crew::{Crew, Wait};
pub(crate) use gang::{Flow, Gang};
pub(crate) use layout::{Layout, Shape, WaveMask};
pub(crate) use liveness::TapeKind;
pub(crate) use races::RaceDetector;
pub(crate) use routine::{Naming, Routine, Step, StepIndex, Traits};
pub use sequencer::LaneState;
pub(crate) use sequencer::Sequencer;
pub(crate) use setup::{Identity, Origin, Resources, Seat, Setup};
pub use stepping::WaveState;
pub(crate) use tape::{Tape, Tapes, Turn};
