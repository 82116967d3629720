//! Calling conventions: the registers in which a shader or an ordinary function finds its
//! parameters and leaves its results. A kernel's arguments are in memory instead; see
//! [`wavesim_isa::abi`].
//!
//! A value is taken apart into its scalars, each a [`Piece`] with a place of its own. Bits of a
//! register that no piece covers are undefined. The rules for llc are those of LLVM 14 to 22.

use wavesim_isa::abi::Abi;
use wavesim_isa::chip::GcnFeature;
use wavesim_isa::{Family, Stage, Target};

use crate::generic::r600_uniform_input;
use crate::{CallingConv, Element, FloatFormat, Function, Param, PhysReg, RegFile, Signature, Ty};

/// The first lane parameters of a GCN pixel shader are those that the rasteriser may supply.
const RASTERISER_INPUTS: u32 = 16;
const PERSPECTIVE_INPUTS: u32 = 0xf;
const INTERPOLATION_INPUTS: u32 = 0x7f;
const POSITION_W_INPUT: u32 = 1 << 11;
/// The most VGPRs of a shader's parameters, or of the results of one or of an `amdgpu_gfx` function.
const GRAPHICS_VGPRS: u32 = 136;

/// The VGPRs that an ordinary function's parameters may have. The next holds the work-item's ids.
pub const PARAMETER_VGPRS: u32 = 31;

/// Who compiled a function. They agree on values of 32 bits, and little else is left open.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Compiler {
    /// Our backend, which packs each scalar or vector into as few registers as hold it. For an
    /// ordinary function on GCN it does as SelectionDAG does.
    #[default]
    Wavesim,
    /// llc's default selector.
    SelectionDag,
    /// llc with `-global-isel`.
    GlobalIsel,
}

/// Which of LLVM's conventions for ordinary functions applies.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Linkage {
    /// The default, `fastcc` or `coldcc`.
    #[default]
    Compute,
    /// `amdgpu_gfx`.
    Graphics,
    /// `amdgpu_cs_chain` and `amdgpu_cs_chain_preserve`.
    Chain,
}

/// What fills a register above a narrow piece.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Extension {
    /// Anything.
    #[default]
    Open,
    /// Zeros: `zeroext`.
    Zero,
    /// Copies of the sign: `signext`.
    Sign,
    /// The piece is a 16-bit float, and the register holds the same number as a single.
    Single,
}

/// A scalar or vector within a parameter or a result.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Member {
    /// Its type, or that of its elements.
    pub element: Element,
    /// Its length, if it is a vector.
    pub length: Option<u16>,
    /// Its first byte in the whole value, were that in memory.
    pub offset: u32,
}

/// What the IR says of how a parameter or a result is passed.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Passed {
    /// Its scalars and vectors in order: one, unless it is an aggregate.
    pub members: Vec<Member>,
    /// `zeroext` or `signext`.
    pub extension: Extension,
    /// `byval`: it points to a copy on the stack.
    pub is_copied: bool,
    /// Whether it is a pixel shader's parameter that the body never names.
    pub is_unused: bool,
}

/// How many dwords an ordinary function takes from VGPRs and the stack, and how many it returns.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct PassedWords {
    /// Those that it takes.
    pub parameters: u16,
    /// Those that it returns.
    pub results: u16,
}

/// Where a piece lies.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Place {
    /// From `bit` of this dword upwards, running on into the next registers if it must.
    Register {
        /// One dword.
        first: PhysReg,
        /// Below 32.
        bit: u32,
    },
    /// This many bytes above the stack pointer.
    Stack(u32),
    /// This many bytes above where [`Convention::result_pointer`] points.
    Memory(u32),
    /// It has no place that can be told: an unused input of a pixel shader, or an `inreg` parameter
    /// whose register depends on llc's version.
    Unknown,
}

/// One scalar of a parameter or a result.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Piece {
    /// The index of its parameter; 0 in a result.
    pub parameter: usize,
    /// Which [`Member`] it belongs to, counted through all parameters, or through the result.
    pub member: usize,
    /// Its type.
    pub element: Element,
    /// Where it lies.
    pub place: Place,
    /// What fills the rest of its last register.
    pub extension: Extension,
}

impl Piece {
    /// The dwords that it touches, lowest first; none unless it is in registers.
    pub fn registers(self) -> impl Iterator<Item = PhysReg> {
        let (first, dwords) = match self.place {
            Place::Register { first, bit } => (first, (bit + self.element.bits()).div_ceil(32)),
            _ => (PhysReg::M0, 0),
        };
        (0..dwords as u16).map(move |dword| PhysReg { first: first.first + dword, ..first })
    }
}

