//! The freedom that a function's attributes, its compiler's options and its chip give with floats.

use wavesim_isa::Target;
use wavesim_isa::chip::GcnFeature;
use wavesim_isa::gcn::object::FloatMode;
use wavesim_mir::{CallingConv, FloatFormat, Function, InstFlags};

use crate::Compilation;

/// What becomes of a denormal that goes into an operation or comes out.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Denormals {
    Kept,
    /// It may become a zero of its sign, and `llvm.canonicalize` must make it one.
    Flushed,
    /// It may become a zero of either sign.
    Unknown,
}

#[derive(Clone, Copy)]
pub(crate) struct FloatRules {
    /// The flags that every operation has.
    pub flags: InstFlags,
    /// See [`Compilation::binds_flags`].
    pub binds_flags: bool,
    singles: Denormals,
    others: Denormals,
    /// Whether the chip flushes singles in any mode.
    pub always_flushes: bool,
    /// Whether a signalling NaN is made quiet.
    pub is_ieee: bool,
    /// Whether clamping makes a NaN zero.
    pub clamps_nans: bool,
    /// Whether the chip computes 16-bit floats as singles, which need not be rounded between steps.
    pub widens_halves: bool,
    /// Whether its floats of eight bits are the variants with no negative zero.
    pub bytes_have_one_zero: bool,
}

impl FloatRules {
    pub fn new(function: &Function, target: &Target, compilation: &Compilation) -> Self {
        use InstFlags as F;
        let attribute = |name| function.signature.attribute(name);
        let option = |name: &str| compilation.options.get(name).map(String::as_str);
        let is_on = |name: &'static str| match attribute(name) {
            Some(value) => value == "true",
            None => matches!(option(&format!("enable-{name}")), Some("" | "1" | "true")),
        };
        let mut flags = F::empty();
        flags.set(F::AFN | F::ARCP | F::CONTRACT | F::REASSOC | F::NSZ, is_on("unsafe-fp-math"));
        for (name, flag) in [
            ("no-nans-fp-math", F::NNAN),
            ("no-infs-fp-math", F::NINF),
            ("no-signed-zeros-fp-math", F::NSZ),
            ("approx-func-fp-math", F::AFN),
        ] {
            flags |= if is_on(name) { flag } else { F::empty() };
        }
        if option("fp-contract") == Some("fast") {
            flags |= F::CONTRACT;
        }

        let mode = |bit| function.info.mode.map(|mode| mode.has(bit));
        let stated = |name| attribute(name).or(option(name));
        let denormals =
            |text: Option<&str>, [input, output]: [u32; 2]| match (mode(input), mode(output)) {
                (Some(false), Some(false)) => Denormals::Flushed,
                (Some(false), _) | (_, Some(false)) => Denormals::Unknown,
                _ => text.map_or(Denormals::Kept, Denormals::named),
            };
        let general = stated("denormal-fp-math");
        let switch = |bit, name| mode(bit).or(attribute(name).map(|value| value == "true"));
        let is_shader = matches!(function.signature.convention, CallingConv::Shader(_));
        let mut rules = Self {
            flags,
            binds_flags: compilation.binds_flags,
            singles: denormals(
                stated("denormal-fp-math-f32").or(general),
                [FloatMode::F32_DENORMAL_INPUTS, FloatMode::F32_DENORMAL_OUTPUTS],
            ),
            others: denormals(
                general,
                [FloatMode::F64_DENORMAL_INPUTS, FloatMode::F64_DENORMAL_OUTPUTS],
            ),
            always_flushes: target.gcn().is_none(),
            bytes_have_one_zero: target.gcn().is_some_and(|chip| chip.has(GcnFeature::Fp8Fnuz)),
            is_ieee: switch(FloatMode::IEEE, "amdgpu-ieee").unwrap_or(!is_shader),
            clamps_nans: switch(FloatMode::DX10_CLAMP, "amdgpu-dx10-clamp").unwrap_or(true),
            widens_halves: target
                .gcn()
                .is_none_or(|chip| !chip.generation.traits().has_16_bit_instructions),
        };
        if target.gcn().is_none() {
            // The R600 family has no denormals, and only approximations for division and roots.
            (rules.singles, rules.others, rules.is_ieee) =
                (Denormals::Unknown, Denormals::Unknown, false);
            rules.flags |= F::AFN;
        }
        rules
    }

    /// The mode in which a chip would run the function.
    pub fn mode(&self) -> FloatMode {
        use FloatMode as M;
        M(0).with(
            M::F32_DENORMAL_INPUTS | M::F32_DENORMAL_OUTPUTS,
            self.singles != Denormals::Flushed,
        )
        .with(M::F64_DENORMAL_INPUTS | M::F64_DENORMAL_OUTPUTS, self.others != Denormals::Flushed)
        .with(M::DX10_CLAMP, self.clamps_nans)
        .with(M::IEEE, self.is_ieee)
    }

    pub fn denormals(&self, format: FloatFormat) -> Denormals {
        match format {
            FloatFormat::Single => self.singles,
            FloatFormat::Half | FloatFormat::Double => self.others,
            // IR gives it the general mode, and the chips compute it as a single.
            FloatFormat::BFloat if self.singles == self.others => self.others,
            FloatFormat::BFloat => Denormals::Unknown,
        }
    }
}

impl Denormals {
    /// From the text of an attribute: the mode of outputs and, if it differs, that of inputs.
    fn named(text: &str) -> Self {
        match text.split_once(',').unwrap_or((text, text)) {
            ("ieee", "ieee") => Self::Kept,
            ("preserve-sign", "preserve-sign") => Self::Flushed,
            _ => Self::Unknown,
        }
    }
}
