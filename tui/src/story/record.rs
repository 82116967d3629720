//! Has the reference interpreter run one work-group of the kernel as it was written.

use std::collections::BTreeMap;
use std::ops::ControlFlow;
use std::sync::Arc;

use rustc_hash::FxHashMap;
use wavesim_core::{Argument, LaneMask, Location, Memory};
use wavesim_driver::Source;
use wavesim_driver::debug_info::{Home, Variables, is_library};
use wavesim_mir::generic::Opcode;
use wavesim_mir::{AddressSpace, Function, Inst, Operand};
use wavesim_reference::{self as reference, Compilation, Follower, Prepared, Scalar, View, Why};

use super::align::Fingerprint;
use super::{Birth, Holder, Store, Visit};
use crate::timeline::Timeline;

/// A story ends after this many steps of the interpreter, or this many dwords stored by all lanes.
const MAX_STEPS: u32 = 1 << 20;
const MAX_STORES: usize = 8 << 20;

/// A source file, compiled with no optimisation.
pub(crate) struct Written {
    source: Source,
    variables: Arc<Variables>,
}

/// What an instruction is to the story.
#[derive(Clone, Default)]
struct Part {
    /// Where it stands, if a visit may begin with it.
    place: Option<(Location, u32)>,
    /// Whether optimised code is likely to compute its values too.
    is_landmark: bool,
    /// The variable whose address it gives.
    variable: Option<usize>,
    /// Which of the kernel's functions it is in, and whether it is that one's first.
    function: usize,
    is_entry: bool,
}

/// One kernel, ready to be interpreted.
pub(crate) struct Script {
    prepared: Prepared,
    /// By the number of the instruction.
    parts: Vec<Part>,
    pub(crate) variables: Arc<Variables>,
}

impl Written {
    /// None unless `source` was compiled from OpenCL C or HIP that is at hand.
    pub(crate) fn of(source: &Source) -> Option<Self> {
        source.original()?;
        let source = source.as_written().ok()??.clone();
        Some(Self { variables: Variables::of(source.text()?).into(), source })
    }

    pub(crate) fn script(&self, kernel: &str) -> Option<Script> {
        let module = self.source.module()?;
        let (function, target) = (module.function(kernel)?, self.source.target());
        let prepared = Prepared::new(module, function, target, &Compilation::default());
        let homes: FxHashMap<_, _> =
            self.variables.all.iter().enumerate().map(|(index, v)| (&v.home, index)).collect();
        let mut parts = Vec::new();
        for (number, function) in prepared.functions().iter().enumerate() {
            // Parameters and constants are set up before the variables, out of their lines' order.
            let body = function.insts().position(|inst| inst.is(Opcode::FrameIndex)).unwrap_or(0);
            parts.extend(function.insts().enumerate().map(|(position, inst)| Part {
                place: if position < body { None } else { self.place_of(inst) },
                is_landmark: position >= body && is_landmark(inst),
                variable: home_of(inst, function).and_then(|home| homes.get(&home).copied()),
                function: number,
                is_entry: position == 0,
            }));
        }
        Some(Script { prepared, parts, variables: self.variables.clone() })
    }

    fn place_of(&self, inst: &Inst) -> Option<(Location, u32)> {
        // A jump has the line of a closing brace, where there is nothing to see.
        if matches!(inst.generic(), Some(Opcode::Br | Opcode::Constant)) {
            return None;
        }
        let line = inst.line.number()?;
        let location = self.source.locations().get(line)?;
        (!is_library(&location.file)).then_some((location, line))
    }
}

impl Script {
    /// Each place where a visit may begin, with its line of the IR.
    pub(crate) fn places(&self) -> impl Iterator<Item = &(Location, u32)> {
        self.parts.iter().filter_map(|part| part.place.as_ref())
    }
}

