//! The `llvm.amdgcn` intrinsics that compute a value, with the chips and compilers that have them.

use wavesim_isa::chip::GcnGeneration::{self, *};

use crate::case::{Abilities, Shape, Type};

/// One intrinsic at one set of types.
pub(crate) struct Row {
    pub shape: Shape,
    /// Without `llvm.amdgcn.`.
    pub name: &'static str,
    /// The result, a colon, and the parameters. `f32&i1` is a pair, `i32!` must be uniform, `lane`
    /// is the uniform number of a lane, and `i1=0,1` is an immediate with the values to try.
    signature: &'static str,
    chips: Chips,
    /// The first version of LLVM, of those that are tested, that has it in this form.
    since: u32,
}

pub(crate) enum Parameter {
    Any(Type),
    Uniform(Type),
    Lane,
    Immediate(Type, Vec<u64>),
}

enum Chips {
    Generations(GcnGeneration, GcnGeneration),
    /// By the starts of their names.
    Named(&'static [&'static str]),
    /// Those of a generation or later, at this size of wavefront.
    Lanes(GcnGeneration, u32),
}

use Chips::*;

const ALL: Chips = since(Gfx6);
/// For earlier chips, llc 22 selects instructions that it then cannot encode.
const REDUCTIONS: Chips = since(Gfx8);
const OLD_DOTS: Chips =
    Named(&["gfx906", "gfx908", "gfx90a", "gfx94", "gfx95", "gfx1011", "gfx1012", "gfx103"]);
const DOTS: Chips = Named(&[
    "gfx906", "gfx908", "gfx90a", "gfx94", "gfx95", "gfx1011", "gfx1012", "gfx103", "gfx11",
    "gfx120",
]);
const NEW_DOTS: Chips = Named(&["gfx11", "gfx120"]);
const BYTE_FLOATS: Chips = Named(&["gfx94", "gfx95", "gfx120"]);

const fn since(first: GcnGeneration) -> Chips {
    Generations(first, Gfx12)
}

const fn own(name: &'static str, signature: &'static str, chips: Chips) -> Row {
    Row { shape: Shape::Intrinsics, name, signature, chips, since: 19 }
}

const fn across(name: &'static str, signature: &'static str, chips: Chips) -> Row {
    Row { shape: Shape::WaveIntrinsics, ..own(name, signature, chips) }
}

impl Row {
    const fn since(self, since: u32) -> Self {
        Self { since, ..self }
    }

    pub fn is_available(&self, abilities: &Abilities<'_>) -> bool {
        let Some(generation) = abilities.generation() else { return false };
        let has_chip = match self.chips {
            Generations(first, last) => (first..=last).contains(&generation),
            Named(starts) => starts.iter().any(|start| abilities.target.name.starts_with(start)),
            Lanes(first, lanes) => generation >= first && abilities.target.wave().lanes() == lanes,
        };
        has_chip && abilities.reads_llvm(self.since)
    }

    fn halves(&self) -> (&'static str, &'static str) {
        self.signature.split_once(": ").expect("a signature has a colon")
    }

    /// The type of the result, or of the first member of a pair.
    pub fn result(&self) -> Type {
        self.members().map_or_else(|| ty(self.halves().0), |members| members[0])
    }

    pub fn members(&self) -> Option<[Type; 2]> {
        self.halves().0.split_once('&').map(|(first, second)| [ty(first), ty(second)])
    }

    pub fn parameters(&self) -> impl Iterator<Item = Parameter> + use<> {
        let number = |text: &str| {
            text.strip_prefix("0x").map_or(text.parse(), |hex| u64::from_str_radix(hex, 16))
        };
        self.halves().1.split(' ').map(move |word| {
            match (word.split_once('='), word.strip_suffix('!')) {
                (Some((name, choices)), _) => {
                    Parameter::Immediate(ty(name), choices.split(',').flat_map(number).collect())
                }
                (_, Some(name)) => Parameter::Uniform(ty(name)),
                _ if word == "lane" => Parameter::Lane,
                _ => Parameter::Any(ty(word)),
            }
        })
    }
}

fn ty(suffix: &str) -> Type {
    Type::of_suffix(suffix).expect("a signature names types")
}

