//! What the first word says: the format, the opcode, and from them the operation and form.

use std::sync::LazyLock;

use rustc_hash::FxHashMap;

use super::CodecError;
use super::coder::{Coder, Place, Result, bit, bits, gather};
use super::{memory, vector};
use crate::gcn::table::Column;
use crate::gcn::{Access, Atomic, Encoding, Flags, Form, Format, Op, Space};

/// The bits that mark a format, and where its opcode is.
struct Header {
    format: Format,
    marker_place: Place,
    marker: u32,
    opcode: Place,
    words: usize,
}

/// A format that is marked by the word's top bits, written here in binary.
const fn marked(format: Format, top: &str, opcode: Place, words: usize) -> Header {
    let Ok(marker) = u32::from_str_radix(top, 2) else { panic!("not a binary number") };
    Header { format, marker_place: bits(31, 32 - top.len() as u32), marker, opcode, words }
}

/// The flat formats share their top bits, and differ in two more.
const fn segment(format: Format, segment: u32) -> Header {
    let flat = marked(format, "110111", bits(24, 18), 2);
    let marker_place = flat.marker_place | bits(15, 14);
    Header { marker_place, marker: flat.marker << 2 | segment, ..flat }
}

/// The formats of both generations. A marker comes before any that is its prefix.
const COMMON: [Header; 14] = [
    marked(Format::Vop1, "0111111", bits(16, 9), 1),
    marked(Format::Vopc, "0111110", bits(24, 17), 1),
    marked(Format::Vop2, "0", bits(30, 25), 1),
    marked(Format::Sop1, "101111101", bits(15, 8), 1),
    marked(Format::Sopc, "101111110", bits(22, 16), 1),
    marked(Format::Sopp, "101111111", bits(22, 16), 1),
    marked(Format::Sopk, "1011", bits(27, 23), 1),
    marked(Format::Sop2, "10", bits(29, 23), 1),
    marked(Format::Vintrp, "110010", bits(17, 16), 1),
    marked(Format::Ds, "110110", bits(25, 18), 2),
    marked(Format::Mubuf, "111000", bits(25, 18), 2),
    marked(Format::Mtbuf, "111010", bits(18, 16), 2),
    marked(Format::Mimg, "111100", bits(24, 18), 2),
    marked(Format::Exp, "111110", 0, 2),
];

const GFX6: &[Header] = &[
    marked(Format::Smem, "11000", bits(26, 22), 1),
    marked(Format::Vop3, "110100", bits(25, 17), 2),
];

const GFX10: &[Header] = &[
    marked(Format::Smem, "111101", bits(25, 18), 2),
    marked(Format::Vop3, "110101", bits(25, 16), 2),
    marked(Format::Vop3p, "110011000", bits(22, 16), 2),
    segment(Format::Flat, 0),
    segment(Format::Scratch, 1),
    segment(Format::Global, 2),
];

fn headers(column: Column) -> impl Iterator<Item = &'static Header> {
    COMMON.iter().chain(if column == Column::Gfx6 { GFX6 } else { GFX10 })
}

fn header_of(column: Column, format: Format) -> &'static Header {
    let header = headers(column).find(|header| header.format == format);
    header.expect("the table gives a generation only formats that it has")
}

/// The words of an instruction, before any literal or extra address.
pub(super) fn length(column: Column, encoding: Encoding, form: Form) -> usize {
    header_of(column, encoding.format).words + usize::from(matches!(form, Form::Sdwa | Form::Dpp))
}

/// The marker and the opcode.
pub(super) fn header(c: &mut Coder, encoding: Encoding) -> Result {
    let header = header_of(c.codec.column, encoding.format);
    c.fixed("format", header.marker_place, header.marker)?;
    c.fixed("opcode", header.opcode, encoding.opcode.into())
}

/// The VOP3 encoding of a vector operation.
pub(super) fn promote(Encoding { format, opcode }: Encoding) -> Encoding {
    let first = match format {
        Format::Vop2 => 0x100,
        Format::Vop1 => 0x180,
        _ => 0,
    };
    Encoding { format: Format::Vop3, opcode: first + opcode }
}

fn is_short(format: Format) -> bool {
    matches!(format, Format::Vop1 | Format::Vop2 | Format::Vopc)
}

static OPERATIONS: LazyLock<FxHashMap<(Column, Encoding), Op>> = LazyLock::new(|| {
    let mut operations = FxHashMap::default();
    for op in Op::all() {
        for column in [Column::Gfx6, Column::Gfx10] {
            let Some(encoding) = op.encoding_in(column) else { continue };
            operations.insert((column, encoding), op);
            if is_short(encoding.format) && !op.row().has(Flags::ONE_FORM) {
                operations.insert((column, promote(encoding)), op);
            }
        }
    }
    operations
});

/// The operation and form of the instruction that `words` starts with.
pub(super) fn identify(column: Column, words: &[u32]) -> Result<(Op, Form)> {
    let &first = words.first().ok_or(CodecError::Truncated)?;
    let word = u64::from(first);
    let found = headers(column)
        .find(|header| gather(word, header.marker_place) == header.marker)
        .and_then(|&Header { format, opcode, .. }| {
            let encoding = Encoding { format, opcode: gather(word, opcode) as u16 };
            Some((format, *OPERATIONS.get(&(column, encoding))?))
        });
    let (format, mut op) = found.ok_or(CodecError::UnknownOpcode(first))?;
    if let Op::Memory(space, Access::Atomic(atomic)) = op
        && space != Space::Lds
    {
        let returns = word & bit(memory::glc_bit(space)) != 0;
        op = Op::Memory(space, Access::Atomic(Atomic { returns, ..atomic }));
    }
    let form = match format {
        _ if op.row().has(Flags::ONE_FORM) => Form::Plain,
        _ if is_short(format) => vector::short_form(word),
        Format::Vop3 => Form::E64,
        Format::Mubuf | Format::Mtbuf if matches!(op, Op::Memory(..)) => {
            memory::buffer_form(column, word)
        }
        _ => Form::Plain,
    };
    Ok((op, form))
}
