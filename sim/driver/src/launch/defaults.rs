//! Chooses what a launch leaves unsaid, so that any file can be run with no options.

use wavesim_isa::image::{Format, Wrap};
use wavesim_mir::{AddressSpace, CallingConv, Param};

use super::parameter::element_of;
use super::workload::Rectangle;
use super::{Element, Fill, Launch, Number, Spec};
use crate::interface::Interface;
use crate::opencl::images;

/// Work-items in a work-group whose size nothing fixes.
const GROUP_SIZE: u32 = 64;

/// Elements in a buffer: enough for an index that is a product of two chosen values.
const BUFFER_LENGTH: u64 = 4096;

const LOCAL_BYTES: u32 = 2048;

/// Buffers given to a kernel whose arguments are unknown.
const GUESSED_BUFFERS: usize = 4;

impl Launch {
    /// Whether it gives the kernel no input at all.
    pub(super) fn has_no_inputs(&self) -> bool {
        let bound = self.cbufs.len() + self.resources.len() + self.rats.len() + self.pixels.len();
        self.args.is_empty() && self.regs.is_empty() && bound == 0
    }

    /// A launch that holds only what this one lacks.
    pub(super) fn missing_parts(&self, interface: &Interface, lanes: u32) -> Self {
        let mut chosen = Self::default();
        if let (Ok(Some(rectangle)), []) = (Rectangle::of(self), &self.grid[..]) {
            chosen.grid = vec![rectangle.items()];
            chosen.group =
                if self.group.is_empty() { vec![lanes.min(rectangle.items())] } else { Vec::new() };
            return chosen;
        }
        if self.group.is_empty() {
            let size = if interface.convention == CallingConv::Kernel { GROUP_SIZE } else { lanes };
            chosen.group = match interface.required_group {
                Some(required) => required.into(),
                None if self.grid.is_empty() => vec![size],
                None if interface.convention == CallingConv::Kernel => dividing(&self.grid, size),
                None => vec![size.min(self.grid[0])],
            };
        }
        if self.grid.is_empty() {
            chosen.grid = if self.group.is_empty() { &chosen.group } else { &self.group }.clone();
        }
        if self.has_no_inputs() {
            if interface.convention == CallingConv::Kernel {
                chosen.args = match &interface.params {
                    Some(params) => params.iter().map(argument).collect(),
                    None => vec![buffer(Element::U32); GUESSED_BUFFERS],
                };
            }
            let registers = interface.inputs.iter();
            chosen.regs = registers
                .map(|(name, ty)| (name.clone(), Spec::Value(*ty, small(*ty, 0))))
                .collect();
        }
        chosen
    }
}

/// A work-group of up to `most` work-items that divides `grid`, as OpenCL requires.
fn dividing(grid: &[u32], mut most: u32) -> Vec<u32> {
    let divisor = |extent: &u32| {
        let size = (1..=most).rev().find(|&size| extent.is_multiple_of(size)).unwrap_or(1);
        most /= size;
        size
    };
    grid.iter().map(divisor).collect()
}

/// Values that are harmless as an index or a trip count.
fn small(element: Element, least: u32) -> Fill {
    Fill::Random((!element.is_float()).then_some((Number::from(least), Number::from(15))))
}

fn buffer(element: Element) -> Spec {
    Spec::Buffer(element, BUFFER_LENGTH, small(element, 0))
}

/// An image of random bytes, or a sampler, if `type_name` is that of one.
fn opaque(type_name: &str) -> Option<Spec> {
    const SIDE: u32 = 16;
    if type_name == "sampler_t" {
        return Some(Spec::Sampler(images::sampler(false, Wrap::Edge, true)));
    }
    let shape = images::shape_of_type(type_name)?;
    let size = vec![SIDE; shape.coordinates()];
    let bytes =
        Spec::Buffer(Element::U8, (4 * size.iter().product::<u32>()).into(), Fill::Random(None));
    Some(Spec::image(&size, shape, Format::BYTES, Some(bytes)))
}

fn argument(param: &Param) -> Spec {
    if let Some(spec) = param.type_name.as_deref().and_then(opaque) {
        return spec;
    }
    let named =
        param.type_name.as_deref().and_then(|n| Element::of_opencl(n.trim_end_matches('*')));
    let named = named.map(|(element, _)| element);
    let Some(ty) = param.ty else {
        let (element, size) =
            if param.size.is_multiple_of(4) { (Element::U32, 4) } else { (Element::U8, 1) };
        return Spec::Struct(vec![Spec::Buffer(
            element,
            (param.size / size).into(),
            small(element, 1),
        )]);
    };
    match ty.address_space() {
        Some(AddressSpace::LOCAL) => Spec::Local(LOCAL_BYTES),
        Some(_) => buffer(named.unwrap_or(Element::U32)),
        None => {
            let element = named.unwrap_or(element_of(param, ty.element().bytes()));
            let length = param.size as usize / element.bytes();
            match length {
                0 | 1 => Spec::Value(element, small(element, 1)),
                _ => Spec::Struct(vec![Spec::Buffer(element, length as u64, small(element, 1))]),
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_chosen_work_group_divides_the_grid() {
        assert_eq!(dividing(&[100], 64), [50]);
        assert_eq!(dividing(&[8, 12, 5], 64), [8, 6, 1]);
    }
}
