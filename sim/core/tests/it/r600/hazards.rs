//! Stack overflow and the two hardware bugs, from nests that are really executed.

use wavesim_core::FaultKind::{self, CaymanLoopBug, CfAluBug, EmptyPush, StackOverflow};

use super::{CLEAN, Case, below, clause};

/// A nest that every lane enters, outermost first. `I` is an `ALU_PUSH_BEFORE`, `P` a separate
/// `PUSH`, `W` one in whole-quad mode and `L` a loop of one trip. `core` goes in the middle.
fn nest(shape: &str, core: &str) -> String {
    let wrap = |inner: String, (depth, level): (usize, char)| match level {
        'I' => format!("{}{inner}POP\n", below("ALU_PUSH_BEFORE", 8)),
        'P' => format!("PUSH\n{inner}POP\n"),
        'W' => format!("PUSH whole_quad_mode\n{inner}POP\n"),
        _ => format!(
            "LOOP_START_DX10 x{depth}\nb{depth}: NOP\n{inner}LOOP_BREAK e{depth}\n\
             e{depth}: LOOP_END b{depth}\nx{depth}: NOP\n"
        ),
    };
    shape.char_indices().rev().fold(core.to_owned(), wrap) + "END"
}

fn faults(kind: FaultKind) -> (Option<FaultKind>, Vec<FaultKind>) {
    (Some(kind), Vec::new())
}

/// Asserts a warning that names both sides, and a fault under `strict`.
fn assert_disputed(case: &Case, kind: FaultKind) {
    assert_eq!(case.verdict(), (None, vec![kind]));
    let message = &case.outcome().warnings[0].message;
    assert!(message.contains("LLVM") && message.contains("Mesa"), "{message}");
    assert_eq!(case.clone().with(|options| options.strict = true).verdict(), faults(kind));
}

#[test]
fn the_need_follows_from_the_frames_and_one_unit_less_overflows() {
    let chips = ["rv770", "rv710", "cypress", "barts", "cedar", "cayman"];
    // Worked from: entry size times loops, plus pushes, plus the reserve, over four.
    let table = [
        ("P", [1, 1, 1, 1, 1, 1]),
        ("PPP", [2, 2, 1, 1, 1, 2]),
        ("PPPP", [2, 2, 2, 2, 2, 2]),
        ("L", [1, 2, 1, 1, 2, 2]),
        ("LP", [2, 3, 2, 2, 3, 2]),
        ("LLP", [3, 5, 3, 3, 5, 3]),
        ("LPPP", [3, 4, 2, 2, 3, 3]),
    ];
    for (shape, needs) in table {
        for (chip, needed) in chips.into_iter().zip(needs) {
            let case = Case::new(chip, &nest(shape, "")).with(|options| options.strict = true);
            let stack = case.outcome().stack.unwrap();
            assert_eq!((stack.declared, stack.needed), (None, needed), "{shape} on {chip}");
            let sized = |size| case.clone().with(|options| options.stack_size = Some(size));
            assert_eq!(sized(needed).verdict(), CLEAN);
            assert_eq!(sized(needed - 1).verdict(), faults(StackOverflow), "{shape} on {chip}");
        }
    }
    assert_eq!(Case::new("cypress", &nest("WW", "")).outcome().stack.unwrap().needed, 2);
}

#[test]
fn an_overflow_is_a_warning_where_only_mesa_sees_one() {
    let sized =
        |chip, shape, size| Case::new(chip, &format!(".stack_size {size}\n{}", nest(shape, "")));
    assert_disputed(&sized("cedar", "LP", 2), StackOverflow);
    assert_disputed(&sized("cayman", "PPP", 1), StackOverflow);
    assert_eq!(sized("cedar", "LP", 1).fault().kind, StackOverflow);
    assert_eq!(sized("cayman", "PPPPP", 1).fault().kind, StackOverflow);
}

#[test]
fn a_fault_names_the_wavefront_the_instruction_and_the_frames() {
    let case = Case::new("cypress", &format!(".stack_size 1\n{}", nest("LI", "")));
    assert_eq!(
        case.fault().to_string(),
        "ALU_PUSH_BEFORE brings the stack to 6 elements, which need STACK_SIZE 2, but the program \
         has 1 (wavefront 0 of work-group 0, at `ALU_PUSH_BEFORE`, address 2; stack: loop 0xff, \
         push 0xff)"
    );
}

