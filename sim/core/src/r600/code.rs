//! An R600-family program at rest: what the engine's routine leaves to the family.

use std::sync::Arc;

use wavesim_isa::Stage;
use wavesim_isa::chip::R600Chip;
use wavesim_isa::gcn::AtomicOp;
use wavesim_isa::r600::{CfOp, Condition, Config};

use super::launch::launch;
use super::rows::RowMap;
use super::wave::R600Sequencer;
use crate::dispatch::Dispatch;
use crate::engine::micro::{Addressing, Direction, Micro};
use crate::engine::slots::RowIndex;
use crate::engine::{Routine, StepIndex};
use crate::family::{self, BoundProgram};
use crate::fault::RunError;
use crate::memory::Memory;
use crate::options::Options;
use crate::source::{OpId, Register};

/// The lanes for which a clause, an export or a write runs.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) enum Guard {
    #[default]
    Active,
    /// Only those that have not been killed.
    Valid,
    /// Also the other lanes of each quad that has an active one.
    WholeQuad,
}

/// What befalls the lanes that fail a predicate operation, at the end of its clause.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Fate {
    Wait,
    Break,
    Continue,
    Kill,
}

/// A dword of a constant buffer.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct Constant {
    pub(super) buffer: u32,
    pub(super) dword: u32,
}

/// A buffer that fetches read.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct FetchBuffer {
    pub(super) number: u32,
    /// Whether the index counts bytes, as in LLVM's loads, rather than elements.
    pub(super) by_byte: bool,
    /// How far into an element the fetches reach, in bytes.
    pub(super) reach: u32,
}

impl FetchBuffer {
    /// The constant buffer in which a launch gives the stride of each of the code's fetch buffers.
    /// No instruction can name it.
    pub(super) const STRIDES: u32 = 1 << 16;
}

/// What two slots at the end of the scalar file hold.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Fixed {
    Bits(u64),
    Constant(Constant),
    /// The address of one of [`Code::fetch_buffers`].
    FetchBase(usize),
    /// The address of what is bound to a RAT.
    RatBase(u32),
}

/// What the engine asks the family to do.
#[derive(Clone, Copy, Debug)]
pub(super) enum Order {
    Steer(Steering),
    /// Puts the lanes of a guard into their slots.
    Guard(Guard),
    /// Fills the row of the loop index.
    LoopIndex,
    /// Reads the dword that lies as many four-channel constants after `base` as `index` says.
    ReadConstant {
        into: RowIndex,
        base: Constant,
        index: RowIndex,
    },
}

/// The operands of a CF instruction that steers.
#[derive(Clone, Copy, Debug)]
pub(super) struct Flow {
    pub(super) op: CfOp,
    /// The step after its own.
    pub(super) next: StepIndex,
    pub(super) pop_count: u8,
    pub(super) cond: Condition,
    pub(super) cf_const: u8,
    pub(super) call_count: u8,
    pub(super) valid_pixel_mode: bool,
    pub(super) whole_quad_mode: bool,
}

impl Flow {
    pub(super) fn new(op: CfOp, pop_count: u8) -> Flow {
        Flow {
            op,
            next: 0,
            pop_count,
            cond: Condition::Active,
            cf_const: 0,
            call_count: 0,
            valid_pixel_mode: false,
            whole_quad_mode: false,
        }
    }
}

/// What a step does to the lanes and the stack, after its other micro-operations.
#[derive(Clone, Copy, Debug)]
pub(super) enum Steering {
    /// The head of an ALU clause that uses the stack.
    OpenClause {
        op: CfOp,
        whole_quad_mode: bool,
    },
    /// The last group of an ALU clause. If that updates the execution mask, `fate` is for the
    /// lanes that have failed.
    CloseClause {
        op: CfOp,
        fate: Option<Fate>,
    },
    Flow(Flow),
    /// MIR's `JUMP_COND`, for a lane that runs alone.
    GotoIf,
    /// MIR's `IF_PREDICATE_SET`, which jumps if no lane enters.
    If,
}

/// How a step issues.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Issue {
    /// A CF instruction. The groups or fetches of its clause are the steps that follow.
    Cf(CfOp),
    /// An ALU group.
    Group,
    /// One instruction of a fetch clause.
    Fetch,
    /// A pseudo-instruction of MIR, or the end of the code.
    Pseudo,
}

/// An R600-family program, as [`Program::code`](crate::Program::code) gives it.
#[derive(Debug)]
pub struct Code {
    pub(super) chip: R600Chip,
    pub(super) local_limit: u32,
    pub(super) stage: Stage,
    /// `None` for MIR that has not been finalized, whose use of the stack is not judged.
    pub(super) config: Option<Config>,
    pub(super) local_bytes: u32,
    /// The contents of the fetch buffer for constant data.
    pub(super) constant_data: Vec<u8>,
    pub(crate) routine: Arc<Routine>,
    /// For each instruction, how its step issues, and the first instruction of that.
    pub(super) issues: Vec<(Issue, OpId)>,
    pub(super) orders: Vec<Order>,
    pub(super) rows: RowMap,
    pub(super) fixed: Vec<Fixed>,
    /// Each use of a constant, in order.
    pub(super) constants: Vec<(OpId, Constant)>,
    pub(super) fetch_buffers: Vec<FetchBuffer>,
    pub(super) returns: Vec<Register>,
    /// The first illegal code, and why it is. It is a fault even if never reached.
    pub(super) illegal: Option<(OpId, String)>,
}

impl Code {
    /// The registers, stack and local memory that machine code declares.
    pub(crate) fn config(&self) -> Option<&Config> {
        self.config.as_ref()
    }

    /// How the step that holds `op` issues.
    pub fn issue(&self, op: OpId) -> Issue {
        self.issues.get(op.as_u32() as usize).map_or(Issue::Pseudo, |&(issue, _)| issue)
    }

    /// The first instruction of the ALU group that holds `op`; any other instruction is its own.
    pub fn first_of_group(&self, op: OpId) -> OpId {
        self.issues.get(op.as_u32() as usize).map_or(op, |&(_, first)| first)
    }

    /// Whether `op` is an atomic operation on global memory.
    pub fn is_global_atomic(&self, op: OpId) -> bool {
        let is_it = |(micro, &owner): (&Micro, &OpId)| match micro {
            Micro::Memory(transfer)
                if owner == op && !matches!(transfer.addressing, Addressing::Local { .. }) =>
            {
                matches!(transfer.direction, Direction::Atomic { op, output, .. } if op != AtomicOp::MaskOr || output.is_some())
            }
            _ => false,
        };
        self.routine.micros.iter().zip(&self.routine.owners).any(is_it)
    }

    /// Each constant that an instruction names, as its buffer and its dword.
    pub(crate) fn constants_read(&self) -> impl Iterator<Item = (OpId, u32, u32)> {
        self.constants.iter().map(|&(op, constant)| (op, constant.buffer, constant.dword))
    }
}

impl family::Code for Code {
    fn launch(
        self: Arc<Self>,
        dispatch: &Dispatch,
        memory: &mut Memory,
        options: &Options,
    ) -> Result<BoundProgram, RunError> {
        let (setup, bindings) = launch(&self, dispatch, memory, options)?;
        Ok(BoundProgram { setup, sequencer: Box::new(R600Sequencer::new(self, bindings)) })
    }

    fn registers(&self) -> Vec<Register> {
        self.rows.registers()
    }

    fn register_name(&self, register: Register) -> String {
        self.rows.name(register)
    }

    fn registers_named(&self, name: &str) -> Option<Vec<Register>> {
        self.rows.named(name)
    }
}
