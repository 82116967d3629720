//! The shapes that a case may have. Each is switched on at random, so that some cases do without
//! it: a feature that is always present would crowd out the others.

use crate::dice::Dice;

/// What the target and its compiler can be asked to do.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Abilities {
    /// Kernels can store to global memory. Otherwise every case is a pixel shader.
    pub kernels: bool,
    /// The chip has local memory and atomics.
    pub shared_memory: bool,
    pub wave_size: u32,
    /// Pushes in one entry of the hardware stack, whose boundaries deep nests aim at. Without such
    /// a stack, deep nests are rarer, as they cost the most.
    pub stack_entry: Option<u32>,
    /// The shapes that the user wants left out.
    pub without: Shapes,
}

macro_rules! shapes {
    ($($(#[$doc:meta])* $variant:ident = $name:literal, $percent:literal;)*) => {
        /// A feature of a generated case.
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        #[allow(missing_docs, reason = "the plain ones say all in their names")]
        pub enum Shape { $($(#[$doc])* $variant),* }

        impl Shape {
            /// Every shape.
            pub const ALL: &[Self] = &[$(Self::$variant),*];

            /// Its name in reports and on the command line.
            pub fn name(self) -> &'static str {
                match self { $(Self::$variant => $name),* }
            }

            /// The share of cases that have the shape, where the target allows it.
            fn percent(self) -> u32 {
                match self { $(Self::$variant => $percent),* }
            }
        }
    };
}

shapes! {
    /// One nest of ifs and loops that ends near a boundary of the hardware stack.
    DeepNest = "deep-nest", 20;
    /// Gotos into the middle of loops and ifs, and backwards.
    Irreducible = "irreducible", 25;
    /// Breaks and continues of outer loops, and early returns.
    MultiLevelExits = "multi-level-exits", 40;
    Switches = "switches", 15;
    UniformConditions = "uniform-conditions", 50;
    /// Loop counters, and values made from them, that are read after the loop.
    ValuesLeaveLoops = "values-leave-loops", 50;
    /// One-bit values that live across blocks, and so become lane masks.
    Flags = "flags", 40;
    PixelShader = "pixel-shader", 20;
    Kills = "kills", 80;
    /// A run of arithmetic or of loads too long for one clause.
    LongClauses = "long-clauses", 6;
    ManyLiterals = "many-literals", 20;
    /// Hundreds of arguments, spread over many lines of the constant cache.
    ManyConstants = "many-constants", 6;
    RegisterPressure = "register-pressure", 4;
    Barriers = "local-memory", 15;
    Atomics = "atomics", 8;
    Loads = "loads", 50;
    /// Loads whose address is itself loaded.
    PointerChasing = "pointer-chasing", 10;
    Arrays = "private-and-constant-arrays", 10;
    /// Division, bit counts, floats, and integers of 8, 16 and 64 bits.
    RichArithmetic = "rich-arithmetic", 25;
    PartialWavefront = "partial-wavefront", 40;
    SeveralWavefronts = "several-wavefronts", 12;
}

/// The shapes of one case.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Shapes(u32);

impl FromIterator<Shape> for Shapes {
    fn from_iter<I: IntoIterator<Item = Shape>>(shapes: I) -> Self {
        Self(shapes.into_iter().fold(0, |set, shape| set | 1 << shape as u32))
    }
}

impl Shapes {
    pub(super) fn choose(dice: &mut Dice, abilities: Abilities) -> Self {
        let mut shapes = Self::default();
        for &shape in Shape::ALL {
            let shader = shapes.has(Shape::PixelShader);
            let rarity =
                if shape == Shape::DeepNest && abilities.stack_entry.is_none() { 5 } else { 1 };
            let wanted = dice.chance(shape.percent() / rarity) && !abilities.without.has(shape);
            let on = match shape {
                Shape::PixelShader => wanted || !abilities.kernels,
                Shape::Kills => wanted && shader,
                Shape::Barriers | Shape::Atomics => wanted && !shader && abilities.shared_memory,
                Shape::Loads
                | Shape::PointerChasing
                | Shape::Arrays
                | Shape::ManyConstants
                | Shape::SeveralWavefronts => wanted && !shader,
                _ => wanted,
            };
            shapes.0 |= u32::from(on) << shape as u32;
        }
        shapes
    }

    pub fn has(self, shape: Shape) -> bool {
        self.0 >> shape as u32 & 1 == 1
    }

    /// `weight` if the shape is on, otherwise zero.
    pub(super) fn weight(self, shape: Shape, weight: u32) -> u32 {
        if self.has(shape) { weight } else { 0 }
    }

    pub fn iter(self) -> impl Iterator<Item = Shape> {
        Shape::ALL.iter().copied().filter(move |&shape| self.has(shape))
    }
}
