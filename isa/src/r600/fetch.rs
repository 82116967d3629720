//! The instructions of fetch clauses: vertex fetches, which read buffers, and texture operations.

use super::field::field_enum;
use super::{Chan, Component, FetchFormat, FetchOp, Gpr, Swizzle, XYZW};

field_enum! {
    /// What a vertex fetch adds to the index in its source register.
    pub enum FetchType {
        /// The base vertex.
        Vertex = "vertex",
        /// The first instance.
        Instance = "instance",
        /// Nothing.
        NoIndexOffset = "no_index_offset",
    }
}

field_enum! {
    /// How fetched integers become register values.
    pub enum NumberFormat {
        /// As floats from 0 or -1 to 1.
        Normalized = "norm",
        /// As they are.
        Integer = "int",
        /// As floats of the same value.
        Scaled = "scaled",
    }
}

field_enum! {
    /// The size of the units whose bytes a vertex fetch reverses.
    pub enum EndianSwap {
        /// No bytes move.
        None = "none",
        /// 16 bits.
        In16 = "8in16",
        /// 32 bits.
        In32 = "8in32",
        /// 64 bits.
        In64 = "8in64",
    }
}

field_enum! {
    /// The index register that is added to the number of a buffer, resource or sampler.
    pub enum ResourceIndex {
        /// None.
        None = "none",
        /// CF_IDX0.
        Index0 = "index0",
        /// CF_IDX1.
        Index1 = "index1",
    }
}

/// The layout of one element of a buffer: the DATA_FORMAT field.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct DataFormat(pub u8);

/// What a [`DataFormat`] with components of one size holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ElementLayout {
    /// The number of components, from 1 to 4.
    pub components: u8,
    /// The size of each: 1, 2 or 4.
    pub component_bytes: u8,
    /// Whether they are floats, to which the number format does not apply.
    pub float: bool,
}

impl DataFormat {
    const fn plain(format: u8, components: u8, bytes: u8, float: bool) -> (Self, ElementLayout) {
        (Self(format), ElementLayout { components, component_bytes: bytes, float })
    }

    const LAYOUTS: [(Self, ElementLayout); 20] = [
        Self::plain(1, 1, 1, false),
        Self::plain(5, 1, 2, false),
        Self::plain(6, 1, 2, true),
        Self::plain(7, 2, 1, false),
        Self::plain(13, 1, 4, false),
        Self::plain(14, 1, 4, true),
        Self::plain(15, 2, 2, false),
        Self::plain(16, 2, 2, true),
        Self::plain(26, 4, 1, false),
        Self::plain(29, 2, 4, false),
        Self::plain(30, 2, 4, true),
        Self::plain(31, 4, 2, false),
        Self::plain(32, 4, 2, true),
        Self::plain(34, 4, 4, false),
        Self::plain(35, 4, 4, true),
        Self::plain(44, 3, 1, false),
        Self::plain(45, 3, 2, false),
        Self::plain(46, 3, 2, true),
        Self::plain(47, 3, 4, false),
        Self::plain(48, 3, 4, true),
    ];

    /// The format with this layout.
    pub fn of_layout(layout: ElementLayout) -> Option<Self> {
        Self::LAYOUTS.iter().find(|(_, known)| *known == layout).map(|&(format, _)| format)
    }

    /// The bits of each component, the highest first, and whether they are floats. `None` for a
    /// compressed or subsampled format.
    pub fn widths(self) -> Option<(&'static [u32], bool)> {
        static EQUAL: [[u32; 4]; 3] = [[8; 4], [16; 4], [32; 4]];
        if let Some(ElementLayout { components, component_bytes, float }) = self.layout() {
            return Some((&EQUAL[component_bytes.ilog2() as usize][..components.into()], float));
        }
        let widths: &[u32] = match self.0 {
            2 => &[4, 4],
            3 => &[3, 3, 2],
            8 => &[5, 6, 5],
            9 => &[6, 5, 5],
            10 => &[1, 5, 5, 5],
            11 => &[4, 4, 4, 4],
            12 => &[5, 5, 5, 1],
            17 => &[8, 24],
            19 => &[24, 8],
            21 | 22 => &[10, 11, 11],
            23 | 24 => &[11, 11, 10],
            25 => &[2, 10, 10, 10],
            27 => &[10, 10, 10, 2],
            _ => return None,
        };
        Some((widths, matches!(self.0, 22 | 24)))
    }

    /// Its layout; `None` for a packed or compressed format.
    pub fn layout(self) -> Option<ElementLayout> {
        Self::LAYOUTS.iter().find(|(format, _)| *format == self).map(|&(_, layout)| layout)
    }
}

