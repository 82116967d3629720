//! Gives inline assembly operands that the later passes can carry.
//!
//! A truth value stays one, and anything up to 64 bits becomes one integer. A wider value becomes
//! its words, and its constraint says how many belong together, as in `v:4`.

use crate::CompileError;
use crate::generic::{Builder, Opcode, Values};
use wavesim_mir::{Inst, Operand, Ty, VReg, ir};

/// The most dwords in a tuple of registers.
const MAX_WORDS: u32 = 32;

pub(super) fn widen(build: &mut Builder<'_>, inst: &Inst) -> Result<(), CompileError> {
    let [Operand::Other(text), Operand::Other(constraints), ..] = *inst.inputs() else {
        return Err(CompileError::invalid(inst.line, "inline assembly needs its two strings"));
    };
    let mut types = inst.values().chain(inst.sources()).map(|value| build.ty(value));
    if let Some(ty) = types.find(|ty| ty.bits() > 32 * MAX_WORDS) {
        let what = format!("an operand of type {ty} in inline assembly");
        return Err(CompileError::not_modelled(inst.line, what));
    }
    let sources: Values = inst.sources().collect();
    let types: Vec<Ty> = inst.values().map(|value| build.ty(value)).collect();
    let constraints = ir::unquoted(&build.function[constraints]);
    let results = write(build, Operand::Other(text), &constraints, &sources, &types);
    inst.values().zip(results).for_each(|(value, result)| build.copy(value, result));
    Ok(())
}

/// The type and the number of the operands that stand for a value.
fn parts(ty: Ty) -> (Ty, u32) {
    match ty.bits() {
        1 => (Ty::S1, 1),
        33..=64 => (Ty::S64, 1),
        bits => (Ty::S32, bits.div_ceil(32)),
    }
}

/// Inline assembly with this text and these constraints.
pub(super) fn write(
    build: &mut Builder<'_>,
    text: Operand,
    constraints: &str,
    sources: &[VReg],
    results: &[Ty],
) -> Values {
    let mut types = results.iter().copied().chain(sources.iter().map(|&source| build.ty(source)));
    let counted = constraints.split_terminator(',').map(|code| {
        let ty = if code.starts_with('~') { None } else { types.next() };
        match ty.map_or(1, |ty| parts(ty).1) {
            1 => code.to_owned(),
            count => format!("{code}:{count}"),
        }
    });
    let constraints = format!("\"{}\"", counted.collect::<Vec<_>>().join(","));
    let mut inputs = vec![text, Operand::Other(build.function.symbols.intern(&constraints))];
    for &source in sources {
        inputs
            .extend(build.unpack(source, parts(build.ty(source)).0).into_iter().map(Operand::from));
    }
    let mut new_parts = |ty: Ty| -> Values {
        let (part, count) = parts(ty);
        (0..count).map(|_| build.function.new_value(part)).collect()
    };
    let outputs: Vec<Values> = results.iter().map(|&ty| new_parts(ty)).collect();
    build.define(Opcode::Assembly, &outputs.concat(), inputs);
    outputs.iter().zip(results).map(|(words, &ty)| build.pack(words, ty)).collect()
}
