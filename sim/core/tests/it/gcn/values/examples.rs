//! The operations that reach other lanes, other registers or the program counter, each in a short
//! kernel whose result is worked out by hand.

use rand::SeedableRng;
use rand_xoshiro::Xoshiro256PlusPlus as Random;
use wavesim_core::FaultKind;
use wavesim_isa::WaveSize::{W32, W64};
use wavesim_isa::gcn::Op::{self, *};

use super::arithmetic::{dwords_of, joined, some_float};
use super::format::{F32, F64};
use super::{Machine, tuple_after, with_tuple};
use crate::gcn::{TAHITI, each_lane, kernel};

const VEGA: Machine = ("gfx900", W64);
const CDNA4: Machine = ("gfx950", W64);
const RDNA1: Machine = ("gfx1010", W32);
const RDNA4: Machine = ("gfx1201", W32);
const RDNA4_WIDE: Machine = ("gfx1201", W64);

/// The operations that it is about, its lines, and what each lane then has in `v1`.
///
/// At first `vN` is `1000 N` plus the lane's number, but for `v0`, `sN` is `N` from `s8` on, and
/// `s[2:3]` points to the dwords 0, 1, 2 and so on.
type Example = (&'static [Op], Machine, &'static str, fn(u32) -> u32);

#[rustfmt::skip]
const LANES: &[Example] = &[
    (&[V_READFIRSTLANE_B32], VEGA, "s_mov_b64 exec, 48; v_readfirstlane_b32 s4, v2; s_mov_b64 exec, -1; v_mov_b32 v1, s4", |_| 2004),
    (&[V_READLANE_B32], RDNA4, "s_mov_b32 s4, 37; v_readlane_b32 s4, v2, s4; v_mov_b32 v1, s4", |_| 2005),
    (&[V_WRITELANE_B32], VEGA, "v_writelane_b32 v1, s9, 37", |l| if l == 37 { 9 } else { 1000 + l }),
    (&[V_PERMLANE16_B32], RDNA1, "s_mov_b32 s4, 0x89abcdef; s_mov_b32 s5, 0x01234567; v_permlane16_b32 v1, v2, s4, s5", |l| 2000 + (l ^ 15)),
    (&[V_PERMLANEX16_B32], RDNA4_WIDE, "v_permlanex16_b32 v1, v2, 3, 0", |l| 2000 + (l & 48 ^ 16) + if l % 16 == 0 { 3 } else { 0 }),
    (&[V_PERMLANE16_VAR_B32], RDNA4, "v_add_nc_u32 v3, 3, v0; v_permlane16_var_b32 v1, v2, v3", |l| 2000 + (l & 16) + (l + 3) % 16),
    (&[V_PERMLANEX16_VAR_B32], RDNA4, "v_permlanex16_var_b32 v1, v2, v0", |l| 2000 + (l ^ 16)),
    (&[V_PERMLANE64_B32], RDNA4_WIDE, "v_permlane64_b32 v1, v2", |l| 2000 + (l ^ 32)),
    (&[V_PERMLANE16_SWAP_B32], CDNA4, "v_permlane16_swap_b32 v1, v2", |l| if l & 16 == 0 { 1000 + l } else { 1984 + l }),
    (&[V_PERMLANE32_SWAP_B32], CDNA4, "v_permlane32_swap_b32 v2, v1", |l| if l < 32 { 2032 + l } else { 1000 + l }),
    (&[DS_SWIZZLE_B32], TAHITI, "ds_swizzle_b32 v1, v2 offset:0x801b", |l| 2000 + (l ^ 3)),
    (&[], VEGA, "ds_swizzle_b32 v1, v2 offset:0x103e", |l| 2000 + ((l | 1) ^ 4)),
    (&[], VEGA, "ds_swizzle_b32 v1, v2 offset:0xc020", |l| 2000 + (l & 32) + (l + 1) % 32),
    (&[], VEGA, "ds_swizzle_b32 v1, v2 offset:0xe000", |l| 2000 + (l & 32) + (l.reverse_bits() >> 27)),
    (&[DS_PERMUTE_B32], VEGA, "v_lshlrev_b32 v3, 2, v0; ds_permute_b32 v1, v3, v2 offset:8", |l| 2000 + (l + 62) % 64),
    (&[DS_BPERMUTE_B32], VEGA, "v_lshlrev_b32 v3, 2, v0; ds_bpermute_b32 v1, v3, v2 offset:8", |l| 2000 + (l + 2) % 64),
    (&[DS_BPERMUTE_FI_B32], RDNA4, "v_mov_b32 v3, 20; s_mov_b32 exec_lo, 1; ds_bpermute_fi_b32 v1, v3, v2; s_mov_b32 exec_lo, -1", |l| if l == 0 { 2005 } else { 1000 + l }),
    (&[DS_APPEND, DS_CONSUME], VEGA, "v_mov_b32 v3, 8; ds_write_b32 v3, v3; s_mov_b32 m0, 4; ds_append v1 offset:4; s_mov_b64 exec, 7; ds_consume v1 offset:4; s_mov_b64 exec, -1; ds_append v1 offset:4", |_| 69),
];

