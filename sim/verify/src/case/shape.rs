//! The shapes that a case may have. Each is switched on at random, so that some cases do without
//! it: a feature that is always present would crowd out the others.

use wavesim_isa::Target;
use wavesim_isa::chip::GcnGeneration;

use crate::dice::Dice;

/// The first LLVM that reads `ptr` unasked, which is how the value shapes write pointers.
const OPAQUE_POINTERS: u32 = 15;

/// What the target and its compiler can be asked to do, and what the user wants of them.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Abilities<'a> {
    pub target: &'a Target,
    /// The version of `llc`; none for our own backend.
    pub llvm: Option<u32>,
    /// The shapes to leave out.
    pub without: Shapes,
    /// If there are any, the shapes that every case has, with no others but their parts.
    pub only: Shapes,
}

macro_rules! shapes {
    ($($($whole:ident)? { $($(#[$doc:meta])* $variant:ident = $name:literal, $percent:literal;)* })*) => {
        /// A feature of a generated case, or of its compilation.
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        #[allow(missing_docs, reason = "the plain ones say all in their names")]
        pub enum Shape { $($($(#[$doc])* $variant,)*)* }

        impl Shape {
            /// Every shape, each after the one that it is a part of.
            pub const ALL: &[Self] = &[$($(Self::$variant,)*)*];

            /// Its name in reports and on the command line.
            pub fn name(self) -> &'static str {
                match self { $($(Self::$variant => $name,)*)* }
            }

            /// The share of cases that have the shape, of those that can.
            fn percent(self) -> u32 {
                match self { $($(Self::$variant => $percent,)*)* }
            }

            /// The shape that it is a part of.
            fn whole(self) -> Option<Self> {
                match self { $($(Self::$variant)|* => None$(.or(Some(Self::$whole)))?,)* }
            }
        }
    };
}

shapes! {
    {
        /// Branches and loops over variables of 32 bits.
        ControlFlow = "control-flow", 68;
        PartialWavefront = "partial-wavefront", 35;
    }
    ControlFlow {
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
        /// Samples with derivatives, and demotions.
        Textures = "textures", 30;
        Kills = "kills", 80;
        /// A run of arithmetic or of loads too long for one clause.
        LongClauses = "long-clauses", 6;
        ManyLiterals = "many-literals", 20;
        /// Hundreds of arguments, spread over many lines of the constant cache.
        ManyConstants = "many-constants", 6;
        RegisterPressure = "register-pressure", 4;
        /// So few registers that some values are spilled.
        Spills = "spills", 3;
        Barriers = "local-memory", 15;
        Atomics = "atomics", 8;
        Loads = "loads", 50;
        /// Loads whose address is itself loaded.
        PointerChasing = "pointer-chasing", 10;
        Arrays = "private-and-constant-arrays", 10;
        /// Division, bit counts, floats, and integers of 8, 16 and 64 bits, each in one step.
        RichArithmetic = "rich-arithmetic", 25;
        SeveralWavefronts = "several-wavefronts", 12;
    }
    {
        /// Trees of operations on values of many types, whose inputs are often special.
        Values = "values", 50;
    }
    Values {
        /// Of 8 and 16 bits.
        NarrowIntegers = "narrow-integers", 60;
        /// Of 64 and 128 bits.
        WideIntegers = "wide-integers", 40;
        OddWidths = "odd-widths", 15;
        Vectors = "vectors", 30;
        /// Ands, ors and xors that share their operands.
        BitLogic = "bit-logic", 30;
        /// Words that are put together from the bytes of others, and dot products of those.
        Bytes = "bytes", 30;
        /// Saturation, overflow, funnel shifts, clamps, bit counts, and products of few bits.
        Idioms = "idioms", 50;
        Division = "division", 20;
        Halves = "halves", 15;
        Bfloats = "bfloats", 6;
        Floats = "floats", 25;
        Doubles = "doubles", 10;
        /// `nsw`, `nnan`, `contract` and their kin.
        Promises = "promises", 20;
        /// Attributes that flush denormals, or leave IEEE mode.
        FloatModes = "float-modes", 20;
        /// Narrow, wide, misaligned and mergeable accesses, and copies, in every address space.
        Accesses = "accesses", 12;
        BufferPointers = "buffer-pointers", 30;
        /// Every operation, scope and ordering, with fences.
        AllAtomics = "all-atomics", 6;
        /// The target's own that stay within a lane.
        Intrinsics = "intrinsics", 15;
        WaveIntrinsics = "wave-intrinsics", 10;
        WholeWave = "whole-wave", 3;
        /// With many arguments.
        Calls = "calls", 4;
    }
    {
        /// Another pipeline of `llc` than its usual one.
        Pipelines = "pipelines", 65;
    }
    Pipelines {
        GlobalIsel = "global-isel", 50;
        /// `-O0`, `-O1` or `-O3`.
        OptimisationLevels = "optimisation-levels", 35;
        /// The triple of HSA in place of Mesa's.
        Hsa = "hsa", 50;
        /// Features of the target, and switches of its passes.
        TargetFeatures = "target-features", 35;
    }
}

impl Shape {
    /// Whether it concerns how a case is compiled, and not what it is.
    fn is_of_pipeline(self) -> bool {
        self.whole().unwrap_or(self) == Self::Pipelines
    }
}

impl Abilities<'_> {
    pub fn generation(&self) -> Option<GcnGeneration> {
        self.target.gcn().map(|chip| chip.generation)
    }

    /// Whether the compiler is an `llc` of at least this version.
    pub fn has_llvm(&self, version: u32) -> bool {
        self.llvm >= Some(version)
    }

    /// Whether the compiler reads the IR of this version, as our own backend does of any.
    pub fn reads_llvm(&self, version: u32) -> bool {
        self.llvm.is_none() || self.has_llvm(version)
    }

    /// Pushes in one entry of the hardware stack, whose boundaries deep nests aim at.
    pub fn stack_entry(&self) -> Option<u32> {
        self.target.r600().map(|chip| chip.stack_entry_elements)
    }

    /// Whether the chip has local memory, atomics, and a way to store that `llc` knows.
    fn has_rat(&self) -> bool {
        self.target.r600().is_none_or(|chip| chip.generation.traits().has_compute)
    }

    fn has_kernels(&self) -> bool {
        self.has_rat() || self.llvm.is_none()
    }

    /// Whether a case that has the `earlier` shapes can have this one.
    fn can(&self, shape: Shape, earlier: Shapes) -> bool {
        use Shape::*;
        let is_kernel = self.has_kernels() && !earlier.has(PixelShader);
        let is_gcn = self.generation().is_some();
        match shape {
            // The chips that have one file of registers have no exports.
            PixelShader => self.target.gcn().is_none_or(|chip| !chip.has_unified_registers()),
            Textures => {
                let has_demotions = self.llvm.is_none() || is_gcn && self.has_llvm(OPAQUE_POINTERS);
                !is_kernel && has_demotions && !earlier.has(PartialWavefront)
            }
            Kills => !is_kernel && !earlier.has(Textures),
            Barriers | Atomics => is_kernel && self.has_rat(),
            Loads | PointerChasing | Arrays | ManyConstants | SeveralWavefronts => is_kernel,
            Values => is_kernel && self.reads_llvm(OPAQUE_POINTERS),
            Halves | Doubles | FloatModes | Accesses | AllAtomics | Intrinsics | WaveIntrinsics => {
                is_gcn
            }
            Calls => is_gcn || self.llvm.is_none(),
            Spills | Pipelines => is_gcn && self.has_llvm(OPAQUE_POINTERS),
            Bfloats => is_gcn && self.reads_llvm(19),
            BufferPointers => earlier.has(Accesses) && self.reads_llvm(19),
            WholeWave => self.generation() >= Some(GcnGeneration::Gfx8) && self.has_llvm(19),
            _ => true,
        }
    }

    /// Whether the user's choice settles that a shape is on, or off.
    fn wish(&self, shape: Shape) -> Option<bool> {
        let is_part = shape.whole().is_some_and(|whole| self.only.has(whole));
        if self.without.has(shape) {
            Some(false)
        } else if self.only.iter().any(|only| only == shape || only.whole() == Some(shape)) {
            Some(true)
        } else {
            let is_rival = |only: Shape| only.is_of_pipeline() == shape.is_of_pipeline();
            (self.only.iter().any(is_rival) && !is_part).then_some(false)
        }
    }
}

/// The shapes of one case.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Shapes(u64);

impl FromIterator<Shape> for Shapes {
    fn from_iter<I: IntoIterator<Item = Shape>>(shapes: I) -> Self {
        Self(shapes.into_iter().fold(0, |set, shape| set | 1 << shape as u32))
    }
}

impl Shapes {
    /// Those of a case.
    pub(super) fn choose(dice: &mut Dice, abilities: Abilities<'_>) -> Self {
        let may_be_straight = abilities.can(Shape::Values, Self::default())
            && abilities.wish(Shape::Values) != Some(false);
        Self::drawn(dice, abilities, |shape, earlier| match shape {
            _ if shape.is_of_pipeline() => Some(false),
            Shape::ControlFlow if !may_be_straight => Some(true),
            Shape::PixelShader if !abilities.has_kernels() => Some(true),
            Shape::Values if !earlier.has(Shape::ControlFlow) => Some(true),
            _ => None,
        })
    }

    /// Those of a compilation.
    pub fn of_pipeline(dice: &mut Dice, abilities: Abilities<'_>) -> Self {
        Self::drawn(dice, abilities, |shape, _| (!shape.is_of_pipeline()).then_some(false))
    }

    /// `settled` says, given the earlier shapes, if one must be on or off.
    fn drawn(
        dice: &mut Dice,
        abilities: Abilities<'_>,
        settled: impl Fn(Shape, Self) -> Option<bool>,
    ) -> Self {
        let mut shapes = Self::default();
        for &shape in Shape::ALL {
            // Deep nests cost the most, and find little where there is no hardware stack.
            let rarity =
                if shape == Shape::DeepNest && abilities.stack_entry().is_none() { 5 } else { 1 };
            let is_drawn = dice.chance(shape.percent() / rarity);
            let is_possible =
                shape.whole().is_none_or(|whole| shapes.has(whole)) && abilities.can(shape, shapes);
            let is_wanted = settled(shape, shapes).or(abilities.wish(shape)).unwrap_or(is_drawn);
            shapes.0 |= u64::from(is_possible && is_wanted) << shape as u32;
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
