//! Makes a [`Program`] from instructions that need not be encodable: what MIR comes to.

use cranelift_entity::{EntityRef, PrimaryMap, entity_impl};
use smallvec::SmallVec;
use wavesim_isa::Target;
use wavesim_isa::gcn::object::Image;
use wavesim_isa::gcn::{Inst, Operand};

use super::abi::Interface;
use super::code::Code;
use super::layout::{FIRST_LENT, FIRST_VIRTUAL, Layout};
use super::lower::Lowering;
use crate::engine::{Naming, Routine};
use crate::program::Program;
use crate::source::{Level, OpId, Provenance};

/// A place that can be branched to.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Label(u32);
entity_impl!(Label, "label");

/// One part of an instruction. A taken branch skips the parts after it.
#[derive(Clone, Debug)]
pub enum Action {
    /// A machine instruction that has no branch target.
    Machine(Inst),
    /// A scalar ALU instruction that leaves SCC as it was.
    KeepingScc(Inst),
    /// A machine instruction that has a branch target.
    Branch(Inst, Label),
    /// Copies a dword into the lanes of a mask, whether they are active or not.
    CopyLanes {
        /// A vector register.
        to: Operand,
        /// Any operand.
        from: Operand,
        /// A lane mask.
        lanes: Operand,
    },
    /// Copies a vector register to a scalar one, in a program whose lanes run alone.
    ReadOwnLane {
        /// A scalar register.
        to: Operand,
        /// A vector register.
        from: Operand,
    },
    /// Makes one dword undefined: a scalar, or the active lanes of a vector register.
    Undefine(Operand),
    /// Shows one dword to whoever steps the wavefront.
    Observe(Operand),
    /// Records that the lanes of a mask are dead. It leaves EXEC alone.
    Kill(Operand),
    /// Ends a shader part, or a function that nothing called.
    Return,
    /// Stops the run, because the simulator lacks this.
    NotModelled(String),
    /// Faults, because no chip could run this.
    Illegal(String),
}

/// How an instruction is counted, and what it says about its lanes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Cost {
    /// It stands for no machine code.
    Free,
    /// One instruction, as its actions show it.
    Plain,
    /// One instruction that lets a lane depend on others, whatever its actions are.
    CrossLane,
    /// One instruction that keeps the lanes apart, whatever its actions are.
    LaneWise,
}

/// An instruction that is yet to be lowered.
pub(super) struct Draft {
    pub(super) actions: SmallVec<[Action; 1]>,
    pub(super) cost: Cost,
    /// What `s_getpc_b64` gives here.
    pub(super) pc: u64,
    /// Where a call from here returns to.
    pub(super) return_address: u64,
}

/// Where the instructions of MIR, which have no addresses, are said to be when a call returns.
const RETURN_ADDRESSES: u64 = super::abi::SEGMENTS + (0xf << 32);

/// Collects a program's registers and instructions, in listing order.
pub struct Builder {
    target: Target,
    layout: Layout,
    drafts: Vec<Draft>,
    sources: PrimaryMap<OpId, Provenance>,
    labels: PrimaryMap<Label, OpId>,
    addresses: Vec<(u64, OpId)>,
}

impl Builder {
    /// What `s_getpc_b64` gives anywhere in MIR, whose instructions have no addresses.
    pub const PC: u64 = super::abi::RESOURCE_TABLE;

    /// A builder with no instructions yet.
    pub fn new(target: &Target) -> Builder {
        Builder {
            target: target.clone(),
            layout: Layout::default(),
            drafts: Vec::new(),
            sources: PrimaryMap::new(),
            labels: PrimaryMap::new(),
            addresses: Vec::new(),
        }
    }

    /// A new scalar register. One with an empty name is hidden from users.
    pub fn scalar(&mut self, name: String, dwords: u32) -> Operand {
        Operand::Sgpr(FIRST_VIRTUAL + self.layout.scalars.add(name, dwords))
    }

    /// A new vector register. One with an empty name is hidden from users.
    pub fn vector(&mut self, name: String, dwords: u32) -> Operand {
        Operand::Vgpr(FIRST_VIRTUAL + self.layout.vectors.add(name, dwords))
    }

    /// One of eight consecutive scalar dwords that keep a value only within an instruction, and
    /// that no event mentions.
    pub const fn temporary(index: u32) -> Operand {
        Operand::Sgpr(FIRST_LENT + index)
    }

    /// A new label, which stands for the first instruction until it is placed.
    pub fn label(&mut self) -> Label {
        self.labels.push(OpId::new(0))
    }

    /// Makes `label` stand for the next instruction.
    pub fn place(&mut self, label: Label) {
        self.labels[label] = self.sources.next_key();
    }

    /// Makes a jump to `address` go to the next instruction.
    pub fn place_address(&mut self, address: u64) {
        self.addresses.push((address, self.sources.next_key()));
    }

    /// Appends an instruction of MIR.
    pub fn push(
        &mut self,
        source: Provenance,
        cost: Cost,
        actions: impl IntoIterator<Item = Action>,
    ) {
        let actions: SmallVec<_> = actions.into_iter().collect();
        let calls = actions.iter().any(Action::calls);
        let return_address = RETURN_ADDRESSES + self.drafts.len() as u64;
        self.push_draft(source, Draft { actions, cost, pc: Self::PC, return_address });
        if calls {
            self.place_address(return_address);
        }
    }

    pub(super) fn push_draft(&mut self, source: Provenance, draft: Draft) {
        self.sources.push(source);
        self.drafts.push(draft);
    }

    /// The program, which starts at its first instruction. The last must not fall through.
    pub fn finish(
        mut self,
        name: &str,
        level: Level,
        interface: Interface,
        image: Image,
    ) -> Program {
        let mut targets = self.labels.values().chain(self.addresses.iter().map(|(_, op)| op));
        let jumps_past_end = targets.any(|&op| !self.sources.is_valid(op));
        if jumps_past_end || self.drafts.is_empty() {
            self.push(Provenance::default(), Cost::Free, [Action::Return]);
        }
        let mut lowering =
            Lowering::new(&self.target, &self.layout, &self.labels, &interface.config);
        let instructions =
            self.drafts.into_iter().map(|draft| lowering.instruction(draft)).collect();
        let bound = lowering.bind(&interface);
        let lowered = lowering.finish();
        self.addresses.sort_unstable();
        let routine = Routine {
            steps: lowered.steps,
            micros: lowered.micros,
            owners: lowered.owners,
            masks: lowered.masks,
            addresses: self.addresses.iter().map(|&(address, op)| (address, op.as_u32())).collect(),
            wave_lanes: self.target.wave().lanes(),
            rows: lowered.rows,
            first_constant: self.layout.first_constant(),
            constants: lowered.constants,
            naming: Naming::Direct,
            indexable: Vec::new(),
        };
        let code = Code {
            target: self.target.clone(),
            layout: self.layout,
            routine: routine.into(),
            instructions,
            kills: lowered.kills,
            interface,
            bound,
            image: image.into(),
            waits_are_proven: Default::default(),
            suspects: Default::default(),
        };
        Program::new(name, &self.target, level, code, self.sources)
    }
}

impl Action {
    fn calls(&self) -> bool {
        matches!(self, Action::Machine(inst) if inst.op == wavesim_isa::gcn::Op::S_SWAPPC_B64)
    }
}
