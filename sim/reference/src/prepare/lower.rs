//! Lays a function's blocks out as steps, and gives its operands slots.

use std::collections::BTreeSet;

use cranelift_entity::{EntitySet, SecondaryMap};
use smallvec::SmallVec;
use wavesim_mir::analysis::{Cfg, Cycle, Cycles};
use wavesim_mir::generic::{Opcode, constants};
use wavesim_mir::{
    self as mir, Block, Function, Inst, InstFlags, MemFlags, Operand, PhysReg, Reg, RegFile,
    RegOperand, SubReg, Ty, VReg, gcn,
};

use super::{Linker, graphics, whole_wave};
use crate::float::FloatRules;
use crate::memory::Area;
use crate::rearrange::Rearrangement;
use crate::step::{
    Control, Edge, EdgeId, Op, Parts, Query, Reach, Routine, Slot, Step, part_widths,
};
use crate::value::Scalar;

/// The most scalars in one value, and in all of a function's.
const MAX_PARTS: u32 = 1 << 12;
const MAX_SCALARS: usize = 1 << 24;

pub(super) type Slots = SmallVec<[Slot; 4]>;

/// Where lanes that take an edge wait.
#[derive(Clone, Copy)]
enum Landing {
    Start(Block),
    /// Behind the last block of a cycle, for its next iteration.
    Latch(Cycle),
}

/// Its methods give `None` for an instruction that has no meaning here.
pub(super) struct Lowering<'l, 'm> {
    pub linker: &'l mut Linker<'m>,
    pub function: &'l Function,
    cycles: &'l Cycles,
    slots: SecondaryMap<VReg, Option<Slot>>,
    routine: Routine,
    landings: Vec<Landing>,
    block: Block,
    /// The number and the flags of the instruction being lowered.
    instruction: u32,
    pub flags: InstFlags,
    is_volatile: bool,
    /// The registers that every return lists, once one has been met.
    pub returned: Option<BTreeSet<PhysReg>>,
    /// Those that hold data and are written.
    written: BTreeSet<PhysReg>,
    pub constants: SecondaryMap<VReg, Option<i64>>,
    /// The virtual registers that some instruction reads.
    pub read_values: EntitySet<VReg>,
    /// Whether it is a translation of IR, or made from one by our own passes.
    pub is_neutral: bool,
    /// Whether it has one of the loops with which llc makes an operand uniform.
    pub has_waterfall: bool,
}

/// The routine of `function`, and the registers in which it leaves results.
pub(super) fn routine(
    linker: &mut Linker<'_>,
    function: &Function,
    first_instruction: u32,
    floats: FloatRules,
) -> (Routine, BTreeSet<PhysReg>) {
    let cycles = Cycles::new(&Cfg::new(function));
    let frame = function.frame.values().map(|object| (object.size, object.align)).collect();
    let mut read_values = EntitySet::new();
    read_values.extend(function.insts().flat_map(Inst::sources));
    let mut lowering = Lowering {
        linker,
        function,
        cycles: &cycles,
        slots: SecondaryMap::new(),
        routine: Routine { steps: Vec::new(), edges: Vec::new(), blank: Vec::new(), frame, floats },
        landings: Vec::new(),
        block: function.entry(),
        instruction: first_instruction,
        flags: InstFlags::empty(),
        is_volatile: false,
        returned: None,
        written: BTreeSet::new(),
        constants: constants(function),
        read_values,
        has_waterfall: function.insts().any(|inst| {
            matches!(inst.opcode, mir::Opcode::Gcn(_))
                && function.show(inst.opcode).to_string() == "SI_WATERFALL_LOOP"
        }),
        is_neutral: function
            .insts()
            .flat_map(Inst::regs)
            .all(|operand| operand.reg.virtual_reg().is_some()),
    };
    lowering.all_blocks();
    let Lowering { mut routine, returned, written, .. } = lowering;
    whole_wave::mark(&mut routine);
    graphics::mark_quads(&mut routine);
    (routine, returned.unwrap_or(written))
}

