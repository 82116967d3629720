//! Stack objects and spills, before frame lowering has given them addresses.
//!
//! The entry function's objects lie at the start of private memory, and a callee's follow the
//! stack pointer that it was called with. A spilled SGPR stays in a register of its own.

use cranelift_entity::SecondaryMap;
use wavesim_core::gcn::{Action, Builder, Cost};
use wavesim_isa::WaveSize;
use wavesim_isa::chip::{GcnChip, GcnFeature};
use wavesim_isa::gcn::{self as isa, Access, Form, Op, Operand, Part, Select, Space, Type, Width};
use wavesim_mir::CompileError;
use wavesim_mir::gcn::{Field, SiInst, Spill, SpillBank};
use wavesim_mir::{self as mir, FrameIndex, Function, Inst, Line, StackKind};

use super::places::{Bank, Place};
use super::steps::{ADDRESSES, ALL_LANES, constant};
use super::{Result, Role, Translation};

/// The stack pointer of the calling convention.
pub(super) const STACK_POINTER: Operand = Operand::Sgpr(32);
pub(super) const STACK_ALIGNMENT: u32 = 16;
/// More private memory than any chip can give a lane.
const MAX_FRAME_BYTES: u64 = 1 << 20;

/// The private memory of a whole program.
pub(super) struct Stack {
    /// `$sp_reg`.
    pub(super) pointer: Operand,
    /// `$private_rsrc_reg`.
    pub(super) resource: Operand,
    /// The stack pointer is a lane's offset shifted left by this: with buffer instructions it
    /// counts the bytes of all lanes.
    pub(super) shift: u32,
    /// Where the entry function's objects end.
    pub(super) top: u32,
    /// What a lane needs if no function is active twice.
    pub(super) bytes: u32,
    /// Whether it may need more.
    pub(super) is_dynamic: bool,
}

impl Stack {
    pub(super) fn new(
        chip: &GcnChip,
        wave: WaveSize,
        entry: &Function,
        callees: &[&Function],
        builder: &mut Builder,
    ) -> Self {
        let mut insts = callees.iter().chain([&entry]).flat_map(|function| function.insts());
        let is_flat = chip.has(GcnFeature::ArchitectedFlatScratch)
            || insts.any(|inst| matches!(inst.op(), Some(Op::Memory(Space::Scratch, _))));
        let has_alloca = entry.frame.values().any(|object| object.kind == StackKind::VariableSized);
        Self {
            pointer: if callees.is_empty() {
                builder.scalar(String::new(), 1)
            } else {
                STACK_POINTER
            },
            resource: builder.scalar(String::new(), 4),
            shift: if is_flat { 0 } else { wave.lanes().ilog2() },
            top: 0,
            bytes: 0,
            is_dynamic: has_alloca || !callees.is_empty(),
        }
    }

    pub(super) fn reserve(&mut self, frame: &Frame, role: Role) {
        let bytes = frame.argument_bytes.next_multiple_of(frame.align) + frame.local_bytes;
        let padding = match role {
            // As in machine code, none is declared, so that the launch fills the arguments.
            Role::Entry if frame.has_arguments => {
                (self.top, self.is_dynamic) = (bytes, true);
                return;
            }
            Role::Entry => {
                self.top = bytes;
                0
            }
            Role::Callee => frame.align,
        };
        self.bytes = self.bytes.saturating_add((bytes + padding).max(frame.lowered_bytes));
    }
}

/// The stack objects of one function. Arguments and the rest each count from a base of their own.
pub(super) struct Frame {
    offsets: SecondaryMap<FrameIndex, u32>,
    scalars: SecondaryMap<FrameIndex, Option<Place>>,
    /// Whether a caller leaves some of its arguments on the stack.
    has_arguments: bool,
    pub(super) argument_bytes: u32,
    pub(super) local_bytes: u32,
    pub(super) align: u32,
    /// The size that frame lowering gave it, if that has run.
    pub(super) lowered_bytes: u32,
    /// Whether any instruction still names an object.
    pub(super) is_abstract: bool,
}

