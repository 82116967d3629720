//! The bit fields of every format, each stated once.
//!
//! A layout shows a [`Visitor`] each field of an instruction with its place. The encoder reads
//! the values, the decoder sets them, and listings do both for the fields that they write as
//! `name=value`. A layout may branch on a field that it has already shown.

use super::values::InGeneration;
use crate::chip::R600Generation::{self, Cayman, Evergreen, R600, R700};
use crate::r600::field::Field;
use crate::r600::{
    AluExtension, AluInst, CfInst, CfOperands, Export, FetchInst, FetchOperands, Flow, Gpr, Kcache,
    KcacheMode, Payload, Source, Swizzle, TextureFetch, VertexFetch, Write,
};

/// Where a field lies among the bits of an instruction, counted from bit 0 of its first word.
#[derive(Clone, Copy)]
pub(in crate::r600) enum Place {
    Run {
        low: u8,
        width: u8,
    },
    /// These bits, least significant first.
    Scattered(&'static [u8]),
}

/// The place of a field that the format or generation lacks, and which must therefore be zero.
const ABSENT: Place = Place::Run { low: 0, width: 0 };

pub(super) const fn bits(word: u8, high: u8, low: u8) -> Place {
    Place::Run { low: 32 * word + low, width: high - low + 1 }
}

pub(super) const fn bit(word: u8, position: u8) -> Place {
    bits(word, position, position)
}

impl Place {
    pub(super) fn width(self) -> usize {
        match self {
            Self::Run { width, .. } => width.into(),
            Self::Scattered(positions) => positions.len(),
        }
    }

    pub(super) fn extract(self, inst: u128) -> u32 {
        match self {
            Self::Run { low, width } => ((inst >> low) & ((1 << width) - 1)) as u32,
            Self::Scattered(positions) => {
                positions.iter().rev().fold(0, |value, at| value << 1 | (inst >> at & 1) as u32)
            }
        }
    }

    /// The bits that hold `value`, which must fit.
    pub(super) fn deposit(self, value: u32) -> u128 {
        match self {
            Self::Run { low, .. } => u128::from(value) << low,
            Self::Scattered(positions) => {
                positions.iter().zip(0..).map(|(at, i)| u128::from(value >> i & 1) << at).sum()
            }
        }
    }

    fn only_if(self, present: bool) -> Self {
        if present { self } else { ABSENT }
    }
}

/// How a listing writes a field.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(in crate::r600) enum Role {
    /// As part of an operand.
    Operand,
    /// As `name=value`, unless it has its default.
    Option,
}

/// A field of a format.
#[derive(Clone, Copy)]
pub(in crate::r600) struct Spec {
    pub name: &'static str,
    pub role: Role,
    pub place: Place,
    /// The value that a field of zeros stands for: 1 for counts.
    pub least: u32,
}

/// What a layout shows its fields to.
pub(in crate::r600) trait Visitor {
    fn generation(&self) -> R600Generation;

    fn visit<F: Field>(&mut self, spec: Spec, value: &mut F);

    fn operand(&mut self, name: &'static str, place: Place, value: &mut impl Field) {
        self.visit(Spec { name, role: Role::Operand, place, least: 0 }, value);
    }

    fn option(&mut self, name: &'static str, place: Place, value: &mut impl Field) {
        self.visit(Spec { name, role: Role::Option, place, least: 0 }, value);
    }

    fn count(&mut self, name: &'static str, place: Place, value: &mut u8) {
        self.visit(Spec { name, role: Role::Option, place, least: 1 }, value);
    }
}

/// An instruction with a layout. The opcode, which chooses the layout, is not among the fields.
pub(in crate::r600) trait Layout {
    fn fields(&mut self, v: &mut impl Visitor);
}

