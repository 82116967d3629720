//! Private memory, which lives in registers that the address register indexes.
//!
//! As in LLVM, dword `n` of the frame is channel x of register `n`, and the frame starts after the
//! two registers of ids. A frame too large for that uses all four channels of each register,
//! and one too large for that goes to scratch memory.

use std::ops::Range;

use bitvec::bitvec;
use cranelift_entity::SecondaryMap;
use wavesim_isa::r600::{Chan, MAX_SCRATCH_BYTES};

use super::{Channel, Operation, Pseudo, Special};
use crate::CompileError;
use wavesim_mir::{FrameIndex, Function, Line, PhysReg, Reg, RegFile, StackKind};

/// The registers that code may use; the four above are clause temporaries.
pub(super) const REGISTERS: u8 = 124;
/// Registers 0 and 1 arrive holding the work-item's and the work-group's ids.
const ID_REGISTERS: u8 = 2;
/// The highest end of a frame in channel x alone, which leaves some of that channel for stores.
const NARROW_END: u64 = 120;
/// The same for all four channels, which leaves some whole registers.
const WIDE_END: u8 = 112;

/// The layout of a function's stack objects.
pub(super) struct Frame {
    /// The byte address of each object.
    pub addresses: SecondaryMap<FrameIndex, u64>,
    /// How many channels of each register it uses: 1 or 4, or none in scratch memory.
    pub channels: u8,
    end: u64,
}

impl Frame {
    pub fn of(function: &Function) -> Self {
        let narrow = Self::lay_out(function, 1);
        if narrow.end <= 4 * NARROW_END { narrow } else { Self::lay_out(function, 4) }
    }

    /// The layout for generic code. If that is in scratch memory, the function keeps only its size.
    pub fn choose(function: &mut Function) -> Result<Self, CompileError> {
        let frame = Self::of(function);
        if frame.channels == 1 || frame.registers().end <= WIDE_END {
            return Ok(frame);
        }
        let frame = Self::lay_out(function, 0);
        check_scratch(function, frame.end)?;
        function.frame.clear();
        function.frame_info.stack_bytes = frame.end as u32;
        Ok(frame)
    }

    pub fn is_in_scratch(&self) -> bool {
        self.channels == 0
    }

    fn lay_out(function: &Function, channels: u8) -> Self {
        let mut addresses = SecondaryMap::new();
        let mut end = u64::from(4 * ID_REGISTERS * channels);
        for (index, object) in function.frame.iter().filter(|it| it.1.kind != StackKind::Spill) {
            addresses[index] = end.next_multiple_of(object.align.max(4).into());
            end = addresses[index] + u64::from(object.size).next_multiple_of(4);
        }
        Self { addresses, channels, end }
    }

    /// The addresses that its objects have.
    pub fn bytes(&self) -> Range<u32> {
        u32::from(4 * ID_REGISTERS * self.channels)..self.end as u32
    }

    pub fn registers(&self) -> Range<u8> {
        let end = self.end.div_ceil(4 * u64::from(self.channels));
        ID_REGISTERS..u8::try_from(end).unwrap_or(u8::MAX)
    }

    /// Refuses a frame that the registers cannot hold.
    pub fn check(&self, function: &Function) -> Result<(), CompileError> {
        if self.registers().end < REGISTERS {
            return Ok(());
        }
        let (name, bytes) = (&function.name, self.end);
        let message =
            format!("`{name}` has {bytes} bytes of private memory, more than the registers hold");
        Err(CompileError::refused(Line::NONE, message))
    }
}

pub(super) fn check_scratch(function: &Function, bytes: u64) -> Result<(), CompileError> {
    if bytes <= MAX_SCRATCH_BYTES.into() {
        return Ok(());
    }
    let message =
        format!("`{}` needs more than {MAX_SCRATCH_BYTES} bytes of private memory", function.name);
    Err(CompileError::refused(Line::NONE, message))
}

/// The channels that the function may use without naming them as registers.
pub(super) fn hidden_channels(function: &Function) -> Vec<Channel> {
    survey(function, |_| ())
}

/// Finds the [`hidden_channels`], and shows `named` each physical register on the way.
fn survey(function: &Function, mut named: impl FnMut(PhysReg)) -> Vec<Channel> {
    /// LLVM's longest vector in one channel; only its first register is named when it is indexed.
    const VERTICAL: u8 = 4;
    let frame = Frame::of(function);
    let chans = &Chan::ALL[..frame.channels.into()];
    let registers = frame.registers().take_while(|&gpr| gpr < REGISTERS);
    let mut hidden: Vec<_> =
        registers.flat_map(|gpr| chans.iter().map(move |&chan| Channel { gpr, chan })).collect();
    for inst in function.insts() {
        if (inst.is(Pseudo::RegisterLoad) || inst.is(Pseudo::RegisterStore))
            && let Ok(Some(Operation::RegisterLoad { base, index: None, .. }))
            | Ok(Some(Operation::RegisterStore { base, index: None, .. })) = Operation::of(inst)
        {
            hidden.push(base);
        }
        for operand in inst.regs() {
            match operand.reg {
                Reg::Physical(reg) => named(reg),
                Reg::R600(Special::Indexed(base @ Channel { gpr: 0..VERTICAL, .. })) => {
                    hidden.extend((base.gpr..VERTICAL).map(|gpr| Channel { gpr, ..base }));
                }
                _ => {}
            }
        }
    }
    hidden
}

/// The channels that an allocated function leaves alone, lowest first.
pub(super) struct SpareChannels {
    free: std::vec::IntoIter<Channel>,
}

impl SpareChannels {
    pub fn of(function: &Function) -> Self {
        let mut used = bitvec![0; RegFile::Gpr.dwords().into()];
        let mut mark = |reg: PhysReg| {
            if reg.file == RegFile::Gpr {
                reg.units().for_each(|unit| used.set(unit.into(), true));
            }
        };
        survey(function, &mut mark).into_iter().map(Channel::reg).for_each(mark);
        let all = (0..REGISTERS).flat_map(|gpr| Chan::ALL.map(|chan| Channel { gpr, chan }));
        let free: Vec<_> = all.zip(used).filter(|&(_, used)| !used).map(|(free, _)| free).collect();
        Self { free: free.into_iter() }
    }

    pub fn take(&mut self) -> Result<Channel, CompileError> {
        let message = "control flow needs one more register than the chip has";
        self.free.next().ok_or_else(|| CompileError::refused(Line::NONE, message))
    }
}
