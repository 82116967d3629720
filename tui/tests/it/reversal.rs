//! A moment is the same however it was reached.

use proptest::prelude::*;
use proptest::test_runner::{RngSeed, TestRunner};

use crate::common::{Case, LARGE, SMALL, User};

fn runner(cases: u32) -> TestRunner {
    let rng_seed = RngSeed::Fixed(0);
    TestRunner::new(ProptestConfig {
        cases,
        rng_seed,
        failure_persistence: None,
        ..Default::default()
    })
}

/// Loops, barriers, atomics and a sequence of launches, on both families and wavefront sizes.
fn cases() -> impl Iterator<Item = Case> {
    let programs = [
        ("collatz", "cedar"),
        ("collatz", "tahiti"),
        ("reduction", "gfx1031"),
        ("histogram", "cypress"),
        ("sort", "tahiti"),
    ];
    programs.into_iter().map(|(name, chip)| {
        let mut case = Case::program(name, chip);
        case.setup.timing = true;
        case
    })
}

/// The screen, all of memory, and every lane of every register of the running wavefront.
fn state(user: &mut User) -> impl PartialEq + std::fmt::Debug + use<> {
    let registers = user.ask("info registers");
    let names = registers.lines().filter_map(|line| line.split(' ').next());
    let lanes: Vec<_> = names.map(|name| user.ask(&format!("print/xa ${name}"))).collect();
    let memory = user.debugger.memory();
    let buffers: Vec<_> = memory.buffers().map(|id| memory.dwords(id)).collect();
    let answers = ["print lds", "info waves", "info stack"].map(|command| user.ask(command));
    (user.buffer(), lanes, buffers, answers)
}

#[test]
fn n_keys_forward_and_n_back_show_the_same_screen() {
    for case in cases() {
        let user = std::cell::RefCell::new(case.open(SMALL));
        let property = |(start, count): (u64, usize)| {
            let mut user = user.borrow_mut();
            user.keys(&format!(":goto {start}\nsS"));
            let before = user.buffer();
            prop_assert_ne!(&user.keys(&"s".repeat(count)).buffer(), &before);
            prop_assert_eq!(user.keys(&"S".repeat(count)).buffer(), before);
            Ok(())
        };
        runner(3).run(&(0..200u64, 1..20usize), property).unwrap();
    }
}

#[test]
fn any_way_to_a_step_gives_the_state_of_running_straight_there() {
    let time = prop_oneof![0..7000u64, 2040..2056u64];
    let detour = prop_oneof![
        time.clone().prop_map(|step| format!("goto {step}")),
        time.clone().prop_map(|count| format!("reverse-step {count}")),
        prop::sample::select(&["c", "rc", "N", "M", "origin mask"][..]).prop_map(String::from),
    ];
    let journeys = (prop::collection::vec(detour, 1..6), time);
    for case in cases() {
        let property = |(detours, step): (Vec<String>, u64)| {
            let (mut wanderer, mut straight) = (case.open(LARGE), case.open(LARGE));
            wanderer.ask("continue");
            detours.iter().for_each(|command| _ = wanderer.ask(command));
            for user in [&mut wanderer, &mut straight] {
                user.ask(&format!("goto {step}"));
            }
            prop_assert_eq!(state(&mut wanderer), state(&mut straight));
            Ok(())
        };
        runner(4).run(&journeys, property).unwrap();
    }
}

#[test]
fn a_breakpoint_is_met_at_the_same_steps_in_both_directions() {
    let mut user = Case::program("collatz", "cypress").open(SMALL);
    user.told("break 46 if lane == 26 && step % 7 == 0", "breakpoint 1");
    let mut stops = |command: &str| {
        let answers = std::iter::repeat_with(|| user.ask(command));
        answers.take_while(|answer| answer.starts_with("breakpoint")).collect::<Vec<_>>()
    };
    let (mut forward, back) = (stops("continue"), stops("reverse-continue"));
    forward.reverse();
    assert!(forward.len() > 10);
    assert_eq!(forward, back);
}

#[test]
fn checkpoints_stay_within_their_budget_and_every_step_within_reach() {
    // Each checkpoint holds the sanitizers' shadow of all local memory. A trip takes three steps.
    let counter = ".lds_dwords 8192\nALU {\nMOV R2.x, 0\n}\nLOOP_START_DX10 end\n\
                   top: ALU {\nADD_INT R2.x, R2.x, 1\n}\nLOOP_END top\nend: END";
    let mut user = Case::listing(counter, "cypress", 1, 1).open(SMALL);
    for trips in [100_000, 99_999, 7, 50_001, 100_001] {
        user.ask(&format!("goto {}", 3 + 3 * trips));
        user.told("print/u t2_x", &format!("= {trips}"));
        assert!((64..150).contains(&(user.debugger.history_bytes() >> 20)));
    }
}
