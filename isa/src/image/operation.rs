//! What an image instruction or intrinsic does, and the order of its arguments.

use super::Shape;
use crate::gcn::AtomicOp;

/// What is done with an image.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Action {
    /// Filters the texels around a point.
    Sample,
    /// Gives one channel of the four texels that a linear filter would weigh.
    Gather,
    /// Gives the level of detail that a sample would have: as it is used, and before any clamp.
    LevelOfDetail,
    /// Reads one texel.
    Load,
    /// Gives one channel of four samples of a texel.
    LoadSamples,
    /// Writes one texel.
    Store,
    /// Updates one texel.
    Atomic(AtomicOp),
    /// Gives the size of a level, and the number of levels.
    Size,
}

/// Where the level of detail comes from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Level {
    /// It is 0.
    Zero,
    /// From an argument.
    Explicit,
    /// From gradients among the arguments.
    Gradients,
    /// From the coordinates of the other lanes of the quad.
    Implicit,
}

/// An image instruction or intrinsic, apart from its operands.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Operation {
    /// What it does.
    pub action: Action,
    /// At which level.
    pub level: Level,
    /// Whether it takes [`Argument::Offsets`].
    pub has_offsets: bool,
    /// Whether it takes [`Argument::Bias`].
    pub has_bias: bool,
    /// Whether it takes [`Argument::Reference`], and compares each texel with it.
    pub compares: bool,
    /// Whether it takes [`Argument::Clamp`].
    pub has_clamp: bool,
}

/// One of the values that make up a lane's address.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Argument {
    /// Texels to add along each axis: six signed bits in each byte.
    Offsets,
    /// What is added to the level of detail.
    Bias,
    /// The value to compare with.
    Reference,
    /// How a coordinate changes from one pixel to the next.
    Gradient {
        /// 0 for horizontally, and 1 for vertically.
        direction: usize,
        /// The coordinate.
        axis: usize,
    },
    /// A coordinate, a layer or a sample.
    Coordinate(usize),
    /// The level, or the level of detail.
    Level,
    /// The least level of detail.
    Clamp,
}

/// Which arguments have 16 bits.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Widths {
    /// The coordinates, the bias, the level and the clamp.
    pub a16: bool,
    /// The gradients.
    pub g16: bool,
}

/// Where an argument lies among the dwords of an address.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Position {
    /// Its lowest bit, counted through all the dwords.
    pub bit: u32,
    /// 16 or 32.
    pub width: u32,
}

impl Operation {
    /// `action` at `level`, with no other arguments than those need.
    pub const fn new(action: Action, level: Level) -> Self {
        Self {
            action,
            level,
            has_offsets: false,
            has_bias: false,
            compares: false,
            has_clamp: false,
        }
    }

    /// The operation whose name has these words, as in `sample.c.lz` or `SAMPLE_C_LZ`.
    pub fn named(name: &str) -> Option<Self> {
        let name = name.to_ascii_lowercase();
        let words: Vec<_> = name.split(['.', '_']).collect();
        let (action, level, rest) = match words[..] {
            ["sample", ref rest @ ..] => (Action::Sample, Level::Implicit, rest),
            ["gather4", ref rest @ ..] => (Action::Gather, Level::Implicit, rest),
            ["load", ref rest @ ..] => (Action::Load, Level::Zero, rest),
            ["store", ref rest @ ..] => (Action::Store, Level::Zero, rest),
            ["getlod"] | ["get", "lod"] => (Action::LevelOfDetail, Level::Implicit, &[][..]),
            ["getresinfo"] | ["get", "resinfo"] => (Action::Size, Level::Explicit, &[][..]),
            ["msaa", "load"] => (Action::LoadSamples, Level::Zero, &[][..]),
            ["msaa", "load", "x"] => (Action::Load, Level::Zero, &[][..]),
            ["atomic", ref rest @ ..] => (Action::Atomic(atomic(rest)?), Level::Zero, &[][..]),
            _ => return None,
        };
        let mut operation = Self::new(action, level);
        for &word in rest {
            match word {
                "l" | "mip" => operation.level = Level::Explicit,
                "lz" => operation.level = Level::Zero,
                "d" | "cd" => operation.level = Level::Gradients,
                "o" => operation.has_offsets = true,
                "b" => operation.has_bias = true,
                "c" => operation.compares = true,
                "cl" => operation.has_clamp = true,
                "g16" => {}
                _ => return None,
            }
        }
        Some(operation)
    }