#[rustfmt::skip]
const REGISTERS: &[Example] = &[
    (&[S_MOVRELS_B32], TAHITI, "s_mov_b32 m0, 3; s_movrels_b32 s4, s8; v_mov_b32 v1, s4", |_| 11),
    (&[S_MOVRELS_B64], RDNA4, "s_mov_b32 m0, 2; s_movrels_b64 s[4:5], s[8:9]; v_mov_b32 v1, s5", |_| 11),
    (&[S_MOVRELD_B32], TAHITI, "s_mov_b32 m0, 3; s_movreld_b32 s8, s15; v_mov_b32 v1, s11", |_| 15),
    (&[S_MOVRELD_B64], RDNA4, "s_mov_b32 m0, 2; s_movreld_b64 s[8:9], s[14:15]; v_mov_b32 v1, s11", |_| 15),
    (&[S_MOVRELSD_2_B32], RDNA1, "s_mov_b32 m0, 0x20005; s_movrelsd_2_b32 s8, s9; v_mov_b32 v1, s10", |_| 14),
    (&[V_MOVRELS_B32], TAHITI, "s_mov_b32 m0, 3; v_movrels_b32 v1, v2", |l| 5000 + l),
    (&[V_MOVRELD_B32], RDNA4, "s_mov_b32 m0, 1; v_movreld_b32 v0, v4", |l| 4000 + l),
    (&[V_MOVRELSD_B32], RDNA1, "s_mov_b32 m0, 1; v_movrelsd_b32 v0, v4", |l| 5000 + l),
    (&[V_MOVRELSD_2_B32], RDNA1, "s_mov_b32 m0, 0x10003; v_movrelsd_2_b32 v0, v4", |l| 7000 + l),
    (&[V_SWAPREL_B32], RDNA1, "s_mov_b32 m0, 0x30001; v_swaprel_b32 v2, v0", |l| 5000 + l),
    (&[V_SWAP_B32], VEGA, "v_swap_b32 v2, v3; v_sub_u32 v1, v2, v3", |_| 1000),
    (&[V_SWAP_B16], RDNA4, "v_swap_b16 v1.h, v2.l", |l| (2000 + l) << 16 | (1000 + l)),
    (&[S_SET_GPR_IDX_ON, S_SET_GPR_IDX_OFF], VEGA, "s_set_gpr_idx_on 2, gpr_idx(SRC0); v_mov_b32 v2, v3; s_set_gpr_idx_off; v_mov_b32 v1, v2", |l| 5000 + l),
    (&[S_SET_GPR_IDX_IDX, S_SET_GPR_IDX_MODE], VEGA, "s_set_gpr_idx_on 2, gpr_idx(SRC0); s_set_gpr_idx_idx 1; s_set_gpr_idx_mode gpr_idx(DST); v_mov_b32 v0, v3; s_set_gpr_idx_off", |l| 3000 + l),
    (&[S_GETREG_B32], TAHITI, "s_getreg_b32 s4, hwreg(HW_REG_MODE, 6, 3); v_mov_b32 v1, s4", |_| 7),
    (&[S_SETREG_B32, S_SETREG_IMM32_B32], VEGA, "s_setreg_b32 hwreg(HW_REG_MODE, 0, 2), s9; s_setreg_imm32_b32 hwreg(HW_REG_MODE, 4, 4), 6; s_getreg_b32 s4, hwreg(HW_REG_MODE, 0, 10); v_mov_b32 v1, s4", |_| 0x361),
    (&[S_ROUND_MODE, S_DENORM_MODE], RDNA1, "s_round_mode 9; s_denorm_mode 2; s_getreg_b32 s4, hwreg(HW_REG_MODE, 0, 8); v_mov_b32 v1, s4", |_| 0x29),
    (&[S_MEMTIME, S_MEMREALTIME], VEGA, "s_memtime s[4:5]; s_memrealtime s[6:7]; s_cmp_lt_u32 s4, s6; s_cselect_b32 s4, 1, 0; v_mov_b32 v1, s4", |_| 1),
    (&[S_SENDMSG_RTN_B32, S_SENDMSG_RTN_B64], RDNA4, "s_sendmsg_rtn_b32 s4, sendmsg(MSG_RTN_GET_REALTIME); s_getreg_b32 s5, hwreg(29); s_sendmsg_rtn_b64 s[6:7], sendmsg(MSG_RTN_GET_REALTIME); s_cmp_lt_u32 s4, s5; s_cselect_b32 s4, 1, 0; s_cmp_lt_u32 s5, s6; s_addc_u32 s4, s4, s7; v_mov_b32 v1, s4", |_| 2),
    // The first 53 bits of 2/π, and the next.
    (&[V_TRIG_PREOP_F64], TAHITI, "v_trig_preop_f64 v[1:2], 1.0, 0", |_| 0x6dc9_c882),
    (&[], RDNA4, "v_trig_preop_f64 v[0:1], 1.0, 0", |_| 0x3fe4_5f30),
];

