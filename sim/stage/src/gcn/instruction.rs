//! Gives each instruction its actions, and holds the meanings that need no file of their own.

use wavesim_core::Level;
use wavesim_core::gcn::{Action, Cost};
use wavesim_isa::gcn::{self as isa, Cond, Flags, Form, Op, Operand, Type};
use wavesim_mir::gcn::{self, Field, Indirect, Pseudo, SiInst};
use wavesim_mir::{self as mir, Inst, Opcode, RegFile};

use super::places::Bank;
use super::steps::{ALL_LANES, EXEC, MASK, MaskOp, RESULT, constant, dword};
use super::whole_wave::takes_derivatives;
use super::{Result, Translation, legality};

/// LLVM's numbers for the sub-register indices `sub0` to `sub31`, the same from version 14 to 22.
const DWORD_INDICES: [i64; 32] = [
    3, 11, 21, 31, 41, 51, 61, 71, 81, 91, 101, 111, 121, 131, 141, 151, 161, 171, 180, 189, 198,
    207, 216, 225, 234, 243, 251, 259, 266, 272, 277, 281,
];

/// LLVM's target-independent opcodes that only tell its passes something.
const MARKERS: [&str; 10] = [
    "ANNOTATION_LABEL",
    "CONVERGENCECTRL_ANCHOR",
    "CONVERGENCECTRL_ENTRY",
    "CONVERGENCECTRL_GLUE",
    "CONVERGENCECTRL_LOOP",
    "EH_LABEL",
    "FAKE_USE",
    "MEMBARRIER",
    "PSEUDO_PROBE",
    "RELOC_NONE",
];

/// The `s_trap` of `llvm.trap`.
const TRAP: i32 = 2;

/// Whether a lane that runs alone would miss the lanes that `inst` reads.
fn needs_neighbours(inst: &isa::Inst) -> bool {
    use Op::*;
    let permutes = matches!(inst.op, DS_SWIZZLE_B32 | DS_PERMUTE_B32 | DS_BPERMUTE_B32);
    let exchanges =
        inst.op == V_PERMLANE64_B32 || matches!(inst.controls, isa::Controls::Permlane { .. });
    let reads_one = inst.op == V_READLANE_B32 && inst.src[1].operand.value().is_some();
    let reads_quad = inst.op.interpolates_in_registers() || takes_derivatives(inst.op);
    let transposes = inst.op.row().has(Flags::CROSS_LANE)
        && inst.op.row().has(Flags::LOADS)
        && !inst.op.row().has(Flags::STORES);
    inst.form == Form::Dpp
        || transposes
        || reads_quad
        || permutes
        || exchanges
        || reads_one
        || matches!(inst.op, Matrix(_))
}

impl Translation<'_, '_> {
    pub(super) fn instruction(&mut self, inst: &Inst) -> Result<Cost> {
        self.in_its_lanes(inst, |this| match inst.opcode {
            Opcode::Common(opcode) => this.common(opcode, inst),
            Opcode::Gcn(opcode) if opcode.is_return() => this.exit(inst),
            Opcode::Gcn(gcn::Opcode::Pseudo(pseudo))
                if inst.si().and_then(gcn::Opcode::equivalent).is_none() =>
            {
                this.pseudo(pseudo, inst)
            }
            Opcode::Gcn(_) if inst.op() == Some(Op::S_SETPC_B64) => this.jump(inst),
            Opcode::Gcn(_) => this.machine(inst).map(|()| Cost::Plain),
            Opcode::Unknown(name) if &this.function[name] == "INLINEASM" => {
                this.inline_assembly(inst)
            }
            Opcode::Unknown(name) if &this.function[name] == "ARITH_FENCE" => {
                this.common(mir::Common::Copy, inst)
            }
            Opcode::Unknown(name) if MARKERS.contains(&&this.function[name]) => Ok(Cost::Free),
            opcode => this.not_modelled(this.function.show(opcode)),
        })
    }

