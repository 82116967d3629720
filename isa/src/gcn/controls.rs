//! The fields that only some kinds of instruction have.

use std::fmt;

use bitflags::bitflags;

use super::{Class, Form, Inst, Op, Operand};

/// The fields that only one kind of instruction has.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Controls {
    /// There are none.
    None,
    /// Of [`Form::Dpp`].
    Dpp(Dpp),
    /// Of `v_permlane16_b32` and `v_permlanex16_b32`.
    Permlane {
        /// Inactive lanes can be read.
        fetch_inactive: bool,
        /// A lane that cannot be read gives zero, instead of leaving the result unwritten.
        bound_ctrl: bool,
    },
    /// Of `exp`.
    Export(Export),
    /// Of the interpolation instructions.
    Interpolation(Interpolation),
    /// Of the image instructions.
    Image(Box<Image>),
    /// Of the matrix instructions.
    Matrix(Box<Matrix>),
    /// Of the first operation in [`Form::Dual`]: the second. Both read before either writes.
    Dual(Box<Inst>),
}

impl Controls {
    /// The kind of controls that an instruction has, with every field at its default.
    pub(super) fn blank(op: Op, form: Form) -> Self {
        match op {
            _ if matches!(form, Form::Dpp | Form::WideDpp) => Self::Dpp(Dpp::default()),
            Op::V_PERMLANE16_B32
            | Op::V_PERMLANEX16_B32
            | Op::V_PERMLANE16_VAR_B32
            | Op::V_PERMLANEX16_VAR_B32
            | Op::V_PERMLANE16_SWAP_B32
            | Op::V_PERMLANE32_SWAP_B32 => {
                Self::Permlane { fetch_inactive: false, bound_ctrl: false }
            }
            Op::EXP => Self::Export(Export::default()),
            Op::Matrix(_) => Self::Matrix(Box::default()),
            Op::Image(_) => Self::Image(Box::default()),
            _ if op.row().class == Class::Interp => Self::Interpolation(Interpolation::default()),
            _ => Self::None,
        }
    }
}

/// The controls of a matrix instruction.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Matrix {
    /// Each group of `2^cbsz` blocks shares the A of one of them.
    pub cbsz: u8,
    /// Which block of its group that is. In a sparse product, which part of the third source holds
    /// the indices: RDNA's `index_key`.
    pub abid: u8,
    /// How the lanes of B are rearranged.
    pub blgp: u8,
    /// The registers that hold the scales of A and B, if it has any.
    pub scales: [Operand; 2],
    /// Which byte of each holds the scale.
    pub scale_bytes: [u8; 2],
}

impl Matrix {
    /// The size of the elements of A or B, where `cbsz` and `blgp` choose them instead.
    pub fn chosen_bits(&self, index: usize) -> u32 {
        match [self.cbsz, self.blgp][index] {
            2 | 3 => 6,
            4 => 4,
            _ => 8,
        }
    }
}

/// How a data-parallel primitive fetches its first source.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Dpp {
    /// Which lane each lane reads.
    pub pattern: DppPattern,
    /// The rows of 16 lanes that are written.
    pub row_mask: u8,
    /// The banks, groups of four lanes in each row, that are written.
    pub bank_mask: u8,
    /// A lane that cannot be read gives zero, instead of leaving the result unwritten.
    pub bound_ctrl: bool,
    /// Inactive lanes can be read.
    pub fetch_inactive: bool,
}

impl Dpp {
    /// The mask of every row, or of every bank.
    pub const ALL: u8 = 0xf;
}

/// The lane that lane `i` reads.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum DppPattern {
    /// Within each four lanes, by two bits for each.
    QuadPerm(u8),
    /// `i + n`, within its row.
    RowShl(u8),
    /// `i - n`, within its row.
    RowShr(u8),
    /// `i - n`, wrapping within its row.
    RowRor(u8),
    /// `i + 1`.
    WaveShl,
    /// `i + 1`, wrapping.
    WaveRol,
    /// `i - 1`.
    WaveShr,
    /// `i - 1`, wrapping.
    WaveRor,
    /// `i ^ 15`.
    RowMirror,
    /// `i ^ 7`.
    RowHalfMirror,
    /// The last lane of the row before.
    RowBcast15,
    /// Lane 31, for lanes 32 to 63.
    RowBcast31,
    /// Lane `n` of its row, which CDNA calls `row_newbcast`.
    RowShare(u8),
    /// `i ^ n`.
    RowXmask(u8),
    /// DPP8: within each eight lanes, by three bits for each.
    Lanes8(u32),
}

/// Each lane reads itself.
impl Default for DppPattern {
    fn default() -> Self {
        Self::QuadPerm(0b11_10_01_00)
    }
}

impl DppPattern {
    /// The `dpp_ctrl` field; DPP8 has none.
    pub(super) fn control(self) -> Option<u32> {
        (0..0x200).find(|&control| Self::from_control(control) == Some(self))
    }

