//! Inline assembly, and the pseudo-instructions that compute.

use wavesim_isa::WaveSize;

use super::{Case, WAVES, function};

fn on(chip: &str, body: &str) -> Case {
    let body = format!("bb.0:\n%0:vgpr_32 = COPY $vgpr0\n{body}\nS_ENDPGM 0, implicit %1");
    Case::module(chip, WaveSize::W64, &function("f", "", &body))
}

#[test]
fn inline_assembly_runs_on_virtual_registers_on_any_chip() {
    let text = r#""v_lshlrev_b32 $0, ${2:c}, $1 ; shift\0Av_xor_b32 $0, $3, $0""#;
    let body = format!(
        "%2:sreg_32 = S_MOV_B32 5
         INLINEASM &{text}, 0, 10, def %1:vgpr_32, 9, %0, 13, 4, 9, %2"
    );
    for chip in ["tahiti", "gfx942", "gfx1031"] {
        on(chip, &body).gives(|lane| lane << 4 ^ 5);
    }
}

#[test]
fn assembly_that_cannot_be_read_is_named() {
    let case = on("gfx1031", r#"INLINEASM &"v_frobnicate $0", 0, 10, def %1:vgpr_32"#);
    assert!(case.try_run().unwrap_err().contains("`v_frobnicate $0`"));
}

#[test]
fn a_conversion_rounds_in_its_own_direction_and_leaves_the_mode() {
    // Just above one, which rounds up to the next half, and to nearest to one.
    let body = "%2:vgpr_32 = V_MOV_B32_e32 1065353217, implicit $exec
        %3:vgpr_32 = FPTRUNC_UPWARD_PSEUDO %2, implicit $mode, implicit $exec
        %4:vgpr_32 = V_CVT_F16_F32_e32 %2, implicit $mode, implicit $exec
        %1:vgpr_32 = V_LSHL_OR_B32_e64 %3, 16, %4, implicit $exec";
    on("gfx900", body).gives(|_| 0x3c01_3c00);
}

#[test]
fn a_reduction_takes_only_the_active_lanes() {
    for wave in WAVES {
        for (pseudo, result) in [("UMIN_PSEUDO_U32", 2), ("ADD_PSEUDO_I32", 2 + 3 + 5)] {
            let body = format!(
                "bb.0:
                 $EXEC = S_MOV_BW 44
                 %1:sreg_32 = WAVE_REDUCE_{pseudo} $vgpr0, 0, implicit $exec
                 S_ENDPGM 0, implicit %1"
            );
            assert_eq!(Case::fragment(wave, &body).results()[2], Some(result));
        }
    }
}

#[test]
fn narrow_floats_and_dot_products_give_the_worked_values() {
    // The bfloats 2 and 3, and an E4M3 byte of 0x40 in second place.
    for (chip, [a, b], line, result) in [
        (
            "gfx1200",
            [0x4040_4000; 2],
            "V_DOT2_F32_BF16 8, %2, 8, %3, 8, 0, 0, 0, 0, 0, 0",
            13f32.to_bits(),
        ),
        ("gfx1200", [0xff, 0x2f], "V_DOT8_I32_IU4 9, %2, 8, %3, 8, 20, 0, 0, 0", 3),
        ("gfx1200", [0x4000, 0], "V_CVT_F32_FP8_OP_SEL_e64 %2, 1", 2f32.to_bits()),
        ("gfx942", [0x4000, 0], "V_CVT_F32_FP8_sdwa 0, %2, 0, 0, 1", 1f32.to_bits()),
        (
            "gfx950",
            [0x3f80_0000, 0x1234],
            "V_CVT_PK_BF8_F32_e64 8, %2, 0, 0xc0000000, %3, 0",
            0xc03c_1234,
        ),
        (
            "gfx950",
            [0x3f80_8000, 0x3f81_8000],
            "V_CVT_PK_BF16_F32_e64 0, %2, 0, %3, 0, 0",
            0x3f82_3f80,
        ),
    ] {
        let sources = format!("%2:vgpr_32 = V_MOV_B32_e32 {a}\n%3:vgpr_32 = V_MOV_B32_e32 {b}");
        on(chip, &format!("{sources}\n%1:vgpr_32 = {line}")).gives(|_| result);
    }
    let half = "%2:vgpr_32 = V_DOT2_F16_F16_e64 0, 0x42004000, 0, 0x42004000, 0, 0x3c00, 0
        %1:vgpr_32 = V_AND_B32_e32 0xffff, %2";
    on("gfx1200", half).gives(|_| 0x4b00);
    let sums = "%3:vreg_64 = V_MOV_B64_PSEUDO 0x0504030201
        %4:vgpr_32 = V_MOV_B32_e32 0x01010101
        %5:vreg_64 = V_MOV_B64_PSEUDO 0x10000
        %2:vreg_64 = V_QSAD_PK_U16_U8_e64 %3, %4, %5, 0
        %1:vgpr_32 = COPY %2.sub0";
    on("gfx900", sums).gives(|_| 11 << 16 | 6);
}

#[test]
fn lanes_are_permuted_by_variable_and_by_eights() {
    let variable = "%2:vgpr_32 = V_NOT_B32_e32 %0
        %1:vgpr_32 = V_PERMLANEX16_VAR_B32_e64 0, %0, 0, %2, %0, 0";
    on("gfx1200", variable).gives(|lane| lane ^ 31);
    on("gfx1200", "%1:vgpr_32 = V_MOV_B32_dpp8_gfx12 %0, %0, 5, 233")
        .gives(|lane| lane & !7 | if lane % 8 == 0 { 5 } else { 0 });
}

#[test]
fn packed_and_conditional_atomics_give_the_worked_values() {
    for (atomic, old, data, new) in [
        ("PK_ADD_RTN_F16", 0x3c00_4000, 0x3c00_3c00, 0x4000_4200),
        ("PK_ADD_RTN_BF16", 0x3f80_4000, 0x3f80_3f80, 0x4000_4040),
        ("COND_SUB_RTN_U32", 5, 7, 5),
        ("COND_SUB_RTN_U32", 7, 5, 2),
    ] {
        let body = format!(
            "%2:vgpr_32 = V_LSHLREV_B32_e32 2, %0
             DS_WRITE_B32_gfx9 %2, {old}, 0, 0
             %3:vgpr_32 = DS_{atomic}_gfx9 %2, {data}, 0, 0
             %1:vgpr_32 = DS_READ_B32_gfx9 %2, 0, 0"
        );
        on("gfx1200", &body).gives(|_| new);
    }
}