    fn machine(&mut self, inst: &Inst) -> Result {
        let (function, generation) = (self.function, self.shared.chip.generation);
        let resolve = &mut |operand: &mir::Operand| self.resolve(operand);
        let mut lowered = gcn::lower(function, inst, generation, resolve)?;
        self.shared.symbols.advance(inst);
        let row = lowered.op.row();
        self.require_neighbours(&lowered)?;
        // Stack objects and symbols get their places later, and a pseudo-instruction its encoding.
        let is_final = |operand: &mir::Operand| operand.reg().is_some() || operand.imm().is_some();
        let have_banks = self.shared.level == Level::Wave && inst.operands.iter().all(is_final);
        if inst.machine().is_some()
            && let Some(why) = legality::objection(&lowered, self.shared.target, have_banks)
        {
            self.steps.push(Action::Illegal(why));
            return Ok(());
        }
        if row.has(Flags::SWAPS) && row.has(Flags::CROSS_LANE) {
            self.swap_in_place(inst, &mut lowered)?;
        }
        if row.has(Flags::TARGET) {
            self.forget_undefined_condition(inst)?;
            let label = self.target_label(inst)?;
            self.steps.push(Action::Branch(lowered, label));
            return Ok(());
        }
        self.forget_undefined_address(inst, &mut lowered.address);
        let result = inst.field(Field::Dst);
        if let Some(mask) = result.filter(|_| row.dst == Some(Type::Mask)) {
            self.check_mask(mask)?;
        }
        let bank = result.and_then(mir::Operand::reg).map(|reg| Bank::of(function, reg.reg));
        let merged =
            (bank == Some(Bank::LaneBool)).then(|| std::mem::replace(&mut lowered.dst, RESULT));
        if lowered.op == Op::S_NOP {
            self.observe(inst)?;
            self.undefine_results(inst)?;
        }
        self.steps.push(Action::Machine(lowered));
        merged.into_iter().for_each(|mask| self.steps.merge_mask(mask, RESULT));
        Ok(())
    }

    /// In SSA form, the two registers that exchange lanes are not the ones that held them.
    fn swap_in_place(&mut self, inst: &Inst, lowered: &mut isa::Inst) -> Result {
        for (result, source) in [(Field::Dst, Field::Old), (Field::Carry, Field::Src0)] {
            let (to, from) = (self.field_place(inst, result)?, self.field_place(inst, source)?);
            if to.first != from.first {
                self.steps.copy_lanes(to.first, from.first, ALL_LANES);
            }
            lowered.src[0].operand = to.first;
        }
        lowered.old = Operand::Off;
        Ok(())
    }

    /// Refuses an instruction that would miss the other lanes, where each lane runs alone.
    pub(super) fn require_neighbours(&self, inst: &isa::Inst) -> Result {
        if self.shared.level == Level::Lane && needs_neighbours(inst) {
            return self.not_modelled("reading other lanes before `si-fix-sgpr-copies`");
        }
        Ok(())
    }

    /// A branch on `undef $scc` must not seem to depend on whatever last wrote it.
    fn forget_undefined_condition(&mut self, branch: &Inst) -> Result {
        let is_condition = |reg: mir::PhysReg| matches!(reg.file, RegFile::Scc | RegFile::Vcc);
        for reg in branch.uses().filter(|reg| reg.is_undef()) {
            if reg.reg.physical().is_some_and(is_condition) {
                let place = self.place(reg)?;
                self.undefine(place);
            }
        }
        Ok(())
    }

    /// The allocator may put anything in a physical register that an address calls `undef`.
    fn forget_undefined_address(&mut self, inst: &Inst, address: &mut isa::Address) {
        for (field, part) in
            [(Field::VectorAddress, &mut address.vector), (Field::Base, &mut address.base)]
        {
            if let Some(reg) = inst.field(field).and_then(mir::Operand::reg)
                && let Some(tuple) = reg.reg.physical()
                && reg.is_undef()
                && self.function.has_vregs()
            {
                *part = self.undefined(Bank::of(self.function, reg.reg), tuple.dwords.into());
            }
        }
    }

