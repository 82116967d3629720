//! Lowers instructions to micro-operations.
//!
//! What cannot be lowered becomes a micro-operation that stops the run, so that only executing
//! it is an error.

mod control;
mod forks;
mod formatted;
mod graphics;
mod lanes;
mod memory;
mod odd_accesses;
mod relative;
mod scalar;
mod scaled;
mod vector;

use cranelift_entity::{EntityRef, PrimaryMap};
use rustc_hash::FxHashMap;
use wavesim_isa::chip::{GcnFeature, GcnGeneration};
use wavesim_isa::gcn::object::{Config, EntryKind};
use wavesim_isa::gcn::{Class, Controls, Flags, Inst, Op, Operand, Packing, Special, Type, Unit};
use wavesim_isa::{Target, WaveSize};

pub(super) use forks::is_fork_or_join;

use super::abi::{Bound, Interface};
use super::builder::{Action, Cost, Draft, Label};
use super::layout::*;
use super::meaning::{self, Meaning, basic, bits_of};
use crate::engine::micro::{Control, LaneChoice, Lanes, Micro, Move, after};
use crate::engine::slots::*;
use crate::engine::{Step, Traits};
use crate::source::{OpId, Register};

/// Why an instruction has no micro-operations.
enum Refusal {
    /// The simulator lacks this.
    NotModelled(String),
    /// No chip could run it.
    Illegal(&'static str),
    /// It names a register beyond the `declared` number of its `file`.
    Undeclared { file: &'static str, declared: u32 },
}

type Result<T> = std::result::Result<T, Refusal>;

fn not_modelled<T>(what: impl ToString) -> Result<T> {
    Err(Refusal::NotModelled(what.to_string()))
}

/// The micro-operations of a whole program, and what they need.
#[derive(Clone, Debug, Default)]
pub(super) struct Lowered {
    pub(super) steps: Vec<Step>,
    pub(super) micros: Vec<Micro>,
    pub(super) owners: Vec<OpId>,
    /// The slots that each instruction uses as lane masks, with a bit for each lane.
    pub(super) masks: Vec<Slot>,
    /// The end of the scalar file.
    pub(super) constants: Vec<u32>,
    /// The size of the vector file.
    pub(super) rows: u32,
    pub(super) kills: Kills,
}

/// What decides whether the lanes that a program kills count as killed.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Kills {
    /// Whether anything outside the wavefront learns which they are.
    pub(super) are_reported: bool,
    /// Whether it has an `s_endpgm` other than the early exit that kills lead to.
    pub(super) has_ordinary_end: bool,
}

pub(super) struct Lowering<'a> {
    layout: &'a Layout,
    labels: &'a PrimaryMap<Label, OpId>,
    generation: GcnGeneration,
    /// Which kind of 8-bit floats the chip has.
    has_fnuz: bool,
    /// How registers hold the components of an image that have 16 bits.
    halves: Packing,
    wave: WaveSize,
    /// How many VGPRs and SGPRs a wavefront has been given.
    vgprs: u32,
    sgprs: u32,
    lowered: Lowered,
    constants: FxHashMap<u64, Slot>,
    /// The first temporaries that the current action has not used.
    free_row: RowIndex,
    free_slot: Slot,
    /// Whether every lane has just been switched off, with only exports and kills since.
    follows_empty_exec: bool,
    /// The operands that `s_set_gpr_idx_on` indexes, until the `s_set_gpr_idx_off` that follows it.
    indexed: Option<i32>,
}

impl<'a> Lowering<'a> {
    pub(super) fn new(
        target: &Target,
        layout: &'a Layout,
        labels: &'a PrimaryMap<Label, OpId>,
        config: &Config,
    ) -> Self {
        let generation = super::generation(target);
        // MIR declares no registers, and from gfx10 a wavefront always gets every SGPR.
        let declared = |count: u32| if count == 0 { u32::MAX } else { count };
        let counts_sgprs = !generation.traits().has_work_group_processors;
        Lowering {
            layout,
            labels,
            generation,
            has_fnuz: target.gcn().is_some_and(|chip| chip.has(GcnFeature::Fp8Fnuz)),
            halves: wavesim_isa::image::packing_of_halves(target),
            wave: target.wave(),
            vgprs: declared(config.vgprs).min(declared(config.accum_offset)),
            sgprs: if counts_sgprs { declared(config.sgprs) } else { u32::MAX },
            lowered: Lowered { rows: layout.first_vgpr(), ..Lowered::default() },
            constants: FxHashMap::default(),
            free_row: 0,
            free_slot: TEMPORARY_SLOTS.start,
            follows_empty_exec: false,
            indexed: None,
        }
    }

