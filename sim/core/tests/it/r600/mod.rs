//! Tests of the R600-family engine, and of the shared machinery through it, from listings.

mod alu;
mod control_flow;
mod grid;
mod hazards;
mod illegal;
mod memory;
mod operations;
mod sanitizers;
mod shaders;
mod stepper;

use wavesim_core::{
    Argument, BufferId, Dispatch, Event, Fault, FaultKind, LiveIn, Machine, Memory, Options,
    Outcome, Program, RunError, Sanitize, Simd, r600, run,
};
use wavesim_isa::Target;
use wavesim_isa::r600::Object;

fn assemble(chip: &str, listing: &str) -> Program {
    let target = Target::named(chip).unwrap();
    let object = Object::from_listing(listing, Some(target.chip()));
    r600::load(&object.unwrap_or_else(|error| panic!("{error} in\n{listing}")), 0, &target).unwrap()
}

/// A launch of a listing, by default over one work-group of eight work-items.
#[derive(Clone)]
struct Case {
    program: Program,
    dispatch: Dispatch,
    memory: Memory,
    options: Options,
}

impl Case {
    fn new(chip: &str, listing: &str) -> Case {
        Case {
            program: assemble(chip, listing),
            dispatch: Dispatch::linear(8, 8, Vec::new()),
            memory: Memory::new(),
            options: Options::default(),
        }
    }

    fn grid(mut self, grid: u32, group: u32) -> Case {
        (self.dispatch.grid[0], self.dispatch.group[0]) = (grid, group);
        self
    }

    fn input(mut self, register: &str, values: &[u32]) -> Case {
        self.dispatch.live_ins.push(LiveIn { register: register.into(), values: values.into() });
        self
    }

    fn add_buffer(&mut self, dwords: &[u32]) -> BufferId {
        let name = format!("buffer{}", self.memory.buffers().count());
        self.memory.add_dwords(&name, dwords).unwrap()
    }

    fn buffer(mut self, dwords: &[u32]) -> Case {
        let id = self.add_buffer(dwords);
        self.dispatch.arguments.push(Argument::buffer(id));
        self
    }

    fn cbuf(mut self, number: u32, dwords: &[u32]) -> Case {
        let id = self.add_buffer(dwords);
        self.dispatch.cbufs.insert(number, id);
        self
    }

    fn with(mut self, change: impl FnOnce(&mut Options)) -> Case {
        change(&mut self.options);
        self
    }

    fn sanitized(self) -> Case {
        self.with(|options| options.sanitize = Sanitize::Fault)
    }

    fn machine(&self) -> Machine {
        Machine::new(&self.program, &self.dispatch, self.memory.clone(), &self.options).unwrap()
    }

    /// Runs on the stepper, and insists that the runner agrees at every SIMD level.
    fn try_run(&self) -> Result<(Outcome, Vec<Vec<u32>>), RunError> {
        let contents = |memory: &Memory| memory.buffers().map(|id| memory.dwords(id)).collect();
        let plain = Options { simd: Simd::PLAIN, ..self.options.clone() };
        let mut machine = Machine::new(&self.program, &self.dispatch, self.memory.clone(), &plain)?;
        while let Ok(true) = machine.advance(&mut Event::default()) {}
        let (stepped, buffers): (_, Vec<_>) = (machine.outcome()?, contents(machine.memory()));
        for (level, simd) in Simd::available() {
            let mut memory = self.memory.clone();
            let options = Options { simd, ..self.options.clone() };
            let fast = run(&self.program, &self.dispatch, &mut memory, &options)?;
            match &stepped.fault {
                None => assert_eq!((&fast, &contents(&memory)), (&stepped, &buffers), "{level}"),
                Some(fault) => assert_eq!(fast.fault.map(|f| f.kind), Some(fault.kind), "{level}"),
            }
        }
        Ok((stepped, buffers))
    }

    fn outcome(&self) -> Outcome {
        self.try_run().unwrap().0
    }

    /// The buffers after a run with no fault.
    fn buffers(&self) -> Vec<Vec<u32>> {
        let (outcome, buffers) = self.try_run().unwrap();
        assert_eq!(outcome.fault, None);
        buffers
    }

    /// Each work-item's dwords of `register` after a run with no fault.
    fn result(&self, register: &str) -> Vec<u32> {
        let mut case = self.clone();
        case.dispatch.live_outs.push(register.into());
        let Outcome { fault, live_outs, .. } = case.outcome();
        assert_eq!(fault, None);
        let of_item = |item: usize| live_outs.iter().map(move |out| out.values[item].unwrap().bits);
        (0..live_outs[0].values.len()).flat_map(of_item).collect()
    }

    fn fault(&self) -> Fault {
        self.outcome().fault.expect("a fault")
    }

    /// The kind of the fault, and those of the warnings.
    fn verdict(&self) -> (Option<FaultKind>, Vec<FaultKind>) {
        let Outcome { fault, warnings, .. } = self.outcome();
        (fault.map(|fault| fault.kind), warnings.iter().map(|warning| warning.kind).collect())
    }
}

const CLEAN: (Option<FaultKind>, Vec<FaultKind>) = (None, Vec::new());

/// An ALU clause with the operation `op`, from instructions with `;` between them.
fn clause(op: &str, body: &str) -> String {
    format!("{op} {{\n{}\n}}\n", body.replace(';', "\n").replace("||", "\n||"))
}

fn alu(body: &str) -> String {
    clause("ALU", body)
}

/// A clause that keeps the lanes whose number is below `limit`.
fn below(op: &str, limit: u32) -> String {
    clause(op, &format!("PRED_SETGT_INT _.x, {limit}, R0.x update_exec"))
}

/// A clause that adds to R2.x, where these tests keep their result.
fn add(op: &str, amount: u32) -> String {
    clause(op, &format!("ADD_INT R2.x, R2.x, {amount}"))
}

fn bits<const N: usize>(floats: [f32; N]) -> [u32; N] {
    floats.map(f32::to_bits)
}
