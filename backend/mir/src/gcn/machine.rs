//! The opcodes that are rows of the instruction table, and how MIR spells them.

use std::fmt;

use bitflags::bitflags;
use wavesim_isa::gcn::{Access, Flags, Form, MatrixKind, Op, Space, Unit};

use super::image::Variant;

/// An operation in one of its forms, as one of LLVM's opcodes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Machine {
    /// The row of the table.
    pub op: Op,
    /// Its encoding or buffer addressing mode.
    pub form: Form,
    /// The rest of the name.
    pub tags: Tags,
}

bitflags! {
    /// The suffixes that LLVM adds to a name, besides that of the form.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
    pub struct Tags: u32 {
        /// A scalar load has a constant offset.
        const IMM = 1 << 0;
        /// A scalar load has an offset in a register.
        const SGPR = 1 << 1;
        /// A global access has a scalar base; a scratch access has only that.
        const SADDR = 1 << 2;
        /// A scratch access has a scalar and a vector address.
        const SVS = 1 << 3;
        /// A scratch access has no address register.
        const ST = 1 << 4;
        /// It counts as a terminator, so that nothing is put after it.
        const TERM = 1 << 5;
        /// A `ds` instruction does not read M0; a 16-bit one has `op_sel`.
        const GFX9 = 1 << 6;
        /// A `v_cmpx` writes only EXEC.
        const NOSDST = 1 << 7;
        /// The last export of its kind.
        const DONE = 1 << 8;
        /// The jump is a function's return.
        const RETURN = 1 << 9;
        /// A wait that may be dropped if nothing is outstanding.
        const SOFT = 1 << 10;
        /// The name is the row's alias.
        const ALIAS = 1 << 11;
        /// 16-bit operands are halves of registers. In LLVM 19 most still are not.
        const TRUE16 = 1 << 12;
        /// 16-bit operands are whole registers.
        const FAKE16 = 1 << 13;
        /// It has `op_sel`.
        const OPSEL = 1 << 14;
        /// A DPP form with VOP3's operands.
        const VOP3 = 1 << 15;
        /// The result may not overlap the address.
        const EARLY_CLOBBER = 1 << 16;
        /// A matrix product of gfx12 is for 64 lanes. Other opcodes give this bit another meaning.
        const WAVE64 = 1 << 17;
        /// A conversion of gfx12 names its byte by number. The same holds for this bit.
        const BYTE_SELECT = 1 << 18;
        /// The others only choose among encodings and register classes.
        const OTHER = !0 << 17;
    }
}

