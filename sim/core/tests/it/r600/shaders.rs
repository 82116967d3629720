//! Exports, kills and a shader's bindings.

use wavesim_core::{ExportTarget, FaultKind};

use super::{Case, add, alu, below, bits, clause};

type Exported = (ExportTarget, Vec<Option<[Option<u32>; 4]>>);

fn exports(case: &Case) -> Vec<Exported> {
    let outcome = case.outcome();
    assert_eq!(outcome.fault, None);
    let lane = |words: [wavesim_core::Word; 4]| words.map(|word| word.defined.then_some(word.bits));
    let by_lane = |values: &[Option<_>]| values.iter().map(|words| words.map(lane)).collect();
    outcome.exports.iter().map(|export| (export.target, by_lane(&export.values))).collect()
}

#[test]
fn exports_are_swizzled_and_a_burst_sends_consecutive_registers() {
    let listing =
        ".stage vs\nCALL_FS\nEXPORT_DONE position60, R1.w01_\nEXPORT_DONE param3, R1.xxxx burst=2";
    let case =
        Case::new("rv770", listing).grid(1, 1).input("t1_xyzw", &[1, 2, 3, 4]).input("t2_x", &[5]);
    let expected = [
        (ExportTarget::Position(0), [Some(4), Some(0), Some(1f32.to_bits()), None]),
        (ExportTarget::Parameter(3), [Some(1); 4]),
        (ExportTarget::Parameter(4), [Some(5); 4]),
    ];
    assert_eq!(exports(&case), expected.map(|(target, lane)| (target, vec![Some(lane)])));
}

fn pixel_shader(listing: &str) -> Case {
    Case::new("cypress", &format!(".stage ps\n{listing}")).grid(3, 3).input("t0_x", &[0, 1, 2])
}

#[test]
fn a_killed_lane_exports_nothing_even_if_it_dies_after_the_export() {
    let export = "EXPORT_DONE pixel0, R0.xxxx\n";
    let kills = [alu("KILLGT_INT _.x, 1, R0.x"), below("ALU_PUSH_BEFORE", 1) + "KILL\nPOP\n"];
    for listing in
        kills.iter().flat_map(|kill| [format!("{kill}{export}"), format!("{export}{kill}")])
    {
        let survivors = vec![None, Some([Some(1); 4]), Some([Some(2); 4])];
        assert_eq!(exports(&pixel_shader(&listing)), [(ExportTarget::Pixel(0), survivors)]);
        assert_eq!(pixel_shader(&listing).outcome().killed, [0]);
    }
}

#[test]
fn a_killed_lane_stays_active_until_valid_pixel_mode_drops_it() {
    let active_lanes = |pop: &str| {
        let listing = format!("PUSH\n{}{pop}\n{}", alu("KILLGT_INT _.x, 1, R0.x"), add("ALU", 1));
        pixel_shader(&listing).outcome().counts.active_lanes
    };
    assert_eq!((active_lanes("POP"), active_lanes("POP valid_pixel_mode")), (3 + 3, 3 + 2));
}

#[test]
fn a_vertex_fetches_its_own_element_in_the_format_given() {
    let fetch = |options: &str, dwords: &[u32]| {
        let listing = clause(
            ".stage vs\nVTX",
            &format!("VFETCH R1.xyzw, R0.x buffer=5 fetch_type=vertex {options}"),
        );
        let mut case = Case::new("rv670", &listing).grid(2, 1);
        let id = case.add_buffer(dwords);
        case.dispatch.resources.insert(5, id);
        case.result("t1_xyzw")[4..].to_vec()
    };
    assert_eq!(fetch("format=f32x2", &bits([1.0, 2.0, 3.0, 4.0])), bits([3.0, 4.0, 0.0, 1.0]));
    assert_eq!(fetch("format=f16x2", &[0, 0xC100_3800]), bits([0.5, -2.5, 0.0, 1.0]));
    assert_eq!(fetch("format=i8x4 number=norm", &[0, 0xFF00_33FF]), bits([1.0, 0.2, 0.0, 1.0]));
    assert_eq!(
        fetch("format=i8x4 number=norm signed", &[0, 0x8081_007F]),
        bits([1.0, 0.0, -1.0, -1.0])
    );
    assert_eq!(
        fetch("format=i16x2 number=scaled signed", &[0, 0xFFFE_0003]),
        bits([3.0, -2.0, 0.0, 1.0])
    );
    assert_eq!(fetch("format=i16x2", &[0, 0xFFFE_0003]), [3, 0xFFFE, 0, 1]);
}

#[test]
fn a_constant_buffer_can_be_fetched_and_an_unbound_one_is_named() {
    let case = pixel_shader(&clause("TEX", "VFETCH R1.xyzw, R0.x buffer=2 format=f32x4"));
    assert_eq!(case.fault().kind, FaultKind::OutOfBounds);
    assert!(case.fault().message.contains("unbound fetch buffer 2"));
    assert_eq!(case.cbuf(2, &(0..12).collect::<Vec<_>>()).result("t1_y"), [1, 5, 9]);
}