impl Frame {
    /// Variables lie in the order of their numbers. `localstackalloc` counts on that when it
    /// reaches one from the address of another.
    pub(super) fn lay_out(function: &Function) -> Result<Self> {
        let is_object = |operand: &mir::Operand| matches!(operand, mir::Operand::Frame(_));
        let is_abstract = function.insts().any(|inst| inst.operands.iter().any(is_object));
        let (mut offsets, mut arguments, mut end) = (SecondaryMap::new(), 0, 0u64);
        let mut align = u64::from(STACK_ALIGNMENT);
        for (index, object) in function.frame.iter().filter(|_| is_abstract) {
            let size = u64::from(object.size);
            match object.kind {
                StackKind::SgprSpill | StackKind::VariableSized => {}
                StackKind::Fixed => {
                    offsets[index] = object.offset as u32;
                    arguments = arguments.max(size.saturating_add_signed(object.offset.into()));
                }
                StackKind::Variable | StackKind::Spill => {
                    let start = end.next_multiple_of(object.align.max(1).into());
                    (offsets[index], end) = (start as u32, start + size);
                    align = align.max(object.align.into());
                }
            }
        }
        if arguments + align + end > MAX_FRAME_BYTES {
            let (name, most) = (&function.name, MAX_FRAME_BYTES >> 10);
            let message = format!("`{name}` needs more than {most} KiB of private memory a lane");
            return Err(CompileError::refused(Line::NONE, message));
        }
        Ok(Self {
            offsets,
            scalars: SecondaryMap::new(),
            has_arguments: function.is_callable()
                && function.frame.values().any(|object| object.kind == StackKind::Fixed),
            argument_bytes: arguments as u32,
            local_bytes: (end as u32).next_multiple_of(STACK_ALIGNMENT),
            align: align as u32,
            lowered_bytes: function.frame_info.stack_bytes,
            is_abstract,
        })
    }
}

impl Translation<'_, '_> {
    /// The offset of a stack object in each lane's private memory.
    pub(super) fn object_address(&mut self, object: FrameIndex) -> Operand {
        let is_argument = self.function[object].kind == StackKind::Fixed;
        let offset = self.frame.offsets[object];
        let Some(prologue) = &self.prologue else {
            let locals = self.frame.argument_bytes.next_multiple_of(self.frame.align);
            return constant(if is_argument { offset } else { locals + offset });
        };
        let base = if is_argument { prologue.arguments } else { prologue.locals };
        let address = ADDRESSES[self.registers.objects % ADDRESSES.len()];
        self.registers.objects += 1;
        self.steps.scalar(Op::S_ADD_U32, address, &[base, constant(offset)]);
        address
    }

    /// `SI_SPILL_*_SAVE` if `field` is a source, and `SI_SPILL_*_RESTORE` if it is the result.
    pub(super) fn spill(&mut self, inst: &Inst, spill: Spill, field: Field) -> Result<Cost> {
        let (register, restores) = (self.field_place(inst, field)?, field == Field::Dst);
        let is_whole_wave =
            matches!(spill.bank, SpillBank::WholeWave | SpillBank::WholeWaveAnyVector);
        if spill.bank == SpillBank::Sgpr {
            let slot = self.scalar_slot(inst, register.dwords)?;
            if restores {
                self.copy(register, slot)
            } else {
                self.copy(slot, register)
            }
            return Ok(Cost::Plain);
        }
        let base = self.field(inst, Field::Frame, Type::U32)?;
        let (width, part) = match register.select {
            Select::Dword => (Width::Dwords(1), Part::Whole),
            Select::Word1 => (Width::U16, Part::High),
            _ => (Width::U16, if restores { Part::Low } else { Part::Whole }),
        };
        let access = if restores { Access::Load(width, part) } else { Access::Store(width, part) };
        if is_whole_wave {
            self.steps.replace_exec(ALL_LANES);
        }
        for (index, operand) in (0..).zip(register.operands()) {
            let mut transfer = isa::Inst::new(Op::Memory(Space::Scratch, access), Form::Plain);
            *(if restores { &mut transfer.dst } else { &mut transfer.src[0].operand }) = operand;
            transfer.address.base = base;
            transfer.address.offset = (inst.setting(Field::Offset) as i32).wrapping_add(4 * index);
            self.steps.push(Action::Machine(transfer));
        }
        if is_whole_wave {
            self.steps.restore_exec();
        }
        Ok(Cost::LaneWise)
    }

    /// The register that stands for the stack object of a scalar spill of `dwords`.
    fn scalar_slot(&mut self, inst: &Inst, dwords: u32) -> Result<Place> {
        let Some(&mir::Operand::Frame(object)) = inst.field(Field::Frame) else {
            return self.invalid("a spill needs a stack object");
        };
        if let Some(slot) = self.frame.scalars[object] {
            return Ok(slot);
        }
        let dwords =
            (self.function[object].size / 4).min(mir::SubReg::MAX_DWORDS.into()).max(dwords);
        let first = self.hidden(Bank::Scalar, dwords);
        let slot = Place { bank: Bank::Scalar, first, dwords, select: Select::Dword };
        Ok(*self.frame.scalars[object].insert(slot))
    }
}