impl Lowering<'_, '_> {
    fn all_blocks(&mut self) {
        let (function, cycles) = (self.function, self.cycles);
        let (mut firsts, mut following) =
            (SecondaryMap::<Block, u32>::new(), SecondaryMap::<Block, Option<Block>>::new());
        let mut count = self.instruction;
        for (position, &block) in function.layout.iter().enumerate() {
            (firsts[block], following[block]) = (count, function.layout.get(position + 1).copied());
            count += function[block].insts.len() as u32;
        }
        let (mut starts, mut latches) =
            (SecondaryMap::<Block, usize>::new(), SecondaryMap::<Cycle, usize>::new());
        for &block in cycles.order() {
            (self.block, starts[block]) = (block, self.routine.steps.len());
            self.instruction = firsts[block];
            for (number, inst) in (firsts[block]..).zip(&function[block].insts) {
                (self.instruction, self.flags) = (number, inst.flags);
                self.is_volatile =
                    inst.memory.iter().any(|access| access.flags.contains(MemFlags::VOLATILE));
                if needs_high_address_bits(function, inst) {
                    self.emit(
                        Op::NotModelled("an upper half for 32-bit pointers".into()),
                        &[],
                        &[],
                    );
                }
                self.or_refuse(|lowering| lowering.inst(inst), || name_in_errors(function, inst));
            }
            if function[block].falls_through() {
                self.or_refuse(
                    |lowering| lowering.fall_through(following[block]),
                    || "this PHI".into(),
                );
            }
            for cycle in
                cycles.enclosing(block).filter(|&cycle| cycles.blocks(cycle).last() == Some(&block))
            {
                latches[cycle] = self.routine.steps.len();
                let edge = self.new_edge(Landing::Start(cycles.header(cycle)), Vec::new());
                self.control(Control::Jump(edge), &[]);
            }
        }
        for (edge, &landing) in self.routine.edges.iter_mut().zip(&self.landings) {
            edge.to = match landing {
                Landing::Start(block) => starts[block],
                Landing::Latch(cycle) => latches[cycle],
            };
        }
    }

    /// Runs `lower`, and if that fails puts a step in its place that names `what`.
    fn or_refuse(
        &mut self,
        lower: impl FnOnce(&mut Self) -> Option<()>,
        what: impl FnOnce() -> String,
    ) {
        let before = self.routine.steps.len();
        if lower(self).is_none() {
            self.routine.steps.truncate(before);
            self.emit(Op::NotModelled(what().into()), &[], &[]);
        }
    }

    /// A block of MIR with nowhere to go ends the function if it is the last, or if none returns.
    fn fall_through(&mut self, next: Option<Block>) -> Option<()> {
        let returns = |inst: &Inst| {
            inst.is(Opcode::Return)
                || matches!(inst.opcode, mir::Opcode::Gcn(opcode) if opcode.is_return())
        };
        let control = match next {
            Some(next) if self.function[self.block].successors.contains(&next) => {
                Control::Jump(self.edge(next)?)
            }
            Some(_) if self.function.insts().any(returns) => Control::Unreachable,
            _ => Control::Return,
        };
        self.control(control, &[]);
        Some(())
    }

    /// The edge from the current block to `to`.
    pub fn edge(&mut self, to: Block) -> Option<EdgeId> {
        let (function, mut copies) = (self.function, Vec::new());
        function[self.block].successors.contains(&to).then_some(())?;
        for phi in function[to].phis() {
            let (value, _) = phi.incoming().find(|&(_, from)| from == self.block)?;
            let to = self.slot(phi.values().next()?)?;
            let mut from = self.read(&Operand::Reg(*value))?;
            if !to.widths().eq(from.widths()) {
                from = self.value(Op::Rearrange(Rearrangement::Copy), to.ty, &[from])?;
            }
            copies.push((to, from));
        }
        let around =
            self.cycles.headed_by(to).filter(|&cycle| self.cycles.contains(cycle, self.block));
        Some(self.new_edge(around.map_or(Landing::Start(to), Landing::Latch), copies))
    }

    /// From the header of a cycle to its next iteration, with no PHI changed.
    pub fn edge_to_next_iteration(&mut self) -> Option<EdgeId> {
        let cycle = self.cycles.headed_by(self.block)?;
        Some(self.new_edge(Landing::Latch(cycle), Vec::new()))
    }

    fn new_edge(&mut self, landing: Landing, copies: Vec<(Slot, Slot)>) -> EdgeId {
        self.landings.push(landing);
        self.routine.edges.push(Edge { to: 0, copies });
        EdgeId(self.routine.edges.len() - 1)
    }

