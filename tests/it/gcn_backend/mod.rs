//! The GCN backend, on MIR and IR written for each case and run through the binary.

mod limits;
mod loops;
mod ordering;
mod pseudos;
mod shaders;
mod sink;
