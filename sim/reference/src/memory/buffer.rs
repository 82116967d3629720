//! Accesses through a buffer resource, with their range checks and formats.
//!
//! What counts as out of range differs between generations, and AMD's manuals differ from what
//! drivers rely on. So an access is in range or out of it only if every reading agrees, and
//! otherwise its place is open.

use wavesim_isa::chip::{
    BufferFormats, GcnGeneration, GenerationTraits, RangeCheck, SwizzledElement,
};
use wavesim_isa::gcn::{BufferFormat, NumberFormat};
use wavesim_mir::{AddressSpace, FloatFormat};

use super::Action;
use super::place::{Accessor, Holder, Pointer, sum};
use crate::format::{Format, scale};
use crate::run::{Expected, Stop};
use crate::step::Parts;
use crate::value::{Certainty, Scalar, Why, gravest, low_bits, slice};
use crate::{AccessKind, Drift, View};

#[derive(Clone, Copy)]
pub(crate) struct BufferAccess {
    pub action: Action,
    /// The size of the data in registers.
    pub bits: u32,
    pub has_index: bool,
    pub formatting: Formatting,
}

/// Where the format of the data in memory is stated.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Formatting {
    /// The bits are moved as they are.
    None,
    Resource,
    Instruction,
}

/// Beyond this, an offset may wrap or not, as a compiler splits it among an instruction's fields.
const LAST_SAFE_OFFSET: u64 = 0xffff_0000;

/// The destination selects x, y, z and w, in three bits each.
const IN_ORDER: u64 = 0o7654;

impl Accessor<'_, '_> {
    fn generation(&self) -> Result<GcnGeneration, Stop> {
        let no_buffers = || Stop::NotModelled("a buffer resource on the R600 family".into());
        self.run.prepared.target.gcn().map(|chip| chip.generation).ok_or_else(no_buffers)
    }

    /// Where `bytes` at an index and an offset of a resource lie.
    pub(super) fn in_resource(
        &mut self,
        resource: [Scalar; 4],
        index: Option<Scalar>,
        offset: Scalar,
        scalar_offset: Scalar,
        bytes: u32,
    ) -> Result<Pointer, Stop> {
        let GenerationTraits { swizzled_element, range_check, buffer_formats, .. } =
            *self.generation()?.traits();
        let record = index.unwrap_or(Scalar::exact(32, 0));
        let (stride, limit) = (resource[1].field(16, 14), resource[2]);
        let swizzle_bits = if swizzled_element == SwizzledElement::EnableBits { 2 } else { 1 };
        let scatters =
            resource[1].field(32 - swizzle_bits, swizzle_bits).below(resource[3].field(23, 1));
        let doubt = gravest(&[
            record,
            offset,
            scalar_offset,
            stride,
            limit,
            scatters,
            resource[3].field(28, 2),
        ]);
        let is_bound = resource[3].bits as u32 & buffer_formats.data_format_bits() != 0;
        self.run.report.passes_limit |=
            !is_bound || !resource[3].is_exact() || doubt.is_some() || scatters.bits != 0;
        if doubt >= Some(Why::Undefined) {
            return Ok(Pointer::to(Holder::Unknown, Some(Why::Undefined)));
        } else if scatters.bits != 0 {
            return Ok(unknown());
        }
        let displacement = record.bits * stride.bits + offset.bits;
        // The field is OOB_SELECT.
        let rule = matches!(range_check, RangeCheck::Selected { .. })
            .then_some(resource[3].bits >> 28 & 3);
        // Each reading comes with the scalar offset and the size counted, or not.
        let reading = |extra: u64| {
            let (by_bytes, in_record) =
                (offset.bits + extra < limit.bits, offset.bits + extra < stride.bits);
            let has_record = record.bits < limit.bits;
            match (range_check, rule) {
                (_, Some(0)) => [has_record && in_record; 2],
                (_, Some(1)) => [has_record; 2],
                (_, Some(2)) => [limit.bits != 0; 2],
                (_, Some(_)) => [by_bytes, displacement + extra < limit.bits],
                _ if stride.bits == 0 => [by_bytes, by_bytes && has_record],
                (RangeCheck::BytesUnlessSwizzled, _) => [displacement + extra < limit.bits; 2],
                _ if index.is_none() => [by_bytes, has_record],
                _ => [has_record, has_record && in_record],
            }
        };
        let readings = [reading(0), reading(scalar_offset.bits + u64::from(bytes) - 1)].concat();
        self.run.report.passes_limit |= readings.contains(&false);
        // Where no access is out of bounds, no resource has limits either.
        let is_inside =
            self.run.buffers.undeclared(0).is_some() || readings.iter().all(|&holds| holds);
        if !readings.contains(&true) && !is_inside {
            return Ok(Pointer::to(Holder::Void, doubt));
        }
        let base = resource[0].below(resource[1].field(0, 16));
        let address = sum(64, &[base, Scalar::exact(64, displacement + scalar_offset.bits)]);
        let align = u64::from(bytes.next_power_of_two().min(4));
        let is_aligned = (address.bits | scalar_offset.bits).is_multiple_of(align);
        if displacement + scalar_offset.bits > LAST_SAFE_OFFSET {
            // It may be merged with a neighbour on the other side of the wrap.
            self.drift(Drift::BrokenPromise, Why::Poison)?;
            return Ok(unknown());
        } else if !is_inside || !is_aligned {
            return Ok(unknown());
        }
        let pointer = self.locate(address, AddressSpace::GLOBAL, bytes)?;
        Ok(Pointer { doubt: pointer.doubt.max(doubt), ..pointer })
    }

