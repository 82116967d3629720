//! Chooses the images of a function that uses some.
//!
//! Every descriptor names a stand-in, so none has to be chosen. But before gfx10, and on the R600
//! family, only the image says how many coordinates an access has. The sets of inputs then take
//! turns through the shapes that the function names.

use wavesim_driver::{Element, Fill, Launch, Spec};
use wavesim_isa::gcn::Op;
use wavesim_isa::image::{Filter, Format, Operation, Sampler, Shape, Wrap};
use wavesim_mir::gcn::SiInst;
use wavesim_mir::generic::{ImageCall, intrinsic_stem};
use wavesim_mir::{Function, Inst, Operand, Ty};

use crate::check::Form;

/// What is tried for an access that states no shape.
const USUAL: [Shape; 4] = [Shape::Plane, Shape::Line, Shape::Volume, Shape::Planes];

pub(super) struct Textures {
    shapes: Vec<Shape>,
    /// The images and samplers to bind. The R600 family knows a descriptor only by its number, for
    /// which there would be another stand-in.
    bound: [u32; 2],
}

impl Textures {
    pub fn of(form: &Form) -> Self {
        let mut shapes = Vec::new();
        for function in form.functions() {
            shapes.extend(function.insts().flat_map(|inst| shapes_of(function, inst)));
        }
        shapes.sort_by_key(|&shape| (shape != Shape::Plane, shape as u8));
        shapes.dedup();
        let params = match form.function() {
            Some(function) if form.target.r600().is_some() => &function.signature.params[..],
            _ => &[],
        };
        let count = |dwords| {
            params
                .iter()
                .filter(|param| param.ty == Some(Ty::S32.vector(dwords)) && !param.is_float)
                .count() as u32
        };
        Self { shapes, bound: if count(8) == 0 { [0; 2] } else { [count(8), count(4)] } }
    }

    pub fn choose(&self, launch: &mut Launch, turn: usize) {
        const SIDE: u32 = 6;
        let Some(&shape) = self.shapes.get(turn % self.shapes.len().max(1)) else { return };
        let shape = *launch.image_shape.get_or_insert(shape);
        let size = vec![SIDE; shape.coordinates() - usize::from(shape.has_samples())];
        let texels = Spec::Buffer(
            Element::U8,
            (4 * size.iter().product::<u32>()).into(),
            Fill::Random(None),
        );
        let mut image = Spec::image(&size, shape, Format::BYTES, Some(texels));
        if let Spec::Image(image) = &mut image {
            image.levels = (!shape.has_samples()).then_some(3);
        }
        let sampler =
            Sampler { mip: Some(Filter::Linear), ..Sampler::new(Filter::Linear, Wrap::Repeat) };
        for (count, spec) in self.bound.into_iter().zip([image, Spec::Sampler(sampler)]) {
            (0..count).for_each(|number| launch.bind(number, spec.clone()));
        }
    }
}

fn shapes_of(function: &Function, inst: &Inst) -> Vec<Shape> {
    let stem = match inst.inputs() {
        &[Operand::Intrinsic(name), ..] => intrinsic_stem(&function[name]).unwrap_or_default(),
        _ => "",
    };
    let stated = Operation::of_intrinsic(stem).map(|(_, shape)| shape);
    let is_texture = stem.strip_prefix("r600.").and_then(Operation::of_r600_intrinsic).is_some();
    match stated.or(ImageCall::read(inst).map(|call| call.shape)) {
        Some(shape) => vec![shape],
        None if is_texture || matches!(inst.op(), Some(Op::Image(_))) => USUAL.into(),
        None => Vec::new(),
    }
}
