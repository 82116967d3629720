//! Micro-operations: the few things that a wavefront of either family really does.
//!
//! An operand of more than one dword lies in consecutive slots or rows, and is named by its first.

pub(crate) mod texture;

use std::fmt::Debug;
use std::ops::Range;
use std::sync::Arc;

use smallvec::SmallVec;
use wavesim_isa::gcn::{AtomicOp, WaitCounts};

use self::texture::Graphics;
use super::slots::{EXEC, M0, MODE, RowIndex, SCC, Slot, VCC};
use crate::meaning::Meaning;
use crate::outcome::ExportTarget;
use crate::row::Row;
use crate::simd::Simd;
use crate::source::Register;

/// The register `dwords` after `register`.
#[inline(always)]
pub(crate) fn after(register: Register, dwords: u32) -> Register {
    match register {
        Register::Vector(row) => Register::Vector(row + dwords),
        Register::Scalar(slot) => Register::Scalar(slot + dwords),
    }
}

/// The lanes in which a vector operation takes place.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Lanes {
    Active,
    /// The active lanes that are set in a mask.
    ActiveIn(Slot),
    /// The active lanes that are clear in a mask.
    ActiveOutside(Slot),
    /// The lanes of a mask, active or not.
    In(Slot),
}

impl Lanes {
    pub(crate) fn mask(self) -> Option<Slot> {
        match self {
            Lanes::Active => None,
            Lanes::ActiveIn(slot) | Lanes::ActiveOutside(slot) | Lanes::In(slot) => Some(slot),
        }
    }
}

/// When a branch is taken: if the flag, or whether the mask has any lane, is as given.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Test {
    Always,
    Scc(bool),
    Vcc(bool),
    Exec(bool),
}

#[derive(Clone, Debug)]
pub(crate) enum Micro {
    Scalar {
        meaning: Meaning,
        output: Slot,
        inputs: [Slot; 3],
    },
    Vector {
        meaning: Meaning,
        lanes: Lanes,
        output: RowIndex,
        inputs: [Register; 3],
    },
    /// Makes a mask of the active lanes in which a row is not zero, or if `inverted` is zero.
    Ballot {
        output: Slot,
        row: RowIndex,
        inverted: bool,
    },
    /// The same for the lanes in which a test holds. The runner fuses this from two.
    Test {
        meaning: Meaning,
        output: Slot,
        inputs: [Register; 3],
        inverted: bool,
    },
    /// Copies the second input in the lanes of a mask, and the first in the other active lanes.
    /// The runner fuses this from two copies.
    Choose {
        mask: Slot,
        output: RowIndex,
        inputs: [Register; 2],
    },
    /// A computation whose operands of 64 bits need not lie in consecutive registers. The runner
    /// fuses this from a sum and the one that takes its carry.
    Wide {
        meaning: Meaning,
        outputs: [RowIndex; 2],
        inputs: [[Register; 2]; 3],
    },
    /// Copies the active lanes' bits from one mask to another.
    Merge {
        output: Slot,
        input: Slot,
    },
    /// Has these lanes count as the active ones, up to the next such or the end of the step.
    Within(Lanes),
    /// Makes what was written to the slots of EXEC take effect.
    ExecWritten,
    /// Leaves the step for the one with the index `target`.
    Branch {
        test: Test,
        target: u32,
    },
    Nothing,
    Memory(Box<Transfer>),
    Move(Box<Move>),
    Control(Box<Control>),
    Order(Box<Order>),
}

/// Something that only the family's [`Sequencer`](super::Sequencer) can do.
#[derive(Clone, Debug, Default)]
pub(crate) struct Order {
    /// The family's number for it.
    pub(crate) number: u32,
    pub(crate) reads: SmallVec<[Register; 2]>,
    pub(crate) writes: SmallVec<[Register; 2]>,
    /// The step that it may jump to.
    pub(crate) target: Option<u32>,
    /// Whether it may return from a subroutine.
    pub(crate) returns: bool,
}

