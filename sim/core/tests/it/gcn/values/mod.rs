//! Every operation's value, against a model that shares nothing with the engine.
//!
//! A model is chosen by the operation's name, and follows AMD's descriptions in the host's own
//! arithmetic. An operation that has none must be refused, and listed in the manual.

mod arithmetic;
mod examples;
mod floats;
mod format;
mod integers;
mod matrices;
mod memory;
mod scaled;

use wavesim_core::gcn::{Action, Builder, Cost, Interface, link};
use wavesim_core::{Level, Provenance, RunError};
use wavesim_isa::Target;
use wavesim_isa::WaveSize::{W32, W64};
use wavesim_isa::abi::Abi;
use wavesim_isa::gcn::object::{FloatMode, Object};
use wavesim_isa::gcn::{Class, Flags, Form, Inst, Op, Operand, Type, Unit};

use super::Machine;
use crate::case::Case;

const MACHINES: [Machine; 14] = [
    ("tahiti", W64),
    ("hawaii", W64),
    ("fiji", W64),
    ("gfx900", W64),
    ("gfx906", W64),
    ("gfx908", W64),
    ("gfx90a", W64),
    ("gfx942", W64),
    ("gfx950", W64),
    ("gfx1012", W32),
    ("gfx1030", W64),
    ("gfx1100", W32),
    ("gfx1151", W64),
    ("gfx1201", W32),
];

fn target((chip, wave): Machine) -> Target {
    Target::named(chip).unwrap().with_wave(wave).unwrap()
}

/// The oldest and the newest machine that have the operation. Only MIR has the others.
fn machines(op: Op) -> Vec<Machine> {
    let has_it = |&machine: &Machine| {
        op.encoding(target(machine).gcn().unwrap().instruction_set().unwrap()).is_some()
    };
    let mut all = MACHINES.into_iter().filter(has_it);
    let oldest = all.next().unwrap_or(("gfx1250", W32));
    [oldest].into_iter().chain(all.next_back()).collect()
}

/// A function of these instructions, which need no waits.
fn program(machine: Machine, insts: impl IntoIterator<Item = Inst>, items: u32) -> Case {
    let target = target(machine);
    let image = link(&Object::new(target.clone(), Abi::Mesa), 0).unwrap();
    let mut builder = Builder::new(&target);
    for action in insts.into_iter().map(Action::Machine).chain([Action::Return]) {
        builder.push(Provenance::default(), Cost::Plain, [action]);
    }
    let mut interface = Interface::default();
    interface.config.mode = FloatMode::KERNEL;
    Case::of(builder.finish("f", Level::Wave, interface, image)).grid(items, machine.1.lanes())
}

/// Gives each work-item its dwords, from VGPR `first` on.
fn with_tuple(mut case: Case, first: u32, items: &[impl AsRef<[u32]>]) -> Case {
    for dword in 0..items[0].as_ref().len() {
        let values: Vec<_> = items.iter().map(|item| item.as_ref()[dword]).collect();
        case = case.input(&format!("vgpr{}", first as usize + dword), &values);
    }
    case
}

/// Each work-item's `count` dwords from VGPR `first` on, after a run with no fault.
fn tuple_after(mut case: Case, first: u32, count: u32, op: Op) -> Vec<Vec<u32>> {
    case.dispatch.live_outs.extend((first..first + count).map(|number| format!("vgpr{number}")));
    let outcome = case.try_run().unwrap_or_else(|error| panic!("{op}: {error}")).0;
    assert_eq!(outcome.fault, None, "{op}");
    let outs = &outcome.live_outs;
    let item = |item: usize| outs.iter().map(|out| out.values[item].unwrap().bits).collect();
    (0..outs[0].values.len()).map(item).collect()
}

