//! Builds a program from MIR that has not been finalized: instructions in their hardware form,
//! outside clauses, with plain or structured control flow and virtual registers.

use wavesim_isa::r600::{AluGroup, CfInst, CfOp, Chan, FetchInst, ObjectError, Slot};
use wavesim_isa::{Stage, Target};

use super::{Lowering, Operand, illegal, not_modelled};
use crate::engine::micro::Control;
use crate::engine::slots::RowIndex;
use crate::program::Program;
use crate::r600::code::{Flow, Issue, Steering};
use crate::r600::rows::channel;
use crate::source::{Level, Provenance, Register};

/// A register's number, and one of its channels.
type RegisterChannel = (u32, Chan);

/// A place in a program under construction.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Label(u32);

/// A program under construction. Each method that takes a [`Provenance`] adds one step.
///
/// Registers are (number, channel) pairs. Every predicate operation sets the predicate, and only
/// [`Builder::jump_if`] and [`Builder::begin_if`] act on it.
pub struct Builder {
    lowering: Lowering,
    level: Level,
    /// Rows that carry the values of a parallel copy.
    in_transit: Vec<RowIndex>,
}

impl Builder {
    /// An empty program for an R600-family target.
    pub fn new(target: &Target, stage: Stage) -> Result<Builder, ObjectError> {
        let chip = target.chip();
        let chip = chip.r600().ok_or_else(|| ObjectError::WrongFamily(chip.name.clone()))?;
        let lowering = Lowering::new(target, chip, stage);
        Ok(Builder { lowering, level: Level::Wave, in_transit: Vec::new() })
    }

    /// The number of a new register beyond the physical ones, which MIR calls `name`.
    pub fn virtual_register(&mut self, name: String, dwords: u8) -> u32 {
        self.lowering.code.rows.new_virtual(name, dwords)
    }

    /// A label that is not placed yet.
    pub fn new_label(&mut self) -> Label {
        self.lowering.labels.push(None);
        Label(self.lowering.labels.len() as u32 - 1)
    }

    /// Places a label before the next step.
    pub fn place(&mut self, label: Label) {
        self.lowering.labels[label.0 as usize] = Some(self.lowering.next_step());
    }

    /// An ALU group, with a source for each instruction. It need not keep the rules of the ports.
    pub fn group(&mut self, group: &AluGroup, sources: Vec<Provenance>) {
        self.lowering.begin(Issue::Group, true, sources);
        // Before registers have their channels, the slots that they imply may clash.
        let in_order = Chan::ALL.map(Slot::Vector).into_iter().chain([Slot::Trans]);
        let slots = group.slots(self.lowering.code.chip.generation);
        let slots = slots.unwrap_or_else(|_| in_order.take(group.insts.len()).collect());
        self.lowering.attempt(|lowering| match slots.len() == group.insts.len() {
            true => lowering.group(group, &slots, [true; Slot::COUNT]),
            false => Err(illegal("an ALU group has at most five instructions")),
        });
    }

    /// A fetch.
    pub fn fetch(&mut self, inst: &FetchInst, source: Provenance) {
        self.lowering.begin(Issue::Fetch, true, [source]);
        self.lowering.attempt(|lowering| lowering.fetch(inst));
    }

    /// An export or a write to memory.
    pub fn output(&mut self, inst: &CfInst, source: Provenance) {
        self.lowering.begin(Issue::Cf(inst.op), true, [source]);
        self.lowering.attempt(|lowering| lowering.output(inst));
    }

    /// Copies, as (to, from), that all read before any writes, and write in order. With no source,
    /// `to` is undefined.
    pub fn copy(
        &mut self,
        copies: &[(RegisterChannel, Option<RegisterChannel>)],
        source: Provenance,
    ) {
        let lowering = &mut self.lowering;
        lowering.begin(Issue::Pseudo, true, [source]);
        while self.in_transit.len() < copies.len() {
            self.in_transit.push(lowering.code.rows.new_scratch());
        }
        for (&(_, from), &carrier) in copies.iter().zip(&self.in_transit) {
            if let Some((gpr, chan)) = from {
                let row = lowering.code.rows.row(channel(gpr, chan));
                lowering.copy(carrier, Operand::Row(row));
            }
        }
        for (&((gpr, chan), from), &carrier) in copies.iter().zip(&self.in_transit) {
            let row = lowering.code.rows.row(channel(gpr, chan));
            match from {
                Some(_) => lowering.copy(row, Operand::Row(carrier)),
                None => lowering.control(Control::Undefine(Register::Vector(row))),
            }
        }
    }

    /// An instruction with no effect.
    pub fn nop(&mut self, source: Provenance) {
        self.lowering.begin(Issue::Pseudo, false, [source]);
    }

    /// An instruction that is an error to execute, because `what` is not modelled.
    pub fn not_modelled(&mut self, what: &str, source: Provenance) {
        self.nop(source);
        self.lowering.reject(not_modelled(what));
    }

    /// A jump.
    pub fn jump(&mut self, to: Label, source: Provenance) {
        self.control(None, to, source);
    }

    /// A jump that a lane takes if its predicate is set. With one of these, lanes run alone.
    pub fn jump_if(&mut self, to: Label, source: Provenance) {
        self.level = Level::Lane;
        self.control(Some(Steering::GotoIf), to, source);
    }

    /// Pushes a frame and keeps the lanes whose predicate is set. With none it goes to `otherwise`.
    pub fn begin_if(&mut self, otherwise: Label, source: Provenance) {
        self.control(Some(Steering::If), otherwise, source);
    }

    /// An `ELSE`, a `POP` of one frame, or a loop instruction, with its target.
    pub fn structure(&mut self, op: CfOp, target: Label, source: Provenance) {
        self.control(Some(Steering::Flow(Flow::new(op, (op == CfOp::Pop).into()))), target, source);
    }

    /// The end of the program, which returns these registers.
    pub fn end(&mut self, returned: &[(u32, Chan)], source: Provenance) {
        self.nop(source);
        let channels = returned.iter().map(|&(gpr, chan)| channel(gpr, chan));
        self.lowering.code.returns = channels.clone().map(Register::Vector).collect();
        for channel in channels {
            let row = self.lowering.code.rows.row(channel);
            self.lowering.control(Control::Observe(Register::Vector(row)));
        }
        self.lowering.ending.ends_program = true;
    }

    fn control(&mut self, steering: Option<Steering>, to: Label, source: Provenance) {
        self.nop(source);
        self.lowering.ending.steering = steering;
        self.lowering.ending.label = Some(to.0);
    }

    /// The finished program, with its own local memory and the constant data that it fetches.
    pub fn finish(mut self, name: &str, local_bytes: u32, constant_data: Vec<u8>) -> Program {
        self.lowering.code.local_bytes = local_bytes;
        self.lowering.code.constant_data = constant_data;
        self.lowering.finish(name, self.level)
    }
}
