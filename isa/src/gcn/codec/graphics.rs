//! The fields of interpolations, image instructions and exports.

use super::coder::{Accepts, Coder, Place, Result, bit, bits};
use super::memory::{BYTES, cache_policy, data_file, tuple, vector};
use super::vector::{
    WIDE_SOURCES, clamp_and_scale, explicit_sources, op_sel, result, result_half, sign_modifiers,
};
use crate::gcn::dialect::{CacheNames, Exports};
use crate::gcn::{
    Controls, Export, ExportTarget, Flags, Format, Image, ImageFlags, ImageOp, Inst, Interpolation,
    Modifiers, Op, Operand, Type,
};

fn attribute(c: &mut Coder, input: &mut Interpolation, number: Place, channel: Place) -> Result {
    const LAST_ATTRIBUTE: u8 = 32;
    let attribute = c.byte("attribute", number, &mut input.attribute)?;
    c.require("attribute", attribute <= LAST_ATTRIBUTE)?;
    c.byte("channel", channel, &mut input.channel).map(drop)
}

/// The half-precision interpolations are VOP3, with the attribute for a first source.
pub(super) fn interpolate_half(c: &mut Coder, inst: &mut Inst) -> Result {
    result(c, bits(7, 0), inst)?;
    if let Controls::Interpolation(input) = &mut inst.controls {
        attribute(c, input, bits(37, 32), bits(39, 38))?;
        c.boolean(40, &mut input.high)?;
    }
    for (index, ty, source) in explicit_sources(c, &mut inst.src) {
        let place = WIDE_SOURCES[index + 1];
        c.operand("source", place, &mut source.operand, ty, Accepts::VectorSource)?;
        sign_modifiers(c, index as u32 + 1, ty, source)?;
    }
    match c.row.dst {
        Some(Type::F16) => c.boolean(15, &mut inst.output.clamp).map(drop),
        _ => clamp_and_scale(c, &mut inst.output),
    }
}

pub(super) fn vintrp(c: &mut Coder, inst: &mut Inst) -> Result {
    result(c, bits(25, 18), inst)?;
    if let Controls::Interpolation(input) = &mut inst.controls {
        attribute(c, input, bits(15, 10), bits(9, 8))?;
    }
    match c.row.src[0] {
        Some(ty) => vector(c, "source", bits(7, 0), &mut inst.src[0].operand, Some(ty)).map(drop),
        None => c.choice("parameter", bits(1, 0), &mut inst.immediate, &[0, 1, 2]).map(drop),
    }
}

/// The immediate is `wait_exp`.
pub(super) fn vinterp(c: &mut Coder, inst: &mut Inst) -> Result {
    result(c, bits(7, 0), inst)?;
    for (index, ty, source) in explicit_sources(c, &mut inst.src) {
        c.operand("source", WIDE_SOURCES[index], &mut source.operand, ty, Accepts::VectorSource)?;
        c.flag(61 + index as u32, &mut source.modifiers, Modifiers::NEG)?;
        if ty.is_16_bit() {
            op_sel(c, 11 + index as u32, &mut source.select)?;
        }
    }
    if c.row.dst == Some(Type::F16) {
        result_half(c, &mut inst.output)?;
    }
    c.boolean(15, &mut inst.output.clamp)?;
    c.unsigned("wait_exp", bits(10, 8), &mut inst.immediate, 1)
}

/// The immediate holds `wait_vdst`, and above it gfx12's `wait_vm_vsrc`.
pub(super) fn ldsdir(c: &mut Coder, inst: &mut Inst) -> Result {
    result(c, bits(7, 0), inst)?;
    if let (Op::LDS_PARAM_LOAD, Controls::Interpolation(input)) = (inst.op, &mut inst.controls) {
        attribute(c, input, bits(15, 10), bits(9, 8))?;
    }
    let waits_for_sources = c.codec.dialect.cache_names == CacheNames::TemporalHint;
    let place = bits(19, 16) | if waits_for_sources { bit(23) } else { 0 };
    c.unsigned("wait", place, &mut inst.immediate, 1)
}

/// MIMG, VIMAGE and VSAMPLE.
pub(super) fn image(c: &mut Coder, format: Format, inst: &mut Inst) -> Result {
    let dialect = c.codec.dialect;
    if !matches!(inst.op, Op::Image(op) if op.traces_rays()) {
        cache_policy(c, inst, dialect.images.cache)?;
    }
    let (Op::Image(op), Controls::Image(image)) = (inst.op, &mut inst.controls) else {
        return c.require("control", false);
    };
    // Writing takes the controls out of the instruction, and reading puts them in.
    let written = Image::clone(image);
    image_controls(c, format, op, image)?;
    let controls = if c.is_reading() { &**image } else { &written };
    let data = tuple(op.data_dwords(controls, dialect)).unwrap_or(Type::U32);
    let (dwords, groups) =
        (op.address_dwords(controls, dialect), op.address_groups(controls, dialect));

    let accepts = data_file(c, bit(16), [inst.dst])?;
    c.operand("data", dialect.buffers.data, &mut inst.dst, data, accepts)?;
    let (base, resource) = (&mut inst.address.base, Type::Dwords(op.resource_dwords()));
    c.operand("descriptor", dialect.buffers.descriptor, base, resource, Accepts::Aligned(4))?;
    if op.has_sampler() {
        let (place, ty) = (dialect.images.sampler, Type::Dwords(4));
        c.operand("sampler", place, &mut image.sampler, ty, Accepts::Aligned(4))?;
    }
    let is_scattered = scattered_addresses(c, format, &mut image.scattered, &groups[1..])?;
    let ty = tuple(if is_scattered { groups[0] } else { dwords });
    vector(c, "address", dialect.buffers.address, &mut inst.address.vector, ty).map(drop)
}

