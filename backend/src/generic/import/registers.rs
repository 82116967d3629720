//! Replaces the physical registers that llc's IR translator passes values in.
//!
//! Such a register is always copied to or from a virtual one, in the block of the call or
//! return that it belongs to, or in the entry block if it is an input.

use std::mem;

use rustc_hash::FxHashMap;
use wavesim_isa::gcn::object::FloatMode;

use super::launch::Segment;
use super::{assembly, bfloat, rounding};
use crate::CompileError;
use crate::generic::{Builder, Opcode, Values, verify};
use wavesim_mir::{
    self as mir, CallingConv, EntryValue, Function, Inst, InstFlags, Operand, PhysReg, Reg,
    RegClass, RegFile, RegOperand, Ty, VReg, ir,
};

/// The VGPR in which a caller passes the work-item's ids.
const PACKED_IDS: PhysReg = PhysReg::new(RegFile::Vgpr, 31, 1);

/// What each dword of a physical register holds, once this block has written it.
type Written = FxHashMap<PhysReg, VReg>;

pub(super) fn raise(function: &mut Function, mode: FloatMode) -> Result<(), CompileError> {
    let mut is_foreign = false;
    for value in function.vregs.keys() {
        function[value].ty = Some(function.ty(value));
        function[value].class = RegClass::Generic;
        is_foreign |= function[value].class_name.take().is_some();
    }
    if is_foreign {
        function.insts().try_for_each(|inst| verify(function, inst))?;
    }
    for block in function.layout.clone() {
        function[block].liveins.clear();
        let insts = mem::take(&mut function[block].insts);
        let (mut build, mut written) = (Builder::new(function), Written::default());
        build.insts.reserve(insts.len());
        for inst in insts {
            build.line = inst.line;
            raise_one(&mut build, &mut written, inst, mode)?;
        }
        function[block].insts = build.insts;
    }
    function.liveins.clear();
    Ok(())
}

fn raise_one(
    build: &mut Builder<'_>,
    written: &mut Written,
    mut inst: Inst,
    mode: FloatMode,
) -> Result<(), CompileError> {
    use Opcode::{AssertAlign, AssertNotFpClass, AssertRange, AssertSExt};
    match inst.opcode {
        mir::Opcode::Generic(Opcode::Assume | Opcode::Unreachable) => return Ok(()),
        mir::Opcode::Generic(Opcode::Poison) => inst.opcode = Opcode::ImplicitDef.into(),
        mir::Opcode::Generic(AssertAlign | AssertNotFpClass | AssertRange | AssertSExt) => {
            inst = Inst::copy(inst.value(0), inst.value(1)).at(inst.line);
        }
        // An atomic keeps its flag until it has become a loop.
        _ if inst.flags.contains(InstFlags::BFLOAT) && inst.memory.is_empty() => {
            if bfloat::expand(build, &inst, mode) {
                return Ok(());
            }
            let what = format!("`{}` of bfloats", name_of(build.function, inst.opcode));
            return Err(CompileError::not_modelled(inst.line, what));
        }
        mir::Opcode::COPY => return copy(build, written, &inst),
        mir::Opcode::IMPLICIT_DEF => inst.opcode = Opcode::ImplicitDef.into(),
        mir::Opcode::Generic(Opcode::Assembly) => return assembly::widen(build, &inst),
        mir::Opcode::PHI => check_phi(build.function, &inst)?,
        mir::Opcode::Generic(Opcode::SiCall) => {
            let results = inst.defs().filter(|reg| reg.is_implicit()).flat_map(lane_dwords);
            return call(build, written, &inst, results.collect());
        }
        mir::Opcode::Generic(_) => {
            inst.operands.truncate(inst.results().len() + inst.inputs().len())
        }
        other => match name_of(build.function, other).as_str() {
            "ADJCALLSTACKUP" | "ADJCALLSTACKDOWN" => return Ok(()),
            "S_ENDPGM" | "SI_RETURN" | "SI_RETURN_TO_EPILOG" | "S_SETPC_B64_return" | "RETURN" => {
                return ret(
                    build,
                    written,
                    inst.uses().filter(|reg| reg.is_implicit()).map(|r| r.reg),
                );
            }
            "SI_TCRETURN" | "SI_TCRETURN_GFX" => return tail_call(build, written, &inst),
            "G_INTRINSIC_FPTRUNC_ROUND" if rounding::expand(build, &inst) => return Ok(()),
            ir::UNREADABLE if let [Operand::Other(reason)] = inst.operands[..] => {
                return Err(CompileError::invalid(
                    inst.line,
                    ir::unquoted(&build.function[reason]),
                ));
            }
            name => {
                let mut error = not_generic(build, name);
                error.message += &Opcode::suggest(name).to_string();
                return Err(error);
            }
        },
    }
    build.insts.push(inst);
    Ok(())
}

