//! Wavefronts that run in lock step and yet depend on each other.

use wavesim_core::{FaultKind, WaveId};

use super::{RDNA2, kernel};
use crate::case::Case;

/// One lane of each wavefront runs `lines`. `s[4:5]` is the buffer, `v1` is 0, `v2` is 1, and `s6`
/// is the wavefront's first work-item in its work-group.
fn leaders(lines: &str) -> Case {
    let prologue =
        "s_load_dwordx2 s[4:5], s[0:1], 0x0; v_readfirstlane_b32 s6, v0; s_mov_b32 exec_lo, 1
                    v_mov_b32 v1, 0; v_mov_b32 v2, 1; s_waitcnt lgkmcnt(0)";
    kernel(RDNA2, &format!("{prologue}; {lines}")).buffer(&[0, 0])
}

#[test]
fn a_lock_between_wavefronts_and_work_groups_loses_no_update() {
    let lines = "acquire:; global_atomic_swap v3, v1, v2, s[4:5] glc; s_waitcnt vmcnt(0)
                 v_cmp_ne_u32 vcc_lo, 0, v3; s_cbranch_vccnz acquire
                 global_load_dword v3, v1, s[4:5] offset:4; s_waitcnt vmcnt(0); v_add_nc_u32 v3, 1, v3
                 global_store_dword v1, v3, s[4:5] offset:4; global_store_dword v1, v1, s[4:5]";
    let case = leaders(lines).grid(128 * 50, 128).with(|options| options.threads = 2);
    assert_eq!(case.buffers(), [[0, 4 * 50]]);
    assert_eq!(case.sanitized().buffers(), [[0, 4 * 50]]);
}

#[test]
fn a_wavefront_that_spins_lets_a_later_one_set_its_flag() {
    let lines = "s_cmp_eq_u32 s6, 0; s_cbranch_scc0 set
                 spin:; global_load_dword v3, v1, s[4:5]; s_waitcnt vmcnt(0)
                 v_cmp_eq_u32 vcc_lo, 0, v3; s_cbranch_vccnz spin
                 global_store_dword v1, v3, s[4:5] offset:4; s_endpgm
                 set:; global_atomic_swap v1, v2, s[4:5]";
    assert_eq!(leaders(lines).grid(64, 64).buffers(), [[1, 1]]);
}

#[test]
fn the_first_wavefronts_fault_counts_although_a_later_ones_comes_sooner() {
    let lines = "s_cmp_eq_u32 s6, 0; s_cbranch_scc1 later; s_trap 2
                 later:; global_store_dword v1, v2, s[4:5] offset:8";
    let fault = leaders(lines).grid(512, 128).fault();
    assert_eq!((fault.kind, fault.place.wave), (FaultKind::OutOfBounds, WaveId::default()));
}

#[test]
fn an_endless_loop_in_every_work_group_is_the_first_ones_fault() {
    let case = leaders("again:; s_branch again").grid(32 * 40, 32);
    let fault = case.with(|options| options.max_steps = 300_000).fault();
    assert_eq!((fault.kind, fault.place.wave), (FaultKind::StepLimit, WaveId::default()));
}

/// Each work-item goes along its own row of 67 dwords, with `access` at the offset in `v1`.
fn walking(step: u32, access: &str) -> Vec<u32> {
    let lines = format!(
        "s_load_dwordx2 s[4:5], s[0:1], 0x0; v_mul_u32_u24 v1, 268, v0; v_mov_b32 v2, 0
         s_mov_b32 s6, {}; s_waitcnt lgkmcnt(0)
         again:; {access}; s_waitcnt vmcnt(0); v_mad_u32_u24 v2, v2, 3, v3
         v_add_nc_u32 v1, {step}, v1; s_sub_u32 s6, s6, 1; s_cbranch_scc0 again",
        256 / step - 1
    );
    kernel(RDNA2, &lines).grid(512, 512).buffer(&rows()).result("vgpr2")
}

fn rows() -> Vec<u32> {
    (0..512 * 67u32).map(|index| index.wrapping_mul(0x9e37_79b9)).collect()
}

#[test]
fn lanes_that_walk_along_their_own_rows_see_what_is_there_now() {
    let rows = rows();
    let folded = |values: &dyn Fn(&[u32]) -> Vec<u32>| -> Vec<u32> {
        let fold = |sum: u32, value: u32| ((sum & 0xff_ffff) * 3).wrapping_add(value);
        rows.chunks(67).map(|row| values(row).into_iter().fold(0, fold)).collect()
    };
    assert_eq!(walking(4, "global_load_dword v3, v1, s[4:5]"), folded(&|row| row[..64].to_vec()));
    assert_eq!(
        walking(1, "global_load_ubyte v3, v1, s[4:5]"),
        folded(&|row| crate::case::bytes_of(&row[..64]).into_iter().map(u32::from).collect())
    );
    assert_eq!(
        walking(12, "global_load_dwordx2 v[2:3], v1, s[4:5] offset:8"),
        rows.chunks(67)
            .map(|row| ((row[62] & 0xff_ffff) * 3).wrapping_add(row[63]))
            .collect::<Vec<_>>()
    );
    // Each trip stores the offset where the next one loads.
    let overwriting =
        "global_store_dword v1, v1, s[4:5] offset:4; global_load_dword v3, v1, s[4:5]";
    let expected = (0..512).map(|item| {
        let offsets = (0..63).map(|trip| 268 * item + 4 * trip);
        offsets.fold(rows[67 * item as usize], |sum, value| (sum & 0xff_ffff) * 3 + value)
    });
    assert_eq!(walking(4, overwriting), expected.collect::<Vec<_>>());
}
