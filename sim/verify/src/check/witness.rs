//! Puts a difference into words, and traces a wrong value back to the instruction that made it.

use wavesim_core::{FaultKind, LiveIn, Machine, Options};
use wavesim_driver::{Fill, Spec};

use super::form::Form;
use super::report::{Replay, Witness};
use super::trial::Trial;
use crate::compare::{Difference, Place, Subject};
use crate::record::producer;
use crate::trace::{Access, Item, Observable, Origin, Shared};
use wavesim_reference::{Certainty, Scalar};

/// In a wavefront of up to this many lanes, the inputs of all are listed.
const FEW_LANES: u64 = 2;
/// Of a buffer with more values, only those that the work-item loads are listed.
const LISTED_ELEMENTS: usize = 8;

/// `loads` are those of the work-item at fault, in the earlier form.
pub(super) fn of(trial: &Trial, form: &Form, difference: &Difference, loads: &[Access]) -> Witness {
    let Difference { item, subject, origin } = difference;
    let [expected, actual] = match *subject {
        Subject::Value { expected, actual, .. } => [expected, actual],
        _ => [None, None],
    };
    let fault = match subject {
        Subject::Fault(fault) => Some(fault.clone()),
        _ => None,
    };
    let [wanted, found] = wrong_dwords(expected, actual);
    let produced = found.and_then(|value| trace_back(trial, form, difference, value));
    // The debugger opens with a fault raised. A wrong value's own step it takes by itself.
    let step = produced.or(*origin).map(|origin| origin.step + u64::from(fault.is_some()));
    let group_size = u64::from(trial.dispatch.group.iter().product::<u32>());
    let lane = item.map(|item| (item % group_size) as u32 % form.target.wave().lanes());
    let replay = form.program().map(|_| {
        let mut launch = trial.launch.clone();
        launch.model.strict |= form.strict;
        Replay {
            file: form.file.clone(),
            piped_from: form.piped_from.clone(),
            settings: form.settings.clone(),
            step: step.filter(|_| launch.steps.is_empty()),
            lane: lane.or(fault.as_ref().and_then(|fault| fault.place.lane)),
            expected: wanted.map(|value| value.bits as u32),
            actual: found.map(|value| value.bits as u32),
            launch,
        }
    });
    Witness {
        kind: kind(subject),
        description: describe(trial, subject),
        item: *item,
        inputs: inputs(trial, *item, loads),
        values: [expected, actual].map(|value| value.map(|value| value.bits)),
        shown_by: origin.filter(|_| fault.is_none()).and_then(|origin| form.instruction(origin)),
        produced_by: produced.and_then(|origin| form.instruction(origin)),
        fault,
        replay,
        ..Witness::default()
    }
}

/// Of two values, the first dwords that differ, as a register would hold them.
fn wrong_dwords(expected: Option<Scalar>, actual: Option<Scalar>) -> [Option<Scalar>; 2] {
    let is_right_below = expected.zip(actual).is_some_and(|(expected, actual)| {
        expected.width > 32 && expected.field(0, 32).allows(actual.field(0, 32).bits)
    });
    let dword = |value: Scalar| match is_right_below {
        true => value.field(32, value.width - 32),
        false => value.field(0, value.width.min(32)),
    };
    [expected.map(dword), actual.map(dword)]
}

fn kind(subject: &Subject) -> &'static str {
    match subject {
        Subject::Fault(fault) => fault.kind.name(),
        Subject::Value { .. } => "wrong-value",
        Subject::Killed { .. } => "wrong-kill",
        Subject::Clobbered(_) | Subject::NoLoad(_) => "wrong-value",
        Subject::Visits { .. } | Subject::NoTrap | Subject::BadReturn => "wrong-path",
        Subject::Overrun(..) | Subject::Limit => FaultKind::OutOfBounds.name(),
    }
}

fn describe(trial: &Trial, subject: &Subject) -> String {
    match *subject {
        Subject::Fault(ref fault) => format!("{}: {fault}", fault.kind),
        Subject::Value { place: Place::Memory(space, address), expected, actual } => {
            format!(
                "{} gets {}, expected {}",
                location(trial, space, address),
                show(actual),
                show(expected)
            )
        }
        Subject::Value { place: Place::Lane(observable), expected, actual } => {
            let name = match observable {
                Observable::LiveOut(index) => {
                    trial.dispatch.live_outs.get(index).map(|name| format!("returned ${name}"))
                }
                _ => None,
            };
            format!(
                "{} is {}, expected {}",
                name.unwrap_or(observable.to_string()),
                show(actual),
                show(expected)
            )
        }
        Subject::Killed { actual: true } => "it is killed, and should survive".to_owned(),
        Subject::Killed { actual: false } => "it survives, and should be killed".to_owned(),
        Subject::BadReturn => "it does not return with the lanes that called it".to_owned(),
        Subject::Overrun(space, address) => {
            format!("it stores to {}, beyond what it declares", location(trial, space, address))
        }
        Subject::Limit => "its buffer resource or M0 does not let an access through".to_owned(),
        Subject::NoLoad(address) => {
            format!("a volatile load of {} is not made", location(trial, Shared::Global, address))
        }
        Subject::NoTrap => "it runs to its end, and should trap".to_owned(),
        Subject::Clobbered(ref name) => format!("${name} is callee-saved, and is not restored"),
        Subject::Visits { block, expected, actual } => {
            format!("it runs bb.{block} {actual} times, expected {expected}")
        }
    }
}