#[rustfmt::skip]
const CONTROL: &[Example] = &[
    (&[S_ENDPGM], TAHITI, "s_endpgm; v_mov_b32 v1, 0", |l| 1000 + l),
    (&[S_BRANCH], TAHITI, "s_branch 1; v_mov_b32 v1, 0", |l| 1000 + l),
    (&[S_CBRANCH_SCC0, S_CBRANCH_SCC1], VEGA, "s_cmp_eq_u32 0, 0; s_cbranch_scc0 1; v_mov_b32 v1, 1; s_cbranch_scc1 1; v_mov_b32 v1, 2", |_| 1),
    (&[S_CBRANCH_VCCZ, S_CBRANCH_VCCNZ], VEGA, "v_cmp_eq_u32 vcc, 40, v0; s_cbranch_vccz 1; v_mov_b32 v1, 1; s_cbranch_vccnz 1; v_mov_b32 v1, 2", |_| 1),
    (&[S_CBRANCH_EXECZ, S_CBRANCH_EXECNZ], RDNA4, "s_cbranch_execz 1; v_mov_b32 v1, 1; s_cbranch_execnz 1; v_mov_b32 v1, 2", |_| 1),
    (&[S_GETPC_B64, S_SETPC_B64], VEGA, "s_getpc_b64 s[4:5]; s_add_u32 s4, s4, 12; s_setpc_b64 s[4:5]; v_mov_b32 v1, 0; v_add_u32 v1, 1, v1", |l| 1001 + l),
    (&[S_SWAPPC_B64], VEGA, "s_getpc_b64 s[4:5]; s_add_u32 s4, s4, 12; s_swappc_b64 s[6:7], s[4:5]; s_endpgm; s_sub_u32 s4, s4, s6; v_mov_b32 v1, s4", |_| 4),
    (&[S_CALL_B64], VEGA, "s_call_b64 s[4:5], 2; v_add_u32 v1, 1, v1; s_endpgm; v_mov_b32 v1, 5; s_setpc_b64 s[4:5]", |_| 6),
    // Each side takes a number from `s9`, and the smaller one comes first.
    (&[S_CBRANCH_I_FORK, S_CBRANCH_JOIN], TAHITI, "v_cmp_gt_u32 vcc, 40, v0; s_cbranch_i_fork vcc, 2; v_mov_b32 v1, s9; s_branch 1; v_mul_u32_u24 v1, s9, v0; s_add_u32 s9, s9, 1; s_mov_b32 s8, 0; s_cbranch_join s8", |l| if l < 40 { 10 * l } else { 9 }),
    (&[S_CBRANCH_G_FORK], VEGA, "v_cmp_gt_u32 vcc, 5, v0; s_getpc_b64 s[4:5]; s_add_u32 s4, s4, 16; s_cbranch_g_fork vcc, s[4:5]; v_mov_b32 v1, s9; s_branch 1; v_mul_u32_u24 v1, s9, v0; s_add_u32 s9, s9, 1; s_mov_b32 s8, 0; s_cbranch_join s8", |l| if l < 5 { 9 * l } else { 10 }),
    (&[], VEGA, "v_cmp_gt_u32 vcc, 0, v0; s_cbranch_i_fork vcc, 1; v_mov_b32 v1, s9; s_add_u32 s9, s9, 1; s_mov_b32 s8, 0; s_cbranch_join s8; v_add_u32 v1, s9, v1", |_| 19),
    (&[S_SUBVECTOR_LOOP_BEGIN, S_SUBVECTOR_LOOP_END], ("gfx1030", W64), "s_subvector_loop_begin s4, 3; v_mov_b32 v1, s9; s_add_u32 s9, s9, 1; s_subvector_loop_end s4, -3; v_add_nc_u32 v1, s9, v1", |l| 20 + l / 32),
    // One wavefront passes these. Those of several are tested with the control flow.
    (&[S_BARRIER, S_SENDMSG], VEGA, "s_barrier; s_mov_b32 m0, 0; s_sendmsg sendmsg(MSG_GS_DONE, GS_OP_NOP); v_mov_b32 v1, 1", |_| 1),
    (&[S_BARRIER_SIGNAL_IMM, S_BARRIER_WAIT], RDNA4, "s_barrier_signal -1; s_barrier_wait -1; v_mov_b32 v1, 1", |_| 1),
];

