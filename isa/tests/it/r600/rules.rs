//! Slots, and the rules of groups and clauses. In a case, `/` ends a group.

use wavesim_isa::r600::*;

use super::{assemble, first_code};

fn judge(chip: &str, groups: &str) -> Result<ClauseSlots, Violation> {
    let body = groups.replace("||", "\n||").replace('/', "\n");
    let object = assemble(chip, &format!("ALU KC0=CB0[0:15] {{\n{body}\n}}"));
    let CfOperands::Alu(clause) = &first_code(&object).cf[0].operands else { panic!() };
    clause.check(object.generation().unwrap())
}

fn slots(chip: &str, group: &str) -> String {
    judge(chip, group).unwrap().groups[0].iter().map(|slot| slot.letter()).collect()
}

fn cause(chip: &str, groups: &str) -> Cause {
    judge(chip, groups).unwrap_err().cause
}

#[test]
fn slots_follow_from_operations_and_channels() {
    assert_eq!(slots("cypress", "MOV R0.x, 0 || MOV R0.w, 0 || MOV R1.x, 0"), "xwt");
    assert_eq!(slots("cypress", "SIN R0.y, 0"), "t");
    assert_eq!(slots("cayman", "SIN _.x, 0 || SIN R0.y, 0 || SIN _.z, 0"), "xyz");
    assert_eq!(slots("rv670", "LSHL R0.y, R0.x, 1"), "t");
    assert_eq!(slots("rv770", "LSHL R0.y, R0.x, 1"), "y");
    assert_eq!(slots("cayman", "INT_TO_FLT R0.z, 0"), "z");
}

#[test]
fn illegal_groups_are_named() {
    use GroupError::*;
    let cases = [
        ("cypress", "SIN R0.x, 0 || COS R0.y, 0", SlotTaken(AluOp::Cos, Slot::Trans)),
        ("cayman", "MOV R0.x, 0 || MOV R1.x, 0", SlotTaken(AluOp::Mov, Slot::Vector(Chan::X))),
        ("cypress", "DOT4 R0.x, 0, 0 || DOT4 _.y, 0, 0", Incomplete(AluOp::Dot4, Chan::Z)),
        ("cayman", "MULLO_INT R0.x, 0, 0", Incomplete(AluOp::MulloInt, Chan::Y)),
        (
            "cypress",
            "PRED_SETE _.x, 0, 0 || KILLE _.y, 0, 0",
            Exclusive(AluOp::PredSete, AluOp::Kille),
        ),
        ("rv770", "CNDE R0.x, KC0[0].x, KC0[0].z, KC0[1].x", ConstantPorts),
        ("cypress", "MOV R0.x, 0 || CNDE R1.x, 0, 7, KC0[0].x", TransConstants),
        ("cypress", "ADD R0.x, R1.x, R2.x || ADD R0.y, R3.x, R4.x", BankSwizzle),
        ("cypress", "MOV R0.x, R1.x || MOV R0.y, R2.x bank_swizzle=vec_012", BankSwizzle),
        ("cypress", "MULLO_INT R0.x, 7, R1.x bank_swizzle=vec_201", BankSwizzle),
        ("cypress", "MOV R0.x, 0 || CNDE R1.x, 7, R2.y, R3.z bank_swizzle=vec_012", BankSwizzle),
    ];
    for (chip, group, expected) in cases {
        assert_eq!(cause(chip, group), Cause::Group(expected), "{group}");
    }
}

#[test]
fn groups_at_the_limits_are_legal() {
    assert_eq!(slots("rv670", "CNDE R0.x, KC0[0].x, KC0[0].z, KC0[1].x"), "x");
    assert_eq!(slots("cypress", "ADD R0.x, R1.x, R2.x || ADD R0.y, R3.x, R1.x"), "xy");
    assert_eq!(slots("cypress", "MUL R0.x, R1.x, R1.x || ADD R0.y, R2.x, R3.x"), "xy");
    assert_eq!(slots("cypress", "MOV R0.x, 0 || CNDE R1.x, 7, R2.y, R3.z"), "xt");
}

#[test]
fn a_clause_reads_only_what_it_has() {
    let x = Slot::Vector(Chan::X);
    assert_eq!(cause("cypress", "MOV R0.x, PV.x"), Cause::NoPreviousResult(x));
    assert_eq!(cause("cypress", "SIN R0.x, 0 / MOV R0.x, PV.x"), Cause::NoPreviousResult(x));
    assert_eq!(
        cause("cypress", "MOV R0.x, KC0[16].x"),
        Cause::UnlockedConstant { set: 0, index: 16 }
    );
    assert_eq!(cause("cypress", "MOVA_INT _.x, 1 || MOV R0.y, R1[rel].x"), Cause::AddressNotLoaded);
    let shared_port = "MOV R0.y, R1[rel].x || MOV R0.w, R1.x bank_swizzle=vec_012";
    assert!(judge("cypress", &format!("MOVA_INT _.x, 1 / {shared_port}")).is_ok());
    assert!(judge("cypress", &"MOV R0.x, 7 /".repeat(64)).is_ok());
    assert_eq!(cause("cypress", &("MOV R0.x, 7 /".repeat(64) + "NOP")), Cause::LongAluClause(129));
}

#[test]
fn disagreements_between_compilers_are_disputes() {
    let disputed = |chip, groups| judge(chip, groups).unwrap().disputed;
    assert_eq!(disputed("rv670", "LSHL R0.x, R0.x, 1 / MOV R1.x, PS"), None);
    assert_eq!(
        disputed("rv670", "LSHL R0.x, R0.x, 1 / MOV R1.x, PV.x"),
        Some(Dispute::VectorShift)
    );
    assert_eq!(slots("rv670", "LSHL R0.x, R0.x, 1 || MOV R1.x, 0"), "xt");
    assert_eq!(
        disputed("cypress", "KILLGT _.x, 0, 0 || KILLGT _.y, 0, 0"),
        Some(Dispute::SeveralKills)
    );
}

#[test]
fn fetch_clauses_are_short_and_independent() {
    let judge = |chip, fetches: &str| {
        let object = assemble(chip, &format!("TEX {{\n{fetches}\n}}"));
        let CfOperands::Fetch(clause) = &first_code(&object).cf[0].operands else { panic!() };
        clause.check(object.chip.r600().unwrap()).map_err(|violation| violation.cause)
    };
    assert_eq!(judge("cypress", "VFETCH R1.x, R1.x\nVFETCH R2.x, R1.y"), Ok(()));
    let dependent = Cause::DependentFetch(1, Chan::Y);
    assert_eq!(judge("cypress", "VFETCH R1.xy, R0.x\nSAMPLE R2.x, R1.zy"), Err(dependent));
    let long = Cause::LongFetchClause { length: 17, limit: 16 };
    assert_eq!(judge("cypress", &"VFETCH R1.x, R0.x\n".repeat(17)), Err(long));
}
