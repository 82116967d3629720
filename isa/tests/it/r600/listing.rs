//! What the listing parser chooses by itself, and what it says of mistakes.

use wavesim_isa::r600::*;

use super::{assemble, relist};

const LOOP: &str = "\
.chip cypress
.kernel count
        LOOP_START_DX10 done
body:   ALU_PUSH_BEFORE {
            ADD_INT        R2.x, R2.x, 1      ; a comment
         || MUL_IEEE       R2.y, -|R3.y|, 2.5 clamp omod=mul2
            PRED_SETGT_INT _.x, PV.x, CB1[40].z update_exec
        }
        JUMP next pop_count=1
        LOOP_BREAK next
        POP
next:   LOOP_END body
done:   TEX {
            VFETCH R7.xy, R2.x buffer=1 format=i32x2 offset=16
        }
        END
";

#[test]
fn defaults_are_filled_in() {
    let object = Object::from_listing(LOOP, None).unwrap();
    assert_eq!(object.kernels[0].config, Config { gprs: 8, ..Config::default() });
    let listing = relist(&object);
    let commented = listing.lines().filter_map(|line| line.split_once(" ; "));
    let lines: Vec<_> =
        commented.map(|(text, place)| format!("{place}: {}", text.trim())).collect();
    let expected = [
        "0: LOOP_START_DX10 L6",
        "1: ALU_PUSH_BEFORE KC0=CB1[32:63] {",
        "10 x: ADD_INT        R2.x, R2.x, 1",
        "11 y: || MUL_IEEE       R2.y, -|R3.y|, 2.5 omod=mul2 clamp",
        "13 x: PRED_SETGT_INT _.x, PV.x, KC0[8].z update_exec",
        "2: JUMP L5 pop_count=1",
        "3: LOOP_BREAK L5",
        "4: POP",
        "5: LOOP_END L1",
        "6: TEX {",
        "8: VFETCH R7.xy, R2.x buffer=1 offset=16 format=i32x2",
        "7: END",
    ];
    assert_eq!(lines, expected);
}

#[test]
fn line_ends_a_byte_order_mark_and_case_change_nothing() {
    let messy = format!("\u{FEFF}\r\n{}", LOOP.to_lowercase().replace('\n', "\r\n\r\n"));
    assert!(wavesim_isa::chip_of_listing(&messy, None).unwrap().r600().is_some());
    assert_eq!(Object::from_listing(&messy, None), Object::from_listing(LOOP, None));
}

#[test]
fn every_form_of_operand_is_printed_as_written() {
    let operands = [
        "R1[rel].y",
        "-R1.w",
        "|KC1[3][rel].x|",
        "-5",
        "-(5)",
        "-(-1)",
        "-|0.5|",
        "1.0",
        "0x12345678",
        "LIT(1)",
        "LIT.z(7)",
        "@table-4",
        "-@table",
        "PS",
        "OQA_POP",
        "PARAM2.y",
        "SEL238.x",
    ];
    for operand in operands {
        let listing = relist(&assemble("cypress", &format!("ALU {{\nMOV (R9.y), {operand}\n}}")));
        assert!(listing.contains(&format!("(R9.y), {operand} ")), "{operand} in\n{listing}");
    }
}

#[test]
fn a_name_cannot_send_escape_sequences() {
    let mut object = assemble("cypress", "END");
    object.kernels[0].name = "a\u{1b}[2J\"\\u{b}\n;".to_owned();
    assert!(!relist(&object).contains('\u{1b}'));
}

#[test]
fn mistakes_are_reported_with_their_place() {
    let cases = [
        ("JUMPP 0", "2:1: unknown CF operation `JUMPP` (did you mean `JUMP`?)"),
        ("JUMP nowhere", "2:6: unknown label `nowhere`"),
        ("a:\na:", "3:1: \"a\" is defined twice"),
        ("ALU {\n  MOV R0.x R1.x", "3:12: expected `,`"),
        ("ALU {\n  MOV R0.x, R1.q", "3:15: expected a channel: .x, .y, .z or .w"),
        ("ALU {\n  MOV R0.x, R128.x", "3:3: the source of this MOV cannot be encoded on r700"),
        ("ALU {\n  MOV R0.x, 0 clam", "3:15: unknown option `clam` (did you mean `clamp`?)"),
        ("ALU {\n  MOV R0.x, 4294967296", "3:13: the number is out of range"),
        ("ALU {\n  BFI_INT R0.x, 0, 0, 0", "3:3: r700 has no BFI_INT"),
        (
            "ALU {\n  CNDE _.x, 0, 0, 0",
            "3:3: the write mask of this CNDE cannot be encoded on r700",
        ),
        (
            "ALU {\nCNDE R0.x, 2, 3, 4\n|| ADD R0.y, 5, 6",
            "4:17: the group has no room for this literal",
        ),
        ("ALU {\n|| NOP", "3:1: `||` must follow an ALU instruction"),
        ("ALU {\nNOP", "2:5: this clause has no closing brace"),
        ("TEX {\n}", "3:1: a clause cannot be empty"),
        (".stack 2", "2:2: unknown directive `stack` (did you mean `stack_size`?)"),
    ];
    for (text, expected) in cases {
        let error = Object::from_listing(&format!(".chip rv770\n{text}"), None).unwrap_err();
        assert_eq!(error.to_string(), expected);
    }
}

#[test]
fn a_damaged_listing_never_panics() {
    let mut refused = 0;
    for index in 0..LOOP.len() {
        for insertion in ["é", "\n", "99999999999", "\"", "-"] {
            let damaged = format!("{}{insertion}{}", &LOOP[..index], &LOOP[index + 1..]);
            refused += usize::from(Object::from_listing(&damaged, None).is_err());
        }
    }
    assert!(refused > LOOP.len());
}
