//! Chooses the arguments of a kernel, and the contents of its buffers.

use wavesim_driver::{Element, Fill, Number, Spec};
use wavesim_mir::FloatFormat;
use wavesim_mir::{AddressSpace, Param};

use super::filler::{Content, Filler, Meaning};
use super::values::{Cell, Kind, Style};

/// The values that a buffer repeats, for many work-items: more than a wavefront has, and a prime.
const VALUES_FOR_MANY: u32 = 67;
const VALUES_FOR_ONE: u32 = 17;
/// Memory beyond a buffer exists too, with contents that nobody chose.
const BYTES_FOR_MANY: u64 = 2048;
const BYTES_FOR_ONE: u64 = 256;

/// One argument for each of `params`; where those are not known, one like each of the `defaults`.
/// `row` counts the launches of a single work-item, if this is one.
pub(super) fn choose(
    filler: &mut Filler,
    params: Option<&[Param]>,
    defaults: &[Spec],
    row: Option<u32>,
) -> Vec<Spec> {
    let mut chooser = Arguments { filler, column: 0, count: defaults.len() as u32, row };
    let choose = |(index, default): (usize, &Spec)| {
        chooser.column = index as u32;
        chooser.argument(params.and_then(|params| params.get(index)), default)
    };
    defaults.iter().enumerate().map(choose).collect()
}

/// Makes all of `arguments` that point to global memory point to the buffer of the first, which is
/// returned with its name.
pub(super) fn share_one_buffer(arguments: &mut [Spec], params: &[Param]) -> Option<(String, Spec)> {
    const NAME: &str = "shared";
    let mut first = None;
    for (argument, param) in arguments.iter_mut().zip(params) {
        let is_global = param.ty.and_then(|ty| ty.address_space()) == Some(AddressSpace::GLOBAL);
        if is_global && matches!(argument, Spec::Buffer(..)) {
            let own = std::mem::replace(argument, Spec::Named(NAME.into()));
            first.get_or_insert((NAME.into(), own));
        }
    }
    first
}

struct Arguments<'a, 'f> {
    filler: &'a mut Filler<'f>,
    /// The number of the present argument, and of all.
    column: u32,
    count: u32,
    row: Option<u32>,
}

impl Arguments<'_, '_> {
    fn argument(&mut self, param: Option<&Param>, default: &Spec) -> Spec {
        let ty = param.and_then(|param| param.ty);
        let is_global = |space| {
            self.filler.target.r600().is_some_and(|_| space != AddressSpace::LOCAL)
                || ty.is_some_and(|ty| ty.bits() == 64)
        };
        match (default, ty.and_then(|ty| ty.address_space())) {
            (Spec::Buffer(element, ..), space) if space.is_none_or(is_global) => {
                if self.row.is_some() && self.filler.wants_null() {
                    return Spec::Null;
                }
                // No buffer lies where its offsets carry into the upper dword.
                if let Some(param) = param
                    && self.filler.target.gcn().is_some()
                    && (self.filler.style, self.filler.turn % 4) == (Style::Special, 1)
                {
                    return self.bytes(param);
                }
                let is_stated = param.is_some_and(|param| param.type_name.is_some());
                self.buffer(is_stated.then_some(*element))
            }
            (Spec::Image(_) | Spec::Sampler(_), _) => default.clone(),
            (Spec::Value(element, _), _) => self.scalar(*element, ty.map(|ty| ty.bits())),
            _ => match param {
                Some(param) => self.bytes(param),
                None => self.untyped(default),
            },
        }
    }

    /// Like `default`, for an object that tells only the size of the argument.
    fn untyped(&mut self, default: &Spec) -> Spec {
        match *default {
            Spec::Struct(ref members) => {
                Spec::Struct(members.iter().map(|member| self.untyped(member)).collect())
            }
            Spec::Buffer(element, length, _) => {
                let mut value = |index: u64| {
                    let column = self.column + self.count * index as u32;
                    let cell = Cell { column, row: self.row.unwrap_or(self.filler.turn + 1) };
                    // It may as well be a float.
                    let float = Kind::float(8 * element.bytes() as u32).filter(|_| {
                        self.filler.turn % 4 == 3 && self.filler.style != Style::Crossed
                    });
                    element.decode(self.filler.values.draw(
                        float.unwrap_or(kind_of(element)),
                        self.filler.style,
                        cell,
                    ))
                };
                Spec::Buffer(element, length, Fill::List((0..length).map(&mut value).collect()))
            }
            _ => default.clone(),
        }
    }

