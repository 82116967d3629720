//! Lowers ALU groups.
//!
//! The slots of a group all read before any writes. A slot writes its register at once when no
//! later slot reads it, and that row then also serves as PV or PS; otherwise the result waits in a
//! scratch row until the group ends.

use std::collections::VecDeque;

use smallvec::SmallVec;
use wavesim_isa::chip::R600Generation;
use wavesim_isa::image::Parameter;
use wavesim_isa::r600::{
    AluGroup, AluInst, AluKind, AluOp, Chan, IndexMode, Kcache, KcacheMode, OutputModifier,
    PredicateSelect, Queue, Select, Slot, Source,
};

use super::paired::fills_both_queues;
use super::steering::Scope;
use super::{Defect, Lowering, Operand, illegal, not_modelled};
use crate::engine::micro::{Control, Micro};
use crate::engine::slots::RowIndex;
use crate::r600::code::{Constant, Fate, Guard, Order};
use crate::r600::operation::{self, ONE, SIGN, built_in_scale, cube_slot};
use crate::r600::rows::{self, channel};
use crate::source::{OpId, Register};

/// What one group of a clause leaves for the next.
#[derive(Debug, Default)]
pub(super) struct ClauseState {
    pub(super) kcache: [Kcache; 4],
    pub(super) guard: Guard,
    /// What befalls lanes that fail an update of the execution mask. In MIR that is not finalized
    /// nothing does: the branch that follows acts on the predicate.
    pub(super) fate: Option<Fate>,
    /// The same for the last update so far, if there has been one.
    pub(super) failing: Option<Fate>,
    /// Whether it has updated the predicate.
    pub(super) has_predicate: bool,
    /// The rows that hold the last group's results, by slot.
    previous: [Option<RowIndex>; Slot::COUNT],
    odd_group: bool,
    /// The rows that hold the output queues of local memory, A and B.
    queues: [VecDeque<RowIndex>; 2],
    free_queue_rows: Vec<RowIndex>,
}

impl ClauseState {
    /// Forgets what does not outlive a clause.
    pub(super) fn clear(&mut self) {
        (self.previous, self.failing, self.has_predicate) = Default::default();
        self.free_queue_rows.extend(self.queues.iter_mut().flat_map(|queue| queue.drain(..)));
    }
}

/// The group that is being lowered.
struct Group<'a> {
    isa: &'a AluGroup,
    slots: &'a [Slot],
    first_op: OpId,
    results: [Option<RowIndex>; Slot::COUNT],
    /// The results that wait for the end of the group, by instruction.
    deferred: SmallVec<[(usize, RowIndex); Slot::COUNT]>,
    /// The results of the group's local-memory operations, which join the queues at the end.
    queued: [SmallVec<[RowIndex; 1]>; 2],
}

impl Group<'_> {
    fn sources(&self) -> impl Iterator<Item = &Source> {
        self.isa.insts.iter().flat_map(AluInst::sources)
    }
}

fn forwarded_slot(source: &Source) -> Option<Slot> {
    match source.select {
        Select::PreviousVector => Some(Slot::Vector(source.chan)),
        Select::PreviousScalar => Some(Slot::Trans),
        _ => None,
    }
}

/// The first channel that an interpolation gives.
fn first_interpolated(op: AluOp) -> Option<u32> {
    match op {
        AluOp::InterpXy | AluOp::InterpX => Some(0),
        AluOp::InterpZw | AluOp::InterpZ => Some(2),
        _ => None,
    }
}

fn attribute(source: &Source) -> Result<u8, Defect> {
    match source.select {
        Select::Parameter(number) => Ok(number),
        _ => Err(illegal("an interpolation needs a parameter for its operand")),
    }
}

/// Which results of the group before it a group reads.
pub(super) fn forwarded_to(group: Option<&AluGroup>) -> [bool; Slot::COUNT] {
    let mut read = [false; Slot::COUNT];
    let sources = group.iter().flat_map(|group| &group.insts).flat_map(AluInst::sources);
    sources.filter_map(forwarded_slot).for_each(|slot| read[slot.index()] = true);
    read
}

