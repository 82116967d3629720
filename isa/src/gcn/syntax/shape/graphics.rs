//! The operands and modifiers of interpolations, image instructions and exports.

use super::{Shape, Syntax, Wanted, read_list};
use crate::gcn::dialect::CacheNames;
use crate::gcn::syntax::operand::{read_register, write_register};
use crate::gcn::table::DIMENSIONS;
use crate::gcn::{
    Controls, ExportTarget, Flags, Image, ImageFlags, ImageOp, Inst, Interpolation, Op, Operand,
};

impl<S: Syntax> Shape<'_, S> {
    pub(super) fn image(&mut self, inst: &mut Inst, op: ImageOp) {
        let Controls::Image(image) = &mut inst.controls else { return };
        self.register(&mut inst.dst, op.data_dwords(image, self.codec.dialect));
        self.coordinates(&mut inst.address.vector, image, op);
        self.register(&mut inst.address.base, op.resource_dwords().into());
        if op.traces_rays() {
            return self.flag("a16", &mut image.flags, ImageFlags::A16);
        }
        if op.has_sampler() {
            self.register(&mut image.sampler, 4);
        }
        let shown = image.dmask != 0;
        self.mask("dmask", &mut image.dmask, shown);
        if self.codec.dialect.images.dimensions != 0 {
            let names = DIMENSIONS.iter().map(|row| format!("SQ_RSRC_IMG_{}", row.0));
            self.choice("dim", &mut image.dimensions, &(0..).zip(names).collect::<Vec<_>>());
        }
        self.flag("unorm", &mut image.flags, ImageFlags::UNORM);
        self.cache_policy(inst.op, &mut inst.address.cache);
        for (name, flag) in ImageFlags::all().difference(ImageFlags::UNORM).iter_names() {
            self.flag(&name.to_ascii_lowercase(), &mut image.flags, flag);
        }
    }

    /// One tuple or a list of registers. Without the dimensions, nothing encodes its length.
    fn coordinates(&mut self, first: &mut Operand, image: &mut Image, op: ImageOp) {
        let dialect = self.codec.dialect;
        let (dwords, groups) =
            (op.address_dwords(image, dialect), op.address_groups(image, dialect));
        let any_length = dialect.images.dimensions == 0;
        let write = |(first, rest): &(Operand, Vec<u32>)| {
            if rest.is_empty() {
                return write_register(*first, dwords);
            }
            let firsts = [*first].into_iter().chain(rest.iter().map(|&at| Operand::Vgpr(at)));
            let tuples: Vec<_> =
                firsts.zip(&groups).map(|(at, &n)| write_register(at, n)).collect();
            format!("[{}]", tuples.join(", "))
        };
        let read = |text: &str| {
            if let Some((first, found)) = read_register(text) {
                return (any_length || found == Some(dwords)).then_some((first, Vec::new()));
            }
            let list = read_list(text, |tuple| match read_register(tuple)? {
                (Operand::Vgpr(first), Some(dwords)) => Some((first, dwords)),
                _ => None,
            })?;
            let (firsts, lengths): (Vec<u32>, Vec<u32>) = list.into_iter().unzip();
            (lengths == groups).then(|| (Operand::Vgpr(firsts[0]), firsts[1..].to_vec()))
        };
        let mut registers = (*first, std::mem::take(&mut image.scattered));
        self.syntax.operand(Wanted(dwords), &mut registers, write, read);
        (*first, image.scattered) = registers;
    }

    /// The operands are the four channels, so a compressed export names each source twice.
    pub(super) fn export(&mut self, inst: &mut Inst) {
        let Controls::Export(export) = &mut inst.controls else { return };
        let read =
            |text: &str| ExportTarget::all().map(|row| row.1).find(|t| t.to_string() == text);
        self.syntax.operand("an export target", &mut export.target, ExportTarget::to_string, read);
        self.syntax.no_comma();
        let source_of = |channel: usize, compressed| if compressed { channel / 2 } else { channel };
        let mut channels: [Operand; 4] =
            std::array::from_fn(|channel| match export.enabled >> channel & 1 {
                0 => Operand::Off,
                _ => inst.src[source_of(channel, export.compressed)].operand,
            });
        channels.iter_mut().for_each(|channel| self.register(channel, 1));
        self.boolean("done", &mut export.done);
        self.boolean("compr", &mut export.compressed);
        self.boolean("vm", &mut export.valid_mask);
        self.boolean("row_en", &mut export.row);
        (inst.src, export.enabled) = Default::default();
        for (channel, operand) in channels.into_iter().enumerate().filter(|c| c.1 != Operand::Off) {
            inst.src[source_of(channel, export.compressed)] = operand.into();
            export.enabled |= 1 << channel;
        }
    }

    /// The attribute stands after the first source, or after the parameter that is moved.
    pub(super) fn interpolation(&mut self, inst: &mut Inst) {
        const PARAMETERS: [&str; 3] = ["p10", "p20", "p0"];
        self.vector_result(inst);
        if matches!(inst.op, Op::LDS_PARAM_LOAD | Op::LDS_DIRECT_LOAD) {
            return self.parameter_load(inst);
        } else if self.row.src[2].is_some() {
            (0..3).for_each(|index| self.vector_source(inst, index));
            self.boolean("clamp", &mut inst.output.clamp);
            self.op_sel(inst, true);
            return self.bit_field("wait_exp", &mut inst.immediate, 0, 7);
        }
        if self.row.has(Flags::IMM) {
            let write =
                |&at: &i32| PARAMETERS.get(at as usize).map_or(at.to_string(), |&p| p.to_owned());
            let read =
                |text: &str| (0..).zip(PARAMETERS).find(|row| row.1 == text).map(|row| row.0);
            self.syntax.operand("`p0`, `p10` or `p20`", &mut inst.immediate, write, read);
        }
        self.vector_source(inst, 0);
        let Controls::Interpolation(mut input) = inst.controls else { return };
        self.syntax.operand("an attribute", &mut input, write_attribute, read_attribute);
        self.vector_source(inst, 1);
        self.boolean("high", &mut input.high);
        self.clamp_and_scale(&mut inst.output);
        inst.controls = Controls::Interpolation(input);
    }

    fn parameter_load(&mut self, inst: &mut Inst) {
        if let (Op::LDS_PARAM_LOAD, Controls::Interpolation(input)) = (inst.op, &mut inst.controls)
        {
            self.syntax.operand("an attribute", input, write_attribute, read_attribute);
        }
        if self.codec.dialect.cache_names == CacheNames::TemporalHint {
            self.bit_field("wait_va_vdst", &mut inst.immediate, 0, 15);
            self.bit_field("wait_vm_vsrc", &mut inst.immediate, 4, 1);
        } else {
            self.bit_field("wait_vdst", &mut inst.immediate, 0, 15);
        }
    }
}

const CHANNELS: [&str; 4] = ["x", "y", "z", "w"];

fn write_attribute(input: &Interpolation) -> String {
    format!("attr{}.{}", input.attribute, CHANNELS[usize::from(input.channel % 4)])
}

fn read_attribute(text: &str) -> Option<Interpolation> {
    let (attribute, channel) = text.strip_prefix("attr")?.split_once('.')?;
    let channel = CHANNELS.iter().position(|&name| name == channel)? as u8;
    Some(Interpolation { attribute: attribute.parse().ok()?, channel, high: false })
}