#[rustfmt::skip]
const MEMORY: &[Example] = &[
    (&[DS_WRITE_ADDTID_B32], VEGA, "s_mov_b32 m0, 16; ds_write_addtid_b32 v2 offset:8; v_lshlrev_b32 v3, 2, v0; ds_read_b32 v1, v3 offset:24", |l| 2000 + l),
    (&[DS_READ_ADDTID_B32], RDNA1, "v_lshlrev_b32 v3, 2, v0; ds_write_b32 v3, v2 offset:24; s_mov_b32 m0, 16; ds_read_addtid_b32 v1 offset:8", |l| 2000 + l),
    (&[GLOBAL_STORE_DWORD_ADDTID, GLOBAL_LOAD_DWORD_ADDTID], RDNA4, "global_store_addtid_b32 v2, s[2:3]; global_load_addtid_b32 v1, s[2:3] offset:8", |l| if l < 30 { 2002 + l } else { l + 2 }),
    (&[GLOBAL_LOAD_BLOCK], RDNA4, "v_lshlrev_b32 v0, 2, v0; s_mov_b32 m0, 4; global_load_block v[2:33], v0, s[2:3]; v_add_nc_u32 v1, v3, v4", |l| 3002 + 2 * l),
    (&[GLOBAL_STORE_BLOCK], RDNA4, "v_lshlrev_b32 v0, 4, v0; s_mov_b32 m0, 2; global_store_block v0, v[2:33], s[2:3]; global_load_b64 v[2:3], v0, s[2:3]; v_add_nc_u32 v1, v2, v3", |l| 3000 + 5 * l),
    (&[SCRATCH_STORE_BLOCK, SCRATCH_LOAD_BLOCK], RDNA4, "s_mov_b32 m0, 6; scratch_store_block off, v[2:33], s8; s_mov_b32 m0, 2; scratch_load_block v[0:31], off, s8 offset:4", |l| 4000 + l),
    (&[S_SCRATCH_LOAD_DWORD], VEGA, "s_scratch_load_dword s4, s[2:3], s8; v_mov_b32 v1, s4", |_| 128),
    (&[S_SCRATCH_STORE_DWORD, S_SCRATCH_LOAD_DWORDX2], VEGA, "s_scratch_store_dword s9, s[2:3], 4; s_scratch_load_dwordx2 s[4:5], s[2:3], 0; v_mov_b32 v1, s5", |_| 9),
    (&[S_SCRATCH_STORE_DWORDX2, S_SCRATCH_LOAD_DWORDX4], VEGA, "s_scratch_store_dwordx2 s[8:9], s[2:3], 8; s_scratch_load_dwordx4 s[4:7], s[2:3], 0; v_mov_b32 v1, s7", |_| 9),
    (&[S_SCRATCH_STORE_DWORDX4], VEGA, "s_scratch_store_dwordx4 s[8:11], s[2:3], 0; s_load_dword s4, s[2:3], 12; v_mov_b32 v1, s4", |_| 11),
    (&[BUFFER_STORE_LDS_DWORD], VEGA, "v_lshlrev_b32 v3, 2, v0; ds_write_b32 v3, v2 offset:16; s_mov_b32 m0, 16; s_or_b32 s5, s3, 0x40000; s_mov_b32 s4, s2; s_mov_b32 s6, 64; s_mov_b32 s7, 0x800000; buffer_store_lds_dword s[4:7], 0 lds; global_load_dword v1, v3, s[2:3]", |l| 2000 + l),
    (&[DS_CONDXCHG32_RTN_B64], VEGA, "v_lshlrev_b32 v0, 3, v0; ds_write_b64 v0, v[2:3]; v_or_b32 v5, 0x80000000, v5; ds_condxchg32_rtn_b64 v[6:7], v0, v[4:5]; ds_read_b64 v[2:3], v0; v_add3_u32 v1, v2, v3, v7", |l| 10000 + 3 * l),
    (&[], TAHITI, "s_mov_b32 m0, -1; v_lshlrev_b32 v0, 2, v0; ds_write_b32 v0, v2 offset:512; ds_read2st64_b32 v[0:1], v0 offset0:2 offset1:2", |l| 2000 + l),
];