    pub(super) fn access_buffer(
        &mut self,
        access: BufferAccess,
        sources: &[Parts],
    ) -> Result<Parts, Stop> {
        let [resource, index, offset, more, scalar_offset, format, data @ ..] = sources else {
            return Err(Stop::Malformed);
        };
        let word = |parts: &Parts| slice(parts, 0, 32);
        let resource = [0, 32, 64, 96].map(|first| slice(resource, first, 32));
        let (index, offset) =
            (access.has_index.then(|| word(index)), sum(32, &[word(offset), word(more)]));
        if access.formatting == Formatting::None {
            let at = self.in_resource(
                resource,
                index,
                offset,
                word(scalar_offset),
                access.bits.div_ceil(8),
            )?;
            return self.act(access.action, at, access.bits, data);
        }

        let generation = self.generation()?;
        let (code, selects) = match access.formatting {
            Formatting::Instruction => (word(format), Scalar::exact(12, IN_ORDER)),
            _ if generation.traits().buffer_formats != BufferFormats::Split => {
                (resource[3].field(12, 7), resource[3].field(0, 12))
            }
            _ => {
                (resource[3].field(15, 4).below(resource[3].field(12, 3)), resource[3].field(0, 12))
            }
        };
        let slot = match access.action {
            Action::Store => *self.step.sources.last().expected()?,
            _ => self.step.results[0],
        };
        let format = BufferFormat::from_code(code.bits as u8, generation)
            .filter(|_| code.is_exact() && selects.is_exact());
        let format =
            format.filter(|format| format.number != NumberFormat::Float || format.widths[0] >= 16);
        let Some(format) = format else {
            return self.act(access.action, unknown(), access.bits, data);
        };
        let bits: u32 = format.widths.iter().sum();
        let at = self.in_resource(resource, index, offset, word(scalar_offset), bits / 8)?;
        let (width, view) = (slot.ty.element_bits(), self.run.launch.view);
        let components = format.widths.iter().rev().scan(0, |first, &bits| {
            *first += bits;
            Some(Component { first: *first - bits, bits, number: format.number, width, view })
        });

        if let [data] = data {
            let used = 3 * format.widths.len().min(data.len()) as u32;
            if (selects.bits ^ IN_ORDER) & low_bits(used) != 0 {
                return self.act(access.action, unknown(), access.bits, std::slice::from_ref(data));
            }
            // The components that the instruction leaves out are undefined, as chips differ on them.
            let packed: Parts =
                components.zip(data).map(|(component, &value)| component.pack(value)).collect();
            for first in (0..bits).step_by(32) {
                self.store(
                    AccessKind::Store,
                    at.plus(first / 8),
                    slice(&packed, first, (bits - first).min(32)),
                )?;
            }
            return Ok(Parts::new());
        }
        let mut words = Parts::new();
        for first in (0..bits).step_by(32) {
            words.push(self.load(at.plus(first / 8), (bits - first).min(32))?);
        }
        let values: Parts = components
            .map(|component| component.unpack(slice(&words, component.first, component.bits)))
            .collect();
        let is_integer = matches!(format.number, NumberFormat::Uint | NumberFormat::Sint);
        let one = if is_integer { Scalar::exact(width, 1) } else { Scalar::from_float(width, 1.0) };
        let channel = |channel: u32| match (selects.bits >> (3 * channel) & 7, at.holder) {
            (0, _) => Scalar::exact(width, 0),
            (select @ 4.., _) if let Some(&value) = values.get(select as usize - 4) => value,
            // A missing component is 0, or 1 for the fourth.
            (1 | 7, Holder::Void) | (2 | 3, _) => Scalar::undefined(width),
            (1 | 7, _) => one,
            _ => Scalar::exact(width, 0),
        };
        Ok((0..slot.elements().min(4)).map(channel).collect())
    }
}