/// The pieces of one function, in the order of its parameters and their members and elements.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Convention {
    /// Where it finds its parameters.
    pub parameters: Vec<Piece>,
    /// Where it leaves its result.
    pub results: Vec<Piece>,
    /// The hidden first parameter, if the registers cannot hold the result: a private address.
    pub result_pointer: Option<PhysReg>,
}

/// The register that generic MIR means by `G_GPU_INPUT index`.
pub fn lane_register(family: Family, index: u32) -> PhysReg {
    let file = if family == Family::Gcn { RegFile::Vgpr } else { RegFile::Gpr };
    PhysReg::new(file, index as u16, 1)
}

/// The register that generic MIR means by `G_GPU_UNIFORM_INPUT index`.
pub fn uniform_register(family: Family, index: u32) -> PhysReg {
    match family {
        Family::Gcn => PhysReg::new(RegFile::Sgpr, index as u16, 1),
        Family::R600 => lane_register(family, r600_uniform_input(index)),
    }
}

impl Convention {
    /// The convention of a function written for `abi`, as `compiler` compiles it for `target`.
    /// A kernel and a fragment have no pieces.
    pub fn new(signature: &Signature, abi: Abi, target: &Target, compiler: Compiler) -> Self {
        let compiler = match compiler {
            Compiler::Wavesim if signature.is_ordinary() && abi != Abi::R600 => {
                Compiler::SelectionDag
            }
            other => other,
        };
        let Some(chip) = target.gcn().filter(|_| compiler != Compiler::Wavesim) else {
            let written_for = if abi == Abi::R600 { Family::R600 } else { Family::Gcn };
            return Self::packed(signature, written_for).moved_to(target.family());
        };
        let packing = match compiler {
            _ if chip.generation.traits().has_16_bit_instructions => Packing::Pairs,
            Compiler::SelectionDag => Packing::Singles,
            _ => Packing::Words,
        };
        let (sgprs, vgprs, result_vgprs) = match (signature.convention, signature.linkage) {
            (CallingConv::Kernel | CallingConv::Fragment, _) => return Self::default(),
            // Mesa's pointer to the scratch resource comes first.
            (CallingConv::Shader(_), _) if abi == Abi::Mesa => {
                (Some(2..106), 0..GRAPHICS_VGPRS, GRAPHICS_VGPRS)
            }
            (CallingConv::Shader(_), _) => (Some(0..106), 0..GRAPHICS_VGPRS, GRAPHICS_VGPRS),
            (_, Linkage::Graphics) => (Some(4..30), 0..32, GRAPHICS_VGPRS),
            (_, Linkage::Chain) => (Some(0..105), 8..255, 0),
            // The work-item ids are in v31. The inputs that share the first SGPRs with the
            // scratch resource differ from one version of llc to the next.
            (_, Linkage::Compute) => (
                chip.has(GcnFeature::ArchitectedFlatScratch).then_some(0..4),
                0..PARAMETER_VGPRS,
                32,
            ),
        };
        let mut results = Allocator::new(packing, Some(0..44), 0..result_vgprs);
        results.result(signature);
        let counts_structs_once = compiler == Compiler::GlobalIsel;
        let mut parameters =
            Allocator { counts_structs_once, ..Allocator::new(packing, sgprs, vgprs) };
        let mut result_pointer = None;
        if results.stack_bytes > 0 {
            lay_out_in_memory(&mut results.pieces, &signature.result.members);
            result_pointer = parameters.vgprs.next().map(|index| lane_register(Family::Gcn, index));
        }
        parameters.parameters(signature, Family::Gcn);
        Self { parameters: parameters.pieces, results: results.pieces, result_pointer }
    }

    /// Our backend's convention for IR of a family's triple, in GCN's registers.
    pub(crate) fn packed(signature: &Signature, family: Family) -> Self {
        if matches!(signature.convention, CallingConv::Kernel | CallingConv::Fragment) {
            return Self::default();
        }
        let has_sgprs = family == Family::Gcn && signature.convention != CallingConv::Callable;
        let new = || Allocator {
            has_sgprs,
            ..Allocator::new(Packing::Dense, Some(0..u16::MAX.into()), 0..u16::MAX.into())
        };
        let (mut parameters, mut results) = (new(), new());
        parameters.parameters(signature, family);
        results.result(signature);
        Self { parameters: parameters.pieces, results: results.pieces, result_pointer: None }
    }

    fn moved_to(mut self, family: Family) -> Self {
        for piece in self.parameters.iter_mut().chain(&mut self.results) {
            if let Place::Register { first, .. } = &mut piece.place {
                *first = match first.file {
                    RegFile::Sgpr => uniform_register(family, first.first.into()),
                    _ => lane_register(family, first.first.into()),
                };
            }
        }
        self
    }
}