/// One step of a name after its base.
#[derive(Clone, Copy)]
enum Suffix {
    Tag(&'static str, Tags),
    Form,
    /// An atomic's `_RTN`.
    Returns,
}

const fn other(text: &'static str, index: u32) -> Suffix {
    Suffix::Tag(text, other_tag(index))
}

const fn other_tag(index: u32) -> Tags {
    Tags::from_bits_retain(1 << (Tags::OTHER.bits().trailing_zeros() + index))
}

/// The suffixes in the order in which they stand.
const SUFFIXES: [Suffix; 31] = [
    other("_VBUFFER", 0),
    Suffix::Tag("_gfx9", Tags::GFX9),
    other("_gfx11", 1),
    other("_gfx1250", 12),
    other("_pseudo", 2),
    Suffix::Tag("_opsel", Tags::OPSEL),
    Suffix::Tag("_SADDR", Tags::SADDR),
    Suffix::Tag("_SVS", Tags::SVS),
    Suffix::Tag("_ST", Tags::ST),
    Suffix::Tag("_t16", Tags::TRUE16),
    Suffix::Tag("_fake16", Tags::FAKE16),
    Suffix::Tag("_nosdst", Tags::NOSDST),
    Suffix::Tag("_e64", Tags::VOP3),
    Suffix::Form,
    Suffix::Returns,
    Suffix::Tag("_SGPR", Tags::SGPR),
    Suffix::Tag("_IMM", Tags::IMM),
    Suffix::Tag("_DONE", Tags::DONE),
    Suffix::Tag("_ec", Tags::EARLY_CLOBBER),
    Suffix::Tag("_term", Tags::TERM),
    Suffix::Tag("_soft", Tags::SOFT),
    Suffix::Tag("_return", Tags::RETURN),
    other("_gfx", 3),
    other("_ci", 4),
    other("_exact", 5),
    other("_agpr", 6),
    other("_mode", 7),
    other("_const", 8),
    other("_sideeffects", 9),
    other("_16bank", 10),
    other("_pad_s_nop", 11),
];

/// gfx11 names the size of the wavefront last, and gfx12 first.
const MATRIX_SUFFIXES: [Suffix; 16] = [
    other("_TIED", 1),
    other("_f8", 2),
    other("_f6", 3),
    other("_f4", 4),
    other("_f8", 5),
    other("_f6", 6),
    other("_f4", 7),
    other("_mac", 13),
    other("_vgprcd", 14),
    other("_w32", 8),
    Suffix::Tag("_w64", Tags::WAVE64),
    other("_twoaddr", 9),
    other("_threeaddr", 10),
    other("_w32", GFX11_WAVES[0]),
    other("_w64", GFX11_WAVES[1]),
    Suffix::Form,
];
const GFX11_WAVES: [u32; 2] = [11, 12];

const TRANSPOSING_SUFFIXES: [Suffix; 3] =
    [other("_w32", 1), other("_w64", 2), Suffix::Tag("_SADDR", Tags::SADDR)];
const RANDOM_SUFFIXES: [Suffix; 2] = [Suffix::Tag("_gfx12", Tags::BYTE_SELECT), Suffix::Form];

/// The suffixes of the opcodes whose names start as `name` does.
fn suffixes(name: &str) -> &'static [Suffix] {
    let starts = |prefixes: &[&str]| prefixes.iter().any(|prefix| name.starts_with(prefix));
    match () {
        () if starts(&["V_MFMA", "V_SMFMAC", "V_WMMA", "V_SWMMAC"]) => &MATRIX_SUFFIXES,
        () if starts(&["GLOBAL_LOAD_TR"]) => &TRANSPOSING_SUFFIXES,
        () if starts(&["V_CVT_SR"]) => &RANDOM_SUFFIXES,
        () => &SUFFIXES,
    }
}

const FORMS: [(&str, Form); 9] = [
    ("_e32", Form::E32),
    ("_e64", Form::E64),
    ("_sdwa", Form::Sdwa),
    ("_dpp", Form::Dpp),
    ("_OFFSET", Form::Offset),
    ("_OFFEN", Form::Offen),
    ("_IDXEN", Form::Idxen),
    ("_BOTHEN", Form::Bothen),
    ("_ADDR64", Form::Addr64),
];

const RETURNS: &str = "_RTN";

impl Machine {
    /// The operation in this form, with no tags.
    pub const fn new(op: Op, form: Form) -> Self {
        Self { op, form, tags: Tags::empty() }
    }

    /// The same opcode with more tags.
    pub const fn with(self, tags: Tags) -> Self {
        Self { tags: self.tags.union(tags), ..self }
    }

    /// The opcode that MIR spells so.
    pub fn from_name(name: &str) -> Option<Self> {
        if name.starts_with("IMAGE_") {
            return Variant::parse(name);
        }
        let (base, form, tags) = match Op::named(name) {
            Some(_) => (name.into(), Form::Plain, Tags::empty()),
            None => split(name),
        };
        let mut op = Op::named(&base)?;
        if matches!(op, Op::Matrix(_))
            && GFX11_WAVES.iter().any(|&index| tags.contains(other_tag(index)))
        {
            let is_of_gfx11 = |op: &Op| matches!(op, Op::Matrix(op) if op.shape().kind == MatrixKind::ReplicatedWmma);
            op = Op::all().filter(is_of_gfx11).find(|op| op.to_string() == base)?;
        }
        let mut machine = Self { op, form, tags };
        machine.tags.set(Tags::ALIAS, op.alias().is_some_and(|alias| alias == base));
        machine.is_well_formed().then_some(machine)
    }

