//! Each ALU operation against values worked out by hand, and the SIMD levels against each other.

use rand::{RngExt, SeedableRng};
use rand_xoshiro::Xoshiro256PlusPlus;
use wavesim_core::RunError;
use wavesim_isa::Target;
use wavesim_isa::r600::{AluKind, AluOp, Unit};

use super::{Case, alu};

const ALL: u32 = u32::MAX;
const NAN: u32 = 0x7FC0_0000;
const INF: u32 = f(f32::INFINITY);
const DENORMAL: u32 = 0x0040_0000;

const fn f(value: f32) -> u32 {
    value.to_bits()
}

const fn i(value: i32) -> u32 {
    value.cast_unsigned()
}

/// The first of the chips that has the operation, and a clause that applies it to R3.
fn applying(op: AluOp, chips: &[&str]) -> Option<Case> {
    let generation = |chip: &str| Target::named(chip).unwrap().r600().unwrap().generation;
    let chip = chips.iter().find(|chip| op.opcode(generation(chip)).is_some())?;
    let sources = [", R3.x", ", R3.y", ", R3.z"][..op.source_count()].concat();
    let listing = alu(&format!("{op} R2.x{sources}"));
    (op.unit(generation(chip)) != Unit::Reduction).then(|| Case::new(chip, &listing))
}

#[track_caller]
fn assert_values(chips: &[&str], rows: &[(&str, &[u32], u32)]) {
    for &(name, operands, expected) in rows {
        let op = *AluOp::ALL.iter().find(|op| op.name() == name).unwrap();
        let case = applying(op, chips).unwrap();
        let inputs = [operands, &[0; 3][operands.len()..]].concat();
        let result = case.grid(1, 1).input("t3_xyz", &inputs).result("t2_x")[0];
        assert_eq!(result, expected, "{name} of {operands:x?} gave {result:#x}");
    }
}

#[test]
fn integer_operations() {
    #[rustfmt::skip]
    assert_values(&["cypress", "cayman"], &[
        ("AND_INT", &[0b1100, 0b1010], 0b1000), ("OR_INT", &[0b1100, 0b1010], 0b1110),
        ("XOR_INT", &[0b1100, 0b1010], 0b0110), ("NOT_INT", &[0xFF], 0xFFFF_FF00),
        ("ADD_INT", &[ALL, 3], 2), ("SUB_INT", &[3, 5], i(-2)),
        ("MAX_INT", &[ALL, 3], 3), ("MIN_INT", &[ALL, 3], ALL),
        ("MAX_UINT", &[ALL, 3], ALL), ("MIN_UINT", &[ALL, 3], 3),
        ("ASHR", &[i(-16), 34], i(-4)), ("LSHR", &[i(-16), 28], 15), ("LSHL", &[3, 33], 6),
        ("ADDC_UINT", &[ALL, 1], 1), ("ADDC_UINT", &[ALL, 0], 0),
        ("SUBB_UINT", &[1, 2], 1), ("SUBB_UINT", &[2, 2], 0),
        ("MULLO_INT", &[i(-3), 5], i(-15)), ("MULLO_UINT", &[0x1_0001, 0x1_0001], 0x2_0001),
        ("MULHI_INT", &[i(-3), 5], ALL), ("MULHI_UINT", &[i(-3), 5], 4),
        ("RECIP_UINT", &[3], 0x5555_5555), ("RECIP_UINT", &[0], ALL), ("RECIP_INT", &[i(-2)], i(-0x3FFF_FFFF)),
        ("MUL_UINT24", &[0xFF00_0003, 0x0100_0005], 15), ("MULHI_UINT24", &[0xFF_FFFF, 0xFF_FFFF], 0xFFFF),
        ("MUL_INT24", &[0xFF_FFFF, 5], i(-5)), ("MULHI_INT24", &[0x80_0000, 0x40_0000], i(-0x2000)),
        ("MULADD_UINT24", &[0x0100_0003, 5, 7], 22), ("MULADD_INT24", &[0xFF_FFFD, 5, 7], i(-8)),
        ("BFREV_INT", &[6], 0x6000_0000), ("BFM_INT", &[4, 8], 0xF00), ("BFM_INT", &[32, 0], 0),
        ("BCNT_INT", &[0xF0F1], 9), ("FFBH_UINT", &[0x100], 23), ("FFBH_UINT", &[0], ALL),
        ("FFBL_INT", &[0x180], 7), ("FFBL_INT", &[0], ALL),
        ("FFBH_INT", &[i(-256)], 24), ("FFBH_INT", &[ALL], ALL), ("FFBH_INT", &[1], 31),
        ("BFE_UINT", &[0xABCD, 4, 8], 0xBC), ("BFE_UINT", &[ALL, 0, 32], 0), ("BFE_UINT", &[ALL, 28, 8], 15),
        ("BFE_INT", &[0xABCD, 4, 8], i(-0x44)), ("BFE_INT", &[ALL, 3, 0], 0), ("BFE_INT", &[0x9000_0000, 28, 8], i(-7)),
        ("BFI_INT", &[0xFF00, 0x1234, 0xABCD], 0x12CD),
        ("BIT_ALIGN_INT", &[0x12, 0x3456_789A, 8], 0x1234_5678), ("BIT_ALIGN_INT", &[1, 2, 32], 2),
        ("BYTE_ALIGN_INT", &[0x1122_3344, 0x5566_7788, 7], 0x2233_4455),
    ]);
}