/// Reading a variable gives again what some earlier line computed, and would be mistaken for it.
fn is_landmark(inst: &Inst) -> bool {
    use Opcode::*;
    let is_private = inst.memory.iter().any(|memory| memory.space == AddressSpace::PRIVATE);
    let only_moves = matches!(
        inst.generic(),
        None | Some(Constant | FrameIndex | SExt | ZExt | Trunc | Bitcast | AddrSpaceCast | Input)
    );
    !is_private && !only_moves
}

fn home_of(inst: &Inst, function: &Function) -> Option<Home> {
    match (inst.generic()?, inst.operands.get(1)?) {
        (Opcode::FrameIndex, _) => Some(Home::Stack(inst.line.number()?)),
        (Opcode::GlobalValue, &Operand::Global { name, .. }) => {
            Some(Home::Local(function[name].into()))
        }
        _ => None,
    }
}

/// What the interpreter did.
#[derive(Default)]
pub(super) struct Record {
    /// In the interpreter's order, with no ticks yet.
    pub(super) visits: Vec<Visit>,
    pub(super) stores: Vec<Store>,
    pub(super) births: BTreeMap<usize, Vec<Birth>>,
    /// The values computed, each with the index of its visit.
    pub(super) values: Vec<(usize, Fingerprint)>,
    /// The visit in which each barrier was reached.
    pub(super) barriers: Vec<usize>,
    /// Whether the work-group came to its end.
    pub(super) is_whole: bool,
}

/// Interprets the work-group that the timeline is at the start of.
pub(super) fn interpret(timeline: &Timeline, script: &Script) -> Record {
    let (dispatch, memory) = (timeline.dispatch(), timeline.machine().memory());
    let arguments = dispatch.arguments.iter().map(|argument| match *argument {
        Argument::Value { ref bytes, .. } => reference::Argument::Bytes(bytes),
        Argument::Local(bytes) => reference::Argument::Local(bytes),
        _ => reference::Argument::Address(argument.address(memory).unwrap_or(0)),
    });
    let launch = reference::Invocation {
        values: dispatch.launch_values(),
        arguments: arguments.collect(),
        live_ins: Vec::new(),
        live_outs: Vec::new(),
        exec: dispatch.exec,
        constant_buffers: BTreeMap::new(),
        bindings: &dispatch.bindings,
        max_steps: u64::MAX,
        view: View::Concrete,
        assembler: None,
    };
    let mut recorder = Recorder {
        script,
        record: Record::default(),
        steps: 0,
        first_item: 0,
        instruction: 0,
        lanes: 0,
        courses: BTreeMap::new(),
    };
    let mut buffers = Overlay { memory, written: FxHashMap::default() };
    let group = timeline.running().key().id.group;
    let is_whole = script.prepared.follow(&launch, group, &mut buffers, &mut recorder);
    Record { is_whole, ..recorder.record }
}

/// The debugger's memory, under what the interpreter has written.
struct Overlay<'a> {
    memory: &'a Memory,
    written: FxHashMap<u64, u8>,
}

impl reference::Buffers for Overlay<'_> {
    fn read(&self, address: u64, bytes: &mut [u8]) -> bool {
        let exists = self.memory.read(address, bytes).is_ok();
        for (offset, byte) in (0..).zip(bytes) {
            *byte = *self.written.get(&address.wrapping_add(offset)).unwrap_or(byte);
        }
        exists
    }

    fn write(&mut self, address: u64, bytes: &[u8]) {
        self.written.extend((0..).zip(bytes).map(|(at, &byte)| (address.wrapping_add(at), byte)));
    }

    fn describe(&self, _: u64) -> String {
        String::new()
    }

    fn undeclared(&self, _: u64) -> Option<u32> {
        None
    }
}

/// How far one wavefront has come.
struct Course {
    /// Its latest visit.
    latest: Option<usize>,
    /// For each function, the visit that its latest call is in.
    visits: Vec<Option<usize>>,
    /// For each instruction, the visit in which it was last executed.
    seen_in: Vec<Option<usize>>,
    /// The visit that its values belong to, which after a call is the caller's again.
    current: Option<usize>,
}