#[test]
fn pushing_for_ever_overflows_even_with_no_declared_size() {
    assert_eq!(Case::new("cypress", "PUSH\nJUMP 0 cond=false").verdict(), faults(StackOverflow));
}

#[test]
fn a_deep_nest_that_no_lane_enters_does_not_fault() {
    let skip = below("ALU_PUSH_BEFORE", 0) + "JUMP done pop_count=1\n";
    let deep = nest("IIIIIIII", "").replace("END", "POP\ndone: END");
    assert_eq!(Case::new("redwood", &format!(".stack_size 1\n{skip}{deep}")).verdict(), CLEAN);
}

#[test]
fn the_cf_alu_bug_strikes_at_the_edges_of_entries() {
    let at_push =
        |chip, push: usize| Case::new(chip, &nest(&format!("L{}I", "P".repeat(push - 1)), ""));
    let affected: [(_, _, &[usize]); 3] = [
        ("redwood", 3, &[4, 7, 8, 11, 12, 15, 16]),
        ("barts", 3, &[4, 7, 8, 11, 12, 15, 16]),
        ("cedar", 7, &[8, 15, 16]),
    ];
    for push in 1..=17 {
        for (chip, disputed, edges) in affected {
            match push {
                _ if push == disputed => assert_disputed(&at_push(chip, push), CfAluBug),
                _ if edges.contains(&push) => {
                    assert_eq!(at_push(chip, push).verdict(), faults(CfAluBug))
                }
                _ => assert_eq!(at_push(chip, push).verdict(), CLEAN, "push {push} on {chip}"),
            }
        }
        for chip in ["cypress", "juniper", "rv770", "cayman"] {
            assert_eq!(at_push(chip, push).verdict(), CLEAN);
        }
    }
}

#[test]
fn only_llvm_holds_else_after_to_be_affected() {
    let swap = clause("ALU_ELSE_AFTER", "NOP");
    assert_disputed(&Case::new("redwood", &nest("PPPP", &swap)), CfAluBug);
    assert_eq!(Case::new("redwood", &nest("PPP", &swap)).verdict(), CLEAN);
}

#[test]
fn the_cayman_bug_needs_a_break_before_the_inner_loop() {
    let after = |chip, exit: &str, lanes, inner: &str| {
        let inner = nest(inner, "").replace('0', "9").replace("DX19", "DX10");
        let inner = inner.strip_suffix("END").unwrap();
        let some_leave = format!("{}{exit} e0\nPOP\n{inner}", below("ALU_PUSH_BEFORE", lanes));
        // Lanes that continue would do so for ever, so one counted trip bounds the outer loop.
        let listing = nest("L", &some_leave).replacen("LOOP_START_DX10", "LOOP_START_NO_AL", 1);
        Case::new(chip, &listing).cbuf(wavesim_core::r600::LOOP_CONSTANTS, &[1])
    };
    assert_eq!(after("cayman", "LOOP_BREAK", 2, "LI").verdict(), faults(CaymanLoopBug));
    assert_eq!(after("cayman", "LOOP_CONTINUE", 2, "LI").verdict(), faults(CaymanLoopBug));
    assert_disputed(&after("cayman", "LOOP_BREAK", 0, "LI"), CaymanLoopBug);
    assert_eq!(after("cayman", "LOOP_BREAK", 2, "LP").verdict(), CLEAN);
    assert_eq!(after("cayman", "LOOP_BREAK", 2, "I").verdict(), CLEAN);
    assert_eq!(after("cypress", "LOOP_BREAK", 2, "LI").verdict(), CLEAN);
}

#[test]
fn a_push_with_no_lane_pushes_and_is_reported_if_it_has_a_pop_count() {
    let run = |push| {
        Case::new("cypress", &format!("{}{push}\nPOP pop_count=2", below("ALU_PUSH_BEFORE", 0)))
    };
    assert_eq!(run("PUSH 2").verdict(), CLEAN);
    assert_eq!(run("PUSH 2 pop_count=1").verdict(), (None, vec![EmptyPush]));
}