/// A move between lanes, or of a register that is chosen at run time.
#[derive(Clone, Debug)]
pub(crate) enum Move {
    /// Sets every lane of a row.
    Table {
        output: RowIndex,
        values: Box<Row>,
    },
    ReadLane {
        output: Slot,
        row: RowIndex,
        lane: LaneChoice,
    },
    /// Each lane reads the lane that `indices` names. One that names no lane, or an inactive one
    /// unless `fetch_inactive`, gets zero and is left out of the mask `found`.
    Gather {
        output: RowIndex,
        data: RowIndex,
        indices: RowIndex,
        fetch_inactive: bool,
        found: Slot,
    },
    /// Each active lane writes to the lane that `indices` names. The others get zero.
    Scatter {
        output: RowIndex,
        data: RowIndex,
        indices: RowIndex,
    },
    /// Copies a dword, with M0 added to the number of either register.
    Indexed {
        output: Register,
        input: Register,
        relative_output: bool,
        relative_input: bool,
    },
    /// Each active lane copies between `row` and the indexable register that lies as many fours
    /// after `base` as its own `index` says.
    Relative {
        row: RowIndex,
        base: u32,
        index: RowIndex,
        writes: bool,
    },
    /// Computes a tuple from all the lanes of three others, whether they are active or not. Each is
    /// given with its number of dwords.
    Combine {
        output: (RowIndex, u32),
        inputs: [(Register, u32); 3],
        function: Arc<dyn RowFunction>,
    },
}

/// A function of whole rows. It finds the previous contents in its output.
pub(crate) trait RowFunction: Debug + Send + Sync {
    fn compute(&self, inputs: [&[Row]; 3], output: &mut [Row]);

    /// The same, by whatever short cut the host's vectors allow.
    fn compute_with(&self, _simd: Simd, inputs: [&[Row]; 3], output: &mut [Row]) {
        self.compute(inputs, output);
    }

    /// The same for the undefined bits.
    fn spread(&self, inputs: [&[Row]; 3], output: &mut [Row]);
}

#[derive(Clone, Copy, Debug)]
pub(crate) enum LaneChoice {
    /// The first active lane, or else lane 0.
    FirstActive,
    /// The first lane that the wavefront started with.
    FirstPresent,
    Numbered(Slot),
}

/// What affects the wavefront as a whole.
#[derive(Clone, Debug)]
pub(crate) enum Control {
    Barrier,
    /// `s_endpgm`.
    End,
    /// The end of a shader part, which hands its registers and its live lanes to the next.
    Return,
    /// Goes to the instruction at the address in two slots.
    Jump(Slot),
    Wait(WaitCounts),
    /// Checks what was written to the MODE register.
    ModeWritten,
    /// Writes the number of instructions executed so far to two slots.
    ReadClock(Slot),
    /// Faults, if any lane is active.
    Trap,
    /// Interrupts the host.
    Interrupt,
    NotModelled(String),
    Illegal(String),
    /// Code that some sources forbid: a warning, or under `--strict` a fault.
    Disputed(String),
    Export(Export),
    Graphics(Box<Graphics>),
    /// Marks the lanes of a mask as killed.
    Kill(Slot),
    /// Tells the sanitizers that the way of each active lane depends on its bit of a mask.
    Decide(Slot),
    /// Makes a scalar, or the active lanes of a row, undefined.
    Undefine(Register),
    Observe(Register),
    /// Adds the instructions with these indices to the wavefront's script. Only a tape has this.
    Record(Range<u32>),
}

impl Control {
    /// Whether a wavefront never goes on from it.
    pub(crate) fn is_final(&self) -> bool {
        matches!(
            self,
            Control::End | Control::Return | Control::NotModelled(_) | Control::Illegal(_)
        )
    }
}

#[derive(Clone, Debug)]
pub(crate) struct Export {
    /// `None` exports no value.
    pub(crate) target: Option<ExportTarget>,
    pub(crate) components: [Option<RowIndex>; 4],
    /// Whether EXEC says which pixels are alive.
    pub(crate) valid_mask: bool,
}

