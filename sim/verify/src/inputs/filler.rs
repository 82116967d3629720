//! Makes the bits of one set of inputs: numbers in the set's style, and pointers that can be used.

use std::ops::Range;

use wavesim_isa::Target;
use wavesim_isa::chip::BufferFormats;
use wavesim_mir::AddressSpace;

use super::survey::Survey;
use super::values::{Cell, Kind, Style, Values};

/// Chosen pointers into local memory start here, above what a function keeps there itself.
const FIRST_LOCAL_ADDRESS: u64 = 0x2000;

/// Where chosen pointers into private memory lead, above a function's own frame.
pub(crate) const CHOSEN_PRIVATE: Range<u64> = 0x8000..0x9800;

/// What an input holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Content {
    Number(Kind),
    /// So many bits of which the code says nothing but what it does with them.
    Bits(u32),
    Pointer(AddressSpace, u32),
}

impl Content {
    /// An integer of any width.
    pub fn integer(bits: u32) -> Self {
        if bits <= 64 { Self::Number(Kind::Int(bits)) } else { Self::Bits(bits) }
    }

    pub fn bits(self) -> u32 {
        match self {
            Self::Number(kind) => kind.bits(),
            Self::Bits(bits) | Self::Pointer(_, bits) => bits,
        }
    }
}

/// Writes the low `width` bits of `value` into `dwords`, from bit `offset` on.
pub(super) fn put(dwords: &mut [u32], offset: u32, width: u32, value: u64) {
    let (mask, shift) = (u128::from(wavesim_reference::low_bits(width)), offset % 32);
    let (mask, value) = (mask << shift, (u128::from(value) & mask) << shift);
    for (step, dword) in (0..3).zip(dwords.iter_mut().skip(offset as usize / 32)) {
        *dword = *dword & !(mask >> (32 * step)) as u32 | (value >> (32 * step)) as u32;
    }
}

pub(super) struct Filler<'a> {
    pub values: Values<'a>,
    pub survey: &'a Survey,
    pub target: &'a Target,
    pub style: Style,
    /// How many sets of this style came before.
    pub turn: u32,
    /// Whether untyped inputs of the right size are pointers and resources.
    pub takes_addresses: bool,
    /// Whether the pointers into one address space are all the same.
    pub aliases: bool,
    /// Whether there is a caller, whose local and private memory a flat pointer may lead to.
    pub has_caller: bool,
}