impl Lowering {
    /// Lowers a group into the step just begun. The next group reads the results in `forwarded`.
    pub(super) fn group(
        &mut self,
        isa: &AluGroup,
        slots: &[Slot],
        forwarded: [bool; Slot::COUNT],
    ) -> Result<(), Defect> {
        let (results, deferred, queued) = Default::default();
        let mut group = Group { isa, slots, first_op: self.op, results, deferred, queued };
        self.reduce(&group)?;
        for (index, slot) in slots.iter().enumerate() {
            self.select_instruction(&group, index)?;
            self.instruction(&mut group, index, forwarded[slot.index()])?;
        }
        self.commit(&group)?;
        for which in [Queue::A, Queue::B] {
            let queue = &mut self.clause.queues[which as usize];
            if group.sources().any(|source| source.select == Select::QueuePop(which)) {
                self.clause.free_queue_rows.extend(queue.pop_front());
            }
            queue.extend(&group.queued[which as usize]);
        }
        self.clause.previous = group.results;
        self.clause.odd_group ^= true;
        Ok(())
    }

    /// Makes the micro-operations that follow those of one instruction of the group.
    fn select_instruction(&mut self, group: &Group<'_>, index: usize) -> Result<(), Defect> {
        self.op = OpId::from_u32(group.first_op.as_u32() + index as u32);
        let predicate = match group.isa.insts[index].pred {
            PredicateSelect::Off => None,
            PredicateSelect::Zero => Some(false),
            PredicateSelect::One => Some(true),
            PredicateSelect::Reserved => return Err(illegal("PRED_SEL has its reserved value")),
        };
        self.scope = Scope { guard: self.clause.guard, predicate };
        Ok(())
    }

    fn instruction(
        &mut self,
        group: &mut Group<'_>,
        index: usize,
        forwarded: bool,
    ) -> Result<(), Defect> {
        let (inst, slot) = (&group.isa.insts[index], group.slots[index]);
        let scratch = rows::RESULTS
            + (usize::from(self.clause.odd_group) * Slot::COUNT + slot.index()) as u32;
        let wanted = forwarded || inst.writes_gpr();
        let direct = self.can_write_at_once(group, index);
        let output = match direct {
            true => self.code.rows.row(channel(inst.dest.gpr.index, inst.dest.chan)),
            false => scratch,
        };
        match inst.op.kind() {
            AluKind::Barrier => self.ending.is_barrier = true,
            AluKind::Lds | AluKind::LdsReturn => {
                let operands = self.operands(group, inst)?;
                let fills = [inst.op.kind() == AluKind::LdsReturn, fills_both_queues(inst.op)];
                let results = fills.map(|fills| {
                    let free = &mut self.clause.free_queue_rows;
                    fills.then(|| free.pop().unwrap_or_else(|| self.code.rows.new_scratch()))
                });
                group.queued.iter_mut().zip(results).for_each(|(queued, row)| queued.extend(row));
                self.local_access(inst, &operands, results)?;
            }
            AluKind::Predicate | AluKind::Kill => {
                self.test(group, inst, wanted.then_some(output))?
            }
            AluKind::Plain if inst.op == AluOp::Nop => {}
            AluKind::Plain if !wanted && self.is_modelled(inst.op) => {}
            AluKind::Plain | AluKind::LoadAddress => {
                self.result(group, index, output)?;
                self.modify_result(inst, output);
            }
        }
        let has_result = inst.op.source_count() > 0 && !inst.op.is_lds();
        if has_result && !direct && (inst.writes_gpr() || inst.op.kind() == AluKind::LoadAddress) {
            group.deferred.push((index, output));
        }
        if !has_result && forwarded {
            self.control(Control::Undefine(Register::Vector(scratch)));
        }
        group.results[slot.index()] = Some(if has_result { output } else { scratch });
        Ok(())
    }

    fn is_modelled(&self, op: AluOp) -> bool {
        operation::meaning(op, self.code.chip.generation).is_some()
    }