#[rustfmt::skip]
pub(crate) const ROWS: &[Row] = &[
    own("ubfe.i32", "i32: i32 i32 i32", ALL),
    own("sbfe.i32", "i32: i32 i32 i32", ALL),
    own("mul.u24.i32", "i32: i32 i32", ALL),
    own("mul.i24.i32", "i32: i32 i32", ALL),
    own("mulhi.u24", "i32: i32 i32", ALL),
    own("mulhi.i24", "i32: i32 i32", ALL),
    own("alignbyte", "i32: i32 i32 i32", ALL),
    own("perm", "i32: i32 i32 i32", since(Gfx8)),
    own("sffbh.i32", "i32: i32", ALL),
    own("lerp", "i32: i32 i32 i32", ALL),
    own("sad.u8", "i32: i32 i32 i32", ALL),
    own("sad.hi.u8", "i32: i32 i32 i32", ALL),
    own("sad.u16", "i32: i32 i32 i32", ALL),
    own("msad.u8", "i32: i32 i32 i32", ALL),
    own("qsad.pk.u16.u8", "i64: i64 i32 i64", Generations(Gfx7, Gfx9)),
    own("mqsad.pk.u16.u8", "i64: i64 i32 i64", Generations(Gfx6, Gfx9)),
    own("sdot2", "i32: v2i16 v2i16 i32 i1=0,1", OLD_DOTS),
    own("udot2", "i32: v2i16 v2i16 i32 i1=0,1", OLD_DOTS),
    own("sdot4", "i32: i32 i32 i32 i1=0,1", DOTS),
    own("udot4", "i32: i32 i32 i32 i1=0,1", DOTS),
    own("sdot8", "i32: i32 i32 i32 i1=0,1", DOTS),
    own("udot8", "i32: i32 i32 i32 i1=0,1", DOTS),
    own("sudot4", "i32: i1=0,1 i32 i1=1,0,0,1 i32 i32 i1=0,0,1", NEW_DOTS),
    own("sudot8", "i32: i1=0,1 i32 i1=1,0,0,1 i32 i32 i1=0,0,1", NEW_DOTS),
    own("cvt.pk.u16", "v2i16: i32 i32", ALL),
    own("cvt.pk.i16", "v2i16: i32 i32", ALL),
    own("bitop3.i32", "i32: i32 i32 i32 i32=0x96,0xca,0x1b,0x80,0x6d", Named(&["gfx950"])).since(22),
    own("s.quadmask.i32", "i32: i32!", ALL),
    own("s.quadmask.i64", "i64: i64!", ALL),
    own("s.wqm.i32", "i32: i32!", ALL),
    own("s.wqm.i64", "i64: i64!", ALL),
    own("s.bitreplicate", "i64: i32!", since(Gfx9)),
    own("mbcnt.lo", "i32: i32 i32", ALL),
    own("mbcnt.hi", "i32: i32 i32", Lanes(Gfx6, 64)),

    own("fmed3.f32", "f32: f32 f32 f32", ALL),
    own("fmed3.f16", "f16: f16 f16 f16", since(Gfx9)),
    own("fract.f32", "f32: f32", ALL),
    own("fract.f16", "f16: f16", since(Gfx8)),
    own("fract.f64", "f64: f64", since(Gfx7)),
    own("frexp.mant.f32", "f32: f32", since(Gfx7)),
    own("frexp.mant.f64", "f64: f64", since(Gfx7)),
    own("frexp.mant.f16", "f16: f16", since(Gfx8)),
    own("frexp.exp.i32.f32", "i32: f32", since(Gfx7)),
    own("frexp.exp.i32.f64", "i32: f64", since(Gfx7)),
    own("frexp.exp.i16.f16", "i16: f16", since(Gfx8)),
    own("class.f32", "i1: f32 i32", ALL),
    own("class.f64", "i1: f64 i32", ALL),
    own("class.f16", "i1: f16 i32", since(Gfx8)),
    own("rcp.f32", "f32: f32", ALL),
    own("rcp.f64", "f64: f64", ALL),
    own("rcp.f16", "f16: f16", since(Gfx8)),
    own("rsq.f32", "f32: f32", ALL),
    own("rsq.f64", "f64: f64", ALL),
    own("rsq.f16", "f16: f16", since(Gfx8)),
    own("rsq.clamp.f32", "f32: f32", ALL),
    own("rcp.legacy", "f32: f32", Generations(Gfx6, Gfx7)),
    own("rsq.legacy", "f32: f32", Generations(Gfx6, Gfx7)),
    own("sqrt.f32", "f32: f32", ALL),
    own("sqrt.f64", "f64: f64", ALL),
    own("log.f32", "f32: f32", ALL),
    own("exp2.f32", "f32: f32", ALL),
    own("sin.f32", "f32: f32", ALL),
    own("cos.f32", "f32: f32", ALL),
    own("fdiv.fast", "f32: f32 f32", ALL),
    own("fmad.ftz.f32", "f32: f32 f32 f32", Generations(Gfx6, Gfx8)),
    own("fmul.legacy", "f32: f32 f32", ALL),
    own("fma.legacy", "f32: f32 f32 f32", since(Gfx10_3)),
    own("div.scale.f32", "f32&i1: f32 f32 i1=0,1", ALL),
    own("div.scale.f64", "f64&i1: f64 f64 i1=0,1", ALL),
    own("div.fmas.f32", "f32: f32 f32 f32 i1", ALL),
    own("div.fmas.f64", "f64: f64 f64 f64 i1", ALL),
    own("div.fixup.f32", "f32: f32 f32 f32", ALL),
    own("div.fixup.f64", "f64: f64 f64 f64", ALL),
    own("div.fixup.f16", "f16: f16 f16 f16", since(Gfx8)),
    own("cubeid", "f32: f32 f32 f32", ALL),
    own("cubema", "f32: f32 f32 f32", ALL),
    own("cubesc", "f32: f32 f32 f32", ALL),
    own("cubetc", "f32: f32 f32 f32", ALL),
    own("cvt.pkrtz", "v2f16: f32 f32", ALL),
    own("cvt.pknorm.i16", "v2i16: f32 f32", ALL),
    own("cvt.pknorm.u16", "v2i16: f32 f32", ALL),
    own("cvt.pk.u8.f32", "i32: f32 i32 i32", ALL),
    own("cvt.off.f32.i4", "f32: i32", ALL).since(22),
    own("cvt.f32.fp8", "f32: i32 i32=0,1,2,3", BYTE_FLOATS),
    own("cvt.f32.bf8", "f32: i32 i32=0,1,2,3", BYTE_FLOATS),
    own("cvt.pk.f32.fp8", "v2f32: i32 i1=0,1", BYTE_FLOATS),
    own("cvt.pk.f32.bf8", "v2f32: i32 i1=0,1", BYTE_FLOATS),
    own("cvt.pk.fp8.f32", "i32: f32 f32 i32 i1=0,1", BYTE_FLOATS),
    own("cvt.pk.bf8.f32", "i32: f32 f32 i32 i1=0,1", BYTE_FLOATS),
    own("fdot2", "f32: v2f16 v2f16 f32 i1=0,1", DOTS),
    own("fdot2.f16.f16", "f16: v2f16 v2f16 f16", NEW_DOTS),
    own("fdot2.bf16.bf16", "bf16: v2bf16 v2bf16 bf16", NEW_DOTS),
    own("fdot2.f32.bf16", "f32: v2bf16 v2bf16 f32 i1=0,1", NEW_DOTS),

    across("readfirstlane.i32", "i32: i32", ALL),
    across("readfirstlane.i64", "i64: i64", ALL),
    across("readfirstlane.i16", "i16: i16", since(Gfx8)),
    across("readfirstlane.f32", "f32: f32", ALL),
    across("readlane.i32", "i32: i32 lane", ALL),
    across("readlane.f64", "f64: f64 lane", ALL),
    across("writelane.i32", "i32: i32! lane i32", ALL),
    across("writelane.i64", "i64: i64! lane i64", ALL),
    across("ballot.i64", "i64: i1", Lanes(Gfx6, 64)),
    across("ballot.i32", "i32: i1", Lanes(Gfx6, 32)),
    across("icmp.i64.i32", "i64: i32 i32 i32=32,33,34,36,38,41", Lanes(Gfx6, 64)),
    across("icmp.i32.i16", "i32: i16 i16 i32=32,33,35,37,39,40", Lanes(Gfx6, 32)),
    across("fcmp.i64.f32", "i64: f32 f32 i32=1,4,7,11,14", Lanes(Gfx6, 64)),
    across("inverse.ballot.i64", "i1: i64!", Lanes(Gfx6, 64)),
    across("inverse.ballot.i32", "i1: i32!", Lanes(Gfx6, 32)),
    across("wqm.vote", "i1: i1", ALL),
    across("ds.bpermute", "i32: i32 i32", since(Gfx8)),
    across("ds.permute", "i32: i32 i32", since(Gfx8)),
    across("ds.swizzle", "i32: i32 i32=0x80b1,0x801b,0x41f,0x401f,0x7c1f,0xf8", ALL),
    across("update.dpp.i32", "i32: i32 i32 i32=0xb1,0x1b,0x101,0x10f,0x111,0x118,0x121,0x12c,0x140,0x141 i32=15,15,10,15,15,3 i32=15,15,15,5,15 i1=0,1,1", since(Gfx8)),
    across("update.dpp.f32", "f32: f32 f32 i32=0x4e,0x102,0x114,0x128 i32=15 i32=15,15,12 i1=0,1,1", since(Gfx8)),
    across("update.dpp.i64", "i64: i64 i64 i32=0x130,0x134,0x138,0x13c,0x142,0x143 i32=15,10,12,15,15 i32=15 i1=0,1,1,0", Generations(Gfx8, Gfx9)),
    across("update.dpp.i64", "i64: i64 i64 i32=0x150,0x157,0x161,0x16f i32=15,15,1 i32=15 i1=0,1,1", since(Gfx10_1)),
    across("mov.dpp.i32", "i32: i32 i32=0xb1,0x111,0x121,0x140 i32=15 i32=15 i1=1", since(Gfx8)),
    across("mov.dpp8.i32", "i32: i32 i32=0xfac688,0x53977,0x249249", since(Gfx10_1)),
    across("permlane16.i32", "i32: i32 i32 i32! i32! i1=0,1 i1=0,0,1,1", since(Gfx10_1)),
    across("permlanex16.i32", "i32: i32 i32 i32! i32! i1=0,1 i1=0,0,1,1", since(Gfx10_1)),
    across("permlane16.var", "i32: i32 i32 i32 i1=0,1 i1=0,0,1,1", since(Gfx12)),
    across("permlanex16.var", "i32: i32 i32 i32 i1=0,1 i1=0,0,1,1", since(Gfx12)),
    across("permlane64.i32", "i32: i32", Lanes(Gfx11, 64)),
    across("wave.reduce.umin.i32", "i32: i32 i32=0,1", REDUCTIONS),
    across("wave.reduce.umax.i32", "i32: i32 i32=0,1", REDUCTIONS),
    across("wave.reduce.min.i32", "i32: i32 i32=0,1", REDUCTIONS).since(22),
    across("wave.reduce.max.i64", "i64: i64 i32=0,1", REDUCTIONS).since(22),
    across("wave.reduce.add.i32", "i32: i32 i32=0,1", REDUCTIONS).since(22),
    across("wave.reduce.add.i64", "i64: i64 i32=0,1", REDUCTIONS).since(22),
    across("wave.reduce.sub.i32", "i32: i32 i32=0,1", REDUCTIONS).since(22),
    across("wave.reduce.sub.i64", "i64: i64 i32=0,1", REDUCTIONS).since(22),
    across("wave.reduce.and.i32", "i32: i32 i32=0,1", REDUCTIONS).since(22),
    across("wave.reduce.or.i64", "i64: i64 i32=0,1", REDUCTIONS).since(22),
    across("wave.reduce.xor.i32", "i32: i32 i32=0,1", REDUCTIONS).since(22),
    across("wave.reduce.xor.i64", "i64: i64 i32=0,1", REDUCTIONS).since(22),
    across("wave.reduce.fadd.f32", "f32: f32 i32=0,1", REDUCTIONS).since(22),
    across("wave.reduce.fmin.f32", "f32: f32 i32=0,1", REDUCTIONS).since(22),
    across("wave.reduce.fmax.f32", "f32: f32 i32=0,1", REDUCTIONS).since(22),
    across("wave.shuffle.i32", "i32: i32 i32", since(Gfx8)).since(22),
];