fn location(trial: &Trial, space: Shared, address: u64) -> String {
    let (id, offset) = match (space, trial.memory.locate(address)) {
        (Shared::Global, Some(place)) => place,
        (Shared::Global, None) => return format!("address {address:#x}"),
        (Shared::Local(_), _) => return format!("local address {address:#x}"),
        (Shared::Private(_), _) => return format!("private address {address:#x}"),
        (Shared::Variable(id), _) => {
            let name = trial.expected.log.variables.name(id).unwrap_or("a variable");
            return format!("byte {address} of {name}");
        }
    };
    match trial.buffers.iter().find(|buffer| buffer.id == id) {
        Some(buffer) => format!("element {} of {buffer}", offset as usize / buffer.element.bytes()),
        None => format!("byte {offset} of {}", trial.memory.name(id)),
    }
}

fn show(value: Option<Scalar>) -> String {
    let Some(value) = value else { return "nothing".to_owned() };
    match (value.certainty, value.ends()) {
        (_, Some([low, high])) => {
            format!("{:#x}, or any float from {:#x} to {:#x}", value.bits, low.bits, high.bits)
        }
        (Certainty::Nan(_), _) => "a NaN".to_owned(),
        _ if !value.says_something() => "an undefined value".to_owned(),
        _ if value.is_exact() => number(value.bits),
        _ => {
            let fixed = Scalar::exact(value.width, !value.undefined_bits()).bits;
            format!("{:#x} in the bits {fixed:#x}", value.bits & fixed)
        }
    }
}

fn number(bits: u64) -> String {
    if bits < 1024 { bits.to_string() } else { format!("{bits:#x}") }
}

/// The arguments, what was loaded, and the registers of the lanes that matter.
fn inputs(trial: &Trial, item: Option<Item>, loads: &[Access]) -> Vec<String> {
    let argument = |(index, spec): (usize, &Spec)| match spec {
        Spec::Buffer(_, _, Fill::List(list)) if list.len() > LISTED_ELEMENTS => None,
        _ => Some(format!("argument {index}: {spec}")),
    };
    let mut inputs: Vec<_> =
        trial.launch.launch.args.iter().enumerate().filter_map(argument).collect();
    for load in loads.iter().filter(|load| load.space == Shared::Global) {
        let mut bytes = [0; 8];
        if trial.memory.read(load.address, &mut bytes[..load.span().bytes as usize]).is_ok() {
            let place = location(trial, load.space, load.address);
            let line = format!("{place} starts as {}", number(u64::from_le_bytes(bytes)));
            if !inputs.contains(&line) {
                inputs.push(line);
            }
        }
    }
    let items = u64::from(trial.dispatch.grid[0]);
    let shown =
        if items <= FEW_LANES { 0..items } else { item.map_or(0..0, |item| item..item + 1) };
    for item in shown.filter(|_| !trial.dispatch.live_ins.is_empty()) {
        let value = |LiveIn { register, values }: &LiveIn| {
            let value = values.get((item as usize).checked_rem(values.len())?)?;
            Some(format!("${register} = {}", number((*value).into())))
        };
        let values: Vec<_> = trial.dispatch.live_ins.iter().filter_map(value).collect();
        inputs.push(format!("lane {item}: {}", values.join(", ")));
    }
    inputs
}

fn trace_back(
    trial: &Trial,
    form: &Form,
    difference: &Difference,
    value: Scalar,
) -> Option<Origin> {
    let program = form.program()?;
    let register = match difference.subject {
        Subject::Value { place: Place::Lane(Observable::LiveOut(index)), .. } => {
            program.registers_named(trial.dispatch.live_outs.get(index)?)?.first().copied()
        }
        _ => None,
    };
    let options = Options { max_steps: u64::MAX, ..trial.options.clone() };
    let machine = Machine::new(program, &trial.dispatch, trial.memory.clone(), &options).ok()?;
    producer(machine, difference.item?, difference.origin?.step, value, register)
}
