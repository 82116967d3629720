//! Takes apart the parameters and results of an ordinary function that is compiled by itself.
//!
//! They lie where LLVM's convention has them, so that llc's code can call ours. Afterwards each
//! `G_GPU_INPUT` is a VGPR or, past those, a dword of the stack, and the signature says the same.

use wavesim_mir::convention::{
    Compiler, Convention, Extension, PARAMETER_VGPRS, PassedWords, Piece, Place,
};
use wavesim_mir::{Element, FloatFormat, Function, Line, Operand, RegFile, Ty, VReg};

use crate::generic::edit::replace_each;
use crate::generic::{Builder, Opcode, Values, one};
use crate::{CompileError, Context};

/// Whether `function` is such a one, and still as it was translated from IR.
pub(super) fn is_needed(function: &Function, context: &Context<'_>) -> bool {
    let mut registers = function.insts().flat_map(|inst| inst.regs());
    function.signature.is_ordinary()
        && function.info.passed_words.is_none()
        && context.target.gcn().is_some()
        && context.module.hint.abi() != wavesim_isa::abi::Abi::R600
        && registers.all(|operand| operand.reg.physical().is_none())
}

/// A piece's first dword, as the operation that reads it and its number, and its lowest bit there.
fn start(piece: &Piece) -> Option<(Opcode, u32, u32)> {
    match piece.place {
        // The parts of a buffer pointer are passed in another order than that of its bits.
        _ if matches!(piece.element, Element::Pointer { bits: 129.., .. }) => None,
        Place::Register { first, bit } if first.file == RegFile::Sgpr => {
            Some((Opcode::UniformInput, first.first.into(), bit))
        }
        Place::Register { first, bit } => Some((Opcode::Input, first.first.into(), bit)),
        Place::Stack(offset) => Some((Opcode::Input, PARAMETER_VGPRS + offset / 4, offset % 4 * 8)),
        Place::Memory(_) | Place::Unknown => None,
    }
}

/// The dwords up to the last one of `pieces` that is in a VGPR or on the stack.
fn extent(pieces: &[Piece]) -> u32 {
    let end = |piece: &Piece| match start(piece)? {
        (Opcode::Input, first, bit) => Some(first + (bit + piece.element.bits()).div_ceil(32)),
        _ => None,
    };
    pieces.iter().filter_map(end).max().unwrap_or(0)
}

pub(super) fn lower(function: &mut Function, context: &Context<'_>) -> Result<(), CompileError> {
    let refusal = |line, what: &str| CompileError::not_modelled(line, what);
    let signature = &function.signature;
    if signature.params.iter().any(|param| param.passed.is_copied) {
        return Err(refusal(Line::NONE, "a `byval` parameter of a function that is not inlined"));
    }
    let Convention { parameters, results, .. } =
        Convention::new(signature, context.module.hint.abi(), context.target, Compiler::Wavesim);
    let count = |pieces| {
        u16::try_from(extent(pieces)).map_err(|_| refusal(Line::NONE, "so many parameters"))
    };
    let words = PassedWords { parameters: count(&parameters)?, results: count(&results)? };
    let members: Vec<_> = parameters.chunk_by(|a, b| a.member == b.member).collect();
    replace_each(function, |build, inst| match inst.generic() {
        Some(Opcode::Input) => {
            let pieces = members.get(inst.number(1) as usize).copied();
            let value = pieces.and_then(|pieces| receive(build, pieces, build.ty(inst.value(0))));
            let what = "the place of this parameter, in a function that is not inlined,";
            value.map(|value| Some(one(value))).ok_or_else(|| refusal(inst.line, what))
        }
        Some(Opcode::Return) => {
            let values: Values = inst.sources().collect();
            let what = "a result that is returned through memory";
            let returned =
                give(build, &results, &values).ok_or_else(|| refusal(inst.line, what))?;
            build.ret(&[], &returned);
            Ok(Some(Values::new()))
        }
        _ => Ok(None),
    })?;
    function.pass_words(words);
    Ok(())
}

/// The scalar or vector of type `ty` that arrives in `pieces`.
fn receive(build: &mut Builder<'_>, pieces: &[Piece], ty: Ty) -> Option<VReg> {
    let mut elements = Values::new();
    for piece in pieces {
        let (opcode, first, bit) = start(piece)?;
        let own = Ty::scalar(piece.element.bits() as u16);
        let mut words: Values = (first..first + own.bits().div_ceil(32))
            .map(|number| build.value(opcode, Ty::S32, [Operand::Imm(number.into())]))
            .collect();
        words[0] = match (piece.extension, piece.element) {
            (Extension::Single, Element::Float(FloatFormat::BFloat)) => {
                build.with_constant(Opcode::LShr, words[0], 16)
            }
            (Extension::Single, _) => build.op(Opcode::FpTrunc, own, &[words[0]]),
            _ => build.with_constant(Opcode::LShr, words[0], bit.into()),
        };
        elements.push(build.pack(&words, own));
    }
    Some(build.pack(&elements, ty))
}

/// The VGPRs in which `values`, one for each member, are returned.
fn give(build: &mut Builder<'_>, pieces: &[Piece], values: &[VReg]) -> Option<Values> {
    let mut returned = Values::from_elem(build.constant(Ty::S32, 0), extent(pieces) as usize);
    for (member, &value) in pieces.chunk_by(|a, b| a.member == b.member).zip(values) {
        let elements = build.unpack(value, Ty::scalar(member[0].element.bits() as u16));
        for (piece, element) in member.iter().zip(elements) {
            let (_, first, bit) = start(piece)?;
            let extended = match piece.extension {
                Extension::Sign => build.resize(element, 32, Opcode::SExt),
                Extension::Single => build.op(Opcode::FpExt, Ty::S32, &[element]),
                Extension::Zero | Extension::Open => element,
            };
            let words = build.unpack(extended, Ty::S32);
            for (register, word) in returned[first as usize..].iter_mut().zip(words) {
                let placed = build.with_constant(Opcode::Shl, word, bit.into());
                *register = build.op(Opcode::Or, Ty::S32, &[*register, placed]);
            }
        }
    }
    Some(returned)
}