fn name_of(function: &Function, opcode: mir::Opcode) -> String {
    function.show(opcode).to_string()
}

fn not_generic(build: &Builder<'_>, what: &str) -> CompileError {
    CompileError::not_modelled(build.line, format!("`{what}` in generic code"))
}

fn check_phi(function: &Function, phi: &Inst) -> Result<(), CompileError> {
    let ty = |reg: &RegOperand| reg.reg.virtual_reg().map(|value| function.ty(value));
    let result = phi.defs().next().and_then(ty);
    if result.is_some() && phi.regs().all(|reg| ty(reg) == result) {
        return Ok(());
    }
    Err(CompileError::invalid(phi.line, "G_PHI needs virtual registers of one type"))
}

fn dwords(reg: PhysReg) -> impl Iterator<Item = PhysReg> {
    reg.units().map(move |unit| PhysReg::new(reg.file, unit, 1))
}

/// The VGPRs of an operand that carry a call's arguments or results.
fn lane_dwords(operand: &RegOperand) -> impl Iterator<Item = PhysReg> + use<> {
    let lanes = operand.reg.physical().filter(|reg| reg.file == RegFile::Vgpr);
    lanes.into_iter().flat_map(dwords).filter(|&reg| reg != PACKED_IDS)
}

fn copy(build: &mut Builder<'_>, written: &mut Written, inst: &Inst) -> Result<(), CompileError> {
    let unknown = || CompileError::not_modelled(inst.line, "this COPY in generic code");
    let [
        Operand::Reg(to @ RegOperand { sub: None, .. }),
        Operand::Reg(from @ RegOperand { sub: None, .. }),
        ..,
    ] = inst.operands[..]
    else {
        return Err(unknown());
    };
    let value = match (from.reg, to.reg) {
        (Reg::Virtual(value), _) => value,
        (Reg::Physical(from), Reg::Virtual(to)) => {
            let value = read(build, written, from).ok_or_else(unknown)?;
            let words = build.unpack(value, Ty::S32);
            if build.ty(value) == build.ty(to) { value } else { build.pack(&words, build.ty(to)) }
        }
        // The scratch descriptor, which is only handed on to callees.
        (_, Reg::Virtual(to)) if build.ty(to).bits() == 128 => {
            build.op(Opcode::ImplicitDef, build.ty(to), &[])
        }
        _ => return Err(unknown()),
    };
    match to.reg {
        Reg::Virtual(to) if build.ty(to).bits() == build.ty(value).bits() => {
            let value = build.reinterpret(value, build.ty(to));
            build.copy(to, value);
        }
        Reg::Physical(to) => written.extend(dwords(to).zip(build.unpack(value, Ty::S32))),
        _ => return Err(CompileError::invalid(inst.line, "COPY needs registers of one size")),
    }
    Ok(())
}