impl Signature {
    /// Whether it is that of a function which others call by LLVM's usual convention.
    pub fn is_ordinary(&self) -> bool {
        self.convention == CallingConv::Callable && self.linkage == Linkage::Compute
    }
}

impl Function {
    /// Gives it the signature in which each VGPR or stack slot is an `i32` of its own.
    pub fn pass_words(&mut self, words: PassedWords) {
        let word =
            |index: u32| Member { element: Element::Integer(32), length: None, offset: 4 * index };
        let passed = |count: u16| Passed {
            members: (0..count.into()).map(word).collect(),
            ..Passed::default()
        };
        let param =
            Param { ty: Some(Ty::S32), size: 4, align: 4, passed: passed(1), ..Param::default() };
        self.signature.params = vec![param; words.parameters.into()];
        self.signature.returns = vec![Ty::S32; words.results.into()];
        self.signature.result = passed(words.results);
        self.info.passed_words = Some(words);
    }
}

/// Gives the `pieces` of a result the places that a store of it would. Elements that are no whole
/// number of bytes get none.
fn lay_out_in_memory(pieces: &mut [Piece], members: &[Member]) {
    for (pieces, member) in pieces.chunk_by_mut(|a, b| a.member == b.member).zip(members) {
        let bits = member.element.bits();
        for (index, piece) in (0..).zip(pieces) {
            piece.place = match bits % 8 {
                0 => Place::Memory(member.offset.saturating_add(index * bits / 8)),
                _ => Place::Unknown,
            };
        }
    }
}

/// How elements that are no multiple of 32 bits share registers.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Packing {
    /// The elements of a vector lie side by side.
    Dense,
    /// Two elements of 16 bits share a register; any other has registers to itself.
    Pairs,
    /// Each element has registers to itself.
    Words,
    /// As `Words`, and a half is converted to a single.
    Singles,
}

/// Hands out registers in order, and then the stack.
struct Allocator {
    packing: Packing,
    has_sgprs: bool,
    /// Whether a pixel shader's struct is one input of the rasteriser, and not one for each member.
    counts_structs_once: bool,
    /// The free SGPRs, if it is known which they are.
    sgprs: Option<std::ops::Range<u32>>,
    vgprs: std::ops::Range<u32>,
    stack_bytes: u32,
    members: usize,
    pieces: Vec<Piece>,
}

impl Allocator {
    fn new(
        packing: Packing,
        sgprs: Option<std::ops::Range<u32>>,
        vgprs: std::ops::Range<u32>,
    ) -> Self {
        let pieces = Vec::new();
        Self {
            packing,
            has_sgprs: true,
            counts_structs_once: false,
            sgprs,
            vgprs,
            stack_bytes: 0,
            members: 0,
            pieces,
        }
    }

    fn parameters(&mut self, signature: &Signature, family: Family) {
        let is_shader = matches!(signature.convention, CallingConv::Shader(_));
        let is_rasterised =
            family == Family::Gcn && signature.convention == CallingConv::Shader(Stage::Pixel);
        let enabled = if is_rasterised { self.enabled_inputs(signature) } else { u32::MAX };
        // The rasteriser must be asked for some pair of interpolation weights, and if no
        // parameter is one, the pair takes the first two registers.
        if enabled & INTERPOLATION_INPUTS == 0
            || (enabled & POSITION_W_INPUT != 0 && enabled & PERSPECTIVE_INPUTS == 0)
        {
            self.vgprs.start += 2;
        }
        let mut input = 0;
        for (index, Param { in_reg, passed, .. }) in signature.params.iter().enumerate() {
            if family == Family::R600 && is_shader {
                // Each parameter has a register of four channels to itself.
                self.vgprs.start = self.vgprs.start.next_multiple_of(4);
            }
            for (nth, &member) in (1..).zip(&passed.members) {
                let is_skipped = !in_reg && input < RASTERISER_INPUTS && enabled >> input & 1 == 0;
                input += u32::from(
                    !in_reg && (!self.counts_structs_once || nth == passed.members.len()),
                );
                let file = match in_reg {
                    _ if is_skipped || passed.is_copied => None,
                    true if self.has_sgprs => Some(RegFile::Sgpr),
                    _ => Some(RegFile::Vgpr),
                };
                // `amdgpu_gfx` has no register for one bit, so it goes on the stack.
                let is_bit = member.element == Element::Integer(1) && member.length.is_none();
                let vgprs = self.vgprs.clone();
                if is_bit
                    && signature.linkage == Linkage::Graphics
                    && self.packing != Packing::Dense
                {
                    self.vgprs.end = 0;
                    self.member(index, member, passed.extension, Some(RegFile::Vgpr));
                    self.vgprs = vgprs;
                } else {
                    self.member(index, member, passed.extension, file);
                }
            }
        }
        // As a single, a bfloat parameter has zeros below it. A result need not.
        for piece in &mut self.pieces {
            if let Place::Register { bit: bit @ 16, .. } = &mut piece.place
                && matches!(self.packing, Packing::Words | Packing::Singles)
            {
                (*bit, piece.extension) = (0, Extension::Single);
            }
        }
    }