    fn can_write_at_once(&mut self, group: &Group<'_>, index: usize) -> bool {
        let inst = &group.isa.insts[index];
        let writers = group.isa.insts.iter().filter(|i| i.writes_gpr() && i.dest == inst.dest);
        if !inst.writes_gpr() || inst.dest.gpr.relative || writers.count() > 1 {
            return false;
        }
        let own = channel(inst.dest.gpr.index, inst.dest.chan);
        let row = self.code.rows.row(own);
        let reads_it = |source: &Source| match (source.select, forwarded_slot(source)) {
            (Select::Gpr(gpr), _) => source.relative || channel(gpr, source.chan) == own,
            (_, Some(slot)) => self.clause.previous[slot.index()] == Some(row),
            _ => false,
        };
        // Each slot of these reads the operands of others.
        let first_reader = if inst.op == AluOp::Cube || first_interpolated(inst.op).is_some() {
            0
        } else {
            index + 1
        };
        !group.isa.insts[first_reader..].iter().flat_map(AluInst::sources).any(reads_it)
    }

    /// Computes a DOT4 or MAX4 once, for each of its slots to copy.
    fn reduce(&mut self, group: &Group<'_>) -> Result<(), Defect> {
        let mut total = None;
        for (index, inst) in group.isa.insts.iter().enumerate() {
            let op = match (inst.op, total) {
                (AluOp::Dot4, None) => AluOp::Mul,
                (AluOp::Dot4, Some(_)) => AluOp::Muladd,
                (AluOp::Dot4Ieee, None) => AluOp::MulIeee,
                (AluOp::Dot4Ieee, Some(_)) => AluOp::MuladdIeee,
                (AluOp::Max4, None) => AluOp::Mov,
                (AluOp::Max4, Some(_)) => AluOp::Max,
                _ => continue,
            };
            self.select_instruction(group, index)?;
            let mut operands = self.operands(group, inst)?;
            operands.extend(total);
            total = Some(self.apply(op, rows::REDUCTION, &operands));
        }
        Ok(())
    }

    fn result(&mut self, group: &Group<'_>, index: usize, output: RowIndex) -> Result<(), Defect> {
        let inst = &group.isa.insts[index];
        match inst.op {
            AluOp::Dot4 | AluOp::Dot4Ieee | AluOp::Max4 => {
                self.copy(output, Operand::Row(rows::REDUCTION));
            }
            AluOp::Cube => {
                // The first operands of slots z, w and x are the x, y and z of the direction.
                let mut direction = SmallVec::<[_; 3]>::new();
                for (spare, holder) in (rows::OPERANDS..).zip([Chan::Z, Chan::W, Chan::X]) {
                    let holds = |i: &&AluInst| i.op == AluOp::Cube && i.dest.chan == holder;
                    let holder = group.isa.insts.iter().find(holds);
                    let holder = holder.ok_or_else(|| illegal("CUBE needs all four slots"))?;
                    direction.push(self.operand(group, holder, &holder.src[0], spare)?);
                }
                self.compute(cube_slot(inst.dest.chan), output, &direction);
            }
            // Of each pair of slots, the second has i for its first operand, and the first has j.
            op if let Some(first) = first_interpolated(op) => {
                let own = inst.dest.chan as u32;
                let mut barycentric = [Operand::Bits(0); 2];
                for (spare, (slot, value)) in
                    (rows::OPERANDS..).zip([own | 1, own & !1].into_iter().zip(&mut barycentric))
                {
                    let holder = group
                        .isa
                        .insts
                        .iter()
                        .find(|it| it.op == op && it.dest.chan as u32 == slot);
                    let holder =
                        holder.ok_or_else(|| illegal("an interpolation needs a pair of slots"))?;
                    *value = self.operand(group, holder, &holder.src[0], spare)?;
                }
                let second =
                    if matches!(op, AluOp::InterpXy | AluOp::InterpZw) { own % 2 } else { 0 };
                self.interpolate(attribute(&inst.src[1])?, first + second, barycentric, output);
            }
            op @ (AluOp::InterpLoadP0 | AluOp::InterpLoadP10 | AluOp::InterpLoadP20) => {
                let parameter = match op {
                    AluOp::InterpLoadP0 => Parameter::P0,
                    AluOp::InterpLoadP10 => Parameter::P10,
                    _ => Parameter::P20,
                };
                self.load_parameter(
                    attribute(&inst.src[0])?,
                    inst.src[0].chan as u32,
                    parameter,
                    output,
                );
            }
            op if !self.is_modelled(op) => return Err(not_modelled(op.name())),
            op => {
                let operands = self.operands(group, inst)?;
                self.apply(op, output, &operands);
            }
        }
        Ok(())
    }