fn image_controls(c: &mut Coder, format: Format, op: ImageOp, image: &mut Image) -> Result {
    let fields = &c.codec.dialect.images;
    let own_flags: &[(u32, ImageFlags)] = match format {
        Format::Vimage => &[(55, ImageFlags::TFE)],
        Format::Vsample => &[(3, ImageFlags::TFE), (13, ImageFlags::UNORM), (40, ImageFlags::LWE)],
        _ => &[],
    };
    for &(index, flag) in fields.flags.iter().chain(own_flags) {
        match flag {
            ImageFlags::UNORM | ImageFlags::R128 if op.traces_rays() => c.ignored(bit(index), 1)?,
            _ if op.traces_rays() && !(flag == ImageFlags::A16 && op.has_narrow_rays()) => {}
            ImageFlags::TFE if c.row.has(Flags::STORES) => {}
            ImageFlags::D16 if !op.takes_d16() => {}
            _ => c.flag(index, &mut image.flags, flag)?,
        }
    }
    if op.traces_rays() {
        return c.ignored(fields.dmask, ImageOp::RAY_DMASK.into());
    }
    let dmask = c.byte("dmask", fields.dmask, &mut image.dmask)?;
    c.require("dmask", op.takes_dmask(dmask))?;
    let dimensions = c.byte("dim", fields.dimensions, &mut image.dimensions)?;
    c.require("dim", fields.dimensions == 0 || op.takes_dimensions(dimensions))
}

/// The first register of each of the `groups` of an address after the first. Returns whether the
/// address is scattered.
fn scattered_addresses(
    c: &mut Coder,
    format: Format,
    registers: &mut Vec<u32>,
    groups: &[u32],
) -> Result<bool> {
    const FIELDS: [Place; 4] = [bits(79, 72), bits(87, 80), bits(95, 88), bits(63, 56)];
    c.require("address", registers.iter().all(|&register| register < 256))?;
    let mut named: Vec<u8> = registers.drain(..).map(|register| register as u8).collect();
    if format == Format::Mimg {
        let place = c.codec.dialect.images.extra_words;
        let words = c.number("address", place, named.len().div_ceil(4) as u32)? as usize;
        if words == 0 {
            return Ok(false);
        }
        c.require("address", words == groups.len().div_ceil(4))?;
    }
    c.require("address", c.is_reading() || named.len() == groups.len())?;
    named.resize(groups.len().next_multiple_of(4), 0);
    if format == Format::Mimg {
        for (index, bytes) in named.as_chunks_mut().0.iter_mut().enumerate() {
            *bytes = c.extra_word(index, u32::from_le_bytes(*bytes))?.to_le_bytes();
        }
    } else {
        for (register, place) in named.iter_mut().zip(FIELDS).take(groups.len()) {
            *register = c.number("address", place, (*register).into())? as u8;
        }
    }
    named.truncate(groups.len());
    let fit = named.iter().zip(groups).all(|(&first, dwords)| u32::from(first) + dwords <= 256);
    c.require("address", fit)?;
    if c.is_reading() {
        *registers = named.into_iter().map(u32::from).collect();
    }
    Ok(true)
}

pub(super) fn exp(c: &mut Coder, inst: &mut Inst) -> Result {
    let Controls::Export(export) = &mut inst.controls else { return c.require("control", false) };
    let code = |wanted| ExportTarget::all().find(|row| row.1 == wanted).map(|row| row.0);
    let target =
        c.field("target", bits(9, 4), &mut export.target, code, ExportTarget::from_code)?;
    let exports = c.codec.dialect.exports;
    let exists = match target {
        ExportTarget::Position(4) | ExportTarget::Primitive => exports != Exports::Parameters,
        ExportTarget::Null | ExportTarget::Param(_) => exports != Exports::Rows,
        ExportTarget::DualSource(_) => exports == Exports::Rows,
        _ => true,
    };
    c.require("target", exists)?;
    c.boolean(11, &mut export.done)?;
    let enabled = c.byte("channels", bits(3, 0), &mut export.enabled)?;
    let mut channels = Export { enabled, ..Export::default() };
    if exports == Exports::Rows {
        c.boolean(13, &mut export.row)?;
    } else {
        c.boolean(12, &mut export.valid_mask)?;
        channels.compressed = c.boolean(10, &mut export.compressed)?;
    }
    for (index, (source, place)) in inst.src.iter_mut().zip(BYTES).enumerate() {
        let register: &mut Operand = &mut source.operand;
        match channels.reads(index) {
            true => vector(c, "source", place, register, Some(Type::U32)).map(drop)?,
            false => c.ignored(place, 0)?,
        }
    }
    Ok(())
}