/// The value of a register: what this block wrote, or else what it holds on entry.
fn read(build: &mut Builder<'_>, written: &Written, reg: PhysReg) -> Option<VReg> {
    let is_shader = matches!(build.function.signature.convention, CallingConv::Shader(_));
    if !written.contains_key(&PhysReg { dwords: 1, ..reg })
        && !is_shader
        && let Some(value) = preloaded(build, reg)
    {
        return Some(value);
    }
    let word = |dword: PhysReg| {
        let input = match dword.file {
            _ if written.contains_key(&dword) => return written.get(&dword).copied(),
            RegFile::Vgpr | RegFile::Gpr => Opcode::Input,
            RegFile::Sgpr => Opcode::UniformInput,
            _ => return None,
        };
        Some(build.value(input, Ty::S32, [Operand::Imm(dword.first.into())]))
    };
    let words: Values = dwords(reg).map(word).collect::<Option<_>>()?;
    Some(build.pack(&words, Ty::scalar(32 * u16::from(reg.dwords))))
}

/// The value that `argumentInfo` says a register holds on entry.
fn preloaded(build: &mut Builder<'_>, reg: PhysReg) -> Option<VReg> {
    let input = *build.function.info.inputs.iter().find(|input| input.reg == reg)?;
    let is_kernel = build.function.signature.convention == CallingConv::Kernel;
    Some(match input.value {
        EntryValue::Arguments => Segment::Arguments.pointer(build),
        EntryValue::DispatchPacket => Segment::Dispatch.pointer(build),
        EntryValue::GroupId(axis) => build.along(Opcode::GroupId, axis.into()),
        EntryValue::ItemId(axis) if is_kernel => build.along(Opcode::LocalId, axis.into()),
        // The IR translator reads the others only to hand them on to callees.
        _ => build.op(Opcode::ImplicitDef, Ty::scalar(32 * u16::from(reg.dwords)), &[]),
    })
}

fn written_value(
    build: &mut Builder<'_>,
    written: &Written,
    reg: PhysReg,
) -> Result<VReg, CompileError> {
    read(build, written, reg).ok_or_else(|| not_generic(build, &format!("${reg}")))
}

fn call(
    build: &mut Builder<'_>,
    written: &mut Written,
    inst: &Inst,
    results: Vec<PhysReg>,
) -> Result<(), CompileError> {
    let callee = inst.operands.iter().find(|operand| matches!(operand, Operand::Global { .. }));
    let mut inputs =
        vec![*callee.ok_or_else(|| CompileError::not_modelled(inst.line, "an indirect call"))?];
    for reg in inst.uses().flat_map(lane_dwords) {
        inputs.push(written_value(build, written, reg)?.into());
    }
    let values: Values = results.iter().map(|_| build.function.new_value(Ty::S32)).collect();
    build.define(Opcode::Call, &values, inputs);
    *written = results.into_iter().zip(values).collect();
    Ok(())
}

fn tail_call(
    build: &mut Builder<'_>,
    written: &mut Written,
    inst: &Inst,
) -> Result<(), CompileError> {
    let returns = build.function.signature.returns.iter();
    let words: u32 =
        returns.map(|ty| ty.element_bits().div_ceil(32) * u32::from(ty.elements())).sum();
    let results: Vec<_> = dwords(PhysReg::new(RegFile::Vgpr, 0, words.min(32) as u8)).collect();
    call(build, written, inst, results.clone())?;
    ret(build, written, results.into_iter().map(Reg::from))
}

fn ret(
    build: &mut Builder<'_>,
    written: &Written,
    regs: impl Iterator<Item = Reg>,
) -> Result<(), CompileError> {
    let (mut uniform, mut lane) = (Values::new(), Values::new());
    for reg in regs {
        match reg {
            Reg::Virtual(value) => lane.extend(build.unpack(value, Ty::S32)),
            Reg::Physical(reg)
                if matches!(reg.file, RegFile::Sgpr | RegFile::Vgpr | RegFile::Gpr) =>
            {
                let value = written_value(build, written, reg)?;
                let side = if reg.file == RegFile::Sgpr { &mut uniform } else { &mut lane };
                side.extend(build.unpack(value, Ty::S32));
            }
            _ => {}
        }
    }
    build.ret(&uniform, &lane);
    Ok(())
}