impl Filler<'_> {
    /// One of `kinds` that is at most `bits` wide: mostly the same throughout a set, since operands
    /// that meet are of one kind, and the next in the next set.
    pub fn kind_among(&mut self, kinds: &[Kind], bits: u32) -> Option<Kind> {
        let fitting: Vec<_> = kinds.iter().copied().filter(|kind| kind.bits() <= bits).collect();
        if fitting.is_empty() {
            None
        } else if self.style == Style::Mixed && self.values.dice.chance(30) {
            Some(self.values.dice.pick(&fitting))
        } else {
            Some(fitting[self.turn as usize % fitting.len()])
        }
    }

    /// Settles what an input is taken for in this set.
    pub fn settle(&mut self, content: Content) -> Meaning {
        let survey = self.survey;
        let is_small = matches!(self.style, Style::UpTo(_));
        let is_plain = is_small || self.style == Style::Aligned;
        match content {
            Content::Pointer(space, _) => Meaning::Pointer(space),
            Content::Bits(128) if survey.uses_resources && self.takes_addresses => {
                Meaning::Pointer(AddressSpace::BUFFER_RESOURCE)
            }
            Content::Bits(64) if survey.accesses_memory && self.takes_addresses => {
                Meaning::Pointer(AddressSpace::GLOBAL)
            }
            Content::Bits(32) | Content::Number(Kind::Int(32))
                if survey.uses_resources && is_small && self.turn % 4 != 3 =>
            {
                Meaning::Offset
            }
            Content::Bits(bits) if is_plain && self.turn % 3 != 2 => {
                Meaning::Small(Kind::Int(bits.min(64)))
            }
            // It may be a count, such as that of a shift, whose other operand is not small.
            Content::Bits(65..) if self.style == Style::Mixed && self.values.dice.chance(40) => {
                Meaning::Small(Kind::Int(64))
            }
            Content::Bits(bits) => Meaning::Packed(
                self.kind_among(&survey.kinds, bits).unwrap_or(Kind::Int(bits.min(64))),
            ),
            // An integer may be taken apart, or be a float's bits.
            Content::Number(kind @ Kind::Int(bits)) if !is_plain && self.turn % 4 == 3 => {
                Meaning::Packed(self.kind_among(&survey.kinds, bits).unwrap_or(kind))
            }
            Content::Number(kind) => Meaning::Packed(kind),
        }
    }

    /// Writes a value of `bits` bits into `dwords` at bit `offset`. `lane` is the work-item that it
    /// is for.
    pub fn fill(
        &mut self,
        meaning: Meaning,
        cell: Cell,
        lane: u32,
        dwords: &mut [u32],
        offset: u32,
        bits: u32,
    ) {
        let mut part = |start: u32, width: u32, value: u64| {
            if start < bits {
                put(dwords, offset + start, width.min(bits - start), value);
            }
        };
        match meaning {
            Meaning::Small(kind) => {
                part(0, 64, self.values.draw(kind, self.style, cell));
                (64..bits).step_by(64).for_each(|start| part(start, 64, 0));
            }
            Meaning::Offset => part(0, 32, 16 * self.values.draw(Kind::Int(32), self.style, cell)),
            Meaning::Packed(kind) => {
                for (index, start) in (0..).zip((0..bits).step_by(kind.bits() as usize)) {
                    let cell = Cell { column: cell.column + 3 * index, ..cell };
                    part(start, kind.bits(), self.values.draw(kind, self.style, cell));
                }
            }
            Meaning::Pointer(_) if bits > 64 => {
                let [low, high] = self.resource(cell.column, lane);
                part(0, 64, low);
                part(64, 64, high);
                // The offset of a fat pointer, and the index of a strided one.
                part(128, 64, u64::from(lane) * 64);
            }
            Meaning::Pointer(space) => {
                part(0, 64, self.any_pointer(space, bits, cell.column, lane))
            }
        }
    }

    /// Whether the next pointer is to be null.
    pub fn wants_null(&mut self) -> bool {
        self.survey.tests_pointers && self.style == Style::Special && self.values.dice.chance(30)
    }

    /// Mostly a [usable](Self::pointer) one. Some are null, and some flat ones lead into an aperture.
    fn any_pointer(&mut self, space: AddressSpace, bits: u32, column: u32, lane: u32) -> u64 {
        let is_segment = matches!(space, AddressSpace::LOCAL | AddressSpace::PRIVATE);
        if self.wants_null() {
            // Zero is a valid address in a segment, whose null has all bits set.
            return if is_segment { u64::MAX } else { 0 };
        }
        let segment = match self.style {
            Style::Random => AddressSpace::LOCAL,
            // The chips have no atomics in scratch memory.
            Style::UpTo(15) if !self.survey.has_atomics => AddressSpace::PRIVATE,
            _ => AddressSpace::GLOBAL,
        };
        let is_flat = space == AddressSpace::FLAT && bits == 64 && self.has_caller && !self.aliases;
        match segment.aperture() {
            Some(high) if is_flat => {
                u64::from(high) << 32 | self.pointer(segment, 32, column, lane)
            }
            _ => self.pointer(space, bits, column, lane),
        }
    }

    /// An address with room around it that no other input or lane has.
    fn pointer(&mut self, space: AddressSpace, bits: u32, column: u32, lane: u32) -> u64 {
        let is_shared = self.aliases
            && matches!(space, AddressSpace::GLOBAL | AddressSpace::LOCAL | AddressSpace::FLAT);
        let alignment = u64::from(self.survey.alignment);
        let overlap = match self.style {
            Style::UpTo(3) if is_shared => alignment * u64::from(column),
            _ => 0,
        };
        let column = if is_shared { 0 } else { u64::from(column) + u64::from(self.aliases) };
        let lane = u64::from(lane);
        let start = match space {
            AddressSpace::LOCAL | AddressSpace::REGION => {
                FIRST_LOCAL_ADDRESS + (column % 6) * 0x2000 + lane * 0x80
            }
            AddressSpace::PRIVATE => CHOSEN_PRIVATE.start + (column % 6) * 0x400,
            _ if bits < 64 => 0x4000_0000 + (column % 16) * 0x0200_0000 + lane * 0x4_0000,
            // Small offsets from these carry into the upper dword.
            _ if self.style == Style::Special => {
                let room = if self.turn % 4 < 2 { alignment.max(16) } else { 0x100 };
                ((0x300 + 4 * column) << 32) + (lane << 42) - room
            }
            _ => ((0x100 + 4 * column) << 32) + lane * 0x40_0000,
        };
        if self.style == Style::Mixed && alignment < 16 {
            return start + alignment * u64::from(self.values.dice.between(0..=3));
        }
        start + overlap
    }

    /// A resource for a buffer of dwords. Lanes that have their own get one of three.
    fn resource(&mut self, column: u32, lane: u32) -> [u64; 2] {
        /// The destination selects x, y, z and w, in three bits each.
        const IN_ORDER: u64 = 0o7654;
        let is_structured = self.turn % 2 == 1;
        let base = self.pointer(AddressSpace::GLOBAL, 64, column, lane % 3);
        let stride: u64 = if is_structured { 64 } else { 0 };
        let records = if self.style == Style::Special { 0x1000 } else { 0x7fff_0000 };
        // Four floats, and from gfx10 the range check that suits the stride.
        let range_check: u64 = if is_structured { 1 << 28 } else { 3 << 28 };
        let format = match self.target.gcn().map(|chip| chip.generation.traits().buffer_formats) {
            Some(BufferFormats::Trimmed) => 63 << 12 | range_check,
            Some(BufferFormats::Unified) => 77 << 12 | 1 << 24 | range_check,
            _ => 7 << 12 | 14 << 15,
        };
        [base & 0xffff_ffff_ffff | stride << 48, records | (IN_ORDER | format) << 32]
    }
}

/// What an input is taken for in one set.
#[derive(Clone, Copy, Debug)]
pub(super) enum Meaning {
    /// One number, with zeros above it.
    Small(Kind),
    /// A small multiple of 16, which suits any access to a buffer.
    Offset,
    /// As many numbers side by side as there is room for.
    Packed(Kind),
    Pointer(AddressSpace),
}