    pub fn emit(&mut self, op: Op, results: &[Slot], sources: &[Slot]) {
        let meets_by_chance =
            self.cycles.enclosing(self.block).any(|cycle| !self.cycles.is_reducible(cycle));
        let (results, sources, flags, instruction) =
            (results.into(), sources.into(), self.flags, self.instruction);
        self.routine.steps.push(Step {
            op,
            results,
            sources,
            flags,
            instruction,
            reach: Reach::Active,
            meets_by_chance,
            is_volatile: self.is_volatile,
        });
    }

    pub fn control(&mut self, control: Control, sources: &[Slot]) {
        self.emit(Op::Control(control), &[], sources);
    }

    pub fn temporary(&mut self, ty: Ty) -> Option<Slot> {
        let slot = Slot { start: self.routine.blank.len() as u32, ty };
        ((1..=MAX_PARTS).contains(&slot.parts()) && self.routine.blank.len() < MAX_SCALARS)
            .then_some(())?;
        self.routine.blank.extend(slot.widths().map(Scalar::undefined));
        Some(slot)
    }

    /// The result of `op`, in a new slot.
    pub fn value(&mut self, op: Op, ty: Ty, sources: &[Slot]) -> Option<Slot> {
        let result = self.temporary(ty)?;
        self.emit(op, &[result], sources);
        Some(result)
    }

    /// A scalar constant, sign-extended or truncated to `bits`.
    pub fn constant(&mut self, bits: u16, value: i64) -> Option<Slot> {
        self.value(constant(bits.into(), value), Ty::scalar(bits), &[])
    }

    fn slot(&mut self, vreg: VReg) -> Option<Slot> {
        if self.slots[vreg].is_none() {
            self.slots[vreg] = self.temporary(self.function.ty(vreg));
        }
        self.slots[vreg]
    }

    pub fn mask_type(&self) -> Ty {
        Ty::scalar(self.linker.prepared.target.wave().lanes() as u16)
    }

    /// Whether a register holds a condition that is, or will be, a lane mask.
    pub fn is_lane_mask(&self, operand: &RegOperand) -> bool {
        let Reg::Virtual(vreg) = operand.reg else { return false };
        let data = &self.function[vreg];
        let is_banked = data.class_name.is_some_and(|name| &self.function[name] == "vcc");
        data.ty == Some(Ty::S1)
            && (is_banked || matches!(data.class, mir::RegClass::Sgpr(_) | mir::RegClass::LaneBool))
    }

    /// A slot that holds the value of `operand`.
    pub fn read(&mut self, operand: &Operand) -> Option<Slot> {
        match *operand {
            Operand::Reg(register) => self.read_register(register),
            Operand::Imm(value) => self.constant(64, value),
            Operand::Int { bits, value } => self.constant(bits, value),
            Operand::Float { bits, encoding } => self.constant(bits, encoding.cast_signed()),
            Operand::Global { name, offset, .. } => {
                let symbol = self.linker.symbol(&self.function[name]);
                self.value(Op::Query(Query::Symbol(symbol, offset.into())), Ty::S64, &[])
            }
            _ => None,
        }
    }

    fn read_register(&mut self, operand: RegOperand) -> Option<Slot> {
        let aperture = |area: Area| Some(i64::from(area.aperture()?) << 32);
        let whole = match operand.reg {
            Reg::Virtual(vreg) if operand.is_undef() => self.temporary(self.function.ty(vreg))?,
            Reg::Virtual(vreg) => self.slot(vreg)?,
            Reg::Physical(register) => {
                let op = if operand.is_undef() {
                    Op::Constant(Parts::new())
                } else {
                    Op::ReadRegister(register)
                };
                self.value(op, Ty::S32.vector(register.dwords.into()), &[])?
            }
            Reg::Gcn(gcn::Special::SharedBase) => self.constant(64, aperture(Area::Local)?)?,
            Reg::Gcn(gcn::Special::PrivateBase) => self.constant(64, aperture(Area::Private)?)?,
            // These are only handed on to callees, whose private memory is the interpreter's.
            Reg::Gcn(special @ gcn::Special::PrivateResource) => {
                self.temporary(Ty::S32.vector(special.dwords() as u16))?
            }
            _ => return None,
        };
        let Some(sub) = operand.sub else { return Some(whole) };
        let (within, bits) = sub.half().map_or((0, 32 * u16::from(sub.dwords())), |half| {
            (16 * u32::from(half == SubReg::HI16), 16)
        });
        let offset = 32 * u32::from(sub.first_dword()) + within;
        self.value(Op::Rearrange(Rearrangement::Extract(offset)), Ty::scalar(bits), &[whole])
    }

