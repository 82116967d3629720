//! Buffer resources: the four dwords that describe a buffer to the memory instructions.

use wavesim_isa::chip::{BufferFormats, GcnGeneration, RangeCheck, SwizzledElement};
use wavesim_isa::gcn::BufferFormat;

/// The four destination selects that leave every component in its place.
pub(crate) const IN_ORDER: u32 = 0o7654;

/// The format in the last dword of a resource.
pub(crate) fn format_of(dword: u32, generation: GcnGeneration) -> Option<BufferFormat> {
    let code = match generation.traits().buffer_formats {
        BufferFormats::Trimmed => dword >> 12 & 0x3f,
        BufferFormats::Unified => dword >> 12 & 0x7f,
        BufferFormats::Split => dword >> 15 & 0xf | (dword >> 12 & 7) << 4,
    };
    BufferFormat::from_code(code as u8, generation)
}

/// Where one lane's access to a buffer goes, before the resource is applied.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Position {
    pub(crate) lane: u32,
    /// The record, if the instruction has an index.
    pub(crate) index: Option<u32>,
    /// Bytes into the record. The scalar offset is no part of it, and so is never checked.
    pub(crate) offset: u32,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Resource(pub(crate) [u32; 4]);

impl Resource {
    pub(crate) fn base(self) -> u64 {
        u64::from(self.0[0]) | u64::from(self.0[1] & 0xffff) << 32
    }

    /// What a 64-bit offset is added to, given the base with the other offsets. Addresses wrap at
    /// 48 bits, and llc relies on that: it puts a negative constant where the base would be.
    pub(crate) fn addr64_base(self, sum: u64) -> u64 {
        sum.wrapping_sub(self.base() >> 47 << 48)
    }

    /// The bytes from one record to the next; 0 for a raw buffer.
    pub(crate) fn stride(self) -> u32 {
        self.0[1] >> 16 & 0x3fff
    }

    /// The number of records, or of bytes in a raw buffer.
    pub(crate) fn records(self) -> u32 {
        self.0[2]
    }

    pub(crate) fn size(self) -> u32 {
        self.records().saturating_mul(self.stride().max(1))
    }

    /// Whether each lane's number is added to its index.
    pub(crate) fn adds_lane(self) -> bool {
        self.0[3] >> 23 & 1 != 0
    }

    /// In a swizzled buffer, the bytes of a record that lie together.
    fn swizzled_bytes(self, generation: GcnGeneration) -> Option<u32> {
        let enable = self.0[1] >> 30;
        match generation.traits().swizzled_element {
            SwizzledElement::EnableBits => (enable != 0).then_some(2 << enable),
            SwizzledElement::Dword => (enable >= 2).then_some(4),
            SwizzledElement::OwnField => (enable >= 2).then_some(2 << (self.0[3] >> 19 & 3)),
        }
    }

    pub(crate) fn is_swizzled(self, generation: GcnGeneration) -> bool {
        self.swizzled_bytes(generation).is_some()
    }

    /// Whether it is plain bytes, so that an offset with no index is just added to the base.
    pub(crate) fn is_linear(self, generation: GcnGeneration) -> bool {
        self.stride() == 0 && !self.adds_lane() && !self.is_swizzled(generation)
    }

    fn record(self, position: Position) -> u32 {
        position.index.unwrap_or(0).wrapping_add(if self.adds_lane() { position.lane } else { 0 })
    }

    /// The bytes from the base to a position. A swizzled buffer takes its records in groups, and
    /// lays out the first element of each record of a group, then the second of each, and so on.
    pub(crate) fn displacement(self, position: Position, generation: GcnGeneration) -> u32 {
        let [record, offset, stride] =
            [self.record(position), position.offset, self.stride()].map(u64::from);
        let Some(element) = self.swizzled_bytes(generation).map(u64::from) else {
            return (record * stride + offset) as u32;
        };
        let group = 8 << (self.0[3] >> 21 & 3);
        let slice = record / group * stride + offset / element * element;
        (slice * group + record % group * element + offset % element) as u32
    }

    /// Whether `bytes` at a position are in range.
    pub(crate) fn holds(self, position: Position, bytes: u32, generation: GcnGeneration) -> bool {
        let Position { index, offset, .. } = position;
        let (records, stride, swizzled) =
            (self.records(), self.stride(), self.is_swizzled(generation));
        let ends_by = |start: u32, limit: u32| u64::from(start) + u64::from(bytes) <= limit.into();
        let has_record = self.record(position) < records;
        let displacement = || self.displacement(position, generation);
        let check = generation.traits().range_check;
        if let RangeCheck::Selected { counts_payload } = check {
            // The field is OOB_SELECT.
            return match self.0[3] >> 28 & 3 {
                0 if counts_payload => has_record && ends_by(offset, stride),
                0 => has_record && offset < stride,
                1 => has_record,
                2 => records != 0,
                _ if swizzled && !counts_payload => ends_by(displacement(), records),
                _ if swizzled && stride != 0 => has_record && ends_by(offset, stride),
                _ => ends_by(offset, records),
            };
        }
        match check {
            // This is how scratch memory is addressed.
            _ if self.adds_lane() && index.is_none() => true,
            _ if stride == 0 => ends_by(offset, records),
            RangeCheck::BytesUnlessSwizzled if !swizzled => ends_by(displacement(), records),
            RangeCheck::RecordsIfIndexed if index.is_none() => ends_by(offset, records),
            RangeCheck::RecordsIfIndexed => has_record,
            _ => has_record && (index.is_none() || offset < stride),
        }
    }

    /// Whether it has a format. AMD documents for RDNA 3 that one without is taken for no buffer at
    /// all, even by an access that converts nothing. Compilers give one on every generation.
    pub(crate) fn is_bound(self, generation: GcnGeneration) -> bool {
        self.0[3] & generation.traits().buffer_formats.data_format_bits() != 0 || self.adds_lane()
    }

    /// The size of an element in the buffer's format; 0 if it has none.
    pub(crate) fn element_bytes(self, generation: GcnGeneration) -> u32 {
        format_of(self.0[3], generation).map_or(0, |format| format.widths.iter().sum::<u32>() / 8)
    }

    /// Whether the destination selects leave the format's components in their places.
    pub(crate) fn keeps_order(self, generation: GcnGeneration) -> bool {
        let components = format_of(self.0[3], generation).map_or(0, |format| format.widths.len());
        (self.0[3] ^ IN_ORDER) & ((1 << (3 * components)) - 1) == 0
    }
}