    /// Adds a step. Returns its machine instruction, if it is exactly one.
    pub(super) fn instruction(&mut self, mut draft: Draft) -> Option<Inst> {
        let start = self.lowered.micros.len();
        let lowered = draft.actions.iter().try_for_each(|action| {
            (self.free_row, self.free_slot) = (0, TEMPORARY_SLOTS.start);
            let lowered = self.action(action, &draft);
            self.follows_empty_exec = match action {
                Action::Kill(_) | Action::Machine(Inst { op: Op::EXP, .. }) => {
                    self.follows_empty_exec
                }
                Action::Machine(inst) | Action::KeepingScc(inst) => clears_exec(inst),
                _ => false,
            };
            lowered
        });
        if let Err(refusal) = lowered {
            self.lowered.micros.truncate(start);
            self.control(match refusal {
                Refusal::NotModelled(what) => Control::NotModelled(what),
                Refusal::Illegal(why) => Control::Illegal(why.to_owned()),
                Refusal::Undeclared { file, declared } => Control::Illegal(format!(
                    "an operand lies beyond the {declared} {file}s that are declared"
                )),
            });
        }
        let (traits, masks) = (traits(&draft), self.note_lane_masks(start));
        let (op, end) = (OpId::new(self.lowered.steps.len()), self.lowered.micros.len());
        self.lowered.owners.resize(end, op);
        self.lowered.steps.push(Step {
            op,
            op_count: 1,
            micros: start as u32..end as u32,
            masks,
            traits,
        });
        match (draft.actions.len(), draft.actions.pop()) {
            (1, Some(Action::Machine(inst) | Action::Branch(inst, _))) => Some(inst),
            _ => None,
        }
    }

    /// Lists the lane masks of the micro-operations from `start` on.
    fn note_lane_masks(&mut self, start: usize) -> std::ops::Range<u32> {
        let (dwords, Lowered { micros, masks, .. }) = (self.mask_dwords(), &mut self.lowered);
        let first = masks.len() as u32;
        let used = micros[start..].iter().filter_map(|micro| match *micro {
            Micro::Vector { lanes, .. } => lanes.mask(),
            Micro::Ballot { output, .. } => Some(output),
            _ => None,
        });
        let kept = used.filter(|&slot| self.layout.is_state(Register::Scalar(slot)));
        masks.extend(kept.flat_map(|slot| slot..slot + dwords));
        first..masks.len() as u32
    }

    /// Finds the registers of the interface. One that the chip lacks is left out.
    pub(super) fn bind(&mut self, interface: &Interface) -> Bound {
        let mut bound = Bound::default();
        for &(operand, preload) in &interface.preloads {
            let register = self.register(operand, preload.dwords()).ok();
            bound.preloads.extend(register.map(|register| (register, preload)));
        }
        // A shader may return an input that none of its instructions names.
        if let Some(EntryKind::Shader(_)) = interface.kind {
            let declared = interface.config.vgprs.min(VGPRS);
            self.lowered.rows = self.lowered.rows.max(self.layout.first_vgpr() + declared);
        }
        bound.returns =
            interface.returns.iter().filter_map(|&r| self.register(r, 1).ok()).collect();
        self.lowered.kills.are_reported |= !bound.returns.is_empty();
        bound
    }

    pub(super) fn finish(mut self) -> Lowered {
        // A 64-bit operation reads two slots of every operand.
        self.lowered.constants.push(0);
        self.lowered
    }

