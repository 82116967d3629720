//! Copies, parts of registers, undefined values, spills and indexing.

use wavesim_core::FaultKind;

use crate::{Case, WaveSize, function};

/// One block, on gfx1100, that makes `%out`.
fn block(header: &str, body: &str) -> Case {
    let body = format!("bb.0:\n{body}\nS_ENDPGM 0, implicit %out");
    Case::module("gfx1100", WaveSize::W32, &function("f", header, &body))
}

#[test]
fn overlapping_tuples_are_copied_in_a_safe_order() {
    let body = "
        $vgpr1 = V_MOV_B32_e32 100
        $vgpr2 = V_MOV_B32_e32 200
        $vgpr1_vgpr2_vgpr3 = COPY $vgpr0_vgpr1_vgpr2
        $vgpr0_vgpr1_vgpr2 = COPY $vgpr1_vgpr2_vgpr3
        %out:vgpr_32 = V_ADD3_U32_e64 $vgpr0, $vgpr1, $vgpr2";
    block("", body).gives(|lane| lane + 300);
}

#[test]
fn tuples_and_halves_are_built_and_taken_apart() {
    let body = "
        %seven:sreg_32 = S_MOV_B32 7
        %low:vgpr_16 = COPY $vgpr0_lo16
        %both:vgpr_32 = REG_SEQUENCE %seven, %subreg.lo16, %low, %subreg.hi16
        undef %pair.sub1:vreg_64 = COPY %both
        %full:vreg_64 = INSERT_SUBREG %pair, %seven, %subreg.sub0
        %high:vgpr_32 = EXTRACT_SUBREG %full, %subreg.sub1
        %out:vgpr_32 = V_ADD_U32_e32 %full.sub0, %high";
    block("", body).gives(|lane| (lane << 16) + 14);
}

#[test]
fn a_mask_is_undefined_bit_by_bit() {
    let body = "
        %mask:sreg_32 = S_OR_B32 undef %nothing:sreg_32, 255
        %out:vgpr_32 = V_CNDMASK_B32_e64 0, 1, 0, 2, %mask";
    block("", body).gives(|lane| (lane < 8).then_some(2));
}

#[test]
fn an_implicit_def_spares_the_inactive_lanes() {
    let body = "
        %out:vgpr_32 = COPY $vgpr0
        $exec_lo = S_MOV_B32 15
        %out:vgpr_32 = IMPLICIT_DEF
        $exec_lo = S_MOV_B32 -1";
    block("", body).gives(|lane| (lane >= 4).then_some(lane));
}

#[test]
fn implicit_uses_are_observed_in_order() {
    let body = "
        %out:vgpr_32 = V_MOV_B32_e32 9
        S_NOP 0, implicit %out, implicit $exec, implicit $vgpr0
        INLINEASM &\"; use $0\", 1, 9, $vgpr0";
    let events = block("", body).events().into_iter().filter(|event| !event.observed.is_empty());
    let lane_5 = |event: wavesim_core::Event| event.observed.iter().map(|v| v.row[5]).collect();
    assert_eq!(events.map(lane_5).collect::<Vec<Vec<_>>>(), [vec![9, 5], vec![5], vec![9]]);
}

#[test]
fn only_a_whole_wave_spill_takes_the_inactive_lanes() {
    let header = "stack:
  - { id: 0, type: spill-slot, size: 4, alignment: 4 }
  - { id: 1, type: spill-slot, size: 4, alignment: 4, stack-id: sgpr-spill }";
    let body = "
        SI_SPILL_S32_SAVE $exec_lo, %stack.1
        $exec_lo = S_MOV_B32 3
        SI_SPILL_BANK_SAVE $vgpr0, %stack.0, $sgpr32, 0
        $exec_lo = SI_SPILL_S32_RESTORE %stack.1
        %out:vgpr_32 = SI_SPILL_V32_RESTORE %stack.0, $sgpr32, 0";
    block(header, &body.replace("BANK", "V32")).gives(|lane| (lane < 2).then_some(lane));
    block(header, &body.replace("BANK", "WWM_V32")).gives(|lane| lane);
}

#[test]
fn a_tuple_is_indexed_by_m0_and_by_lane() {
    let body = "
        %a:vgpr_32 = V_MOV_B32_e32 10
        %b:vgpr_32 = V_MOV_B32_e32 20
        %old:vreg_96 = REG_SEQUENCE %a, %subreg.sub0, %b, %subreg.sub1, %a, %subreg.sub2
        $m0 = S_MOV_B32 1
        %new:vreg_96 = V_INDIRECT_REG_WRITE_MOVREL_B32_V3 %old, $vgpr0, 11
        %index:vgpr_32 = V_AND_B32_e32 3, $vgpr0
        %out:vgpr_32 = SI_INDIRECT_SRC_V3 %new, %index, 0";
    block("", body).gives(|lane| [Some(10), Some(20), Some(lane), None][lane as usize % 4]);
}