/// Some place in real memory on which chips, or their modes, disagree.
fn unknown() -> Pointer {
    Pointer::to(Holder::Unknown, Some(Why::Poison))
}

/// One component of a format, and the register that it is converted to or from.
#[derive(Clone, Copy)]
struct Component {
    first: u32,
    bits: u32,
    number: NumberFormat,
    /// The register's size.
    width: u32,
    view: View,
}

impl Component {
    fn is_signed(self) -> bool {
        matches!(self.number, NumberFormat::Snorm | NumberFormat::Sscaled | NumberFormat::Sint)
    }

    fn most(self) -> f64 {
        low_bits(self.bits - u32::from(self.is_signed())) as f64
    }

    fn unpack(self, stored: Scalar) -> Scalar {
        let number = if self.is_signed() { stored.signed() } else { stored.bits.cast_signed() };
        let exact = match self.number {
            NumberFormat::Uint | NumberFormat::Sint => {
                let value = Scalar::exact(self.width, number.cast_unsigned());
                let kept = if self.is_signed() { value.signed() } else { value.bits.cast_signed() };
                // Whether one that does not fit is cut short or saturated is not documented.
                return if kept == number {
                    value.depending_on(&[stored])
                } else {
                    value.unreliable(Why::Undefined)
                };
            }
            NumberFormat::Float if self.width == self.bits => return stored,
            NumberFormat::Float => stored.float(),
            NumberFormat::Uscaled | NumberFormat::Sscaled => number as f64,
            NumberFormat::Unorm | NumberFormat::Snorm => (number as f64 / self.most()).max(-1.0),
        };
        self.nearest(self.width, exact).depending_on(&[stored])
    }

    fn pack(self, value: Scalar) -> Scalar {
        let least = if self.is_signed() { -self.most() - 1.0 } else { 0.0 };
        let exact = match self.number {
            // The instruction takes the whole register.
            _ if value.width < 16 => return Scalar::undefined(self.bits),
            NumberFormat::Uint | NumberFormat::Sint | NumberFormat::Float
                if self.width == self.bits =>
            {
                return value;
            }
            NumberFormat::Float => {
                return self.nearest(self.bits, value.float()).depending_on(&[value]);
            }
            NumberFormat::Uint => value.bits as f64,
            NumberFormat::Sint => value.signed() as f64,
            NumberFormat::Uscaled | NumberFormat::Sscaled => value.float(),
            NumberFormat::Unorm | NumberFormat::Snorm => {
                value.float().clamp(least.max(-1.0), 1.0) * self.most()
            }
        };
        let packed = Scalar::exact(self.bits, (exact.round_ties_even() as i64).cast_unsigned());
        // How a fraction is rounded and an overflow is treated is not documented for every chip.
        let is_scaled = matches!(self.number, NumberFormat::Uscaled | NumberFormat::Sscaled);
        let slack = if is_scaled { 0.0 } else { scale(1.0, -10) };
        let is_clear =
            (least..=self.most()).contains(&exact) && (exact - exact.round()).abs() <= slack;
        if is_clear { packed.depending_on(&[value]) } else { packed.unreliable(Why::Rounding) }
    }

    /// A float that a conversion may round either way.
    fn nearest(self, width: u32, exact: f64) -> Scalar {
        let (value, format) = (
            Scalar::from_float(width, exact),
            if width == 16 { FloatFormat::Half } else { FloatFormat::Single },
        );
        let neighbour = |step| Scalar::ranked(width, value.rank() + step);
        match self.view {
            View::Concrete => value,
            _ if exact.is_nan() => value.with(Certainty::Nan(format.infinity() + 1)),
            _ if FloatFormat::Half.is_denormal(exact) && self.number == NumberFormat::Float => {
                value.unreliable(Why::Rounding)
            }
            _ if value.float() == exact => value,
            _ if !value.float().is_normal() => value.unreliable(Why::Rounding),
            _ => value.between(neighbour(-1), neighbour(1)),
        }
    }
}
