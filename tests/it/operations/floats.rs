//! The float operations that legalization expands, on edge cases and random numbers.

use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};
use rand_xoshiro::Xoshiro256PlusPlus as Rng;

use super::{Kernel, cases, chips};

const LANES: usize = 256;

/// An IR type. A float's values travel as doubles in this file.
#[derive(Clone, Copy, PartialEq)]
enum Type {
    Int(u32),
    Half,
    Single,
    Double,
}

impl Type {
    fn bits(self) -> u32 {
        match self {
            Self::Int(bits) => bits,
            Self::Half => 16,
            Self::Single => 32,
            Self::Double => 64,
        }
    }

    fn name(self) -> String {
        match self {
            Self::Int(bits) => format!("i{bits}"),
            Self::Half => "half".to_owned(),
            Self::Single => "float".to_owned(),
            Self::Double => "double".to_owned(),
        }
    }

    fn is_nan(self, bits: u64) -> bool {
        match self {
            Self::Int(_) => false,
            Self::Half => half(bits).is_nan(),
            Self::Single => single(bits).is_nan(),
            Self::Double => double(bits).is_nan(),
        }
    }

    /// Floats keep to the middle of the range, where no chip flushes a result or an error term.
    fn random(self, rng: &mut Rng) -> u64 {
        const EDGES: [f64; 9] =
            [0.0, 0.5, 1.0, 1.5, 2.5, 65520.0, 4294967296.0, f64::INFINITY, f64::NAN];
        let size = match rng.random_range(0..4) {
            0 => *EDGES.choose(rng).unwrap(),
            1 => f64::from(rng.random_range(0..4096)) / 4.0,
            _ => rng.random_range(1.0..2.0) * 2_f64.powi(rng.random_range(-30..56)),
        };
        let number = if rng.random() { size } else { -size };
        match self {
            Self::Int(_) => {
                (rng.random::<i64>() >> rng.random_range(0..64) << rng.random_range(0..40)) as u64
            }
            Self::Half => rng.random::<u16>().into(),
            Self::Single => of_single(number as f32),
            Self::Double => number.to_bits(),
        }
    }
}

fn single(bits: u64) -> f32 {
    f32::from_bits(bits as u32)
}

fn double(bits: u64) -> f64 {
    f64::from_bits(bits)
}

fn of_single(value: f32) -> u64 {
    value.to_bits().into()
}

fn half(bits: u64) -> f64 {
    let (exponent, fraction) = ((bits >> 10 & 31) as i32, (bits & 1023) as f64);
    let size = match exponent {
        0 => fraction * 2_f64.powi(-24),
        31 if fraction == 0.0 => f64::INFINITY,
        31 => f64::NAN,
        _ => (1024.0 + fraction) * 2_f64.powi(exponent - 25),
    };
    if bits & 0x8000 == 0 { size } else { -size }
}

/// The nearest half, found by searching them all.
fn of_half(value: f64) -> u64 {
    static SIZES: std::sync::LazyLock<Vec<f64>> =
        std::sync::LazyLock::new(|| (0..0x7c00).map(half).chain([65536.0]).collect());
    if value.is_nan() {
        return 0x7e00;
    }
    let above = SIZES.partition_point(|&size| size <= value.abs()).min(0x7c00);
    let middle = (SIZES[above - 1] + SIZES[above]) / 2.0;
    let rounds_up = value.abs() > middle || (value.abs() == middle && above % 2 == 0);
    (above - usize::from(!rounds_up)) as u64 | u64::from(value.is_sign_negative()) << 15
}