impl Layout for AluInst {
    fn fields(&mut self, v: &mut impl Visitor) {
        let (lds, op3) = (self.op.is_lds(), self.op.is_op3());
        let op2 = !lds && !op3;
        for (index, source) in (0..).zip(&mut self.src[..self.op.source_count()]) {
            let (word, low) = [(0, 0), (0, 13), (1, 0)][usize::from(index)];
            source_fields(source, word, low, v);
            v.operand("negation", bit(word, low + 12).only_if(!lds), &mut source.neg);
            v.operand("absolute value", bit(1, index).only_if(op2), &mut source.abs);
        }
        v.operand("destination channel", bits(1, 30, 29), &mut self.dest.chan);
        if lds {
            v.option(
                "lds_offset",
                Place::Scattered(&[59, 44, 60, 63, 12, 25]),
                &mut self.lds_offset,
            );
        } else {
            gpr_fields(&mut self.dest.gpr, 1, 21, v);
        }
        if op2 {
            v.operand("write mask", bit(1, 4), &mut self.dest.write);
        } else if op3 {
            let mut masked = !self.dest.write;
            v.operand("write mask", ABSENT, &mut masked);
            self.dest.write = !masked;
        }
        let omod = if v.generation() == R600 { bits(1, 7, 6) } else { bits(1, 6, 5) };
        v.option("omod", omod.only_if(op2), &mut self.omod);
        v.option("clamp", bit(1, 31).only_if(!lds), &mut self.clamp);
        v.option("update_exec", bit(1, 2).only_if(op2), &mut self.update_exec);
        v.option("update_pred", bit(1, 3).only_if(op2), &mut self.update_pred);
        v.option("pred", bits(0, 30, 29), &mut self.pred);
        v.option("index_mode", bits(0, 28, 26), &mut self.index_mode);
        v.option(BANK_SWIZZLE, bits(1, 20, 18), &mut self.bank_swizzle);
    }
}

/// The name of the one option whose default depends on the rest of the group.
pub(in crate::r600) const BANK_SWIZZLE: &str = "bank_swizzle";

fn source_fields(source: &mut Source, word: u8, low: u8, v: &mut impl Visitor) {
    let mut select = InGeneration(&mut source.select, v.generation());
    v.operand("source", bits(word, low + 8, low), &mut select);
    if source.select.is_indexable() {
        v.operand("relative source", bit(word, low + 9), &mut source.relative);
    }
    if source.select.has_channels() {
        v.operand("source channel", bits(word, low + 11, low + 10), &mut source.chan);
    }
}

fn gpr_fields(gpr: &mut Gpr, word: u8, low: u8, v: &mut impl Visitor) {
    v.operand("register", bits(word, low + 6, low), &mut gpr.index);
    v.operand("relative register", bit(word, low + 7), &mut gpr.relative);
}

fn swizzle_fields(swizzle: &mut Swizzle, word: u8, low: u8, v: &mut impl Visitor) {
    for (component, low) in swizzle.iter_mut().zip((low..).step_by(3)) {
        v.operand("swizzle", bits(word, low + 2, low), component);
    }
}

impl Layout for FetchInst {
    fn fields(&mut self, v: &mut impl Visitor) {
        let alt_const = match &mut self.operands {
            FetchOperands::Vertex(vertex) => {
                vertex_fields(vertex, v);
                bit(2, 20)
            }
            FetchOperands::Texture(texture) => {
                texture_fields(texture, v);
                bit(0, 24)
            }
            FetchOperands::Memory => return,
        };
        gpr_fields(&mut self.src, 0, 16, v);
        gpr_fields(&mut self.dest, 1, 0, v);
        swizzle_fields(&mut self.dest_swizzle, 1, 9, v);
        v.option("whole_quad", bit(0, 7), &mut self.whole_quad);
        v.option("alt_const", alt_const.only_if(v.generation() >= R700), &mut self.alt_const);
    }
}

