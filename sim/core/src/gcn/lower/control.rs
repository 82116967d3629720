//! Branches, calls, waits, hardware registers and exports.

use wavesim_isa::chip::GcnGeneration;
use wavesim_isa::gcn::object::FloatMode;
use wavesim_isa::gcn::{self as isa, Controls, Inst, Op};

use super::{Lowering, Refusal, Result, not_modelled, scalar_only};
use crate::engine::micro::{Control, Export, Micro, Test};
use crate::engine::slots::RowIndex;
use crate::engine::slots::{M0, MODE, Slot};
use crate::engine::slots::{PRIVATE_APERTURE, SHARED_APERTURE};
use crate::gcn::builder::Draft;
use crate::gcn::layout::FLAT_SCRATCH;
use crate::gcn::meaning::basic;
use crate::outcome::ExportTarget;
use crate::source::Register;

/// Some bits of a hardware register, as the immediate of `s_getreg` and `s_setreg` names them.
#[derive(Clone, Copy)]
pub(super) struct HardwareField {
    id: u32,
    offset: u32,
    width: u32,
}

const HW_REG_MODE: u32 = 1;
const HW_REG_SH_MEM_BASES: u32 = 15;
const HW_REG_FLAT_SCR_LO: u32 = 20;
const HW_REG_FLAT_SCR_HI: u32 = 21;
/// On gfx1250 it holds the id of the cluster, which is 0 in a dispatch that has none.
const HW_REG_IB_STS2: u32 = 28;
const HW_REG_SHADER_CYCLES: u32 = 29;

/// MODE.CSP: how many sides of forks wait for their joins.
pub(super) const BRANCH_DEPTH: HardwareField =
    HardwareField { id: HW_REG_MODE, offset: 29, width: 3 };
const ROUND_MODE: HardwareField = HardwareField { id: HW_REG_MODE, offset: 0, width: 4 };
const DENORM_MODE: HardwareField = HardwareField { id: HW_REG_MODE, offset: 4, width: 4 };

/// The `s_trap` of `llvm.debugtrap`, after which execution goes on.
const DEBUG_TRAP: i32 = 3;

/// The message that goes to the host.
const INTERRUPT: i32 = 1;
/// The message that asks for the time.
const GET_REALTIME: i32 = 0x83;

impl HardwareField {
    fn of(inst: &Inst) -> HardwareField {
        let bits = inst.immediate as u32;
        HardwareField { id: bits & 0x3f, offset: bits >> 6 & 0x1f, width: (bits >> 11 & 0x1f) + 1 }
    }

    fn mask(self) -> u32 {
        (u32::MAX >> (32 - self.width)) << self.offset
    }

    fn slot(self, generation: GcnGeneration) -> Result<Slot> {
        let has_flat_scratch = generation.traits().has_work_group_processors;
        match self.id {
            HW_REG_MODE => Ok(MODE),
            HW_REG_FLAT_SCR_LO if has_flat_scratch => Ok(FLAT_SCRATCH),
            HW_REG_FLAT_SCR_HI if has_flat_scratch => Ok(FLAT_SCRATCH + 1),
            id => not_modelled(format_args!("hardware register {id}")),
        }
    }
}