/// A chip, a load, the bits of its elements, the bytes that it gives each lane, and how many lanes share a matrix.
#[rustfmt::skip]
const TRANSPOSES: [(Op, Machine, &str, [u32; 3]); 6] = [
    (DS_READ_B64_TR_B4, CDNA4, "ds_read_b64_tr_b4 v[8:9], v0", [4, 8, 16]),
    (DS_READ_B96_TR_B6, CDNA4, "ds_read_b96_tr_b6 v[8:10], v0", [6, 12, 16]),
    (DS_READ_B64_TR_B8, CDNA4, "ds_read_b64_tr_b8 v[8:9], v0", [8, 8, 16]),
    (DS_READ_B64_TR_B16, CDNA4, "ds_read_b64_tr_b16 v[8:9], v0", [16, 8, 16]),
    (GLOBAL_LOAD_TR_B64, RDNA4, "global_load_tr_b64 v[8:9], v0, s[2:3]", [8, 8, 8]),
    (GLOBAL_LOAD_TR_B128, RDNA4, "global_load_tr_b128 v[8:11], v0, s[2:3]", [16, 16, 8]),
];

fn examples() -> impl Iterator<Item = &'static Example> {
    [LANES, REGISTERS, CONTROL, MEMORY].into_iter().flatten()
}