    fn action(&mut self, action: &Action, draft: &Draft) -> Result<()> {
        match *action {
            Action::KeepingScc(ref inst) => {
                let unread = self.temporary_slots(1)?;
                self.salu(inst, unread)?;
            }
            Action::Branch(..) if self.indexed.is_some() => {
                return not_modelled("a branch between s_set_gpr_idx_on and s_set_gpr_idx_off");
            }
            Action::Machine(ref inst) | Action::Branch(ref inst, _) if is_fork_or_join(inst.op) => {
                self.fork_or_join(inst, draft)?;
            }
            Action::Machine(ref inst) => self.machine(inst, draft)?,
            Action::Branch(ref inst, label) => {
                self.branch(inst, self.labels[label].index() as u32, draft)?;
            }
            Action::CopyLanes { to, from, lanes } => {
                let (output, input) = (self.vector_result(to, 1)?, self.input(from, 1)?);
                let lanes = Lanes::In(self.mask(lanes)?);
                self.vector(basic::copy(), lanes, output, &[input]);
            }
            Action::ReadOwnLane { to, from } => {
                let (output, row) = (self.scalar_result(to, 1)?, self.rows(from, 1)?);
                self.lane_move(Move::ReadLane { output, row, lane: LaneChoice::FirstPresent });
                self.wrote(output, 1);
            }
            Action::Undefine(operand) => {
                let register = self.register(operand, 1)?;
                self.control(Control::Undefine(register));
            }
            Action::Observe(operand) => {
                let register = self.input(operand, 1)?;
                self.control(Control::Observe(register));
            }
            Action::Kill(lanes) => {
                let lanes = self.mask(lanes)?;
                self.control(Control::Kill(lanes));
            }
            Action::Return => self.control(Control::Return),
            Action::NotModelled(ref what) => return not_modelled(what),
            Action::Illegal(ref why) => self.control(Control::Illegal(why.clone())),
        }
        Ok(())
    }

    fn machine(&mut self, inst: &Inst, draft: &Draft) -> Result<()> {
        let row = inst.op.row();
        match (inst.op, row.unit()) {
            _ if row.has(Flags::HINT) => Ok(()),
            _ if let Controls::Dual(second) = &inst.controls => self.dual(inst, second),
            (Op::Memory(space, access), _) => self.memory(inst, space, access),
            (Op::Image(op), _) => self.image(inst, op),
            _ if row.class == Class::Interp => self.interpolate(inst),
            (Op::Matrix(op), _) => self.matrix_product(inst, op.shape()),
            (Op::DS_APPEND | Op::DS_CONSUME, _) => self.cross_lane(inst),
            _ if row.has(Flags::LOADS | Flags::STORES | Flags::GDS_ONLY) => self.odd_access(inst),
            (op, _) if let Some(conversion) = scaled::Conversion::of(op, self.has_fnuz) => {
                self.scaled_conversion(inst, conversion)
            }
            _ if row.has(Flags::RELATIVE_SRC | Flags::RELATIVE_DST) => self.indexed_move(inst),
            (_, Unit::Valu) if let Some(modes) = self.indexed => self.in_index_mode(inst, modes),
            (Op::V_MBCNT_LO_U32_B32 | Op::V_MBCNT_HI_U32_B32, _) => self.valu(inst),
            _ if row.has(Flags::CROSS_LANE) => self.cross_lane(inst),
            (_, Unit::Salu) if !row.has(Flags::EFFECT) => self.salu(inst, SCC),
            (_, Unit::Valu) => self.valu(inst),
            _ => self.sequencer(inst, draft),
        }
    }

    fn mask_dwords(&self) -> u32 {
        Type::Mask.dwords(self.wave)
    }

    /// The integer type that holds a lane mask.
    fn mask_type(&self) -> Type {
        if self.wave == WaveSize::W64 { Type::U64 } else { Type::U32 }
    }

    fn meaning_of(&self, op: Op) -> Result<Meaning> {
        meaning::of(op, self.generation)
            .or_else(|| meaning::narrow::of_bytes(op, self.has_fnuz))
            .map_or_else(|| not_modelled(op), Ok)
    }

