//! Inline assembly: from IR's constraints to the operands of `INLINEASM`, or of the instruction
//! that a [`Request`] names.
//!
//! Each result is then copied to a VGPR, so that nothing depends on whether it is uniform.

use smallvec::SmallVec;
use wavesim_isa::chip::GcnChip;
use wavesim_isa::gcn::Op;

use super::Selector;
use crate::CompileError;
use crate::gcn::assembly::INLINE_ASM;
use crate::gcn::query::{self, half};
use crate::gcn::{Field, Request, SiInst};
use wavesim_mir::{
    self as mir, Common, Inst, Operand, PhysReg, Reg, RegClass, RegFile, RegFlags, RegOperand,
    VReg, ir,
};

/// The numbers that open a group of one operand.
const USE: i64 = 9;
const DEF: i64 = 10;
const EARLY_DEF: i64 = 11;
const CLOBBER: i64 = 12;
const IMMEDIATE: i64 = 13;
/// Set for a use that shares its register with the result whose number is in the next 15 bits down.
const TIED: i64 = 1 << 31;
const HAS_SIDE_EFFECTS: i64 = 1;

/// The register that a constraint like `{v3}`, `{s[4:7]}` or `{vcc}` names.
pub(crate) fn named_register(code: &str) -> Option<PhysReg> {
    let name = code.strip_prefix('{')?.strip_suffix('}')?.to_ascii_lowercase();
    let numbered = || {
        let (letter, numbers) = name.split_at_checked(1)?;
        let file =
            [("v", RegFile::Vgpr), ("s", RegFile::Sgpr)].into_iter().find(|it| it.0 == letter)?.1;
        let numbers = numbers.trim_start_matches('[').trim_end_matches(']');
        let (first, last) = numbers.split_once(':').unwrap_or((numbers, numbers));
        let [first, last]: [u16; 2] = [first.parse().ok()?, last.parse().ok()?];
        let dwords = u8::try_from(last.checked_sub(first)?).ok()?.checked_add(1)?;
        (last < file.dwords() && dwords <= 32).then(|| PhysReg::new(file, first, dwords))
    };
    numbered().or_else(|| PhysReg::from_name(&name))
}

/// The values of one operand: a single one, or the words of a tuple.
type Group = SmallVec<[VReg; 4]>;

/// Takes from `values` those of the constraint `code`, which loses their count.
fn take_group<'c>(
    code: &'c str,
    values: &mut impl Iterator<Item = VReg>,
) -> Option<(&'c str, Group)> {
    let (code, count) = Request::counted(code);
    let group: Group = values.take(count).collect();
    (group.len() == count && (1..=32).contains(&count)).then_some((code, group))
}