fn vertex_fields(vertex: &mut VertexFetch, v: &mut impl Visitor) {
    let (indexed, mega) = (v.generation() >= Evergreen, v.generation() != Cayman);
    v.operand("source channel", bits(0, 25, 24), &mut vertex.src_chan);
    v.option("buffer", bits(0, 15, 8), &mut vertex.buffer);
    v.option("buffer_index", bits(2, 22, 21).only_if(indexed), &mut vertex.buffer_index);
    v.option("offset", bits(2, 15, 0), &mut vertex.offset);
    v.option("fetch_type", bits(0, 6, 5), &mut vertex.fetch_type);
    v.option("use_const_fields", bit(1, 21), &mut vertex.use_const_fields);
    v.option("format", bits(1, 27, 22), &mut vertex.format);
    v.option("number", bits(1, 29, 28), &mut vertex.number);
    v.option("signed", bit(1, 30), &mut vertex.signed);
    v.option("no_zero", bit(1, 31), &mut vertex.no_zero);
    v.option("endian", bits(2, 17, 16), &mut vertex.endian);
    v.option("no_stride", bit(2, 18), &mut vertex.no_stride);
    v.option("mega_fetch", bit(2, 19).only_if(mega), &mut vertex.mega_fetch);
    v.option("mega_fetch_count", bits(0, 31, 26).only_if(mega), &mut vertex.mega_fetch_count);
}

fn texture_fields(texture: &mut TextureFetch, v: &mut impl Visitor) {
    let evergreen = v.generation() >= Evergreen;
    swizzle_fields(&mut texture.src_swizzle, 2, 20, v);
    v.option("resource", bits(0, 15, 8), &mut texture.resource);
    v.option("resource_index", bits(0, 26, 25).only_if(evergreen), &mut texture.resource_index);
    v.option("sampler", bits(2, 19, 15), &mut texture.sampler);
    v.option("sampler_index", bits(0, 28, 27).only_if(evergreen), &mut texture.sampler_index);
    v.option("modifier", if evergreen { bits(0, 6, 5) } else { bit(0, 5) }, &mut texture.modifier);
    v.option("lod_bias", bits(1, 27, 21), &mut texture.lod_bias);
    v.option("normalized", bits(1, 31, 28), &mut texture.normalized);
    let [x, y, z] = &mut texture.offsets;
    v.option("offset_x", bits(2, 4, 0), x);
    v.option("offset_y", bits(2, 9, 5), y);
    v.option("offset_z", bits(2, 14, 10), z);
}

/// The length of a clause is not among the fields, as it is not stored apart from the clause.
impl Layout for CfInst {
    fn fields(&mut self, v: &mut impl Visitor) {
        let generation = v.generation();
        match &mut self.operands {
            CfOperands::Flow(flow) => flow_fields(flow, v),
            CfOperands::Fetch(clause) => {
                v.option(CLAUSE_ADDRESS, address_place(generation), &mut clause.address);
            }
            CfOperands::Alu(clause) => {
                v.option(CLAUSE_ADDRESS, bits(0, 21, 0), &mut clause.address);
                kcache_fields(&mut clause.kcache, v);
                v.option("alt_const", bit(1, 25), &mut clause.alt_const);
            }
            CfOperands::AluExtended(extension) => extension_fields(extension, v),
            CfOperands::Export(export) => export_fields(export, v),
            CfOperands::Memory(memory) => {
                v.option("base", bits(0, 12, 0), &mut memory.base);
                write_fields(&mut memory.write, v);
            }
            CfOperands::Rat(rat) => {
                v.operand(
                    "RAT operation",
                    bits(0, 9, 4),
                    &mut InGeneration(&mut rat.op, generation),
                );
                v.option("rat", bits(0, 3, 0), &mut rat.rat);
                v.option("rat_index", bits(0, 12, 11), &mut rat.rat_index);
                write_fields(&mut rat.write, v);
            }
        }
        let alu = matches!(self.operands, CfOperands::Alu(_) | CfOperands::AluExtended(_));
        // Cayman's branches lack both bits. On its exports and writes the end bit is reserved,
        // but LLVM sets it there, before a CF_END.
        let branch = matches!(self.operands, CfOperands::Flow(_) | CfOperands::Fetch(_));
        let reduced = branch && generation == Cayman;
        let end = bit(1, 21).only_if(!alu && !reduced);
        let valid_pixel = bit(1, if generation >= Evergreen { 20 } else { 22 }).only_if(!alu);
        v.option("valid_pixel_mode", valid_pixel, &mut self.valid_pixel_mode);
        v.option("whole_quad_mode", bit(1, 30).only_if(!reduced), &mut self.whole_quad_mode);
        v.option("barrier", bit(1, 31), &mut self.barrier);
        v.option("end_of_program", end, &mut self.end_of_program);
    }
}