/// Reports every operation for which `first_mismatch` finds something on one of its machines.
fn check_all(
    ops: impl Iterator<Item = Op>,
    first_mismatch: impl Fn(Op, Machine) -> Option<String>,
) {
    let mut report = String::new();
    for (op, machine) in ops.flat_map(|op| machines(op).into_iter().map(move |each| (op, each))) {
        if let Some(mismatch) = first_mismatch(op, machine) {
            report += &format!("{op} on {}: {mismatch}\n", machine.0);
        }
    }
    assert!(report.is_empty(), "\n{report}");
}

/// The operation with plain registers of the right kinds.
fn specimen(op: Op) -> Inst {
    let row = op.row();
    let register = |ty| match row.is_vector() && ty != Type::Mask {
        true => Operand::Vgpr(8),
        false => Operand::Sgpr(8),
    };
    let sources: Vec<_> = row.sources().map(register).collect();
    let mut inst = Inst::alu(op, Form::Plain, row.dst.map_or(Operand::Off, register), &sources);
    inst.address.gds = row.has(Flags::GDS_ONLY);
    inst
}

fn is_refused(op: Op) -> bool {
    let Case { program, dispatch, mut memory, options } =
        program(machines(op)[0], [specimen(op)], 1);
    let outcome = wavesim_core::run(&program, &dispatch, &mut memory, &options);
    matches!(outcome, Err(RunError::NotModelled { .. }))
}

/// Hints and waits.
fn has_no_value(op: Op) -> bool {
    op.row().has(Flags::HINT) || op.to_string().starts_with("S_WAIT")
}

#[test]
fn hints_and_waits_change_no_register() {
    check_all(Op::all().filter(|&op| has_no_value(op)), |op, machine| {
        let mut inst = specimen(op);
        if op.row().unit() == Unit::Sequencer && op.row().src[0].is_some() {
            inst.src[0] = Operand::NULL.into();
        }
        let sum = [Operand::Sgpr(8), Operand::Vgpr(8)];
        let insts = [inst, Inst::alu(Op::V_XOR_B32, Form::E32, Operand::Vgpr(0), &sum)];
        let case = program(machine, insts, 1).input("sgpr8", &[5]).input("vgpr8", &[8]);
        (tuple_after(case, 0, 1, op) != [[13]]).then(|| "a register has changed".into())
    });
}

/// The patterns of the manual's list, in which `*` stands for anything.
fn listed_as_refused() -> impl Iterator<Item = &'static str> {
    let manual = include_str!("../../../../../../docs/hardware-gcn.md");
    let section = manual.split("\n## ").find(|section| section.starts_with("Not modelled"));
    let rows = section.unwrap().lines().filter(|line| line.starts_with('|'));
    rows.flat_map(|row| row.split('`').skip(1).step_by(2))
}

fn fits(pattern: &str, op: Op) -> bool {
    let name = op.to_string().to_lowercase();
    match pattern.split_once('*') {
        Some((start, end)) => name.starts_with(start) && name.ends_with(end),
        None => name == pattern,
    }
}

#[test]
fn every_operation_has_a_model_or_is_refused_and_listed() {
    // These depend on descriptors and a pixel's inputs, and are tested with the textures.
    let is_graphics = |op: Op| matches!(op, Op::Image(_)) || op.row().class == Class::Interp;
    let with_examples = examples::subjects();
    let mut report = String::new();
    for op in Op::all() {
        let has_model = arithmetic::model(op).is_some()
            || memory::Access::of(op).is_some()
            || scaled::Conversion::of(op).is_some()
            || matches!(op, Op::Matrix(_))
            || has_no_value(op)
            || with_examples.contains(&op);
        let is_listed = listed_as_refused().any(|pattern| fits(pattern, op));
        match (has_model, is_listed) {
            (true, true) => report += &format!("{op} runs, but is listed as not modelled\n"),
            (false, true) if !is_refused(op) => report += &format!("{op} is not refused\n"),
            (false, false) if !is_graphics(op) => report += &format!("{op} has no model\n"),
            _ => {}
        }
    }
    assert!(report.is_empty(), "\n{report}");
    for pattern in listed_as_refused() {
        assert!(Op::all().any(|op| fits(pattern, op)), "{pattern} is no operation");
    }
}
