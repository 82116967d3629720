//! Groups, forwarding, predicates, modifiers, constants and relative addressing.

use wavesim_core::FaultKind;
use wavesim_core::r600::LOOP_CONSTANTS;

use super::{Case, alu, below, bits, clause};

fn one_lane(body: &str) -> Case {
    Case::new("cypress", &(alu(body) + "END")).grid(1, 1)
}

#[test]
fn a_group_reads_before_it_writes() {
    let rotate = one_lane("MOV R2.x, R2.y || MOV R2.y, R2.z || MOV R2.z, R2.x || MOV R3.x, R2.y");
    let case = rotate.input("t2_xyz", &[1, 2, 3]);
    assert_eq!((case.result("t2_xyz"), case.result("t3_x")), (vec![2, 3, 1], vec![2]));
}

#[test]
fn pv_and_ps_hold_the_last_results_even_if_those_were_not_written() {
    let case = one_lane(
        "MOV R2.x, 5 || MOV _.y, 6 || MULLO_INT _.x, 7, 3;
         MOV R2.x, PV.y || ADD_INT _.y, PV.x, PS || MOV R2.z, PV.x || MOV R2.w, PV.y;
         MOV R2.y, PV.y",
    );
    assert_eq!(case.result("t2_xyzw"), [6, 26, 5, 6]);
    assert_eq!(case.outcome().counts.instructions, 1 + 8 + 1);
}

#[test]
fn a_predicate_takes_effect_in_the_next_group() {
    let body = "PRED_SETGT_INT R2.y, 1, R0.x update_pred;
                MOV R2.x, 10 pred=one; MOV R2.x, 20 pred=zero;
                MOV R2.z, 30 pred=one || PRED_SETE_INT _.w, 1, R0.x update_pred pred=one;
                MOV R2.w, 40 pred=one";
    let results = Case::new("cypress", &alu(body)).grid(2, 2).result("t2_xyzw");
    assert_eq!(results, [10, 0, 30, 0, 20, 1f32.to_bits(), 0, 0]);
}

#[test]
fn modifiers_apply_in_order() {
    let case = one_lane(
        "MOV R2.x, -|R3.x| || ADD R2.y, |R3.x|, -R3.y omod=mul4;
         MOV R2.z, R3.y omod=div2 clamp || MOV R2.w, R3.x clamp",
    );
    let case = case.input("t3_xy", &bits([-3.0, 1.5]));
    assert_eq!(case.result("t2_xyzw"), bits([-3.0, 6.0, 0.75, 0.0]));
    assert_eq!(one_lane("MOV R2.x, 0x7fc00000 clamp").result("t2_x"), [0]);
}

#[test]
fn reductions_give_every_slot_the_same_result() {
    let across = |op: &str, sources: [&str; 4]| {
        let slots =
            ["x", "y", "z", "w"].iter().zip(sources).map(|(c, s)| format!("{op} R2.{c}, {s}"));
        let case = one_lane(&slots.collect::<Vec<_>>().join("||"));
        case.input("t2_xyzw", &bits([1.0, -2.0, 3.0, f32::INFINITY])).result("t2_xyzw")
    };
    let weighted = ["R2.x, 2.0", "R2.y, 0.5", "R2.z, 4.0", "R2.w, 0"];
    assert_eq!(across("DOT4", weighted), bits([13.0; 4]));
    assert!(across("DOT4_IEEE", weighted).into_iter().all(|sum| f32::from_bits(sum).is_nan()));
    assert_eq!(across("MAX4", ["R2.x", "R2.y", "R2.z", "0"]), bits([3.0; 4]));
    // The direction (1, -2, 3) meets the face +z.
    let cube = ["R2.z, R2.y", "R2.z, R2.x", "R2.x, R2.z", "R2.y, R2.z"];
    assert_eq!(across("CUBE", cube), bits([2.0, 1.0, 6.0, 4.0]));
}

#[test]
fn kcache_sets_are_windows_on_their_buffers() {
    let ramp = |first: u32| (first..first + 400).collect::<Vec<_>>();
    let listing = "ALU_EXTENDED KC2=CB2[16:31] KC3=CB1[0:15]\n".to_owned()
        + &clause(
            "ALU KC0=CB1[32:63] KC1=CB2[0:15]",
            "MOV R2.x, KC0[17].y; MOV R2.y, KC1[1].w; MOV R2.z, KC2[0].x; MOV R2.w, KC3[2].z",
        );
    let case = Case::new("cypress", &listing).grid(1, 1).cbuf(1, &ramp(1000)).cbuf(2, &ramp(2000));
    assert_eq!(case.result("t2_xyzw"), [1000 + 4 * 49 + 1, 2007, 2064, 1010]);
}

#[test]
fn a_constant_that_nothing_binds_reads_zero_with_a_warning() {
    let case = one_lane("MOV R2.x, CB5[0].x");
    assert_eq!(
        (case.result("t2_x"), case.verdict()),
        (vec![0], (None, vec![FaultKind::OutOfBounds]))
    );
}

#[test]
fn each_lane_indexes_registers_and_constants_with_its_own_address() {
    let body = "MOVA_INT _.x, R0.x; MOV R2.x, R10[rel].x || MOV R10[rel].y, CB1[1][rel].y";
    let case = Case::new("cypress", &alu(body)).grid(3, 3).cbuf(1, &(0..16).collect::<Vec<_>>());
    let case = case.input("t10_x", &[7]).input("t11_x", &[8]).input("t12_x", &[9]);
    assert_eq!(case.result("t2_x"), [7, 8, 9]);
    assert_eq!((case.result("t11_y"), case.result("t12_y")), (vec![0, 9, 0], vec![0, 0, 13]));
    assert_eq!(
        one_lane("MOVA_INT _.x, -3; MOV R2.x, R2[rel].x").fault().kind,
        FaultKind::OutOfBounds
    );
}

#[test]
fn the_loop_index_addresses_registers() {
    let body = alu("ADD_INT R2.x, R2.x, R10[rel].x index_mode=loop");
    let case = Case::new("rv770", &format!("LOOP_START 3\n{body}LOOP_END 1\nEND")).grid(1, 1);
    let case = case.cbuf(LOOP_CONSTANTS, &[2 | 1 << 12 | 2 << 24]);
    assert_eq!(case.input("t11_x", &[30]).input("t13_x", &[4]).result("t2_x"), [34]);
}

#[test]
fn whole_quad_mode_runs_the_neighbours_of_active_lanes() {
    let listing = below("ALU", 1) + &clause("ALU whole_quad_mode", "MOV R2.x, 1");
    assert_eq!(Case::new("cypress", &listing).result("t2_x"), [1, 1, 1, 1, 0, 0, 0, 0]);
}