    /// Whether the form and the addressing tags suit the operation.
    fn is_well_formed(self) -> bool {
        use Form::*;
        let form_fits = match Self::from(self.op).form {
            E64 if matches!(self.op, Op::Matrix(_)) => self.form == E64,
            E64 => matches!(self.form, E32 | E64 | Sdwa | Dpp),
            Offset => matches!(self.form, Offset | Offen | Idxen | Bothen | Addr64),
            _ => self.form == Plain,
        };
        let scalar = self.tags.intersects(Tags::IMM | Tags::SGPR);
        let flat = self.tags & (Tags::SADDR | Tags::SVS | Tags::ST);
        let address_fits = match self.op {
            op if !has_layout(op) || self.is_unknown_extension() => false,
            Op::GLOBAL_LOAD_TR_B64 | Op::GLOBAL_LOAD_TR_B128 => true,
            Op::Memory(Space::Scalar | Space::ScalarBuffer, _) => scalar && flat.is_empty(),
            Op::Memory(Space::Global | Space::Flat, _) => !scalar && Tags::SADDR.contains(flat),
            Op::Memory(Space::Scratch, _) => !scalar && flat.bits().count_ones() <= 1,
            _ => !scalar && flat.is_empty(),
        };
        form_fits && address_fits
    }
}

/// Some operations are known only as machine code. In MIR they are unknown opcodes, which load and
/// print.
pub(super) fn has_layout(op: Op) -> bool {
    !op.row().has(Flags::CODE_ONLY)
}

/// Takes the suffixes off a name. An atomic's `_RTN` stays with its base.
fn split(mut name: &str) -> (std::borrow::Cow<'_, str>, Form, Tags) {
    let (mut form, mut tags, mut returns) = (Form::Plain, Tags::empty(), false);
    let suffixes = suffixes(name);
    let mut take = |text: &str| name.strip_suffix(text).map(|rest| name = rest).is_some();
    for suffix in suffixes.iter().rev() {
        match *suffix {
            Suffix::Tag(text, tag) => tags.set(tag, take(text)),
            Suffix::Form => form = FORMS.iter().find(|row| take(row.0)).map_or(form, |row| row.1),
            Suffix::Returns => returns = take(RETURNS),
        }
    }
    (if returns { format!("{name}{RETURNS}").into() } else { name.into() }, form, tags)
}

/// The most general form: VOP3 for vector arithmetic, and for memory the one with the
/// fewest address registers.
impl From<Op> for Machine {
    fn from(op: Op) -> Self {
        let row = op.row();
        match op {
            Op::Matrix(matrix) if matrix.shape().is_cdna() => Self::new(op, Form::E64),
            // Only the suffix tells it from gfx12's product of the same name.
            Op::Matrix(matrix) if matrix.shape().kind == MatrixKind::ReplicatedWmma => {
                Self::new(op, Form::Plain).with(other_tag(GFX11_WAVES[0]))
            }
            Op::Memory(Space::Buffer, _) => Self::new(op, Form::Offset),
            Op::Memory(Space::Scalar | Space::ScalarBuffer, _) => {
                Self::new(op, Form::Plain).with(Tags::IMM)
            }
            _ if row.unit() == Unit::Valu && !row.has(Flags::ONE_FORM | Flags::PACKED) => {
                Self::new(op, Form::E64)
            }
            _ => Self::new(op, Form::Plain),
        }
    }
}

impl fmt::Display for Machine {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(variant) = Variant::of(*self) {
            return variant.fmt(f);
        }
        let alias = self.tags.contains(Tags::ALIAS).then(|| self.op.alias()).flatten();
        let name = alias.unwrap_or_else(|| self.op.to_string());
        let atomic = matches!(self.op, Op::Memory(_, Access::Atomic(_)));
        let base = name.strip_suffix(RETURNS).filter(|_| atomic);
        f.write_str(base.unwrap_or(&name))?;
        suffixes(&name).iter().try_for_each(|suffix| match *suffix {
            Suffix::Tag(text, tag) if self.tags.contains(tag) => f.write_str(text),
            Suffix::Form => {
                f.write_str(FORMS.iter().find(|row| row.1 == self.form).map_or("", |row| row.0))
            }
            Suffix::Returns if base.is_some() => f.write_str(RETURNS),
            _ => Ok(()),
        })
    }
}
