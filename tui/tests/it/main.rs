//! Tests of the debugger, driven by keys and by commands.

mod commands;
mod common;
mod reversal;
mod screens;
mod terminal;