struct Recorder<'a> {
    script: &'a Script,
    record: Record,
    steps: u32,
    /// Of the step under way.
    first_item: u64,
    instruction: usize,
    lanes: LaneMask,
    courses: BTreeMap<u64, Course>,
}

impl Follower for Recorder<'_> {
    fn step(&mut self, first_item: u64, instruction: u32, lanes: u64) -> ControlFlow<()> {
        self.steps += 1;
        if self.steps > MAX_STEPS || self.record.stores.len() > MAX_STORES {
            return ControlFlow::Break(());
        }
        let Script { parts, prepared, .. } = self.script;
        let instruction = instruction as usize;
        let goes_on = (first_item, instruction) == (self.first_item, self.instruction);
        self.first_item = first_item;
        self.instruction = instruction;
        self.lanes = lanes;
        let course = self.courses.entry(first_item).or_insert_with(|| Course {
            latest: None,
            visits: vec![None; prepared.functions().len()],
            seen_in: vec![None; parts.len()],
            current: None,
        });
        let Some(part) = parts.get(instruction) else { return ControlFlow::Continue(()) };
        let own = &mut course.visits[part.function];
        if part.is_entry {
            *own = None;
        }
        let (Some((location, ir_line)), false) = (&part.place, goes_on) else {
            return ControlFlow::Continue(());
        };
        // A loop within one line visits it again with each trip.
        let Record { visits, stores, .. } = &mut self.record;
        let is_same_line = own.is_some_and(|own| visits[own].location == *location);
        if !is_same_line || course.seen_in[instruction] == *own {
            *own = Some(visits.len());
            course.latest = *own;
            let (location, stores) = (location.clone(), stores.len()..stores.len());
            visits.push(Visit { tick: 0, first_item, lanes, location, ir_line: *ir_line, stores });
        }
        course.seen_in[instruction] = *own;
        course.current = *own;
        ControlFlow::Continue(())
    }

    fn value(&mut self, row: &[Scalar]) {
        let Some(part) = self.script.parts.get(self.instruction) else { return };
        let Record { visits, stores, births, values, .. } = &mut self.record;
        let first = row[self.lanes.trailing_zeros() as usize];
        if let Some(variable) = part.variable {
            let (first_item, address) = (self.first_item, first.bits as u32);
            let birth = Birth { first_item, position: stores.len(), address };
            births.entry(variable).or_default().push(birth);
        } else if let Some(&Course { latest: Some(latest), current: Some(current), .. }) =
            self.courses.get(&self.first_item)
            && part.is_landmark
            && first.width > 1
        {
            let line = visits[current].location.line;
            values.push((latest, Fingerprint::of(line, self.lanes, |lane| row[lane].bits as u32)));
        }
    }

    fn barrier(&mut self) {
        let course = self.courses.get(&self.first_item);
        self.record.barriers.extend(course.and_then(|course| course.latest));
    }

    fn store(&mut self, lane: u32, is_private: bool, address: u64, value: Scalar) {
        let Record { visits, stores, .. } = &mut self.record;
        for shift in (0..value.width).step_by(32) {
            let piece = value.field(shift, (value.width - shift).min(32));
            stores.push(Store {
                address: (address as u32).wrapping_add(shift / 8),
                bits: piece.bits as u32,
                item: (self.first_item + u64::from(lane)) as u16,
                bytes: (piece.width / 8) as u8,
                is_defined: piece.why() < Some(Why::Undefined),
                holder: if is_private { Holder::Private } else { Holder::Local },
            });
        }
        if let Some(latest) = self.courses.get(&self.first_item).and_then(|course| course.latest) {
            visits[latest].stores.end = stores.len();
        }
    }
}