impl Selector<'_> {
    pub(super) fn assembly(&mut self, inst: &Inst) -> Result<(), CompileError> {
        let function = self.survey.function;
        let &[Operand::Other(text), Operand::Other(constraints), ..] = inst.inputs() else {
            return Err(self.unsupported(inst));
        };
        let mut request = Request::parse(&ir::unquoted(&function[text]));
        let is_unused = inst.values().all(|value| self.survey.usage.uses[value].is_empty());
        let drops_result = is_unused && request.as_mut().is_some_and(Request::drop_old_value);
        let mut operands = Vec::new();
        let mut results = inst.values();
        let mut sources = inst.sources();
        let mut outputs: Vec<(Group, Reg)> = Vec::new();
        for code in ir::unquoted(&function[constraints]).split_terminator(',') {
            let unknown = || {
                CompileError::not_modelled(
                    inst.line,
                    format_args!("the constraint `{code}` on this operand"),
                )
            };
            operands.push(if let Some(clobbered) = code.strip_prefix('~') {
                // `memory` needs nothing: all assembly is taken to read and write it.
                let Some(reg) = named_register(clobbered) else { continue };
                let flags = RegFlags::DEF | RegFlags::IMPLICIT | RegFlags::EARLY_CLOBBER;
                (CLOBBER, RegOperand::new(reg, flags).into())
            } else if let Some(output) = code.strip_prefix('=') {
                let (output, group) = take_group(output, &mut results).ok_or_else(unknown)?;
                if drops_result {
                    continue;
                }
                let reg = self
                    .register_for(output.trim_start_matches('&'), &group)
                    .ok_or_else(unknown)?;
                outputs.push((group, reg));
                if output.starts_with('&') {
                    (
                        EARLY_DEF,
                        RegOperand::new(reg, RegFlags::DEF | RegFlags::EARLY_CLOBBER).into(),
                    )
                } else {
                    (DEF, Operand::def(reg))
                }
            } else {
                let (code, group) = take_group(code, &mut sources).ok_or_else(unknown)?;
                let is_uniform =
                    group.iter().all(|&value| self.survey.uniformity.is_uniform(value));
                if request.is_some() && code == "s" && !is_uniform {
                    let what = "a resource or scalar offset that may differ between lanes";
                    return Err(CompileError::not_modelled(inst.line, what));
                }
                self.assembly_input(code, &group, &outputs).ok_or_else(unknown)?
            });
        }
        if results.next().is_some() || sources.next().is_some() {
            return Err(CompileError::invalid(
                inst.line,
                "the assembly has more operands than constraints",
            ));
        }
        let selected = match request {
            Some(request) => {
                let mut selected = self.requested(&request, &operands)?;
                selected.memory.extend(request.coherent_load());
                selected
            }
            None => {
                let text = self.out.symbols.intern(&format!("&{}", &function[text]));
                let head = [Operand::Other(text), Operand::Imm(HAS_SIDE_EFFECTS)];
                let groups = operands.into_iter().flat_map(|(kind, it)| [Operand::Imm(kind), it]);
                let opcode = mir::Opcode::Unknown(self.out.symbols.intern(INLINE_ASM));
                Inst::new(opcode, head.into_iter().chain(groups))
            }
        };
        let writes_m0 =
            query::writes(&selected, PhysReg::M0) || query::reads(&selected, PhysReg::M0);
        self.asm.push(selected);
        self.scc = None;
        for (group, reg) in outputs {
            for (&value, index) in group.iter().zip(0..) {
                let part = if group.len() > 1 {
                    half(Operand::read(reg), index)
                } else {
                    Operand::read(reg)
                };
                let result = self.define(value);
                self.asm.push(Inst::new(Common::Copy, [result, part]));
            }
        }
        if writes_m0 && self.asm.generation.traits().m0_limits_lds {
            self.asm.op(Op::S_MOV_B32, [Operand::def(PhysReg::M0), Operand::Imm(-1)]);
        }
        Ok(())
    }

    /// The physical registers among `operands` are those that the instruction reads implicitly.
    fn requested(
        &self,
        request: &Request,
        operands: &[(i64, Operand)],
    ) -> Result<Inst, CompileError> {
        if let Some(machine) = request.opcode.equivalent() {
            self.check_chip(machine.op, operands.first().map(|it| it.1))?;
        }

        let explicit =
            operands.iter().map(|it| it.1).filter(|it| it.reg().is_none() || it.vreg().is_some());
        let inst = request.opcode.build(self.asm.wave, explicit);
        Ok(request.settings.iter().fold(inst, |inst, &(field, value)| match field {
            Field::CachePolicy => inst.with_setting(field, value & self.asm.traits.cache_bits),
            _ => inst.with_setting(field, value),
        }))
    }

    /// Refuses an operation that the chip lacks, or has only for another kind of `result`.
    fn check_chip(&self, op: Op, result: Option<Operand>) -> Result<(), CompileError> {
        let (chip, wave, line) = (&self.target.name, self.asm.wave, self.asm.line);
        if !self.asm.has(op) {
            return Err(CompileError::refused(line, format!("{chip} has no {op}")));
        }
        let (Op::Matrix(matrix), Some(ty), Some(Operand::Reg(result))) = (op, op.row().dst, result)
        else {
            return Ok(());
        };
        if matrix.shape().is_cdna()
            && !self.target.gcn().is_some_and(GcnChip::has_unified_registers)
        {
            let what = format_args!("{op} on {chip}, where it needs AGPRs,");
            return Err(CompileError::not_modelled(line, what));
        }
        let (wanted, found) = (ty.dwords(wave), query::dwords(&self.out, &result));
        if wanted == u32::from(found) {
            return Ok(());
        }
        let lanes = wave.lanes();
        let message = format!(
            "with {lanes} lanes {op} gives {wanted} dwords, not {found}; --wave chooses the other size"
        );
        Err(CompileError::refused(line, message))
    }

    fn group_dwords(&self, group: &[VReg]) -> u8 {
        group.iter().map(|&value| self.class_of(value).dwords()).sum()
    }

    /// A register of the kind that `code` asks for, of the size of `group`.
    fn register_for(&mut self, code: &str, group: &[VReg]) -> Option<Reg> {
        let dwords = self.group_dwords(group);
        let is_mask = self.survey.is_bool(group[0]);
        match code {
            "v" if !is_mask => Some(self.new_reg(RegClass::Vgpr(dwords)).into()),
            "s" | "r" => Some(self.new_reg(RegClass::Sgpr(dwords)).into()),
            "{vcc}" if is_mask => Some(self.asm.vcc().into()),
            _ => {
                let fits =
                    |reg: &PhysReg| reg.dwords == dwords && !(is_mask && reg.file == RegFile::Vgpr);
                named_register(code).filter(fits).map(Reg::from)
            }
        }
    }

    fn assembly_input(
        &mut self,
        code: &str,
        group: &[VReg],
        outputs: &[(Group, Reg)],
    ) -> Option<(i64, Operand)> {
        let first = self.value(group[0]);
        if matches!(code, "i" | "n" | "I" | "J" | "A" | "B" | "C" | "DA" | "DB") {
            return (first.imm().is_some() && group.len() == 1).then_some((IMMEDIATE, first));
        }
        let dwords = self.group_dwords(group);
        let (kind, reg) = match code.parse::<usize>() {
            Ok(tied) => {
                let &(_, reg) =
                    outputs.get(tied).filter(|it| self.group_dwords(&it.0) == dwords)?;
                (TIED | (tied as i64) << 16 | USE, reg)
            }
            Err(_) => (USE, self.register_for(code, group)?),
        };
        let words: SmallVec<[Operand; 4]> = match group {
            [_] if dwords == 2 => [0, 1].map(|index| half(first, index))[..].into(),
            _ => group.iter().map(|&value| self.value(value)).collect(),
        };
        let placed = if query::is_vector(&self.out, reg) {
            self.tuple(RegClass::Vgpr, &words.into_iter().map(Some).collect::<Vec<_>>())
        } else {
            let words: Vec<_> = words.into_iter().map(|word| Some(self.as_scalar(word))).collect();
            self.tuple(RegClass::Sgpr, &words)
        };
        self.asm.push(Inst::copy(reg, placed));
        Some((kind, Operand::read(reg)))
    }
}