fn loads_into_local_memory() -> impl Iterator<Item = Op> {
    Op::all().filter(|op| matches!(op, Memory(..)) && op.to_string().contains("_LDS"))
}

fn with_data_in_memory() -> impl Iterator<Item = Op> {
    Op::all().filter(|op| op.to_string().contains("_SRC2_"))
}

pub fn subjects() -> Vec<Op> {
    let listed = examples().flat_map(|example| example.0).copied();
    let others = [S_TRAP, S_CODE_END, EXP].into_iter().chain(TRANSPOSES.map(|each| each.0));
    listed.chain(others).chain(loads_into_local_memory()).chain(with_data_in_memory()).collect()
}

fn prepared(machine: Machine, lines: &str) -> crate::case::Case {
    let load = if machine.0 == "gfx1201" { "s_load_b64" } else { "s_load_dwordx2" };
    let lines = format!(
        ".lds_bytes 4096; .scratch_bytes 256; .vgprs 40; .sgprs 24; {load} s[2:3], s[0:1], 0; {lines}"
    );
    let mut case = kernel(machine, &lines).buffer(&Vec::from_iter(0..1024));
    for number in 1..8 {
        case =
            case.input(&format!("vgpr{number}"), &each_lane(machine, |lane| 1000 * number + lane));
        case = case.input(&format!("sgpr{}", number + 8), &[number + 8]);
    }
    case.input("sgpr8", &[8]).with(|options| options.ignore_hazards = true)
}

#[test]
fn each_example_gives_its_result() {
    for &(_, machine, lines, expected) in examples() {
        assert_eq!(
            prepared(machine, lines).result("vgpr1"),
            each_lane(machine, expected),
            "{lines}"
        );
    }
}

#[test]
fn a_trap_and_the_padding_after_the_code_are_faults() {
    assert_eq!(kernel(RDNA1, "s_trap 2").fault().kind, FaultKind::Trap);
    assert_eq!(kernel(RDNA1, "s_code_end").fault().kind, FaultKind::IllegalCode);
}

#[test]
fn a_transposed_load_gives_each_lane_a_column() {
    use super::matrices::field;
    for (op, machine, load, [bits, bytes, columns]) in TRANSPOSES {
        let store = if machine == CDNA4 {
            "ds_write_b128 v0, v[4:7]"
        } else {
            "global_store_b128 v0, v[4:7], s[2:3]"
        };
        let rows: Vec<_> = (1..=u128::from(machine.1.lanes()))
            .map(|lane| dwords_of(lane.wrapping_mul(u128::MAX / 1021)))
            .collect();
        let case = prepared(machine, &format!("v_lshlrev_b32 v0, 4, v0; {store}; {load}"));
        let after = tuple_after(with_tuple(case, 4, &rows), 8, bytes / 4, op);
        for (group, loaded) in rows.chunks(columns as usize).zip(after.chunks(columns as usize)) {
            let matrix: Vec<_> =
                group.iter().flat_map(|row| &row[..bytes as usize / 4]).copied().collect();
            for (column, dwords) in (0..).zip(loaded) {
                for row in 0..8 * bytes / bits {
                    assert_eq!(
                        field(dwords, row * bits, bits),
                        field(&matrix, (row * columns + column) * bits, bits),
                        "{op}"
                    );
                }
            }
        }
    }
}