    pub fn read_all<'o>(
        &mut self,
        operands: impl IntoIterator<Item = &'o Operand>,
    ) -> Option<Slots> {
        operands.into_iter().map(|operand| self.read(operand)).collect()
    }

    /// Makes `op` define the registers `results`.
    pub fn define(&mut self, op: Op, results: &[Operand], sources: &[Slot]) -> Option<()> {
        let (mut slots, mut physical) = (Slots::new(), Vec::new());
        for result in results {
            slots.push(match *result.reg()? {
                RegOperand { reg: Reg::Virtual(vreg), sub: None, .. } => self.slot(vreg)?,
                RegOperand { reg: Reg::Physical(register), sub: None, .. } => {
                    physical
                        .push((register, self.temporary(Ty::S32.vector(register.dwords.into()))?));
                    physical[physical.len() - 1].1
                }
                _ => return None,
            });
        }
        self.emit(op, &slots, sources);
        physical.into_iter().try_for_each(|(register, slot)| self.write_register(register, slot))
    }

    pub fn write_register(&mut self, register: PhysReg, value: Slot) -> Option<()> {
        (register.file != RegFile::Exec).then_some(())?;
        if holds_data(register) {
            self.written.extend(register.each_dword());
        }
        self.emit(Op::WriteRegister(register), &[], &[value]);
        Some(())
    }

    /// Notes the registers that a return lists.
    pub fn list_results(&mut self, registers: impl Iterator<Item = PhysReg>) {
        let listed: BTreeSet<_> = registers
            .filter(|&register| holds_data(register))
            .flat_map(PhysReg::each_dword)
            .collect();
        self.returned = Some(
            self.returned.as_ref().map_or_else(|| listed.clone(), |earlier| earlier & &listed),
        );
    }
}

fn holds_data(register: PhysReg) -> bool {
    matches!(register.file, RegFile::Sgpr | RegFile::Vgpr | RegFile::Agpr | RegFile::Gpr)
}

/// `value`, sign-extended or truncated to `bits`.
pub(super) fn constant(bits: u32, value: i64) -> Op {
    let limbs = std::iter::once(value).chain(std::iter::repeat(value >> 63));
    Op::Constant(
        part_widths(bits)
            .zip(limbs)
            .map(|(width, limb)| Scalar::exact(width, limb.cast_unsigned()))
            .collect(),
    )
}

/// What to say of an instruction that has no meaning here.
fn name_in_errors(function: &Function, inst: &Inst) -> String {
    let opcode = function.show(inst.opcode).to_string();
    match inst.inputs() {
        [Operand::Intrinsic(name), ..] => format!("the intrinsic `{}`", &function[*name]),
        [Operand::Other(reason)] if opcode == mir::ir::UNREADABLE => {
            format!("IR that cannot be read ({})", mir::ir::unquoted(&function[*reason]))
        }
        _ if inst.is(mir::generic::Opcode::Assembly) || opcode == "INLINEASM" => {
            "inline assembly with these operands".into()
        }
        _ if inst.generic().is_some() || inst.is(mir::Opcode::COPY) => {
            format!("`{opcode}` with these operands")
        }
        _ => format!("`{opcode}` in generic code"),
    }
}

/// Whether `inst` follows or widens a 32-bit pointer to constants, whose upper half is not zero.
fn needs_high_address_bits(function: &Function, inst: &Inst) -> bool {
    let is_short = |value: VReg| {
        function[value].ty.and_then(Ty::address_space) == Some(mir::AddressSpace::CONSTANT_32BIT)
    };
    let stated = || function.signature.attribute("amdgpu-32bit-address-high-bits");
    (!inst.memory.is_empty() || inst.is(Opcode::AddrSpaceCast))
        && inst.inputs().iter().filter_map(Operand::vreg).any(is_short)
        && (function.info.has_high_address_bits || stated().is_some_and(|bits| bits != "0"))
}