    /// The place of element `index` of the present argument among the inputs that are crossed.
    fn cell(&self, index: u32) -> Cell {
        match self.row {
            Some(row) => Cell { column: self.column + self.count * index, row },
            None => Cell { column: self.column, row: index },
        }
    }

    fn buffer(&mut self, stated: Option<Element>) -> Spec {
        let survey = self.filler.survey;
        let kinds = if survey.loaded.is_empty() { &survey.kinds } else { &survey.loaded };
        let chosen = self.filler.kind_among(kinds, 64).filter(|kind| kind.bits().is_power_of_two());
        let mut kind = stated.map(kind_of).or(chosen).unwrap_or(Kind::Int(32));
        let mut style = self.filler.style;
        if style == Style::Aligned || survey.loads_pointers && self.filler.values.dice.chance(50) {
            (kind, style) = (stated.map_or(Kind::Int(32), kind_of), Style::Aligned);
        }
        let element = stated.unwrap_or(match kind {
            Kind::Float(FloatFormat::BFloat) => Element::U16,
            _ => Element::sized(kind.bits().div_ceil(8), kind.is_float()),
        });
        let (values, bytes) = match self.row {
            Some(_) => (VALUES_FOR_ONE, BYTES_FOR_ONE),
            None => (VALUES_FOR_MANY, BYTES_FOR_MANY),
        };
        let cells: Vec<_> = (0..values).map(|index| self.cell(index)).collect();
        let list = cells
            .into_iter()
            .map(|cell| element.decode(self.filler.values.draw(kind, style, cell)));
        Spec::Buffer(element, bytes / element.bytes() as u64, Fill::List(list.collect()))
    }

    fn scalar(&mut self, element: Element, bits: Option<u32>) -> Spec {
        let bits = bits.unwrap_or(u32::MAX).min(8 * element.bytes() as u32);
        let kind = if element.is_float() { kind_of(element) } else { Kind::Int(bits) };
        let (mut dwords, meaning) = ([0; 2], self.filler.settle(Content::Number(kind)));
        let cell = Cell { column: self.column, row: self.row.unwrap_or(self.filler.turn + 1) };
        // With many work-items a scalar is often a count or a bound, and zero would idle them all.
        if let (None, Style::UpTo(most), false) = (self.row, self.filler.style, element.is_float())
            && !matches!(meaning, Meaning::Offset)
        {
            dwords[0] = self.filler.values.dice.between(1..=most + 1)
                & wavesim_reference::low_bits(bits) as u32;
        } else {
            self.filler.fill(meaning, cell, 0, &mut dwords, 0, bits);
        }
        let value = u64::from(dwords[0]) | u64::from(dwords[1]) << 32;
        Spec::Value(element, Fill::List(vec![element.decode(value)]))
    }

    /// A vector, a struct, a wide integer, or a pointer that no buffer can stand for.
    fn bytes(&mut self, param: &Param) -> Spec {
        let (content, count) = match param.ty {
            Some(ty) => {
                let (bits, space) = (ty.element_bits(), ty.element().address_space());
                let content = match (space, Kind::float(bits)) {
                    (Some(space), _) => Content::Pointer(space, bits),
                    (None, Some(kind)) if param.is_float => Content::Number(kind),
                    _ if ty.bits() == 128 && self.filler.survey.uses_resources => {
                        Content::Bits(128)
                    }
                    _ => Content::integer(bits),
                };
                (content, ty.bits() / content.bits())
            }
            None => (Content::Bits(64), param.size.div_ceil(8)),
        };
        let mut dwords = vec![0; param.size.div_ceil(8) as usize * 2];
        let meaning = self.filler.settle(content);
        for index in 0..count {
            let cell = Cell {
                column: self.column + self.count * index,
                row: self.row.unwrap_or(self.filler.turn),
            };
            self.filler.fill(meaning, cell, 0, &mut dwords, index * content.bits(), content.bits());
        }
        let (element, numbers): (_, Vec<Number>) = if param.size.is_multiple_of(4) {
            (
                Element::U32,
                dwords.into_iter().take(param.size as usize / 4).map(Number::from).collect(),
            )
        } else {
            let bytes = dwords.into_iter().flat_map(u32::to_le_bytes).take(param.size as usize);
            (Element::U8, bytes.map(|byte| u32::from(byte).into()).collect())
        };
        Spec::Struct(vec![Spec::Buffer(element, numbers.len() as u64, Fill::List(numbers))])
    }
}

fn kind_of(element: Element) -> Kind {
    if element == Element::BF16 {
        return Kind::Float(FloatFormat::BFloat);
    }
    let bits = 8 * element.bytes() as u32;
    Kind::float(bits).filter(|_| element.is_float()).unwrap_or(Kind::Int(bits))
}