    /// Gives no value to what an instruction that does nothing claims to write. A register that it
    /// also reads keeps its value.
    pub(super) fn undefine_results(&mut self, inst: &Inst) -> Result {
        let is_kept = |reg: mir::Reg| inst.uses().any(|read| read.reg.overlaps(reg));
        for def in
            inst.defs().filter(|def| def.reg != gcn::Special::Mode.into() && !is_kept(def.reg))
        {
            let place = self.place(def)?;
            self.undefine(place);
        }
        Ok(())
    }

    fn pseudo(&mut self, pseudo: Pseudo, inst: &Inst) -> Result<Cost> {
        use Pseudo::*;
        match pseudo {
            SI_IF
            | SI_ELSE
            | SI_IF_BREAK
            | SI_LOOP
            | SI_END_CF
            | SI_WATERFALL_LOOP
            | SI_BR_UNDEF
            | SI_NON_UNIFORM_BRCOND_PSEUDO => self.structured(pseudo, inst)?,
            _ if pseudo.kills() => return self.kill(inst),
            SI_LIVE_MASK | SI_PS_LIVE => self.read_live_mask(inst)?,
            SI_EARLY_TERMINATE_SCC0 => {
                let label = self.early_exit();
                self.steps.branch(Op::S_CBRANCH_SCC0, label);
                return Ok(Cost::LaneWise);
            }
            _ if pseudo.initializes_exec() => return Ok(Cost::Free),

            WQM | SOFT_WQM | STRICT_WQM | STRICT_WWM | EXIT_STRICT_WWM | EXIT_STRICT_WQM => {
                let to = self.field_place(inst, Field::Dst)?;
                let from = self.field_place(inst, Field::Src0)?;
                self.copy(to, from);
                self.reaches.entered.take_if(|_| pseudo == EXIT_STRICT_WWM);
            }
            ENTER_STRICT_WWM => {
                self.save_and_widen_exec(inst, MaskOp::MOVE, ALL_LANES)?;
                self.reaches.entered = Some(self.mask(inst, Field::Dst)?);
            }
            ENTER_STRICT_WQM => self.save_and_widen_exec(inst, MaskOp::QUADS, EXEC)?,
            V_SET_INACTIVE_B32 | V_SET_INACTIVE_B64 => return self.set_inactive(inst),
            WWM_COPY => return self.copy_every_lane(inst),

            Save(spill) => return self.spill(inst, spill, Field::Src0),
            Restore(spill) => return self.spill(inst, spill, Field::Dst),
            SI_CALL | SI_CALL_ISEL => self.call(inst)?,
            SI_PC_ADD_REL_OFFSET | SI_PC_ADD_REL_OFFSET64 => self.pc_relative_address(inst)?,
            GET_GROUPSTATICSIZE => {
                let result = self.field(inst, Field::Dst, Type::U32)?;
                self.steps.scalar(
                    Op::S_MOV_B32,
                    result,
                    &[constant(self.shared.symbols.lds_bytes)],
                );
            }
            SI_INIT_M0 => {
                let value = self.field(inst, Field::Src0, Type::U32)?;
                self.steps.scalar(Op::S_MOV_B32, Operand::M0, &[value]);
            }
            ENDPGM_TRAP | SIMULATED_TRAP => {
                self.steps.push(Action::Machine(isa::Inst::with_immediate(Op::S_TRAP, TRAP)));
            }
            S_UADDO_PSEUDO | S_ADD_CO_PSEUDO | S_ADD_U64_CO_PSEUDO => {
                self.with_carry(inst, Op::S_ADDC_U32)?
            }
            S_USUBO_PSEUDO | S_SUB_CO_PSEUDO | S_SUB_U64_CO_PSEUDO => {
                self.with_carry(inst, Op::S_SUBB_U32)?
            }
            FPTRUNC_UPWARD_PSEUDO => self.rounded(inst, Op::V_CVT_F16_F32, 1)?,
            FPTRUNC_DOWNWARD_PSEUDO => self.rounded(inst, Op::V_CVT_F16_F32, 2)?,
            FPTRUNC_ROUND_F16_F32_PSEUDO => {
                self.rounded(inst, Op::V_CVT_F16_F32, inst.setting(Field::Imm))?
            }
            FPTRUNC_ROUND_F32_F64_PSEUDO => {
                self.rounded(inst, Op::V_CVT_F32_F64, inst.setting(Field::Imm))?
            }
            V_MOV_B32_dpp8_gfx10 | V_MOV_B32_dpp8_gfx11 | V_MOV_B32_dpp8_gfx12 => {
                self.permute_eights(inst)?
            }
            Reduce(reduction) => return self.reduce(inst, reduction),
            Pseudo::Indirect(gcn::Indirect::Read | gcn::Indirect::Write, _) => {
                self.indexed_by_lane(inst)?
            }
            Pseudo::Indirect(kind, _) => self.indexed_by_m0(kind, inst)?,
            // Every access is in order here.
            ATOMIC_FENCE => return Ok(Cost::Free),
            _ if gcn::Opcode::from(pseudo).is_meta() => return Ok(Cost::Free),
            _ => return self.not_modelled(pseudo),
        }
        Ok(Cost::Plain)
    }