/// One access to memory.
#[derive(Clone, Debug)]
pub(crate) struct Transfer {
    pub(crate) addressing: Addressing,
    /// Bytes added to the address.
    pub(crate) offset: i32,
    /// Bytes for each lane.
    pub(crate) bytes: u32,
    pub(crate) direction: Direction,
}

#[derive(Clone, Copy, Debug)]
pub(crate) enum Addressing {
    /// A pointer, plus a 32-bit offset.
    Uniform {
        base: Slot,
        offset: Slot,
    },
    /// A buffer resource, and an offset into it.
    UniformBuffer {
        resource: Slot,
        offset: Slot,
    },
    /// An address in local memory, which M0 may limit.
    Local {
        address: RowIndex,
        limited: bool,
    },
    /// An offset in each lane's scratch memory.
    Private(RowIndex),
    /// A pointer to global memory in each lane.
    Global(RowIndex),
    /// A pointer to global memory, plus a 32-bit offset in each lane.
    Based {
        base: Slot,
        offset: RowIndex,
    },
    /// The same, where the bytes that are added wrap with that offset.
    Narrow {
        base: Slot,
        address: RowIndex,
    },
    /// A pointer to any memory in each lane.
    Flat(RowIndex),
    Buffer(Buffer),
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Buffer {
    pub(crate) resource: Slot,
    pub(crate) scalar_offset: Slot,
    pub(crate) index: Option<RowIndex>,
    pub(crate) offset: Option<RowIndex>,
    /// The offset has 64 bits, and its range is not checked.
    pub(crate) addr64: bool,
    /// The data is one element, whose size the resource gives.
    pub(crate) formatted: bool,
}

#[derive(Clone, Copy, Debug)]
pub(crate) enum Direction {
    Load(Register),
    Store(RowIndex),
    /// `operands` are the data, and the compared value or the bits to clear.
    Atomic {
        op: AtomicOp,
        operands: [RowIndex; 2],
        output: Option<RowIndex>,
    },
}

/// How a micro-operation uses a register.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Use {
    Read,
    /// In these lanes; a scalar, wholly.
    Write(Lanes),
}

/// Hands each dword of each operand to a function.
struct Visitor<F> {
    mask_dwords: u32,
    visit: F,
}

impl<F: FnMut(Register, Use)> Visitor<F> {
    #[inline]
    fn each(&mut self, first: Register, dwords: u32, role: Use) {
        (0..dwords).for_each(|dword| (self.visit)(after(first, dword), role));
    }

    fn slots(&mut self, first: Slot, dwords: u32) {
        self.each(Register::Scalar(first), dwords, Use::Read);
    }

    fn rows(&mut self, first: RowIndex, dwords: u32) {
        self.each(Register::Vector(first), dwords, Use::Read);
    }

    fn mask(&mut self, first: Slot) {
        self.slots(first, self.mask_dwords);
    }

    fn result(&mut self, first: Register, dwords: u32) {
        self.each(first, dwords, Use::Write(Lanes::Active));
    }

    fn inputs(&mut self, meaning: &Meaning, inputs: [Register; 3]) {
        for (input, dwords) in inputs.into_iter().zip(meaning.input_dwords) {
            self.each(input, dwords.into(), Use::Read);
        }
    }

    fn computation(
        &mut self,
        meaning: &Meaning,
        inputs: [Register; 3],
        output: Register,
        lanes: Lanes,
    ) {
        self.inputs(meaning, inputs);
        lanes.mask().into_iter().for_each(|mask| self.mask(mask));
        self.each(output, meaning.output_dwords.into(), Use::Write(lanes));
    }

