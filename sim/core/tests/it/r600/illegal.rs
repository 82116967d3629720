//! Code that no chip could run is a fault, not a result.

use wavesim_core::FaultKind::{self, IllegalCode, StackUnderflow};

use super::{CLEAN, Case, alu, below, clause};

#[track_caller]
fn assert_fault(chip: &str, listing: &str, kind: FaultKind, phrase: &str) {
    let fault = Case::new(chip, listing).fault();
    assert!(fault.kind == kind && fault.message.contains(phrase), "{fault}");
}

fn fetches(lines: &[&str]) -> String {
    clause("TEX", &lines.iter().map(|line| format!("VFETCH {line} buffer=3;")).collect::<String>())
}

#[test]
fn clauses_have_a_longest_length() {
    let moves = |count| alu(&"MOV R2.x, 0;".repeat(count));
    assert_eq!(Case::new("cayman", &moves(128)).verdict(), CLEAN);
    assert_fault("cayman", &moves(143), IllegalCode, "143 slots");
    let loads = fetches(&["R2.x, R3.x"; 17]);
    assert_fault("cypress", &loads, IllegalCode, "17 instructions");
}

#[test]
fn a_fetch_cannot_take_its_address_from_its_own_clause() {
    assert_fault("cypress", &fetches(&["R2.x, R3.x", "R4.x, R2.x"]), IllegalCode, "R2.x");
    assert_eq!(Case::new("cypress", &fetches(&["R2.x, R3.x", "R4.x, R2.y"])).verdict(), CLEAN);
}

#[test]
fn groups_keep_the_rules_of_slots_and_ports() {
    let cases = [
        ("cypress", "SIN R2.x, 0 || COS R2.y, 0", "slot t"),
        ("cayman", "MOV R2.x, 0 || MOV R3.x, 0", "slot x"),
        ("cayman", "MULLO_INT R2.x, 0, 0", "must also be in slot"),
        ("cypress", "DOT4 R2.x, 0, 0", "must also be in slot"),
        ("cypress", "ADD R2.x, R3.x, R4.x || ADD R2.y, R5.x, R6.x", "bank swizzles"),
        (
            "cypress",
            "MOV R2.x, R3.x bank_swizzle=vec_012 || MOV R2.y, R4.x bank_swizzle=vec_012",
            "bank swizzles",
        ),
        ("cypress", "ADD R2.x, CB0[0].x, CB0[1].x || MOV R2.y, CB0[2].x", "constant ports"),
        ("cypress", "PRED_SETE _.x, 0, 0 || PRED_SETE _.y, 0, 0", "cannot share"),
        ("cypress", "MOV R2.x, 0 pred=reserved", "PRED_SEL"),
    ];
    for (chip, group, phrase) in cases {
        assert_fault(chip, &alu(group), IllegalCode, phrase);
    }
}

#[test]
fn nothing_but_registers_survives_a_clause() {
    let across = |first, second| format!(".lds_dwords 8\n{}{}", alu(first), alu(second));
    let cases = [
        ("MOV R2.x, 0", "MOV R3.x, PV.x", "previous result"),
        ("MOVA_INT _.x, 0", "MOV R3.x, R2[rel].x", "address register"),
        ("LDS_READ_RET _.x, 0", "MOV R3.x, OQA_POP", "queue"),
        ("MOV R2.x, CB0[0].x", "MOV R3.x, KC0[0].x", "not locked"),
    ];
    for (first, second, phrase) in cases {
        assert_fault("cypress", &across(first, second), IllegalCode, phrase);
    }
}

#[test]
fn illegal_code_is_a_fault_even_if_no_lane_reaches_it() {
    let skipped = format!("JUMP 2 cond=false\n{}END", alu("MOV R2.x, PS"));
    assert_fault("cypress", &skipped, IllegalCode, "previous result");
}

#[test]
fn jumps_land_on_instructions() {
    let extended = format!("JUMP 2\nALU_EXTENDED KC2=CB0[0:15]\n{}END", alu("MOV R2.x, KC2[0].x"));
    assert_fault("cypress", &extended, IllegalCode, "skips the ALU_EXTENDED");
    assert_fault("cypress", "ALU_EXTENDED\nEND", IllegalCode, "not followed");
    assert_fault("cypress", "JUMP 77\nEND", IllegalCode, "77");
}

#[test]
fn the_stack_must_hold_the_frame_that_an_instruction_takes() {
    let cases = [
        ("POP", "the stack is empty"),
        ("PUSH\nPOP pop_count=2", "the stack is empty"),
        ("JUMP 1 cond=false pop_count=1", "the stack is empty"),
        (&clause("ALU_POP_AFTER", "NOP"), "the stack is empty"),
        ("ELSE 1", "needs a branch frame"),
        ("LOOP_START_DX10 3\nPOP\nLOOP_END 1", "`loop 0xff`"),
        ("LOOP_START_DX10 3\nPUSH\nLOOP_END 1", "needs a loop frame"),
        ("PUSH\nLOOP_BREAK 2", "none is open"),
        (&below("ALU_BREAK", 2), "none is open"),
        ("RETURN", "needs a call frame"),
    ];
    for (listing, phrase) in cases {
        assert_fault("cypress", &format!("{listing}\nEND"), StackUnderflow, phrase);
    }
}

#[test]
fn a_shift_in_a_vector_slot_of_r600_is_disputed() {
    let case = Case::new("rv670", &alu("LSHL R2.x, R0.x, 1 || LSHL R2.y, R0.x, 2")).grid(2, 2);
    assert_eq!(case.result("t2_xy"), [0, 0, 2, 4]);
    assert_eq!(case.verdict(), (None, vec![IllegalCode]));
    assert_eq!(case.with(|options| options.strict = true).fault().kind, IllegalCode);
}

#[test]
fn of_two_writes_to_one_register_the_trans_slot_wins_and_is_disputed() {
    let groups = "ADD_INT R2.x, R0.x, 5 || ADD_INT R2.x, R2.x, 7\nMOV R2.y, PV.x";
    let case = Case::new("cypress", &alu(&format!("MOV R2.x, R0.x\n{groups}"))).grid(2, 2);
    assert_eq!(case.result("t2_xy"), [7, 5, 8, 6]);
    assert_eq!(case.verdict(), (None, vec![IllegalCode]));
    assert_eq!(case.with(|options| options.strict = true).fault().kind, IllegalCode);
}