    /// The pattern that a `dpp_ctrl` field selects.
    pub fn from_control(control: u32) -> Option<Self> {
        let count = (control & 0xf) as u8;
        Some(match control {
            0x000..=0x0ff => Self::QuadPerm(control as u8),
            0x101..=0x10f => Self::RowShl(count),
            0x111..=0x11f => Self::RowShr(count),
            0x121..=0x12f => Self::RowRor(count),
            0x130 => Self::WaveShl,
            0x134 => Self::WaveRol,
            0x138 => Self::WaveShr,
            0x13c => Self::WaveRor,
            0x140 => Self::RowMirror,
            0x141 => Self::RowHalfMirror,
            0x142 => Self::RowBcast15,
            0x143 => Self::RowBcast31,
            0x150..=0x15f => Self::RowShare(count),
            0x160..=0x16f => Self::RowXmask(count),
            _ => return None,
        })
    }
}

/// The controls of an export. A channel that is not exported has no source.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Export {
    /// Where the values go.
    pub target: ExportTarget,
    /// One bit for each channel that is exported.
    pub enabled: u8,
    /// The first source holds channels 0 and 1 as halves, and the second 2 and 3.
    pub compressed: bool,
    /// This is the last export of its kind.
    pub done: bool,
    /// EXEC says which pixels are alive.
    pub valid_mask: bool,
    /// M0 says which row of a mesh shader's output it writes, from gfx11.
    pub row: bool,
}

impl Export {
    /// Whether the source with this index holds a channel that is exported.
    pub fn reads(&self, index: usize) -> bool {
        let channels = if self.compressed { 0b11 << (2 * index) } else { 1 << index };
        u32::from(self.enabled) & channels != 0
    }
}

/// Where an export goes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum ExportTarget {
    /// A colour target.
    Mrt(u8),
    /// Depth.
    MrtZ,
    /// Nowhere.
    #[default]
    Null,
    /// A position.
    Position(u8),
    /// A primitive's connectivity.
    Primitive,
    /// One of the two colours that are blended, from gfx11.
    DualSource(u8),
    /// A parameter for the pixel shader.
    Param(u8),
}

impl ExportTarget {
    /// Every target, with its `tgt` field.
    pub(super) fn all() -> impl Iterator<Item = (u32, Self)> {
        (0..64).filter_map(|code| Some((code, Self::from_code(code)?)))
    }

    /// The target that a `tgt` field selects.
    pub fn from_code(code: u32) -> Option<Self> {
        Some(match u8::try_from(code).ok()? {
            code @ 0..=7 => Self::Mrt(code),
            8 => Self::MrtZ,
            9 => Self::Null,
            code @ 12..=16 => Self::Position(code - 12),
            20 => Self::Primitive,
            code @ 21..=22 => Self::DualSource(code - 21),
            code @ 32..=63 => Self::Param(code - 32),
            _ => return None,
        })
    }
}

/// The assembler's name.
impl fmt::Display for ExportTarget {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Mrt(index) => write!(f, "mrt{index}"),
            Self::MrtZ => f.write_str("mrtz"),
            Self::Null => f.write_str("null"),
            Self::Position(index) => write!(f, "pos{index}"),
            Self::Primitive => f.write_str("prim"),
            Self::DualSource(index) => write!(f, "dual_src_blend{index}"),
            Self::Param(index) => write!(f, "param{index}"),
        }
    }
}

/// The input of a pixel shader that an interpolation reads.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Interpolation {
    /// The attribute's number.
    pub attribute: u8,
    /// Its channel, 0 to 3.
    pub channel: u8,
    /// Whether a half-precision interpolation takes the channel's high half.
    pub high: bool,
}

/// The controls of an image instruction. Its data register is the instruction's `dst`.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Image {
    /// The sampler descriptor, if the operation samples.
    pub sampler: Operand,
    /// One bit for each component that is transferred.
    pub dmask: u8,
    /// gfx10's `dim` field.
    pub dimensions: u8,
    /// The one-bit controls.
    pub flags: ImageFlags,
    /// The first register of each part of the address after the first, if it is scattered.
    pub scattered: Vec<u32>,
}

bitflags! {
    /// The one-bit controls of an image instruction.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
    pub struct ImageFlags: u8 {
        /// Coordinates are not normalised.
        const UNORM = 1 << 0;
        /// The descriptor has 128 bits.
        const R128 = 1 << 1;
        /// Coordinates have 16 bits.
        const A16 = 1 << 2;
        /// A status word follows the data.
        const TFE = 1 << 3;
        /// Level-of-detail warnings are enabled.
        const LWE = 1 << 4;
        /// gfx6's array flag.
        const DA = 1 << 5;
        /// Components have 16 bits.
        const D16 = 1 << 6;
    }
}