#[test]
fn comparisons_and_selects() {
    #[rustfmt::skip]
    assert_values(&["cypress"], &[
        ("SETE", &[f(0.0), f(-0.0)], f(1.0)), ("SETE", &[NAN, NAN], 0), ("SETE", &[DENORMAL, 0], f(1.0)),
        ("SETGT", &[f(2.0), f(2.0)], 0), ("SETGE", &[f(2.0), f(2.0)], f(1.0)), ("SETNE", &[NAN, NAN], f(1.0)),
        ("SETE_DX10", &[f(2.0), f(2.0)], ALL), ("SETGT_DX10", &[f(3.0), f(2.0)], ALL),
        ("SETGE_DX10", &[NAN, f(2.0)], 0), ("SETNE_DX10", &[NAN, f(2.0)], ALL),
        ("SETE_INT", &[1, 1], ALL), ("SETNE_INT", &[1, 1], 0), ("SETGT_INT", &[ALL, 1], 0),
        ("SETGE_INT", &[1, ALL], ALL), ("SETGT_UINT", &[ALL, 1], ALL), ("SETGE_UINT", &[1, ALL], 0),
        ("PRED_SETE", &[f(1.0), f(1.0)], f(0.0)), ("PRED_SETGT", &[f(1.0), f(1.0)], f(1.0)),
        ("PRED_SETGE", &[f(1.0), f(1.0)], f(0.0)), ("PRED_SETNE", &[NAN, NAN], f(0.0)),
        ("PRED_SETGE_INT", &[ALL, 1], f(1.0)), ("PRED_SETGT_UINT", &[ALL, 1], f(0.0)),
        ("PRED_SETGE_UINT", &[0, 1], f(1.0)),
        ("CNDE", &[f(-0.0), DENORMAL, 2], DENORMAL), ("CNDGT", &[NAN, 1, 2], 2), ("CNDGE", &[f(-0.0), 1, 2], 1),
        ("CNDE_INT", &[f(-0.0), 1, 2], 2), ("CNDGT_INT", &[0, 1, 2], 2), ("CNDGE_INT", &[ALL, 1, 2], 2),
    ]);
}

