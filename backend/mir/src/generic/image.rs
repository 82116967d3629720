//! The operands of `G_GPU_IMAGE` and `G_GPU_TEXTURE`.

use wavesim_isa::gcn::{AtomicOp, ImageOp};
use wavesim_isa::image::{Action, Operation, Shape};

use super::Opcode;
use crate::{Inst, Operand};

/// What `G_GPU_TEXTURE` numbers: the intrinsics of these names after `llvm.r600.`.
pub const TEXTURE_OPERATIONS: [&str; 10] =
    ["tex", "texc", "txl", "txlc", "txb", "txbc", "txf", "txq", "ddx", "ddy"];

/// A `G_GPU_IMAGE`, taken apart.
#[derive(Clone, Copy, Debug)]
pub struct ImageCall<'a> {
    /// What it does.
    pub operation: Operation,
    /// The kind of image that it is for.
    pub shape: Shape,
    /// The channels that it transfers.
    pub mask: u8,
    /// Whether its coordinates count texels, whatever the sampler says.
    pub counts_texels: bool,
    /// The eight dwords of the image's descriptor.
    pub image: &'a [Operand],
    /// The four of the sampler's, if it has one.
    pub sampler: &'a [Operand],
    /// One for each of the operation's [arguments](Operation::arguments).
    pub arguments: &'a [Operand],
    /// What it writes.
    pub data: &'a [Operand],
}

impl<'a> ImageCall<'a> {
    /// The parts of `inst`, if it is well formed.
    pub fn read(inst: &'a Inst) -> Option<Self> {
        let [number, shape, mask, counts_texels, rest @ ..] = inst.inputs() else { return None };
        let operation = ImageOp::numbered(number.imm()?)?.modelled_operation()?;
        let shape = *Shape::ALL.get(usize::try_from(shape.imm()?).ok()?)?;
        let mask = u8::try_from(mask.imm()?).ok().filter(|mask| (1..16).contains(mask))?;
        let (image, rest) = rest.split_at_checked(8)?;
        let (sampler, rest) = rest.split_at_checked(if operation.has_sampler() { 4 } else { 0 })?;
        let (arguments, data) = rest.split_at_checked(operation.arguments(shape).count())?;
        let call = Self {
            operation,
            shape,
            mask,
            counts_texels: counts_texels.imm()? != 0,
            image,
            sampler,
            arguments,
            data,
        };
        let fits = call.dwords() == [inst.results().len(), data.len()];
        (inst.is(Opcode::Image) && fits && inst.inputs()[4..].iter().all(|it| it.vreg().is_some()))
            .then_some(call)
    }

    /// How many results it has, and how many dwords of data.
    pub fn dwords(&self) -> [usize; 2] {
        let channels = self.mask.count_ones() as usize;
        match self.operation.action {
            Action::Store => [0, channels],
            Action::Atomic(op) => [1, 1 + usize::from(op == AtomicOp::CompareSwap)],
            _ if self.operation.gathers() => [4, 0],
            _ => [channels, 0],
        }
    }

    /// The inputs of the instruction, if some chip does the operation.
    pub fn inputs(&self) -> Option<Vec<Operand>> {
        let number = ImageOp::doing(self.operation)?.number();
        let numbers = [number, self.shape as i64, self.mask.into(), self.counts_texels.into()];
        Some(
            [&numbers.map(Operand::Imm), self.image, self.sampler, self.arguments, self.data]
                .concat(),
        )
    }
}