    /// The operation and the shape in an intrinsic's name, like `amdgcn.image.sample.l.2d`.
    pub fn of_intrinsic(stem: &str) -> Option<(Self, Shape)> {
        // LLVM takes any words for the types that follow the shape.
        let words: Vec<_> = stem.strip_prefix("amdgcn.image.")?.split('.').collect();
        let at = words.iter().position(|word| Shape::named(word).is_some())?;
        Some((Self::named(&words[..at].join("."))?, Shape::named(words[at])?))
    }

    /// The operation of an intrinsic like `llvm.r600.txl`, by the last word of its name.
    pub fn of_r600_intrinsic(name: &str) -> Option<Self> {
        Self::named(match name {
            "tex" => "sample",
            "texc" => "sample.c",
            "txl" => "sample.l",
            "txlc" => "sample.c.l",
            "txb" => "sample.b",
            "txbc" => "sample.c.b",
            "txf" => "load.mip",
            "txq" => "getresinfo",
            _ => return None,
        })
    }

    /// Whether it needs a sampler, and so takes its coordinates as floats.
    pub fn has_sampler(self) -> bool {
        matches!(self.action, Action::Sample | Action::Gather | Action::LevelOfDetail)
    }

    /// Whether it changes the image.
    pub fn writes(self) -> bool {
        matches!(self.action, Action::Store | Action::Atomic(_))
    }

    /// Whether it gives four values of the one channel that its mask picks.
    pub fn gathers(self) -> bool {
        matches!(self.action, Action::Gather | Action::LoadSamples)
    }

    /// Its arguments for an image of this shape, in order.
    pub fn arguments(self, shape: Shape) -> impl Iterator<Item = Argument> + Clone {
        let optional = |argument, is_present: bool| is_present.then_some(argument);
        let axes = if self.level == Level::Gradients { shape.axes() } else { 0 };
        let coordinates = if self.action == Action::Size { 0 } else { shape.coordinates() };
        let gradients = (0..2).flat_map(move |direction| {
            (0..axes).map(move |axis| Argument::Gradient { direction, axis })
        });
        (optional(Argument::Offsets, self.has_offsets).into_iter())
            .chain(optional(Argument::Bias, self.has_bias))
            .chain(optional(Argument::Reference, self.compares))
            .chain(gradients)
            .chain((0..coordinates).map(Argument::Coordinate))
            .chain(optional(Argument::Level, self.level == Level::Explicit))
            .chain(optional(Argument::Clamp, self.has_clamp))
    }

    /// The same, each with its place in registers. Halves share a dword only within the gradients
    /// of one direction, and from the coordinates on.
    pub fn positions(
        self,
        shape: Shape,
        widths: Widths,
    ) -> impl Iterator<Item = (Argument, Position)> {
        self.arguments(shape).scan(0, move |end: &mut u32, argument| {
            let (is_half, starts_dword) = match argument {
                Argument::Offsets | Argument::Reference => (false, true),
                Argument::Bias => (widths.a16, true),
                Argument::Gradient { axis, .. } => (widths.g16, axis == 0),
                Argument::Coordinate(index) => (widths.a16, index == 0),
                Argument::Level | Argument::Clamp => (widths.a16, false),
            };
            let bit = if starts_dword { end.next_multiple_of(32) } else { *end };
            let width = if is_half { 16 } else { 32 };
            *end = bit + width;
            Some((argument, Position { bit, width }))
        })
    }

    /// The dwords that its arguments take.
    pub fn address_dwords(self, shape: Shape, widths: Widths) -> u32 {
        self.positions(shape, widths).last().map_or(0, |(_, last)| last.bit / 32 + 1)
    }
}

fn atomic(words: &[&str]) -> Option<AtomicOp> {
    use AtomicOp::*;
    Some(match words {
        ["swap"] => Swap,
        ["cmpswap"] => CompareSwap,
        ["add"] => Add,
        ["sub"] => Sub,
        ["rsub"] => ReverseSub,
        ["smin"] => SMin,
        ["umin"] => UMin,
        ["smax"] => SMax,
        ["umax"] => UMax,
        ["and"] => And,
        ["or"] => Or,
        ["xor"] => Xor,
        ["inc"] => Inc,
        ["dec"] => Dec,
        ["fcmpswap"] => FCompareSwap,
        ["fmin"] | ["min", "flt"] => FMin,
        ["fmax"] | ["max", "flt"] => FMax,
        ["add", "flt"] => FAdd,
        ["pk", "add", "f16"] => PackedAddF16,
        ["pk", "add", "bf16"] => PackedAddBf16,
        _ => return None,
    })
}