#[test]
fn float_operations() {
    // The square of 1 + 2^-12 is 1 + 2^-11 + 2^-24, whose last term only a fused operation keeps.
    let (near_one, rounded_square) = (f(1.0 + 1.0 / 4096.0), f(-(1.0 + 1.0 / 2048.0)));
    #[rustfmt::skip]
    assert_values(&["cypress"], &[
        ("ADD", &[f(1.5), f(2.25)], f(3.75)), ("ADD", &[DENORMAL, DENORMAL], 0), ("MOV", &[DENORMAL], DENORMAL),
        ("MUL", &[0, INF], 0), ("MUL", &[NAN, 0], 0), ("MUL", &[f(-3.0), f(0.5)], f(-1.5)),
        ("MUL_IEEE", &[0, INF], NAN), ("MUL_IEEE", &[f(f32::MIN_POSITIVE), f(-0.5)], f(-0.0)),
        ("MAX", &[f(1.0), NAN], NAN), ("MAX", &[NAN, f(1.0)], f(1.0)), ("MAX", &[f(2.0), f(1.0)], f(2.0)),
        ("MIN", &[f(1.0), NAN], NAN), ("MIN", &[f(1.0), f(2.0)], f(1.0)),
        ("MAX_DX10", &[f(1.0), NAN], f(1.0)), ("MIN_DX10", &[f(1.0), NAN], f(1.0)), ("MIN_DX10", &[NAN, f(1.0)], f(1.0)),
        ("FRACT", &[f(-1.25)], f(0.75)), ("TRUNC", &[f(-1.75)], f(-1.0)), ("CEIL", &[f(-1.75)], f(-1.0)),
        ("FLOOR", &[f(-1.25)], f(-2.0)), ("RNDNE", &[f(2.5)], f(2.0)), ("RNDNE", &[f(3.5)], f(4.0)),
        ("MULADD", &[0, INF, f(2.0)], f(2.0)), ("MULADD_M4", &[f(2.0), f(3.0), f(1.0)], f(28.0)),
        ("MULADD_IEEE", &[0, INF, f(2.0)], NAN), ("MULADD_IEEE", &[near_one, near_one, rounded_square], 0),
        ("FMA", &[near_one, near_one, rounded_square], f(1.0 / 16_777_216.0)),
        ("MUL_LIT", &[f(2.0), f(3.0), f(1.0)], f(6.0)), ("MUL_LIT", &[f(2.0), f(3.0), 0], f(f32::MIN)),
        ("FLT_TO_INT", &[f(-2.9)], i(-2)), ("FLT_TO_INT", &[f(3e9)], 0x7FFF_FFFF), ("FLT_TO_INT", &[NAN], 0),
        ("FLT_TO_UINT", &[f(3e9)], 3_000_000_000), ("FLT_TO_UINT", &[f(-1.0)], 0),
        ("FLT_TO_INT_FLOOR", &[f(-2.1)], i(-3)), ("FLT_TO_INT_RPI", &[f(-2.5)], i(-2)),
        ("INT_TO_FLT", &[ALL], f(-1.0)), ("UINT_TO_FLT", &[ALL], f(4_294_967_296.0)),
        ("FLT32_TO_FLT16", &[f(-2.5)], 0xC100), ("FLT16_TO_FLT32", &[0x7777_3800], f(0.5)),
        ("UBYTE2_FLT", &[0x1122_3344], f(34.0)),
    ]);
}

#[test]
fn transcendentals() {
    #[rustfmt::skip]
    assert_values(&["cypress"], &[
        ("EXP_IEEE", &[f(-3.0)], f(0.125)), ("LOG_IEEE", &[f(8.0)], f(3.0)),
        ("LOG_IEEE", &[0], f(f32::NEG_INFINITY)), ("LOG_CLAMPED", &[0], f(f32::MIN)),
        ("RECIP_IEEE", &[f(-4.0)], f(-0.25)), ("RECIP_IEEE", &[0], INF),
        ("RECIP_CLAMPED", &[0], f(f32::MAX)), ("RECIP_FF", &[f(-0.0)], f(-0.0)),
        ("RECIPSQRT_IEEE", &[f(16.0)], f(0.25)), ("RECIPSQRT_IEEE", &[f(-1.0)], NAN),
        ("RECIPSQRT_CLAMPED", &[0], f(f32::MAX)), ("RECIPSQRT_FF", &[0], 0),
        ("SQRT_IEEE", &[f(6.25)], f(2.5)), ("SIN", &[f(0.25)], f(1.0)), ("COS", &[f(0.5)], f(-1.0)),
    ]);
    let pi = std::f32::consts::PI;
    assert_values(&["rv670"], &[("SIN", &[f(pi / 2.0)], f(1.0)), ("COS", &[f(pi)], f(-1.0))]);
}

/// `Case` compares the plain stepper with the runner at each level that the host has.
#[test]
fn every_operation_gives_the_same_at_every_simd_level() {
    const EDGES: [u32; 12] =
        [0, 1, 31, 32, ALL, 1 << 31, NAN, 0xFF80_0001, INF, DENORMAL, f(1.0), f(-2.5)];
    let mut random = Xoshiro256PlusPlus::seed_from_u64(1);
    let mut modelled = 0;
    for &op in AluOp::ALL.iter().filter(|op| op.kind() == AluKind::Plain && op.source_count() > 0) {
        let Some(case) = applying(op, &["cypress", "cayman", "rv670"]) else { continue };
        let mut operand = |_| *EDGES.get(random.random_range(0..24)).unwrap_or(&random.random());
        let mut case =
            case.grid(256, 256).input("t3_xyz", &(0..768).map(&mut operand).collect::<Vec<_>>());
        case.dispatch.live_outs.push("t2_x".into());
        for exec in [u64::MAX, random.random(), 1 << 40] {
            case.dispatch.exec = exec;
            match case.try_run() {
                Ok((outcome, _)) => modelled += usize::from(outcome.fault.is_none()),
                Err(error) => assert!(matches!(error, RunError::NotModelled { .. })),
            }
        }
    }
    assert!(modelled > 3 * 100, "{modelled}");
}