    fn address(&mut self, addressing: Addressing) {
        addressing
            .slots()
            .into_iter()
            .for_each(|slots| self.slots(slots.start, slots.len() as u32));
        match addressing {
            Addressing::Uniform { .. } | Addressing::UniformBuffer { .. } => {}
            Addressing::Local { address: row, .. }
            | Addressing::Private(row)
            | Addressing::Based { offset: row, .. }
            | Addressing::Narrow { address: row, .. } => self.rows(row, 1),
            Addressing::Global(pointer) | Addressing::Flat(pointer) => self.rows(pointer, 2),
            Addressing::Buffer(Buffer { index, offset, addr64, .. }) => {
                index.into_iter().for_each(|index| self.rows(index, 1));
                offset.into_iter().for_each(|row| self.rows(row, 1 + u32::from(addr64)));
            }
        }
    }

    fn transfer(&mut self, transfer: &Transfer) {
        self.address(transfer.addressing);
        let dwords = transfer.bytes.div_ceil(4);
        match transfer.direction {
            Direction::Load(output) => self.result(output, dwords),
            Direction::Store(data) => self.rows(data, dwords),
            Direction::Atomic { operands, output, .. } => {
                operands.into_iter().for_each(|operand| self.rows(operand, dwords));
                output.into_iter().for_each(|row| self.result(Register::Vector(row), dwords));
            }
        }
    }

    fn lane_move(&mut self, lane_move: &Move) {
        match *lane_move {
            Move::Table { output, .. } => self.result(Register::Vector(output), 1),
            Move::ReadLane { output, row, lane } => {
                self.rows(row, 1);
                if let LaneChoice::Numbered(slot) = lane {
                    self.slots(slot, 1);
                }
                self.result(Register::Scalar(output), 1);
            }
            Move::Gather { output, data, indices, .. }
            | Move::Scatter { output, data, indices } => {
                self.rows(data, 1);
                self.rows(indices, 1);
                self.result(Register::Vector(output), 1);
            }
            Move::Indexed { output, input, relative_output, relative_input } => {
                self.slots(M0, 1);
                self.each(input, (!relative_input).into(), Use::Read);
                self.result(output, (!relative_output).into());
            }
            Move::Combine { output: (output, dwords), inputs, .. } => {
                inputs.into_iter().for_each(|(input, dwords)| self.each(input, dwords, Use::Read));
                self.result(Register::Vector(output), dwords);
            }
            Move::Relative { row, index, writes, .. } => {
                self.rows(index, 1);
                if writes { self.rows(row, 1) } else { self.result(Register::Vector(row), 1) }
            }
        }
    }

    fn control(&mut self, control: &Control) {
        match *control {
            Control::Jump(address) => self.slots(address, 2),
            Control::ModeWritten => self.slots(MODE, 1),
            Control::Graphics(ref graphics) => graphics.visit(self.mask_dwords, &mut self.visit),
            Control::ReadClock(output) => self.result(Register::Scalar(output), 2),
            Control::Export(Export { components, .. }) => {
                components.into_iter().flatten().for_each(|row| self.rows(row, 1));
            }
            Control::Kill(mask) | Control::Decide(mask) => self.mask(mask),
            Control::Undefine(register) => self.result(register, 1),
            Control::Observe(register) => self.each(register, 1, Use::Read),
            _ => {}
        }
    }
}

impl Addressing {
    /// The slots that the address is made from.
    #[inline(always)]
    pub(crate) fn slots(self) -> [Range<Slot>; 2] {
        match self {
            Addressing::Uniform { base, offset } => [base..base + 2, offset..offset + 1],
            Addressing::UniformBuffer { resource, offset }
            | Addressing::Buffer(Buffer { resource, scalar_offset: offset, .. }) => {
                [resource..resource + 4, offset..offset + 1]
            }
            Addressing::Local { limited, .. } => [M0..M0 + u32::from(limited), 0..0],
            Addressing::Based { base, .. } | Addressing::Narrow { base, .. } => {
                [base..base + 2, 0..0]
            }
            Addressing::Private(_) | Addressing::Global(_) | Addressing::Flat(_) => [0..0, 0..0],
        }
    }