    /// What the one of two operations means that suits the size of a lane mask.
    fn on_masks(&self, narrow: Op, wide: Op) -> Result<Meaning> {
        self.meaning_of(if self.wave == WaveSize::W64 { wide } else { narrow })
    }

    /// Two slots that hold a constant.
    fn constant(&mut self, value: impl Into<u64>) -> Register {
        Register::Scalar(self.constant_slot(value.into()))
    }

    fn constant_slot(&mut self, value: u64) -> Slot {
        *self.constants.entry(value).or_insert_with(|| {
            let slot = self.layout.first_constant() + self.lowered.constants.len() as u32;
            self.lowered.constants.extend([value as u32, (value >> 32) as u32]);
            slot
        })
    }

    fn temporary_rows(&mut self, dwords: u32) -> Result<RowIndex> {
        self.free_row += dwords;
        if self.free_row > ZERO_ROW {
            return not_modelled("this combination of modifiers");
        }
        Ok(self.free_row - dwords)
    }

    fn temporary_slots(&mut self, dwords: u32) -> Result<Slot> {
        self.free_slot += dwords;
        if self.free_slot > LENT_SLOTS.start {
            return not_modelled("this combination of modifiers");
        }
        Ok(self.free_slot - dwords)
    }

    /// The first of `dwords` registers that can be written.
    fn register(&mut self, operand: Operand, dwords: u32) -> Result<Register> {
        let beyond = || Refusal::Illegal("an operand lies beyond the register file");
        let slot = match operand {
            Operand::Vgpr(number @ ..VGPRS) if number + dwords > self.vgprs => {
                return Err(Refusal::Undeclared { file: "VGPR", declared: self.vgprs });
            }
            Operand::Sgpr(number @ ..SGPRS) if number + dwords > self.sgprs => {
                return Err(Refusal::Undeclared { file: "SGPR", declared: self.sgprs });
            }
            Operand::Vgpr(number) | Operand::Agpr(number) => {
                let first = if matches!(operand, Operand::Agpr(_)) { VGPRS } else { 0 };
                let row = self.layout.row(number.saturating_add(first)).ok_or_else(beyond)?;
                self.lowered.rows = self.lowered.rows.max(row + dwords);
                return Ok(Register::Vector(row));
            }
            Operand::Sgpr(number) => self.layout.slot(number).ok_or_else(beyond)?,
            Operand::Ttmp(number @ ..TTMPS) => TTMP + number,
            Operand::Special(Special::VccLo) => VCC,
            Operand::Special(Special::VccHi) => VCC + 1,
            Operand::Special(Special::ExecLo) => EXEC,
            Operand::Special(Special::ExecHi) => EXEC + 1,
            Operand::Special(Special::FlatScratchLo) => FLAT_SCRATCH,
            Operand::Special(Special::FlatScratchHi) => FLAT_SCRATCH + 1,
            Operand::Special(Special::M0) => M0,
            Operand::Special(Special::Scc) if dwords == 1 => SCC,
            _ => return Err(Refusal::Illegal("an operand must be a register")),
        };
        Ok(Register::Scalar(slot))
    }

    /// Where `dwords` of an operand can be read.
    fn input(&mut self, operand: Operand, dwords: u32) -> Result<Register> {
        let aperture = |high: u32, low: u32| u64::from(high) << 32 | u64::from(low);
        let value = match operand {
            Operand::Constant(bits) | Operand::Literal(bits) => bits,
            Operand::Off | Operand::NULL => 0,
            Operand::Special(Special::SharedBase) => aperture(SHARED_APERTURE, 0),
            Operand::Special(Special::SharedLimit) => aperture(SHARED_APERTURE, u32::MAX),
            Operand::Special(Special::PrivateBase) => aperture(PRIVATE_APERTURE, 0),
            Operand::Special(Special::PrivateLimit) => aperture(PRIVATE_APERTURE, u32::MAX),
            Operand::Special(flag @ (Special::Vccz | Special::Execz)) => {
                return self.zero_flag(flag);
            }
            Operand::Special(Special::Scc) if dwords > 1 => return self.zero_extended(SCC),
            _ => return self.register(operand, dwords),
        };
        if dwords > 2 {
            return Err(Refusal::Illegal("a tuple must be in registers"));
        }
        Ok(self.constant(value))
    }