impl Lowering<'_> {
    pub(super) fn branch(&mut self, inst: &Inst, target: u32, draft: &Draft) -> Result<()> {
        let test = match inst.op {
            Op::S_BRANCH => Test::Always,
            Op::S_CBRANCH_SCC0 | Op::S_CBRANCH_SCC1 => Test::Scc(inst.op == Op::S_CBRANCH_SCC1),
            Op::S_CBRANCH_VCCZ | Op::S_CBRANCH_VCCNZ => Test::Vcc(inst.op == Op::S_CBRANCH_VCCNZ),
            Op::S_CBRANCH_EXECZ | Op::S_CBRANCH_EXECNZ => {
                Test::Exec(inst.op == Op::S_CBRANCH_EXECNZ)
            }
            Op::S_CALL_B64 => {
                self.set_address(inst, draft.return_address)?;
                Test::Always
            }
            op => return not_modelled(op),
        };
        self.lowered.micros.push(Micro::Branch { test, target });
        Ok(())
    }

    /// Everything that is neither arithmetic nor an access to memory.
    pub(super) fn sequencer(&mut self, inst: &Inst, draft: &Draft) -> Result<()> {
        if let Some(counts) = inst.wait_counts(self.generation) {
            self.control(Control::Wait(counts));
            return Ok(());
        }
        match inst.op {
            Op::S_ENDPGM => {
                self.lowered.kills.has_ordinary_end |= !self.follows_empty_exec;
                self.control(Control::End)
            }
            Op::S_BARRIER | Op::S_BARRIER_WAIT => self.control(Control::Barrier),
            Op::S_SENDMSG if inst.immediate == INTERRUPT => self.control(Control::Interrupt),
            // No fixed-function unit listens to messages here.
            Op::S_BARRIER_SIGNAL_IMM | Op::S_SENDMSG => {}
            Op::S_SET_GPR_IDX_OFF => self.indexed = None,
            Op::S_TRAP if inst.immediate == DEBUG_TRAP => {}
            Op::S_TRAP => self.control(Control::Trap),
            Op::S_CODE_END => {
                return Err(Refusal::Illegal("execution reaches the padding after the code"));
            }
            Op::S_GETPC_B64 => self.set_address(inst, draft.pc)?,
            Op::S_SETPC_B64 | Op::S_SWAPPC_B64 => {
                let target = self.input(inst.src[0].operand, 2)?;
                let target = scalar_only(self.compute(basic::copy_64(), &[target])?)?;
                self.set_address(inst, draft.return_address)?;
                self.control(Control::Jump(target));
            }
            Op::S_CALL_B64 => {
                let target =
                    self.constant_slot(draft.pc.wrapping_add_signed(4 * i64::from(inst.immediate)));
                self.set_address(inst, draft.return_address)?;
                self.control(Control::Jump(target));
            }
            Op::S_MEMTIME | Op::S_MEMREALTIME => {
                let output = self.scalar_result(inst.dst, 2)?;
                self.control(Control::ReadClock(output));
            }
            Op::S_SENDMSG_RTN_B32 | Op::S_SENDMSG_RTN_B64 if inst.immediate == GET_REALTIME => {
                let dwords = if inst.op == Op::S_SENDMSG_RTN_B64 { 2 } else { 1 };
                let (time, output) = (self.clock()?, self.scalar_result(inst.dst, dwords)?);
                for dword in 0..dwords {
                    self.scalar(basic::copy(), output + dword, &[time + dword]);
                }
            }
            Op::S_SET_GPR_IDX_MODE => self.indexed = self.indexed.and(Some(inst.immediate)),
            Op::S_SET_GPR_IDX_ON | Op::S_SET_GPR_IDX_IDX => {
                if inst.op == Op::S_SET_GPR_IDX_ON {
                    self.indexed = Some(inst.immediate);
                }
                let (index, low_byte) =
                    (self.slots(inst.src[0].operand, 1)?, self.constant_slot(0xff));
                self.scalar(basic::and(), M0, &[index, low_byte]);
            }
            Op::S_GETREG_B32 => self.get_register(inst)?,
            Op::S_SETREG_B32 | Op::S_SETREG_IMM32_B32 => {
                let value = self.input(inst.src[0].operand, 1)?;
                self.set_register(HardwareField::of(inst), value)?;
            }
            Op::S_ROUND_MODE | Op::S_DENORM_MODE => {
                let value = self.constant(inst.immediate as u32);
                self.set_register(
                    if inst.op == Op::S_ROUND_MODE { ROUND_MODE } else { DENORM_MODE },
                    value,
                )?;
            }
            Op::EXP => self.export(inst)?,
            op => return not_modelled(op),
        }
        Ok(())
    }

    fn set_address(&mut self, inst: &Inst, address: u64) -> Result<()> {
        let (output, address) = (self.scalar_result(inst.dst, 2)?, self.constant_slot(address));
        self.scalar(basic::copy_64(), output, &[address]);
        self.wrote(output, 2);
        Ok(())
    }

    fn clock(&mut self) -> Result<Slot> {
        let time = self.temporary_slots(2)?;
        self.control(Control::ReadClock(time));
        Ok(time)
    }

    fn get_register(&mut self, inst: &Inst) -> Result<()> {
        let value = scalar_only(self.hardware_field(HardwareField::of(inst))?)?;
        let output = self.scalar_result(inst.dst, 1)?;
        self.scalar(basic::copy(), output, &[value]);
        self.wrote(output, 1);
        Ok(())
    }

    pub(super) fn hardware_field(&mut self, field: HardwareField) -> Result<Register> {
        let register = match field.id {
            HW_REG_SH_MEM_BASES => {
                self.constant_slot((SHARED_APERTURE | PRIVATE_APERTURE >> 16).into())
            }
            HW_REG_IB_STS2 if self.generation.traits().has_ib_sts2 => self.constant_slot(0),
            id @ HW_REG_SHADER_CYCLES..
                if id - HW_REG_SHADER_CYCLES < self.generation.traits().cycle_counter_dwords =>
            {
                self.clock()? + id - HW_REG_SHADER_CYCLES
            }
            _ => field.slot(self.generation)?,
        };
        let position = self.constant(field.offset | field.width << 16);
        self.compute(self.meaning_of(Op::S_BFE_U32)?, &[Register::Scalar(register), position])
    }

    pub(super) fn set_register(&mut self, field: HardwareField, value: Register) -> Result<()> {
        let (slot, offset) = (field.slot(self.generation)?, self.constant(field.offset));
        let placed = scalar_only(self.compute(basic::shift_left(), &[value, offset])?)?;
        let lacking = match slot {
            MODE if !self.generation.traits().has_half_overflow_mode => FloatMode::FP16_OVERFLOW,
            _ => 0,
        };
        let mask = self.constant_slot((field.mask() & !lacking).into());
        self.scalar(basic::insert(), slot, &[mask, placed, slot]);
        if slot == MODE {
            self.control(Control::ModeWritten);
        }
        Ok(())
    }

    fn export(&mut self, inst: &Inst) -> Result<()> {
        let Controls::Export(export) = inst.controls else { return not_modelled(inst.op) };
        let target = match export.target {
            isa::ExportTarget::Mrt(index) => Some(ExportTarget::Pixel(index.into())),
            isa::ExportTarget::MrtZ => Some(ExportTarget::Depth),
            isa::ExportTarget::Position(index) => Some(ExportTarget::Position(index.into())),
            isa::ExportTarget::Param(index) => Some(ExportTarget::Parameter(index.into())),
            isa::ExportTarget::Null | isa::ExportTarget::Primitive => None,
            isa::ExportTarget::DualSource(_) => return not_modelled("dual-source blending"),
        };
        let mut components = [None; 4];
        for channel in (0..4).filter(|channel| export.enabled >> channel & 1 != 0) {
            components[channel] = Some(if export.compressed {
                self.exported_half(inst, channel)?
            } else {
                self.rows(inst.src[channel].operand, 1)?
            });
        }
        // An early exit's export runs only if every lane is dead, so it reports no other kill.
        self.lowered.kills.are_reported |= export.valid_mask && !self.follows_empty_exec;
        let target = target.filter(|_| export.enabled != 0);
        self.control(Control::Export(Export { target, components, valid_mask: export.valid_mask }));
        Ok(())
    }

    /// One channel of a compressed export. The render target's format is unknown, so it is taken
    /// for the usual one, half floats, and widened.
    fn exported_half(&mut self, inst: &Inst, channel: usize) -> Result<RowIndex> {
        let pair = self.input(inst.src[channel / 2].operand, 1)?;
        let half = self.field(pair, 16 * (channel as u32 % 2), 16, false)?;
        self.compute_rows(self.meaning_of(Op::V_CVT_F32_F16)?, &[half])
    }
}