    fn modify_result(&mut self, inst: &AluInst, row: RowIndex) {
        let scale = match inst.omod {
            OutputModifier::None => built_in_scale(inst.op),
            OutputModifier::Mul2 => Some(2.0),
            OutputModifier::Mul4 => Some(4.0),
            OutputModifier::Div2 => Some(0.5),
        };
        if let Some(factor) = scale {
            let operands = [Operand::Row(row), Operand::Bits(factor.to_bits())];
            self.compute(operation::scale(), row, &operands);
        }
        if inst.clamp {
            self.compute(operation::clamp(), row, &[Operand::Row(row)]);
        }
    }

    /// Lowers a predicate operation or a kill, with its value in `output` if that is wanted.
    fn test(
        &mut self,
        group: &Group<'_>,
        inst: &AluInst,
        output: Option<RowIndex>,
    ) -> Result<(), Defect> {
        let operands = self.operands(group, inst)?;
        let (mask, if_false, if_true) = match inst.op.kind() {
            AluKind::Kill => (rows::DYING, 0, ONE),
            _ => (rows::HOLDS, ONE, 0),
        };
        let holds = self.apply(inst.op, rows::CONDITION, &operands);
        self.emit(Micro::Ballot { output: mask, row: rows::CONDITION, inverted: false });
        if inst.op.kind() == AluKind::Kill {
            self.control(Control::Decide(mask));
            self.control(Control::Kill(mask));
        }
        if let Some(output) = output {
            let choice = [holds, Operand::Bits(if_false), Operand::Bits(if_true)];
            self.apply(AluOp::CndeInt, output, &choice);
        }
        Ok(())
    }

    /// Makes the writes that waited: registers, then the address register and the predicate, on
    /// which those may depend.
    fn commit(&mut self, group: &Group<'_>) -> Result<(), Defect> {
        let insts = &group.isa.insts;
        for loads_address in [false, true] {
            for &(index, row) in &group.deferred {
                let (inst, value) = (&insts[index], Operand::Row(row));
                self.select_instruction(group, index)?;
                match (inst.writes_gpr(), loads_address) {
                    (true, false) => {
                        let offset =
                            inst.dest.gpr.relative.then(|| self.index(inst)).transpose()?;
                        self.write(channel(inst.dest.gpr.index, inst.dest.chan), offset, value);
                    }
                    (false, true) => self.copy(self.address_register(inst), value),
                    _ => {}
                }
            }
        }
        if let Some(index) = insts.iter().position(|inst| inst.op.kind() == AluKind::Predicate) {
            self.select_instruction(group, index)?;
            let inst = &insts[index];
            let update = inst.update_pred || self.clause.fate.is_none();
            let fate =
                self.clause.fate.filter(|_| inst.update_exec).map(|fate| self.fate(inst, fate));
            self.take_predicate(update, fate);
        }
        Ok(())
    }

    /// Cayman reads the fate of failing lanes from the bits of the output modifier.
    fn fate(&self, inst: &AluInst, of_clause: Fate) -> Fate {
        match self.code.chip.generation {
            R600Generation::Cayman => {
                [Fate::Wait, Fate::Break, Fate::Continue, Fate::Kill][inst.omod as usize]
            }
            _ => of_clause,
        }
    }

    /// The row of the address register that a MOVA loads. From Evergreen on there is only one.
    fn address_register(&self, inst: &AluInst) -> RowIndex {
        let by_channel = self.code.chip.generation.traits().has_vector_address_register
            && inst.op != AluOp::MovaGprInt;
        rows::ADDRESS_REGISTER + if by_channel { inst.dest.chan as u32 } else { 0 }
    }

    /// The row that the relative operands of an instruction add.
    fn index(&mut self, inst: &AluInst) -> Result<RowIndex, Defect> {
        match inst.index_mode {
            IndexMode::Loop => Ok(self.loop_index()),
            IndexMode::Global | IndexMode::GlobalArX => {
                Err(not_modelled("the addressing of registers that wavefronts share"))
            }
            channel => Ok(rows::ADDRESS_REGISTER + channel as u32),
        }
    }