    /// `SI_INDIRECT_SRC` and `SI_INDIRECT_DST`. An index out of range reads nothing defined, and
    /// writes nothing.
    fn indexed_by_lane(&mut self, inst: &Inst) -> Result {
        let (result, tuple) =
            (self.field_place(inst, Field::Dst)?, self.field_place(inst, Field::Src0)?);
        let index = self.field(inst, Field::Index, Type::U32)?;
        let inserted = self.field(inst, Field::Src1, Type::U32)?;
        if inserted == Operand::Off {
            self.undefine(result)
        } else {
            self.copy(result, tuple)
        }
        for element in 0..tuple.dwords {
            let wanted = constant(element.wrapping_sub(inst.setting(Field::Offset) as u32));
            self.steps.machine(Op::VCmp(Cond::Eq, Type::U32), MASK, &[index, wanted]);
            match inserted {
                Operand::Off => {
                    self.steps.copy_lanes(result.first, dword(tuple.first, element), MASK)
                }
                value => self.steps.copy_lanes(dword(result.first, element), value, MASK),
            }
        }
        Ok(())
    }

    fn indexed_by_m0(&mut self, kind: Indirect, inst: &Inst) -> Result {
        let number = match inst.field(Field::Offset) {
            Some(mir::Operand::SubReg(sub)) => Some(sub.first_dword().into()),
            _ => DWORD_INDICES.iter().position(|&index| index == inst.setting(Field::Offset)),
        };
        let Some(element) = number.map(|number| number as u32) else {
            return self
                .not_modelled(format_args!("sub-register index {}", inst.setting(Field::Offset)));
        };
        let (result, tuple) =
            (self.field_place(inst, Field::Dst)?, self.field_place(inst, Field::Src0)?);
        if inst.field(Field::Index).is_some() {
            let index = self.field(inst, Field::Index, Type::U32)?;
            self.steps.scalar(Op::S_AND_B32, Operand::M0, &[index, constant(0xff)]);
        }
        let (op, ty) = match kind {
            Indirect::IndexedRead => {
                self.steps.machine(Op::V_MOVRELS_B32, result.first, &[dword(tuple.first, element)]);
                return Ok(());
            }
            Indirect::ScalarWrite => (Op::S_MOVRELD_B32, Type::U32),
            Indirect::ScalarWrite64 => (Op::S_MOVRELD_B64, Type::U64),
            _ => (Op::V_MOVRELD_B32, Type::U32),
        };
        let value = self.field(inst, Field::Src1, ty)?;
        self.copy(result, tuple);
        self.steps.machine(op, dword(result.first, element), &[value]);
        Ok(())
    }
}