#[test]
fn a_load_into_local_memory_places_each_lane_after_the_last() {
    for op in loads_into_local_memory() {
        let name = op.to_string().to_lowercase();
        let has = |word| name.contains(word);
        let (dwords, expected) = match () {
            () if has("dwordx") => (4, 0x8382_8180_u32),
            () if has("ubyte") => (1, 0x80),
            () if has("sbyte") => (1, 0xffff_ff80),
            () if has("ushort") => (1, 0x8180),
            () if has("sshort") => (1, 0xffff_8180),
            () => (1, 0x8382_8180),
        };
        let (store, load) = match name.split('_').next() {
            Some("buffer") => (
                "global_store_dword v3, v2, s[2:3]",
                format!("{} v3, s[4:7], 0 offen lds", name.replace("_lds", "")),
            ),
            Some("global") => ("global_store_dword v3, v2, s[2:3]", format!("{name} v3, s[2:3]")),
            _ => ("scratch_store_dword off, v2, s8", format!("{name} off, s8")),
        };
        let lines = format!(
            "s_mov_b64 s[4:5], s[2:3]; s_mov_b32 s6, 4096; s_mov_b32 s7, 0x20000; s_mov_b32 m0, 64
             v_lshlrev_b32 v3, 4, v0; v_add_u32 v2, 0x83828180, v0; {store}; {load}
             v_mul_u32_u24 v3, {}, v0; ds_read_b32 v1, v3 offset:64",
            4 * dwords
        );
        assert_eq!(
            prepared(CDNA4, &lines).result("vgpr1"),
            Vec::from_iter((0..64).map(|lane| expected + lane)),
            "{op}"
        );
    }
}

#[test]
fn an_atomic_with_its_data_in_memory_is_the_plain_one() {
    for op in with_data_in_memory() {
        let name = op.to_string().to_lowercase();
        let data = if name.ends_with("64") { "v[4:5]" } else { "v4" };
        let after = |line: String| {
            let lines = format!(
                "v_lshlrev_b32 v0, 4, v0; v_cvt_f32_u32 v2, v2; v_cvt_f32_i32 v4, -7; v_cvt_f32_i32 v5, -9
                 ds_write_b128 v0, v[2:5]; {line}; ds_read_b64 v[2:3], v0"
            );
            tuple_after(prepared(VEGA, &lines), 2, 2, op)
        };
        assert_eq!(
            after(format!("{name} v0 offset:2")),
            after(format!("{} v0, {data}", name.replace("_src2", ""))),
            "{op}"
        );
    }
}

#[test]
fn the_steps_of_a_division_give_the_exact_quotient() {
    let steps = "v_div_scale_T D, s[4:5], B, B, A; v_rcp_T R, D; v_div_scale_T N, vcc, A, B, A
                 v_fma_T E, -D, R, 1.0; v_fma_T R, E, R, R; v_fma_T E, -D, R, 1.0; v_fma_T R, E, R, R
                 v_mul_T Q, N, R; v_fma_T E, -D, Q, N; v_fma_T Q, E, R, Q; v_fma_T E, -D, Q, N
                 s_nop 4; v_div_fmas_T Q, E, R, Q; v_div_fixup_T Q, Q, B, A";
    for format in [F32, F64] {
        let mut lines = steps.replace('T', &format!("f{}", format.bits()));
        for (letter, first) in "ABQDRNE".chars().zip((4..).step_by(2)) {
            lines = lines.replace(letter, &format!("v[{first}:{}]", first + format.bits() / 64));
        }
        let random = &mut Random::seed_from_u64(5);
        let pairs: Vec<_> = (0..8192)
            .map(|_| dwords_of(some_float(format, random) | some_float(format, random) << 64))
            .collect();
        let case = with_tuple(kernel(VEGA, &lines).grid(8192, 64), 4, &pairs);
        for (pair, quotient) in
            pairs.iter().zip(tuple_after(case, 8, format.bits() / 32, V_DIV_FMAS_F32))
        {
            let [a, b] = [0, 2].map(|at| format.decode(joined(&pair[at..])));
            assert!(
                format.agree(joined(&quotient), format.encode(a / b), 0),
                "{a:e} / {b:e} is not {quotient:x?}"
            );
        }
    }
}