const CLAUSE_ADDRESS: &str = "at";

fn address_place(generation: R600Generation) -> Place {
    if generation >= Evergreen { bits(0, 23, 0) } else { bits(0, 31, 0) }
}

fn flow_fields(flow: &mut Flow, v: &mut impl Visitor) {
    let evergreen = v.generation() >= Evergreen;
    v.operand("target", address_place(v.generation()), &mut flow.target.0);
    v.option("pop_count", bits(1, 2, 0), &mut flow.pop_count);
    v.option("cond", bits(1, 9, 8), &mut flow.cond);
    v.option("cf_const", bits(1, 7, 3), &mut flow.cf_const);
    v.option("count", if evergreen { bits(1, 15, 10) } else { bits(1, 18, 13) }, &mut flow.count);
    v.option("jumptable", bits(0, 26, 24).only_if(evergreen), &mut flow.jumptable);
}

fn kcache_fields(sets: &mut [Kcache; 2], v: &mut impl Visitor) {
    let places = [
        (bits(0, 31, 30), bits(0, 25, 22), bits(1, 9, 2)),
        (bits(1, 1, 0), bits(0, 29, 26), bits(1, 17, 10)),
    ];
    for (set, (mode, bank, line)) in sets.iter_mut().zip(places) {
        v.operand("kcache mode", mode, &mut set.mode);
        if set.mode != KcacheMode::Off {
            v.operand("constant buffer", bank, &mut set.bank);
            v.operand("kcache line", line, &mut set.line);
        }
    }
}

fn extension_fields(extension: &mut AluExtension, v: &mut impl Visitor) {
    kcache_fields(&mut extension.kcache, v);
    let [first, second, third, fourth] = &mut extension.bank_index;
    v.option("bank_index0", bits(0, 5, 4), first);
    v.option("bank_index1", bits(0, 7, 6), second);
    v.option("bank_index2", bits(0, 9, 8), third);
    v.option("bank_index3", bits(0, 11, 10), fourth);
}

fn payload_fields(payload: &mut Payload, v: &mut impl Visitor) {
    gpr_fields(&mut payload.gpr, 0, 15, v);
    let burst = if v.generation() >= Evergreen { bits(1, 19, 16) } else { bits(1, 20, 17) };
    v.count("burst", burst, &mut payload.burst);
    v.count("element_dwords", bits(0, 31, 30), &mut payload.element_dwords);
}

fn export_fields(export: &mut Export, v: &mut impl Visitor) {
    v.operand("export type", bits(0, 14, 13), &mut export.kind);
    v.operand("export target", bits(0, 12, 0), &mut export.base);
    swizzle_fields(&mut export.swizzle, 1, 0, v);
    payload_fields(&mut export.payload, v);
    v.option("index_gpr", bits(0, 29, 23), &mut export.payload.index_gpr);
}

fn write_fields(write: &mut Write, v: &mut impl Visitor) {
    v.operand("channel mask", bits(1, 15, 12), &mut write.mask);
    v.operand("register", bits(0, 29, 23), &mut write.payload.index_gpr);
    v.option("type", bits(0, 14, 13), &mut write.kind);
    v.option("array_size", bits(1, 11, 0), &mut write.array_size);
    payload_fields(&mut write.payload, v);
}