    fn operands(
        &mut self,
        group: &Group<'_>,
        inst: &AluInst,
    ) -> Result<SmallVec<[Operand; 3]>, Defect> {
        let sources = (rows::OPERANDS..).zip(inst.sources());
        sources.map(|(spare, source)| self.operand(group, inst, source, spare)).collect()
    }

    /// A source with its modifiers applied. It may use the row `spare`.
    fn operand(
        &mut self,
        group: &Group<'_>,
        inst: &AluInst,
        source: &Source,
        spare: RowIndex,
    ) -> Result<Operand, Defect> {
        let index = source.relative.then(|| self.index(inst)).transpose()?;
        let mut value = self.select(group, source, index, spare)?;
        if source.abs {
            value = self.apply(AluOp::AndInt, spare, &[value, Operand::Bits(!SIGN)]);
        }
        if source.neg {
            value = self.apply(AluOp::XorInt, spare, &[value, Operand::Bits(SIGN)]);
        }
        Ok(value)
    }

    fn select(
        &mut self,
        group: &Group<'_>,
        source: &Source,
        index: Option<RowIndex>,
        spare: RowIndex,
    ) -> Result<Operand, Defect> {
        let chan = source.chan;
        let constant = |buffer: u8, index: u32| Constant {
            buffer: buffer.into(),
            dword: 4 * index + chan as u32,
        };
        Ok(match source.select {
            Select::Gpr(gpr) => Operand::Row(self.read(channel(gpr, chan), index, spare)),
            Select::Inline(inline) => Operand::Bits(inline.bits()),
            Select::Literal => {
                let literal = group.isa.literals.get(chan.index());
                Operand::Bits(*literal.ok_or_else(|| illegal("the group lacks a literal"))?)
            }
            Select::PreviousVector | Select::PreviousScalar => {
                let row =
                    forwarded_slot(source).and_then(|slot| self.clause.previous[slot.index()]);
                Operand::Row(row.ok_or_else(|| illegal("the group before left no such result"))?)
            }
            Select::Kcache { set, index: within } => {
                let locked = self.clause.kcache.get(usize::from(set)).copied().unwrap_or_default();
                if u32::from(within) >= locked.constants() {
                    return Err(illegal(format!("the clause has not locked KC{set}[{within}]")));
                }
                let first = u32::from(locked.line) * Kcache::LINE_CONSTANTS;
                let index = match locked.mode {
                    KcacheMode::LoopIndexed => Some(self.loop_line(index, spare)),
                    _ => index,
                };
                self.constant(constant(locked.bank, first + u32::from(within)), index, spare)
            }
            Select::Constant { buffer, index: number } => {
                self.constant(constant(buffer, number.into()), index, spare)
            }
            Select::ConstantFile(number) => self.constant(constant(0, number.into()), index, spare),
            Select::QueueHead(queue) | Select::QueuePop(queue) => {
                let empty = || illegal("the output queue of local memory is empty in this clause");
                Operand::Row(*self.clause.queues[queue as usize].front().ok_or_else(empty)?)
            }
            Select::LOOP_INDEX => Operand::Row(self.loop_index()),
            Select::Parameter(_) => {
                return Err(not_modelled("a parameter outside an interpolation"));
            }
            Select::Special(select) => return Err(not_modelled(format!("source select {select}"))),
        })
    }

    /// Leaves in `spare` the first constant of the line that the loop index picks, plus `index`.
    fn loop_line(&mut self, index: Option<RowIndex>, spare: RowIndex) -> RowIndex {
        let whole_lines =
            [Operand::Row(self.loop_index()), Operand::Bits(!(Kcache::LINE_CONSTANTS - 1))];
        let line = self.apply(AluOp::AndInt, spare, &whole_lines);
        if let Some(index) = index {
            self.apply(AluOp::AddInt, spare, &[line, Operand::Row(index)]);
        }
        spare
    }

    fn constant(&mut self, base: Constant, index: Option<RowIndex>, spare: RowIndex) -> Operand {
        let Some(index) = index else { return Operand::Constant(base) };
        self.order(
            Order::ReadConstant { into: spare, base, index },
            &[Register::Vector(index)],
            &[Register::Vector(spare)],
        );
        Operand::Row(spare)
    }
}
