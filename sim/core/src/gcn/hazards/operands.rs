//! The registers that an instruction reads and writes, in the terms that hazard rules use.

use std::ops::Range;

use smallvec::SmallVec;
use wavesim_isa::WaveSize;
use wavesim_isa::chip::InstructionSet;
use wavesim_isa::gcn::{
    Address, Controls, Flags, Form, Inst, Op, Operand, Space, Special, Type, Unit,
};

/// Runs of registers. All files are numbered in one sequence.
pub(super) type Spans = SmallVec<[Range<u32>; 4]>;

pub(super) const VCC: Range<u32> = 106..108;
const TRAP_TEMPORARIES: u32 = 108;
pub(super) const M0: Range<u32> = 124..125;
pub(super) const EXEC: Range<u32> = 126..128;
const FLAT_SCRATCH: u32 = 128;
pub(super) const SCALARS: Range<u32> = 0..256;
/// With the accumulation registers, which follow the others.
pub(super) const VECTORS: Range<u32> = 256..768;
pub(super) const ACCUMULATORS: Range<u32> = 512..768;
const HARDWARE_REGISTERS: u32 = 768;
// These are no registers. They let a rule speak of what has just been executed.
pub(super) const LAST_INSTRUCTION: Range<u32> = 1024..1025;
pub(super) const CLAUSE: Range<u32> = 1025..1026;
pub(super) const SPOILT_CLAUSE: Range<u32> = 1026..1027;

/// Some of the SGPRs, and VCC.
#[derive(Clone, Copy, Default)]
pub(super) struct ScalarSet(u128);

impl ScalarSet {
    /// It and the aligned pairs in which `spans` start.
    pub(super) fn with_pairs_of(self, spans: &[Range<u32>]) -> Self {
        let scalars = spans.iter().filter(|span| span.start < VCC.end);
        Self(scalars.fold(self.0, |bits, span| bits | 0b11 << (span.start & !1)))
    }

    pub(super) fn has_start_of(self, span: &Range<u32>) -> bool {
        span.start < VCC.end && self.0 >> span.start & 1 != 0
    }

    /// Adds the members of `other`, and says whether any was new.
    pub(super) fn take_in(&mut self, other: Self) -> bool {
        let has_new = other.0 & !self.0 != 0;
        self.0 |= other.0;
        has_new
    }
}

pub(super) fn overlap(some: &[Range<u32>], others: &[Range<u32>]) -> bool {
    some.iter().any(|a| others.iter().any(|b| a.start < b.end && b.start < a.end))
}

fn span(operand: Operand, dwords: u32) -> Option<Range<u32>> {
    let first = match operand {
        Operand::Sgpr(number) => number,
        Operand::Ttmp(number) => TRAP_TEMPORARIES + number,
        Operand::Vgpr(number) => VECTORS.start + number,
        Operand::Agpr(number) => ACCUMULATORS.start + number,
        Operand::Special(Special::VccLo) => VCC.start,
        Operand::Special(Special::VccHi) => VCC.start + 1,
        Operand::Special(Special::ExecLo) => EXEC.start,
        Operand::Special(Special::ExecHi) => EXEC.start + 1,
        Operand::Special(Special::FlatScratchLo) => FLAT_SCRATCH,
        Operand::Special(Special::FlatScratchHi) => FLAT_SCRATCH + 1,
        Operand::M0 => M0.start,
        _ => return None,
    };
    Some(first..first + dwords)
}

/// The `spans` that start in `file`.
pub(super) fn within(file: Range<u32>, mut spans: Spans) -> Spans {
    spans.retain(|span| file.contains(&span.start));
    spans
}

/// An instruction of one chip.
#[derive(Clone, Copy)]
pub(super) struct Operands<'a> {
    pub(super) inst: &'a Inst,
    pub(super) set: InstructionSet,
    pub(super) wave: WaveSize,
}

impl Operands<'_> {
    pub(super) fn is(self, unit: Unit) -> bool {
        self.inst.op.row().unit() == unit
    }

    pub(super) fn has(self, flags: Flags) -> bool {
        self.inst.op.row().has(flags)
    }

    pub(super) fn source(self, index: usize) -> Spans {
        let dwords = self.inst.source_type(index).map(|ty| ty.dwords(self.wave));
        dwords.and_then(|dwords| span(self.inst.src[index].operand, dwords)).into_iter().collect()
    }

    /// Its sources and its address. EXEC as the mask of a vector operation is left out.
    pub(super) fn reads(self) -> Spans {
        let sources = (0..self.inst.src.len()).flat_map(|index| self.source(index));
        let of_second = self.second().into_iter().flat_map(Operands::reads);
        sources.chain(self.address()).chain(of_second).collect()
    }

    pub(super) fn address(self) -> Spans {
        let Address { vector, base, scalar_offset, .. } = self.inst.address;
        let (vector_dwords, base_dwords) = match (self.inst.op, self.inst.form) {
            (_, Form::Bothen | Form::Addr64) => (2, 4),
            (Op::Memory(Space::Buffer | Space::ScalarBuffer, _) | Op::Image(_), _) => (1, 4),
            (Op::Memory(Space::Flat | Space::Global, _), _) if base == Operand::Off => (2, 0),
            (Op::Memory(Space::Scratch, _), _) => (1, 1),
            _ => (1, 2),
        };
        let address =
            [span(vector, vector_dwords), span(base, base_dwords), span(scalar_offset, 1)];
        address.into_iter().flatten().collect()
    }

    /// The registers that it names and writes.
    pub(super) fn results(self) -> Spans {
        let result =
            self.inst.result_type().and_then(|ty| span(self.inst.dst, ty.dwords(self.wave)));
        let carry = span(self.inst.carry, Type::Mask.dwords(self.wave));
        let of_second = self.second().into_iter().flat_map(Operands::results);
        [result, carry].into_iter().flatten().chain(of_second).collect()
    }

    pub(super) fn writes(self) -> Spans {
        let mut spans = self.results();
        spans.extend(self.has(Flags::WRITES_EXEC).then_some(EXEC));
        spans
    }

    /// The other operation of a dual instruction.
    fn second(self) -> Option<Self> {
        let Controls::Dual(inst) = &self.inst.controls else { return None };
        Some(Self { inst, ..self })
    }

    /// On gfx6, a store's data leaves the registers as an export's does.
    pub(super) fn counts_stores_as_exports(self) -> bool {
        self.set.generation().traits().stores_count_as_exports
    }

    pub(super) fn counts_as_export(self) -> bool {
        let is_store = self.is(Unit::VectorMemory) && self.has(Flags::STORES);
        self.is(Unit::Export) || is_store && self.counts_stores_as_exports()
    }

    /// The register that `s_getreg` or `s_setreg` names.
    pub(super) fn hardware_register(self) -> Spans {
        let number = HARDWARE_REGISTERS + self.inst.immediate as u32 % 64;
        std::iter::once(number..number + 1).collect()
    }
}