    /// The row that has the low dword of each lane's address or offset.
    #[inline(always)]
    pub(crate) fn low_row(self) -> Option<RowIndex> {
        match self {
            Addressing::Local { address: row, .. }
            | Addressing::Private(row)
            | Addressing::Narrow { address: row, .. }
            | Addressing::Based { offset: row, .. }
            | Addressing::Global(row)
            | Addressing::Flat(row) => Some(row),
            Addressing::Buffer(buffer) => buffer.offset,
            Addressing::Uniform { .. } | Addressing::UniformBuffer { .. } => None,
        }
    }

    /// Calls `visit` for each dword that the address is made from.
    pub(crate) fn visit(self, visit: impl FnMut(Register, Use)) {
        Visitor { mask_dwords: 0, visit }.address(self);
    }
}

impl Micro {
    /// The step that it may jump to, if that is known.
    pub(crate) fn target(&self) -> Option<u32> {
        match self {
            Micro::Branch { target, .. } => Some(*target),
            Micro::Order(order) => order.target,
            _ => None,
        }
    }

    /// Whether it jumps to a step that is only known as it runs.
    pub(crate) fn jumps_anywhere(&self) -> bool {
        match self {
            Micro::Control(control) => matches!(**control, Control::Jump(_)),
            Micro::Order(order) => order.returns,
            _ => false,
        }
    }

    /// Calls `visit` for each dword that is read, and then for each that is written. EXEC as the
    /// mask of a vector operation is left out, and so is a register that M0 chooses.
    #[inline]
    pub(crate) fn visit(&self, mask_dwords: u32, visit: impl FnMut(Register, Use)) {
        let mut visitor = Visitor { mask_dwords, visit };
        match self {
            Micro::Scalar { meaning, output, inputs } => {
                let (inputs, output) = (inputs.map(Register::Scalar), Register::Scalar(*output));
                visitor.computation(meaning, inputs, output, Lanes::Active);
            }
            Micro::Vector { meaning, lanes, output, inputs } => {
                visitor.computation(meaning, *inputs, Register::Vector(*output), *lanes);
            }
            Micro::Ballot { output, row, .. } => {
                visitor.rows(*row, 1);
                visitor.result(Register::Scalar(*output), mask_dwords);
            }
            Micro::Test { meaning, output, inputs, .. } => {
                visitor.inputs(meaning, *inputs);
                visitor.result(Register::Scalar(*output), mask_dwords);
            }
            Micro::Choose { mask, output, inputs } => {
                inputs.iter().for_each(|&input| visitor.each(input, 1, Use::Read));
                visitor.mask(*mask);
                visitor.result(Register::Vector(*output), 1);
            }
            Micro::Wide { meaning, outputs, inputs } => {
                for (halves, dwords) in inputs.iter().zip(meaning.input_dwords) {
                    halves[..dwords.into()]
                        .iter()
                        .for_each(|&half| visitor.each(half, 1, Use::Read));
                }
                outputs.iter().for_each(|&row| visitor.result(Register::Vector(row), 1));
            }
            Micro::Merge { output, input } => {
                [*input, *output].into_iter().for_each(|mask| visitor.mask(mask));
                visitor.result(Register::Scalar(*output), mask_dwords);
            }
            Micro::Within(lanes) => lanes.mask().into_iter().for_each(|mask| visitor.mask(mask)),
            Micro::Order(order) => {
                order.reads.iter().for_each(|&place| visitor.each(place, 1, Use::Read));
                order.writes.iter().for_each(|&place| visitor.result(place, 1));
            }
            Micro::Branch { test: Test::Scc(_), .. } => visitor.slots(SCC, 1),
            Micro::Branch { test: Test::Vcc(_), .. } => visitor.mask(VCC),
            Micro::Branch { test: Test::Exec(_), .. } => visitor.mask(EXEC),
            Micro::Branch { test: Test::Always, .. } | Micro::ExecWritten | Micro::Nothing => {}
            Micro::Memory(transfer) => visitor.transfer(transfer),
            Micro::Move(lane_move) => visitor.lane_move(lane_move),
            Micro::Control(control) => visitor.control(control),
        }
    }
}
