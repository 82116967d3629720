//! Every kind of memory access, and the waits for them.

use wavesim_core::FaultKind;

use super::{Machine, RDNA2, TAHITI, each_lane, kernel};
use crate::case::{CLEAN, Case, bits};

/// `s[4:7]` is a resource for the first `records` bytes of `buffer`, and `v1` is `4 * v0`.
fn with_buffer(machine: Machine, records: u32, buffer: &[u32], lines: &str) -> Case {
    let prologue = format!(
        "s_load_dwordx2 s[4:5], s[0:1], 0x0; s_mov_b32 s6, {records}; s_mov_b32 s7, 0x30000000
         v_lshlrev_b32 v1, 2, v0; s_waitcnt lgkmcnt(0)"
    );
    kernel(machine, &format!("{prologue}; {lines}")).buffer(buffer)
}

#[test]
fn beyond_a_resource_a_load_gives_zero_and_a_store_is_dropped() {
    let lines =
        "buffer_load_dword v2, v1, s[4:7], 0 offen; buffer_store_dword v0, v1, s[4:7], 0 offen";
    for machine in [TAHITI, RDNA2] {
        let case = with_buffer(machine, 8, &[5, 6, 7], lines);
        assert_eq!(case.result("vgpr2")[..3], [5, 6, 0]);
        assert_eq!(case.buffers(), [[0, 1, 7]]);
    }
}

#[test]
fn the_base_of_a_64_bit_offset_may_be_negative() {
    let lines = "v_mov_b32 v4, s4; v_mov_b32 v5, s5; s_mov_b32 s4, -8; s_mov_b32 s5, 0xffff
                 buffer_load_dword v2, v[4:5], s[4:7], 0 addr64 offset:12";
    assert_eq!(with_buffer(TAHITI, 0, &[5, 6, 7], lines).result("vgpr2")[0], 6);
}

#[test]
fn beyond_every_buffer_an_access_faults() {
    let case = with_buffer(RDNA2, 0, &[0; 31], "global_store_dword v1, v0, s[4:5]");
    assert_eq!((case.fault().kind, case.fault().place.lane), (FaultKind::OutOfBounds, Some(31)));
}

#[test]
fn narrow_loads_extend_or_merge() {
    for (load, result) in [
        ("global_load_sbyte v2, v3, s[4:5] offset:1", 0xffff_ff82),
        ("global_load_ushort v2, v3, s[4:5] offset:2", 0x8483),
        ("global_load_ubyte_d16_hi v2, v3, s[4:5]", 0x0081_7777),
    ] {
        let case = with_buffer(RDNA2, 0, &[0x8483_8281], load);
        assert_eq!(
            case.input("vgpr2", &[0x7777_7777]).input("vgpr3", &[0]).result("vgpr2")[0],
            result
        );
    }
}

#[test]
fn a_typed_load_converts_and_fills_in() {
    let minus_one = u32::MAX;
    for (layout, number, expected) in [
        ("32_32", "FLOAT", [0x3c00_80ff, 7, 0, 1f32.to_bits()]),
        ("32", "UINT", [0x3c00_80ff, 0, 0, 1]),
        ("8_8_8_8", "SINT", [minus_one, minus_one << 7, 0, 0x3c]),
        ("8_8", "SNORM", bits([-1.0 / 127.0, -1.0, 0.0, 1.0])),
        ("2_10_10_10", "USCALED", bits([255.0, 32.0, 960.0, 0.0])),
    ] {
        for (machine, format) in [
            (TAHITI, format!("BUF_DATA_FORMAT_{layout},BUF_NUM_FORMAT_{number}")),
            (RDNA2, format!("BUF_FMT_{layout}_{number}")),
        ] {
            let load =
                format!("tbuffer_load_format_xyzw v[8:11], off, s[4:7], 0 format:[{format}]");
            let case = with_buffer(machine, 8, &[0x3c00_80ff, 7], &load);
            assert_eq!(case.result("vgpr8_vgpr9_vgpr10_vgpr11")[..4], expected, "{format}");
        }
    }
}

#[test]
fn atomics_take_the_lanes_in_order() {
    let case =
        with_buffer(RDNA2, 0, &[100], "v_mov_b32 v3, 0; global_atomic_add v2, v3, v0, s[4:5] glc");
    assert_eq!(case.result("vgpr2"), each_lane(RDNA2, |lane| 100 + (0..lane).sum::<u32>()));
    assert_eq!(case.buffers(), [[100 + 31 * 16]]);
}

#[test]
fn wavefronts_share_local_memory_across_a_barrier() {
    let lines = ".lds_bytes 512; s_mov_b32 m0, -1; v_lshlrev_b32 v1, 2, v0; ds_write_b32 v1, v0
                 s_waitcnt lgkmcnt(0); BARRIER; v_xor_b32 v1, 0x100, v1; ds_read_b32 v2, v1";
    for machine in [TAHITI, RDNA2] {
        let case = |barrier| {
            kernel(machine, &lines.replace("BARRIER", barrier)).grid(128, 128).sanitized()
        };
        assert_eq!(case("s_barrier").result("vgpr2"), (0..128).map(|n| n ^ 64).collect::<Vec<_>>());
        assert_eq!(case("s_nop 0").fault().kind, FaultKind::Race);
    }
}

#[test]
fn each_lane_has_its_own_scratch_memory() {
    let lines = ".scratch_bytes 8; v_mov_b32 v1, 4; scratch_store_dword v1, v0, off
                 s_mov_b32 s4, 0; scratch_load_dword v2, off, s4 offset:OFFSET";
    let case = |offset| kernel(RDNA2, &lines.replace("OFFSET", offset));
    assert_eq!(case("4").result("vgpr2"), each_lane(RDNA2, |lane| lane));
    assert_eq!(case("8").fault().kind, FaultKind::OutOfBounds);
}

#[test]
fn a_wait_covers_all_but_the_latest_loads() {
    let verdict = |register| {
        let lines = format!(
            "global_load_dword v2, v1, s[4:5]; global_load_dword v3, v1, s[4:5]
             s_waitcnt vmcnt(1); v_mov_b32 v4, {register}"
        );
        with_buffer(RDNA2, 0, &[0; 32], &lines).sanitized().verdict()
    };
    assert_eq!(verdict("v2"), CLEAN);
    assert_eq!(verdict("v3").0, Some(FaultKind::MissingWaitcnt));
}