#[test]
fn a_scalar_carry_is_a_lane_mask() {
    let body = "
        %low:sreg_32, %carry:sreg_32 = S_UADDO_PSEUDO $sgpr0, 2
        %high:sreg_32, %unused:sreg_32 = S_ADD_CO_PSEUDO 40, %low, %carry
        %out:vgpr_32 = V_CNDMASK_B32_e64 0, 0, 0, %high, %carry";
    block("", body).input("sgpr0", [u32::MAX]).gives(|_| 42);
    block("", body).input("sgpr0", [1]).gives(|_| 0);
}

#[test]
fn work_item_and_group_ids_arrive_where_the_chip_puts_them() {
    let header = "machineFunctionInfo:
  argumentInfo:
    workItemIDX: { reg: '$vgpr1', mask: 1023 }
    workItemIDY: { reg: '$vgpr1', mask: 1047552 }";
    let body =
        "bb.0:\n%out:vgpr_32 = V_LSHL_ADD_U32_e64 $ttmp9, 20, $vgpr1\nS_ENDPGM 0, implicit %out";
    let mut case = Case::module("gfx1200", WaveSize::W32, &function("f", header, body));
    (case.dispatch.grid, case.dispatch.group) = ([4, 2, 1], [2, 2, 1]);
    let mut results: Vec<_> = case.results().into_iter().flatten().collect();
    results.sort_unstable();
    assert_eq!(results, [0, 1, 0x400, 0x401, 0x10_0000, 0x10_0001, 0x10_0400, 0x10_0401]);
}

#[test]
fn only_a_real_use_needs_a_wait() {
    let verdict = |last| {
        let waited = "$sgpr4 = S_LOAD_DWORD_IMM $sgpr0_sgpr1, 0, 0\nS_WAITCNT 0\n$sgpr5 = S_MOV_B32 $sgpr4\n";
        let header =
            "machineFunctionInfo: { argumentInfo: { dispatchPtr: { reg: '$sgpr0_sgpr1' } } }";
        let body = format!(
            "bb.0:\n{}$sgpr4 = S_LOAD_DWORD_IMM $sgpr0_sgpr1, 0, 0\n{last}",
            waited.repeat(3)
        );
        let case = Case::module("gfx900", WaveSize::W64, &function("f", header, &body));
        case.try_run().unwrap().fault.map(|fault| fault.kind)
    };
    assert_eq!(verdict("$sgpr5 = S_MOV_B32 $sgpr4"), Some(FaultKind::MissingWaitcnt));
    assert_eq!(verdict("$sgpr4 = IMPLICIT_DEF"), None);
    assert_eq!(verdict("S_NOP 0, implicit $sgpr4"), None);
}

#[test]
fn the_operations_of_later_chips() {
    for (operation, expected) in [
        ("V_MAD_U32_e64 65537, 65537, 3", 0x2_0004),
        ("V_ADD_MIN_I32_e64 2147483647, 5, 9, 0", 9),
        ("V_ADD_MAX_U32_e64 -1, 5, 9, 0", u32::MAX),
        ("V_PK_MAX3_I16 8, 65537, 8, 131071, 8, 131072, 0, 0, 0, 0, 0", 0x2_0001),
        ("V_BITOP3_B32_e64 12, 10, 6, 232", 14),
    ] {
        let body = format!("bb.0:\n%out:vgpr_32 = {operation}\nS_ENDPGM 0, implicit %out");
        Case::module("gfx1250", WaveSize::W32, &function("f", "", &body)).gives(|_| expected);
    }
}

#[test]
fn a_matrix_product_fills_accumulation_registers() {
    // Row 1 of each block of four lanes is the A of the block's second lane, times 1, plus 2.
    let body = "bb.0:
        %a:vgpr_32 = V_CVT_F32_U32_e32 $vgpr0
        %b:vgpr_32 = V_MOV_B32_e32 1065353216
        %d:areg_128_align2 = V_MFMA_F32_4X4X1F32_e64 %a, %b, 1073741824, 0, 0, 0
        %row:vgpr_32 = COPY %d.sub1
        %out:vgpr_32 = V_CVT_U32_F32_e32 %row
        S_ENDPGM 0, implicit %out";
    Case::module("gfx90a", WaveSize::W64, &function("f", "", body)).gives(|lane| lane / 4 * 4 + 3);
}
