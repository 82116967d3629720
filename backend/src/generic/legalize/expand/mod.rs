//! Writes each operation that a chip lacks in terms of those it has.
//!
//! What remains is the chip's own operations at its own sizes, and at any width the few that
//! [`split`](super::split) knows: add, subtract, multiply, logic, shifts, comparisons, selects
//! and changes of width.

mod address;
mod convert;
mod divide;
mod exact;
mod exponential;
mod float;
mod integer;
mod long_division;
mod quotient;
mod remainder;
mod sine;

use crate::CompileError;
use crate::generic::capabilities::{Capabilities, Features};
use crate::generic::fold::{Detail, Old, Val, Vals, rewrite, whole};
use crate::generic::{Class, Opcode, r600_uniform_input};
use wavesim_isa::gcn::object::FloatMode;
use wavesim_mir::{Function, Ty};

const TWO_TO_32: f64 = (1_u64 << 32) as f64;

pub(in crate::generic) fn expand_operations(
    function: &mut Function,
    chip: Capabilities<'_>,
) -> Result<(), CompileError> {
    check_denormal_attributes(function)?;
    remainder::expand(function);
    long_division::expand(function);
    let expander = Expander { chip, mode: chip.float_mode(function) };
    rewrite(function, whole, |old| expander.instruction(old))
}

/// Refuses arithmetic that must read a negative denormal as a positive zero, which no mode does.
fn check_denormal_attributes(function: &Function) -> Result<(), CompileError> {
    for name in ["denormal-fp-math", "denormal-fp-math-f32"] {
        let value = function.signature.attribute(name).unwrap_or_default();
        if value.ends_with("positive-zero")
            && let Some(inst) = function.insts().find(|inst| inst.generic().is_some_and(is_float))
        {
            return Err(CompileError::not_modelled(inst.line, format!("{name}={value}")));
        }
    }
    Ok(())
}

#[derive(Clone, Copy)]
struct Expander<'a> {
    chip: Capabilities<'a>,
    mode: FloatMode,
}

impl Expander<'_> {
    fn has(self, features: Features) -> bool {
        self.chip.has(features)
    }

    fn instruction<'f>(self, old: Old<'f, '_>) -> Result<Vals<'f>, CompileError> {
        self.check(old)?;
        let mut sources = Vals::new();
        old.sources().for_each(|source| sources.push(old.get(source).defined()));
        let single = match old.opcode {
            Opcode::Freeze => Some(sources[0]),
            Opcode::UDiv | Opcode::SDiv | Opcode::URem | Opcode::SRem => Some(
                divide::divide(old.opcode, sources[0], sources[1])
                    .ok_or_else(|| old.not_modelled())?,
            ),
            opcode if is_access(opcode) => {
                return Ok(self.access(old).unwrap_or_else(|| old.keep()));
            }
            opcode if is_float(opcode) => return self.float(old, &sources),
            opcode if opcode.is_elementwise() => match integer::with_overflow(opcode, &sources) {
                Some(results) => return Ok(results[..].into()),
                None => self.integer(opcode, old.ty(0).bits(), &sources),
            },
            _ => self.launch(old),
        };
        Ok(single.map_or_else(|| old.keep(), Vals::from))
    }

    /// Refuses what no expansion can make up for.
    fn check(self, old: Old<'_, '_>) -> Result<(), CompileError> {
        let crosses_lanes = old.opcode.class() == Class::CrossLane
            || matches!(old.opcode, Opcode::MbcntLo | Opcode::MbcntHi);
        let lacking = match () {
            () if crosses_lanes && !self.has(Features::SCALAR_UNIT) => "operations across lanes",
            () if old.opcode == Opcode::Assembly && !self.has(Features::SCALAR_UNIT) => {
                "an assembler for inline code"
            }
            () if uses_doubles(old) && !self.has(Features::DOUBLES) => "double precision",
            () => return Ok(()),
        };
        let (chip, opcode) = (&self.chip.target.name, old.opcode.name());
        Err(CompileError::refused(
            old.inst.line,
            format!("{opcode} needs {lacking}, which {chip} lacks: use a GCN chip"),
        ))
    }

    fn launch<'f>(self, old: Old<'f, '_>) -> Option<Val<'f>> {
        let leaf = |opcode, detail| old.folder.op(opcode, Ty::S32, &[], detail);
        match (old.opcode, self.has(Features::SCALAR_UNIT)) {
            (Opcode::UniformInput, false) => Some(leaf(
                Opcode::Input,
                Detail::Number(r600_uniform_input(old.inst.number(1)).into()),
            )),
            // No GCN ABI that is modelled holds the count.
            (Opcode::GroupCount, true) => {
                let [grid, group] =
                    [Opcode::GridSize, Opcode::GroupSize].map(|size| leaf(size, old.detail()));
                Some(divide::divide(Opcode::UDiv, grid - 1, group)? + 1)
            }
            _ => None,
        }
    }
}

fn is_access(opcode: Opcode) -> bool {
    opcode.is_atomic() || matches!(opcode, Opcode::LoadWords | Opcode::StoreWords)
}

fn is_float(opcode: Opcode) -> bool {
    (Opcode::FAdd..=Opcode::UiToFp).contains(&opcode)
        || (Opcode::Rcp..=Opcode::FloatToHalf).contains(&opcode)
}

/// Whether it computes with doubles, as opposed to moving their bits about.
fn uses_doubles(old: Old<'_, '_>) -> bool {
    use Opcode::*;
    let float = match old.opcode {
        FNeg | FAbs | FCopySign | IsFpClass => return false,
        FCmp => 2,
        FpToSi | FpToUi | FpToSiSat | FpToUiSat | FpTrunc => 1,
        opcode if is_float(opcode) => 0,
        _ => return false,
    };
    old.ty(float).bits() == 64
}