    fn result(&mut self, signature: &Signature) {
        let is_shader = matches!(signature.convention, CallingConv::Shader(_));
        for &member in &signature.result.members {
            // A shader returns in VGPRs what its compiler holds in registers of a float type.
            let is_float = match (member.element, self.packing) {
                (Element::Float(_), Packing::Dense) => true,
                (Element::Float(FloatFormat::BFloat), Packing::Pairs) => member.length.is_none(),
                (Element::Float(format), _) => format != FloatFormat::Double,
                _ => false,
            };
            let is_uniform = is_shader && !is_float && self.has_sgprs;
            let file = if is_uniform { RegFile::Sgpr } else { RegFile::Vgpr };
            self.member(0, member, signature.result.extension, Some(file));
        }
    }

    fn member(
        &mut self,
        parameter: usize,
        Member { element, length, .. }: Member,
        stated: Extension,
        file: Option<RegFile>,
    ) {
        let (bits, count) = (element.bits(), u32::from(length.unwrap_or(1)));
        let stride = match self.packing {
            Packing::Dense => bits,
            Packing::Pairs if bits == 16 => bits,
            _ => bits.next_multiple_of(32),
        };
        let (offset, extension) = match (element, self.packing) {
            (_, Packing::Dense) => (0, Extension::Open),
            (Element::Float(FloatFormat::Half), Packing::Singles) => (0, Extension::Single),
            (Element::Float(FloatFormat::BFloat), Packing::Words | Packing::Singles) => {
                (16, Extension::Open)
            }
            (Element::Integer(..32), _) if length.is_none() => (0, stated),
            _ => (0, Extension::Open),
        };
        let dwords: Vec<Place> =
            (0..(stride * count).div_ceil(32)).map(|_| self.take(file)).collect();
        for start in (0..count).map(|index| index * stride + offset) {
            let last = dwords[(start + bits - 1) as usize / 32];
            let place = match (dwords[start as usize / 32], last) {
                (Place::Register { first, .. }, Place::Register { .. }) => {
                    Place::Register { first, bit: start % 32 }
                }
                (Place::Stack(offset), _) => Place::Stack(offset + start % 32 / 8),
                _ => Place::Unknown,
            };
            self.pieces.push(Piece { parameter, member: self.members, element, place, extension });
        }
        self.members += 1;
    }

    /// The place of the next dword.
    fn take(&mut self, file: Option<RegFile>) -> Place {
        let register = |file, index: u32| Place::Register {
            first: PhysReg::new(file, index as u16, 1),
            bit: 0,
        };
        match file {
            None => Place::Unknown,
            Some(RegFile::Sgpr) => {
                let next = self.sgprs.as_mut().and_then(Iterator::next);
                next.map_or(Place::Unknown, |index| register(RegFile::Sgpr, index))
            }
            Some(_) => {
                self.vgprs.next().map(|index| register(RegFile::Vgpr, index)).unwrap_or_else(|| {
                    self.stack_bytes += 4;
                    Place::Stack(self.stack_bytes - 4)
                })
            }
        }
    }

    /// The inputs that a pixel shader asks the rasteriser for, a bit each: those that it uses.
    fn enabled_inputs(&self, signature: &Signature) -> u32 {
        let forced = signature.attribute("InitialPSInputAddr").and_then(|mask| {
            match mask.strip_prefix("0x") {
                Some(digits) => u32::from_str_radix(digits, 16).ok(),
                None => mask.parse().ok(),
            }
        });
        let in_lanes = signature.params.iter().filter(|param| !param.in_reg);
        let used = in_lanes.flat_map(|Param { passed, .. }| {
            let count = if self.counts_structs_once { 1 } else { passed.members.len() };
            std::iter::repeat_n(!passed.is_unused, count)
        });
        (0..RASTERISER_INPUTS)
            .zip(used)
            .fold(forced.unwrap_or(0), |mask, (input, is_used)| mask | u32::from(is_used) << input)
    }
}
