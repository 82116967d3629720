//! Matrix products, against the host's. Each layout is spelled out as AMD documents it.

use half::f16;
use rand::{RngExt, SeedableRng};
use rand_xoshiro::Xoshiro256PlusPlus;
use wavesim_isa::WaveSize::{W32, W64};

use super::{Machine, kernel};

/// From a lane and an element's number in it: the row of A or column of B, and the depth.
type FactorLayout = fn(u32, u32) -> (u32, u32);
/// From a lane and a register: the result's row and column.
type ResultLayout = fn(u32, u32) -> (u32, u32);

fn a(i: u32, k: u32) -> f32 {
    ((7 * i + 3 * k * k) % 11) as f32 - 4.0
}

fn b(j: u32, k: u32) -> f32 {
    ((5 * j * j + k) % 13) as f32 - 6.0
}

/// Multiplies halves in `v[8:]` and `v[16:]`, and adds the ones in `v[24:]` in place.
fn multiplies(
    machine: Machine,
    mnemonic: &str,
    [depth, factor_dwords, result_dwords]: [u32; 3],
    factors: FactorLayout,
    result: ResultLayout,
) {
    let lanes = 0..machine.1.lanes();
    let tuple = |first, dwords| format!("v[{first}:{}]", first + dwords - 1);
    let sum = tuple(24, result_dwords);
    let line = format!(
        "{mnemonic} {sum}, {}, {}, {sum}",
        tuple(8, factor_dwords),
        tuple(16, factor_dwords)
    );
    let mut case = kernel(machine, &line);
    for (first, matrix) in [(8, a as fn(u32, u32) -> f32), (16, b)] {
        let half = |lane, item| {
            let (line, k) = factors(lane, item);
            u32::from(f16::from_f32(matrix(line, k)).to_bits())
        };
        for dword in 0..factor_dwords {
            let pair = |lane| half(lane, 2 * dword) | half(lane, 2 * dword + 1) << 16;
            let pairs: Vec<_> = lanes.clone().map(pair).collect();
            case = case.input(&format!("vgpr{}", first + dword), &pairs);
        }
    }
    for dword in 0..result_dwords {
        case = case.input(&format!("vgpr{}", 24 + dword), &vec![1f32.to_bits(); lanes.len()]);
    }
    for dword in 0..result_dwords {
        let element = |(i, j)| (0..depth).map(|k| a(i, k) * b(j, k)).sum::<f32>() + 1.0;
        let expected: Vec<_> =
            lanes.clone().map(|lane| element(result(lane, dword)).to_bits()).collect();
        assert_eq!(case.result(&format!("vgpr{}", 24 + dword)), expected, "{line}");
    }
}

#[test]
fn cdna_deals_runs_of_four_rows_to_the_lanes() {
    multiplies(
        ("gfx942", W64),
        "v_mfma_f32_16x16x16_f16",
        [16, 2, 4],
        |lane, item| (lane % 16, lane / 16 * 4 + item),
        |lane, dword| (lane / 16 * 4 + dword, lane % 16),
    );
    multiplies(
        ("gfx90a", W64),
        "v_mfma_f32_32x32x8f16",
        [8, 2, 16],
        |lane, item| (lane % 32, lane / 32 * 4 + item),
        |lane, dword| (dword / 4 * 8 + lane / 32 * 4 + dword % 4, lane % 32),
    );
}

#[test]
fn gfx11_repeats_the_factors_and_interleaves_the_rows() {
    multiplies(
        ("gfx1100", W32),
        "v_wmma_f32_16x16x16_f16",
        [16, 8, 8],
        |lane, item| (lane % 16, item),
        |lane, dword| (2 * dword + lane / 16, lane % 16),
    );
}

#[test]
fn gfx12_gives_each_half_of_the_lanes_eight_rows() {
    multiplies(
        ("gfx1201", W32),
        "v_wmma_f32_16x16x16_f16",
        [16, 4, 8],
        |lane, item| (lane % 16, item / 4 * 8 + lane / 16 * 4 + item % 4),
        |lane, dword| (lane / 16 * 8 + dword, lane % 16),
    );
}

/// Every case runs at every SIMD level, and must give what the plain one does.
#[test]
fn every_level_multiplies_random_bits_alike() {
    let mut random = Xoshiro256PlusPlus::seed_from_u64(1);
    for (machine, line) in [
        (("gfx90a", W64), "v_mfma_f32_4x4x1f32 v[24:27], v8, v16, v[24:27] cbsz:2 abid:1 blgp:3"),
        (("gfx90a", W64), "v_mfma_f32_32x32x2f32 v[24:39], v8, v16, 1.0 blgp:1"),
        (("gfx90a", W64), "v_mfma_f32_16x16x8bf16 v[24:27], v8, v16, v[24:27]"),
        (("gfx90a", W64), "v_mfma_f64_16x16x4f64 v[24:31], v[8:9], v[16:17], v[24:31]"),
        (("gfx942", W64), "v_mfma_f32_16x16x4_4b_f16 v[24:39], v[8:9], v[16:17], v[24:39]"),
        (("gfx942", W64), "v_mfma_i32_32x32x16_i8 v[24:39], v[8:9], v[16:17], v[24:39]"),
        (("gfx942", W64), "v_mfma_f32_16x16x32_fp8_bf8 v[24:27], v[8:9], v[16:17], v[24:27]"),
        (("gfx942", W64), "v_mfma_f32_16x16x8_xf32 v[24:27], v[8:9], v[16:17], v[24:27]"),
        (
            ("gfx1100", W64),
            "v_wmma_f16_16x16x16_f16 v[24:27], v[8:15], v[16:23], v[24:27] op_sel:[0,0,1]",
        ),
        (
            ("gfx1100", W32),
            "v_wmma_i32_16x16x16_iu4 v[24:31], v[8:9], v[16:17], v[24:31] neg_lo:[1,0,0] clamp",
        ),
        (("gfx1201", W64), "v_wmma_f32_16x16x16_bf16 v[24:27], v[8:9], v[16:17], v[24:27]"),
    ] {
        let mut case = kernel(machine, line);
        for number in 8..40 {
            // Floats of every size are then near enough to 1 for each term to count.
            let bits: Vec<_> =
                (0..64).map(|_| random.random::<u32>() & 0x83ff_83ff | 0x3c00_3c00).collect();
            case = case.input(&format!("vgpr{number}"), &bits);
        }
        for register in ["vgpr24", "vgpr27"] {
            let result = case.result(register);
            assert!(result.iter().any(|&dword| dword != result[0]), "{line}");
        }
    }
}

#[test]
fn a_transposed_load_gives_each_lane_a_column() {
    // Local memory holds the halves 0, 1, 2 and so on, so a row of 16 columns adds 16.
    let lines = ".lds_bytes 512; v_lshlrev_b32 v1, 3, v0; s_mov_b32 s4, 0x40004
                 v_mul_lo_u32 v2, v0, s4; v_add_u32 v2, 0x10000, v2; v_add_u32 v3, 0x20002, v2
                 ds_write_b64 v1, v[2:3]; ds_read_b64_tr_b16 v[4:5], v1; s_waitcnt lgkmcnt(0)";
    let top = |lane: u32| lane / 16 * 64 + lane % 16;
    let expected: Vec<_> = (0..64).map(|lane| (top(lane) + 32) | (top(lane) + 48) << 16).collect();
    assert_eq!(kernel(("gfx950", W64), lines).result("vgpr5"), expected);
}
