//! Buffer resources: the four dwords that describe a buffer to the memory instructions.

use wavesim_isa::chip::GcnGeneration;

use super::layout::Slot;

#[derive(Clone, Copy, Debug)]
pub(super) struct Resource(pub(super) [u32; 4]);

impl Resource {
    /// The one in four slots of a scalar file.
    pub(super) fn at(scalars: &[u32], first: Slot) -> Resource {
        Resource(std::array::from_fn(|dword| scalars[first as usize + dword]))
    }

    pub(super) fn base(self) -> u64 {
        u64::from(self.0[0]) | u64::from(self.0[1] & 0xffff) << 32
    }

    /// The bytes from one record to the next; 0 for a raw buffer.
    pub(super) fn stride(self) -> u32 {
        self.0[1] >> 16 & 0x3fff
    }

    /// The number of records, or of bytes in a raw buffer.
    pub(super) fn records(self) -> u32 {
        self.0[2]
    }

    pub(super) fn size(self) -> u32 {
        self.records().saturating_mul(self.stride().max(1))
    }

    pub(super) fn is_unlimited(self) -> bool {
        self.records() == u32::MAX
    }

    /// Whether `bytes` from `offset` on are in range.
    pub(super) fn holds(self, offset: u32, bytes: u32) -> bool {
        offset.checked_add(bytes).is_some_and(|end| end <= self.size())
    }

    /// What the resource asks for that is not modelled. A formatted access gives its `components`.
    pub(super) fn unsupported(
        self,
        components: Option<u32>,
        generation: GcnGeneration,
    ) -> Option<&'static str> {
        const SWIZZLE_ENABLE: u32 = 1 << 31;
        const ADD_TID: u32 = 1 << 23;
        /// The destination selects x, y, z and w, in three bits each.
        const IN_ORDER: u32 = 0o7654;
        if self.0[1] & SWIZZLE_ENABLE != 0 || self.0[3] & ADD_TID != 0 {
            return Some("a swizzled buffer other than scratch memory");
        }
        let components = components?;
        let selects = (1 << (3 * components)) - 1;
        let plain = self.dword_components(generation) >= components
            && (self.0[3] ^ IN_ORDER) & selects == 0;
        (!plain).then_some("a buffer format other than 32-bit components in their own order")
    }

    /// How many components the buffer's format has, if they have 32 bits each.
    fn dword_components(self, generation: GcnGeneration) -> u32 {
        use GcnGeneration::*;
        let (data_format, unified) = (self.0[3] >> 15 & 0xf, self.0[3] >> 12 & 0x7f);
        // A unified format comes as an unsigned, a signed and a float one.
        let among = |firsts: [u32; 4]| {
            firsts.iter().position(|&first| (first..first + 3).contains(&unified))
        };
        let index = match generation {
            Gfx6 | Gfx7 | Gfx8 | Gfx9 => {
                [4, 11, 13, 14].iter().position(|&known| known == data_format)
            }
            Gfx10_1 | Gfx10_3 => among([20, 62, 72, 75]),
            Gfx11 | Gfx12 => among([20, 48, 58, 61]),
        };
        index.map_or(0, |index| index as u32 + 1)
    }
}