    fn zero_flag(&mut self, flag: Special) -> Result<Register> {
        let mask = Register::Scalar(if flag == Special::Vccz { VCC } else { EXEC });
        let any = self.compute(meaning::scalar::nonzero(self.mask_type()), &[mask])?;
        let one = self.constant(1u32);
        let none = self.compute(basic::xor(), &[any, one])?;
        self.zero_extended(scalar_only(none)?)
    }

    fn zero_extended(&mut self, slot: Slot) -> Result<Register> {
        let (output, zero) = (self.temporary_slots(2)?, self.constant_slot(0));
        self.scalar(basic::copy(), output, &[slot]);
        self.scalar(basic::copy(), output + 1, &[zero]);
        Ok(Register::Scalar(output))
    }

    fn slots(&mut self, operand: Operand, dwords: u32) -> Result<Slot> {
        scalar_only(self.input(operand, dwords)?)
    }

    fn mask(&mut self, operand: Operand) -> Result<Slot> {
        self.slots(operand, self.mask_dwords())
    }

    /// Rows that hold an operand in the active lanes.
    fn rows(&mut self, operand: Operand, dwords: u32) -> Result<RowIndex> {
        let input = self.input(operand, dwords)?;
        self.spread(input, dwords)
    }

    fn spread(&mut self, input: Register, dwords: u32) -> Result<RowIndex> {
        let Register::Scalar(_) = input else { return vector_only(input) };
        let output = self.temporary_rows(dwords)?;
        self.copy_rows(Lanes::Active, output, input, dwords);
        Ok(output)
    }

    fn scalar_result(&mut self, operand: Operand, dwords: u32) -> Result<Slot> {
        match operand {
            Operand::Off | Operand::NULL => self.temporary_slots(dwords),
            _ => scalar_only(self.register(operand, dwords)?),
        }
    }

    fn vector_result(&mut self, operand: Operand, dwords: u32) -> Result<RowIndex> {
        vector_only(self.register(operand, dwords)?)
    }

    /// Follows a write to scalar slots.
    fn wrote(&mut self, first: Slot, dwords: u32) {
        if first < EXEC + 2 && EXEC < first + dwords {
            self.lowered.micros.push(Micro::ExecWritten);
        }
    }

    fn scalar(&mut self, meaning: Meaning, output: Slot, inputs: &[Slot]) {
        let inputs = padded(&meaning, inputs, MODE);
        self.lowered.micros.push(Micro::Scalar { meaning, output, inputs });
    }

    fn vector(&mut self, meaning: Meaning, lanes: Lanes, output: RowIndex, inputs: &[Register]) {
        let inputs = padded(&meaning, inputs, Register::Scalar(MODE));
        self.lowered.micros.push(Micro::Vector { meaning, lanes, output, inputs });
    }

    /// Copies a tuple, in the order that is safe if the two overlap.
    fn copy_rows(&mut self, lanes: Lanes, output: RowIndex, input: Register, dwords: u32) {
        let backwards = matches!(input, Register::Vector(row) if row < output);
        for step in (0..dwords).filter(|_| input != Register::Vector(output)) {
            let dword = if backwards { dwords - 1 - step } else { step };
            self.vector(basic::copy(), lanes, output + dword, &[after(input, dword)]);
        }
    }

    /// Computes into a temporary, on the scalar unit if every input is a scalar.
    fn compute(&mut self, meaning: Meaning, inputs: &[Register]) -> Result<Register> {
        let dwords = bits_of(meaning.output).div_ceil(32);
        if inputs.iter().any(|input| matches!(input, Register::Vector(_))) {
            return self.compute_rows(meaning, inputs).map(Register::Vector);
        }
        let slots: smallvec::SmallVec<[Slot; 3]> =
            inputs.iter().filter_map(|&input| scalar_only(input).ok()).collect();
        let output = self.temporary_slots(dwords)?;
        self.scalar(meaning, output, &slots);
        Ok(Register::Scalar(output))
    }