/// The operands of a read from a buffer, beside its registers.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct VertexFetch {
    /// The channel of the source register that holds the index.
    pub src_chan: Chan,
    /// The buffer.
    pub buffer: u8,
    /// What is added to the buffer's number.
    pub buffer_index: ResourceIndex,
    /// Bytes added to the address.
    pub offset: u16,
    /// What is added to the index.
    pub fetch_type: FetchType,
    /// Whether the format is the buffer's own, in place of the next four fields.
    pub use_const_fields: bool,
    /// The layout of an element.
    pub format: DataFormat,
    /// How its integers are converted.
    pub number: NumberFormat,
    /// Whether they are signed.
    pub signed: bool,
    /// SRF_MODE_ALL: whether the signed normalised range has no zero.
    pub no_zero: bool,
    /// Which bytes are reversed.
    pub endian: EndianSwap,
    /// Whether the stride of a constant buffer is taken as zero.
    pub no_stride: bool,
    /// Whether it starts a run of fetches that share one cache request. Not on Cayman.
    pub mega_fetch: bool,
    /// The MEGA_FETCH_COUNT field: the size of that request. Not on Cayman.
    pub mega_fetch_count: u8,
}

impl Default for VertexFetch {
    /// A read of one dword from buffer 0, at the index in channel x.
    fn default() -> Self {
        Self {
            src_chan: Chan::X,
            buffer: 0,
            buffer_index: ResourceIndex::None,
            offset: 0,
            fetch_type: FetchType::NoIndexOffset,
            use_const_fields: false,
            format: DataFormat(13),
            number: NumberFormat::Integer,
            signed: false,
            no_zero: false,
            endian: EndianSwap::None,
            no_stride: false,
            mega_fetch: false,
            mega_fetch_count: 0,
        }
    }
}

/// The operands of a texture operation, beside its registers.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct TextureFetch {
    /// Where each coordinate comes from in the source register.
    pub src_swizzle: Swizzle,
    /// The texture.
    pub resource: u8,
    /// What is added to the texture's number.
    pub resource_index: ResourceIndex,
    /// The sampler.
    pub sampler: u8,
    /// What is added to the sampler's number.
    pub sampler_index: ResourceIndex,
    /// INST_MOD, which picks a variant of the operation; BC_FRAC_MODE before Evergreen.
    pub modifier: u8,
    /// The LOD_BIAS field, a signed fixed-point number of 7 bits.
    pub lod_bias: u8,
    /// One bit for each coordinate that runs from 0 to 1 rather than over texels.
    pub normalized: u8,
    /// The fields added to x, y and z, each a signed fixed-point number of 5 bits.
    pub offsets: [u8; 3],
}

impl Default for TextureFetch {
    fn default() -> Self {
        Self {
            src_swizzle: XYZW,
            resource: 0,
            resource_index: ResourceIndex::None,
            sampler: 0,
            sampler_index: ResourceIndex::None,
            modifier: 0,
            lod_bias: 0,
            normalized: 0,
            offsets: [0; 3],
        }
    }
}

/// The operands that depend on an instruction's [`FetchFormat`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum FetchOperands {
    /// Those of a read from a buffer.
    Vertex(VertexFetch),
    /// Those of a texture operation.
    Texture(TextureFetch),
    /// None that are modelled, not even the registers.
    Memory,
}

/// One instruction of a fetch clause.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct FetchInst {
    /// The operation.
    pub op: FetchOp,
    /// The register written.
    pub dest: Gpr,
    /// What each of its channels receives.
    pub dest_swizzle: Swizzle,
    /// The register with the address or coordinates.
    pub src: Gpr,
    /// Whether it also runs in the inactive lanes of a quad with an active one.
    pub whole_quad: bool,
    /// Whether it uses the constants of the other stage of a pair. Not on R600.
    pub alt_const: bool,
    /// The rest, in the variant of the operation's format.
    pub operands: FetchOperands,
}

impl FetchInst {
    /// The operation from `src` to all of `dest`, with default operands.
    pub fn new(op: FetchOp, dest: Gpr, src: Gpr) -> Self {
        let operands = match op.format() {
            FetchFormat::Vertex => FetchOperands::Vertex(VertexFetch::default()),
            FetchFormat::Texture => FetchOperands::Texture(TextureFetch::default()),
            FetchFormat::Memory => FetchOperands::Memory,
        };
        Self { op, dest, dest_swizzle: XYZW, src, whole_quad: false, alt_const: false, operands }
    }

    /// Whether it reads this channel of its source register.
    pub(super) fn reads(&self, chan: Chan) -> bool {
        match self.operands {
            FetchOperands::Vertex(vertex) => vertex.src_chan == chan,
            FetchOperands::Texture(texture) => texture.src_swizzle.contains(&Component::Chan(chan)),
            FetchOperands::Memory => false,
        }
    }

    /// Whether it writes this channel of its destination register.
    pub(super) fn writes(&self, chan: Chan) -> bool {
        self.operands != FetchOperands::Memory
            && self.dest_swizzle[chan.index()] != Component::Masked
    }
}
