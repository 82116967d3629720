//! Scalar and vector arithmetic, with its modifiers and modes.

use super::{Machine, RDNA2, TAHITI, kernel};
use crate::case::{Case, bits};

/// `v4` after `lines`, with `inputs` in `v1` and up.
fn compute(machine: Machine, lines: &str, inputs: &[u32]) -> u32 {
    let set = |case: Case, (index, &value)| case.input(&format!("vgpr{index}"), &[value]);
    (1..).zip(inputs).fold(kernel(machine, lines), set).result("vgpr4")[0]
}

#[test]
fn scalar_results_and_their_condition_code() {
    for (line, result, scc) in [
        ("s_add_u32 s4, -1, 2", 1, 1),
        ("s_add_i32 s4, -1, 2", 1, 0),
        ("s_add_i32 s4, 0x7fffffff, 1", 1 << 31, 1),
        ("s_sub_u32 s4, 1, 2", u32::MAX, 1),
        ("s_min_i32 s4, -3, 2", -3i32 as u32, 1),
        ("s_max_u32 s4, 2, 3", 3, 0),
        ("s_andn2_b32 s4, 6, 7", 0, 0),
        ("s_lshl_b32 s4, 3, 33", 6, 1),
        ("s_bfe_i32 s4, 56, 0x30003", u32::MAX, 1),
        ("s_bcnt1_i32_b64 s4, -2", 63, 1),
        ("s_wqm_b32 s4, 0x4010", 0xf0f0, 1),
        ("s_cmp_lt_i32 -1, 0; s_addc_u32 s4, 5, 6", 12, 0),
        ("s_cmp_lt_u32 -1, 0; s_ff1_i32_b32 s4, 0", u32::MAX, 0),
    ] {
        for machine in [TAHITI, RDNA2] {
            let case = kernel(machine, line);
            assert_eq!([case.result("sgpr4")[0], case.result("scc")[0]], [result, scc], "{line}");
        }
    }
}

#[test]
fn integer_operations() {
    for (line, inputs, result) in [
        ("v_mul_hi_i32 v4, v1, v2", [u32::MAX, 2, 0], u32::MAX),
        ("v_mul_hi_u32 v4, v1, v2", [u32::MAX, 2, 0], 1),
        ("v_mad_i32_i24 v4, v1, v2, v3", [0x7fff_ffff, 3, 10], 7),
        ("v_lshrrev_b32 v4, v1, v2", [36, 0x100, 0], 0x10),
        ("v_bfe_i32 v4, v1, v2, v3", [0x80, 4, 4], -8i32 as u32),
        ("v_bfi_b32 v4, v1, v2, v3", [0xff00, 0x1234, 0x5678], 0x1278),
        ("v_alignbit_b32 v4, v1, v2, v3", [0xab, 0x1234_5678, 8], 0xab12_3456),
        ("v_med3_i32 v4, v1, v2, v3", [u32::MAX, 9, 4], 4),
        ("v_ffbh_u32 v4, v1", [0, 0, 0], u32::MAX),
        ("v_sad_u8 v4, v1, v2, v3", [0x0110, 0x0501, 100], 119),
    ] {
        assert_eq!([TAHITI, RDNA2].map(|m| compute(m, line, &inputs)), [result; 2], "{line}");
    }
}

#[test]
fn a_carry_is_a_bit_for_each_lane() {
    let lines = "v_add_i32 v1, vcc, -4, v0; v_mov_b32 v2, 10; v_addc_u32 v4, vcc, 0, v2, vcc";
    assert_eq!(kernel(TAHITI, lines).result("vgpr4")[..6], [10, 10, 10, 10, 11, 11]);
}

#[test]
fn parts_of_registers() {
    let sdwa = "v_mov_b32 v4, v3; v_add_nc_u32_sdwa v4, sext(v1), v2 \
                dst_sel:BYTE_1 dst_unused:UNUSED_PRESERVE src0_sel:BYTE_3 src1_sel:WORD_1";
    for (line, inputs, result) in [
        (sdwa, [0xfe00_0000, 0x0007_0000, 0xaaaa_aaaa], 0xaaaa_05aa),
        ("v_pk_add_u16 v4, v1, v2", [0x0001_ffff, 0x0002_0002, 0], 0x0003_0001),
        ("v_pk_add_u16 v4, v1, v2 clamp", [0x0001_ffff, 0x0002_0002, 0], 0x0003_ffff),
        ("v_pk_sub_i16 v4, v1, v2 op_sel:[1,0] op_sel_hi:[0,1]", [0x9_0005, 0x1_0002, 0], 0x4_0007),
        // 1 + 2 in halves. From gfx10 the high half of the result is kept.
        ("v_mov_b32 v4, v3; v_add_f16 v4, v1, v2", [0x3c00, 0x4000, 0x7777_0000], 0x7777_4200),
        ("v_perm_b32 v4, v1, v2, v3", [0xa3a2_a1a0, 0xb3b2_b1b0, 0x0c0d_0700], 0x00ff_a3b0),
    ] {
        assert_eq!(compute(RDNA2, line, &inputs), result, "{line}");
    }
}

#[test]
fn floats_and_their_modifiers() {
    const TINY: f32 = f32::MIN_POSITIVE;
    let near_one = 1.0 + f32::EPSILON;
    for (line, inputs, result) in [
        ("v_add_f32 v4, -|v1|, v2", [3.0, 1.0, 0.0], -2.0),
        ("v_add_f32 v4, v1, v2 clamp", [3.0, 1.0, 0.0], 1.0),
        // An output modifier works only outside IEEE mode and with denormals flushed.
        ("v_add_f32 v4, v1, v2 mul:4", [3.0, 1.0, 0.0], 4.0),
        (".float_mode 0xc0; v_add_f32 v4, v1, v2 mul:4", [3.0, 1.0, 0.0], 16.0),
        ("v_mul_f32 v4, v1, v2", [TINY, 0.5, 0.0], TINY / 2.0),
        (".float_mode 0x3c0; v_mul_f32 v4, v1, v2", [TINY, 0.5, 0.0], 0.0),
        ("v_fma_f32 v4, v1, v1, -v2", [near_one, near_one * near_one, 0.0], f32::EPSILON.powi(2)),
        ("v_min_f32 v4, v1, v2", [f32::NAN, 2.0, 0.0], 2.0),
        ("v_rndne_f32 v4, v1", [2.5, 0.0, 0.0], 2.0),
        ("v_sin_f32 v4, v1", [0.75, 0.0, 0.0], -1.0),
        ("v_mul_legacy_f32 v4, v1, v2", [0.0, f32::INFINITY, 0.0], 0.0),
    ] {
        let results = [TAHITI, RDNA2].map(|machine| compute(machine, line, &bits(inputs)));
        assert_eq!(results, bits([result; 2]), "{line}");
    }
}

#[test]
fn a_signalling_compare_gives_the_same_mask() {
    let lines = "v_cvt_f32_u32 v1, v0; v_cmps_gt_f32 vcc, 4.0, v1";
    assert_eq!(kernel(TAHITI, lines).result("vcc")[..2], [0xf, 0]);
}