    fn compute_rows(&mut self, meaning: Meaning, inputs: &[Register]) -> Result<RowIndex> {
        let output = self.temporary_rows(bits_of(meaning.output).div_ceil(32))?;
        self.vector(meaning, Lanes::Active, output, inputs);
        Ok(output)
    }

    /// `width` bits of `input` from `offset` on.
    fn field(
        &mut self,
        input: Register,
        offset: u32,
        width: u32,
        signed: bool,
    ) -> Result<Register> {
        let meaning = if signed { basic::extract_signed() } else { basic::extract() };
        let (offset, width) = (self.constant(offset), self.constant(width));
        self.compute(meaning, &[input, offset, width])
    }

    fn lane_move(&mut self, lane_move: Move) {
        self.lowered.micros.push(Micro::Move(Box::new(lane_move)));
    }

    fn control(&mut self, control: Control) {
        self.lowered.micros.push(Micro::Control(Box::new(control)));
    }
}

/// Where the bits and lanes that an instruction does not write come from.
fn previous_value(inst: &Inst) -> Operand {
    if inst.old == Operand::Off { inst.dst } else { inst.old }
}

/// Three inputs: the `sources`, then `mode` if the meaning has one more, then any that is valid.
fn padded<T: Copy>(meaning: &Meaning, sources: &[T], mode: T) -> [T; 3] {
    std::array::from_fn(|index| match sources.get(index) {
        Some(&source) => source,
        None if index < meaning.inputs.len() => mode,
        None => sources[0],
    })
}

fn scalar_only(register: Register) -> Result<Slot> {
    match register {
        Register::Scalar(slot) => Ok(slot),
        Register::Vector(_) => {
            Err(Refusal::Illegal("a vector register stands where a scalar must"))
        }
    }
}

fn vector_only(register: Register) -> Result<RowIndex> {
    match register {
        Register::Vector(row) => Ok(row),
        Register::Scalar(_) => {
            Err(Refusal::Illegal("a scalar stands where a vector register must"))
        }
    }
}

fn traits(draft: &Draft) -> Traits {
    let mut traits = Traits::empty();
    for action in &draft.actions {
        let (Action::Machine(inst) | Action::Branch(inst, _)) = action else { continue };
        let row = inst.op.row();
        if row.is_vector() && !row.has(Flags::HINT | Flags::IGNORES_EXEC) {
            traits |= Traits::PER_LANE;
        }
        if row.has(Flags::TARGET) && !matches!(inst.op, Op::S_BRANCH | Op::S_CALL_B64) {
            traits |= Traits::CONDITIONAL_BRANCH;
        }
        if crosses_lanes(inst) {
            traits |= Traits::CROSS_LANE;
        }
    }
    match draft.cost {
        Cost::Free => traits - Traits::CROSS_LANE - Traits::PER_LANE,
        Cost::Plain => traits | Traits::COUNTED,
        Cost::CrossLane => traits | Traits::COUNTED | Traits::CROSS_LANE,
        Cost::LaneWise => (traits - Traits::CROSS_LANE) | Traits::COUNTED | Traits::LANE_WISE,
    }
}

/// Whether a lane's result always depends on the others. Reading the first active lane does so
/// only where the lanes differ, and a lane with a constant number is taken for a spill slot.
fn crosses_lanes(inst: &Inst) -> bool {
    use Op::*;
    match inst.op {
        V_READFIRSTLANE_B32 => false,
        V_READLANE_B32 | V_WRITELANE_B32 => inst.src[1].operand.value().is_none(),
        V_MBCNT_LO_U32_B32 | V_MBCNT_HI_U32_B32 => inst.src[0].operand.value().is_none(),
        S_WQM_B32 | S_WQM_B64 => true,
        Image(op) => op.has_implicit_derivatives(),
        op if op.interpolates_in_registers() => true,
        op => op.row().has(Flags::CROSS_LANE) || matches!(inst.controls, Controls::Dpp(_)),
    }
}

fn clears_exec(inst: &Inst) -> bool {
    matches!(inst.op, Op::S_MOV_B32 | Op::S_MOV_B64)
        && inst.dst == Operand::EXEC
        && inst.src[0].operand == Operand::Constant(0)
}