/// An instruction, in which `$a`, `$b` and `$c` are typed operands and `$y` is `b` without its type.
type Case = (&'static str, Type, Type, fn([u64; 3]) -> u64);

use Type::{Double, Half, Int, Single};

const ON_EVERY_CHIP: &[Case] = &[
    ("call float @llvm.fma.f32($a, $b, $c)", Single, Single, |[a, b, c]| {
        of_single(single(a).mul_add(single(b), single(c)))
    }),
    ("call float @llvm.round.f32($a)", Single, Single, |[a, ..]| of_single(single(a).round())),
    ("call float @llvm.copysign.f32($a, $b)", Single, Single, |[a, b, _]| {
        of_single(single(a).copysign(single(b)))
    }),
    ("call float @llvm.ldexp.f32.i32($a, i32 200)", Single, Single, |[a, ..]| {
        of_single((f64::from(single(a)) * 2_f64.powi(200)) as f32)
    }),
    ("call i1 @llvm.is.fpclass.f32($a, i32 331)", Single, Int(1), |[a, ..]| {
        (single(a).is_nan() || a == 0 || single(a).is_normal()).into()
    }),
    ("call i64 @llvm.fptosi.sat.i64.f32($a)", Single, Int(64), |[a, ..]| single(a) as i64 as u64),
    ("call i64 @llvm.fptoui.sat.i64.f32($a)", Single, Int(64), |[a, ..]| single(a) as u64),
    ("call i16 @llvm.fptosi.sat.i16.f32($a)", Single, Int(16), |[a, ..]| {
        (single(a) as i16 as u16).into()
    }),
    ("sitofp $a to float", Int(64), Single, |[a, ..]| of_single(a as i64 as f32)),
    ("uitofp $a to float", Int(64), Single, |[a, ..]| of_single(a as f32)),
    ("sitofp $a to float", Int(8), Single, |[a, ..]| of_single((a as i8).into())),
    ("fpext $a to float", Half, Single, |[a, ..]| of_single(half(a) as f32)),
    ("fptrunc $a to half", Single, Half, |[a, ..]| of_half(single(a).into())),
    ("fmul $a, $y", Half, Half, |[a, b, _]| of_half(half(a) * half(b))),
    ("fcmp ule $a, $y", Half, Int(1), |[a, b, _]| {
        (half(a).partial_cmp(&half(b)).is_none_or(|o| o.is_le())).into()
    }),
    ("fdiv $a, 4.0", Single, Single, |[a, ..]| of_single(single(a) / 4.0)),
];

const ON_GCN: &[Case] = &[
    ("fdiv $a, $y", Single, Single, |[a, b, _]| of_single(single(a) / single(b))),
    ("fdiv $a, $y", Double, Double, |[a, b, _]| (double(a) / double(b)).to_bits()),
    ("call double @llvm.sqrt.f64($a)", Double, Double, |[a, ..]| double(a).sqrt().to_bits()),
    ("call double @llvm.floor.f64($a)", Double, Double, |[a, ..]| double(a).floor().to_bits()),
    ("call double @llvm.ceil.f64($a)", Double, Double, |[a, ..]| double(a).ceil().to_bits()),
    ("call double @llvm.trunc.f64($a)", Double, Double, |[a, ..]| double(a).trunc().to_bits()),
    ("call double @llvm.round.f64($a)", Double, Double, |[a, ..]| double(a).round().to_bits()),
    ("call double @llvm.rint.f64($a)", Double, Double, |[a, ..]| {
        double(a).round_ties_even().to_bits()
    }),
    ("call i64 @llvm.fptosi.sat.i64.f64($a)", Double, Int(64), |[a, ..]| double(a) as i64 as u64),
    ("call i64 @llvm.fptoui.sat.i64.f64($a)", Double, Int(64), |[a, ..]| double(a) as u64),
    ("sitofp $a to double", Int(64), Double, |[a, ..]| (a as i64 as f64).to_bits()),
    ("uitofp $a to double", Int(64), Double, |[a, ..]| (a as f64).to_bits()),
    ("fptrunc $a to half", Double, Half, |[a, ..]| of_half(double(a))),
];

fn check(chip: &str, &(instruction, from, to, apply): &Case, seed: u64) {
    let mut kernel = Kernel::default();
    let [a, b, c] = ["%in0", "%in1", "%in2"].map(|input| {
        let bits = kernel.resize(input, 64, from.bits(), "zext");
        kernel.value(&format!("bitcast i{} {bits} to {}", from.bits(), from.name()))
    });
    let typed = [("$a", &a), ("$b", &b), ("$c", &c)].into_iter();
    let text = typed.fold(instruction.replace("$y", &b), |text, (key, name)| {
        text.replace(key, &format!("{} {name}", from.name()))
    });
    let result = kernel.value(&text);
    let bits = kernel.value(&format!("bitcast {} {result} to i{}", to.name(), to.bits()));
    kernel.store(&bits, to.bits());
    let mut rng = Rng::seed_from_u64(seed);
    let inputs: Vec<[u64; 3]> =
        (0..LANES).map(|_| [(); 3].map(|()| from.random(&mut rng))).collect();
    for (&input, found) in inputs.iter().zip(kernel.run(chip, &inputs)) {
        let (found, expected) = (found[0], apply(input));
        let agrees = found == expected || (to.is_nan(found) && to.is_nan(expected));
        assert!(agrees, "on {chip}, `{text}` of {input:x?} gave {found:#x}, not {expected:#x}");
    }
}

#[test]
fn expansions_are_exact() {
    for seed in 0..cases().div_ceil(100) {
        for chip in chips() {
            let more = if matches!(chip, "tahiti" | "gfx1031") { ON_GCN } else { &[] };
            ON_EVERY_CHIP.iter().chain(more).for_each(|case| check(chip, case, seed));
        }
    }
}

#[test]
fn a_multiply_add_of_halves_rounds_once() {
    let mut kernel = Kernel::default();
    let [a, b, c] = [0, 1, 2].map(|index| {
        let bits = kernel.resize(&format!("%in{index}"), 64, 16, "zext");
        kernel.value(&format!("bitcast i16 {bits} to half"))
    });
    let sum = kernel.value(&format!("call half @llvm.fma.f16(half {a}, half {b}, half {c})"));
    let bits = kernel.value(&format!("bitcast half {sum} to i16"));
    kernel.store(&bits, 16);
    // 132 * 130 lies midway between the halves 17152 and 17168, and 132 * 134 between 17680 and
    // 17696. An addend of 2^-14 decides, though a single is too short to hold it beside them.
    let (inputs, expected): (Vec<_>, Vec<_>) = [
        ([0x5820, 0x5810, 0x0400], vec![0x7431]),
        ([0x5820, 0x5810, 0x0000], vec![0x7430]),
        ([0x5820, 0x5830, 0x8400], vec![0x7451]),
        ([0x5820, 0x5830, 0x0000], vec![0x7452]),
        ([0x7c00, 0x5810, 0x0400], vec![0x7c00]),
    ]
    .into_iter()
    .unzip();
    chips().into_iter().for_each(|chip| kernel.check(chip, &inputs, &expected));
}
