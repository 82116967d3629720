//! The costs of GCN and RDNA instructions, from the latency class in each one's row.
//!
//! The two differ only in their figures. GCN's results are ready by a wavefront's next turn, so its
//! scoreboard comes out empty; RDNA issues every cycle and stalls on results that are not.

use rustc_hash::FxHashMap;
use wavesim_isa::chip::GcnGeneration;
use wavesim_isa::chip::timing::{Architecture, GcnPipeline, Speed};
use wavesim_isa::gcn::{Class, Counter, Element, Inst, MatrixShape, Op};

use super::cost::{Cost, Costs, Port};
use super::report::Activity;
use crate::gcn::Code;
use crate::program::Program;

/// The cycles in one unit of `s_sleep`'s operand.
const SLEEP_CYCLES: u32 = 64;

struct Pricing<'a> {
    pipeline: &'a GcnPipeline,
    generation: GcnGeneration,
    /// The cycles in which a full-rate instruction gets through the wavefront's lanes.
    passes: u32,
    export_cycles: u32,
}

pub(super) fn costs(
    program: &Program,
    architecture: &Architecture,
    pipeline: &GcnPipeline,
) -> Option<Costs> {
    let code: &Code = program.code()?;
    let pricing = Pricing {
        pipeline,
        generation: program.target().gcn()?.generation,
        passes: program.target().wave().lanes().div_ceil(pipeline.lanes.get()),
        export_cycles: architecture.export_cycles.get(),
    };
    let cost = |op| code.instruction(op).map_or_else(Cost::default, |inst| pricing.cost(inst));
    let mut instructions: Vec<_> = program.sources().keys().map(cost).collect();

    let scoreboard_size = add_operands(program, code, &mut instructions);
    Some(Costs {
        instructions,
        scoreboard_size,
        longest_latency: 0,
        cadence: pipeline.cadence.wide(),
        vector_registers: code.config().vgprs,
        scalar_registers: code.config().sgprs,
        local_bytes: code.declared_local_bytes(),
    })
}

/// Gives a place in the scoreboard to each register that some instruction leaves unfinished, and
/// tells the instructions theirs. Returns the scoreboard's size.
fn add_operands(program: &Program, code: &Code, instructions: &mut [Cost]) -> usize {
    let is_slow = |cost: &Cost| cost.latency > cost.hold >> u32::from(cost.skips_idle_half);
    if !instructions.iter().any(is_slow) {
        return 0;
    }
    let used: Vec<_> = program.sources().keys().map(|op| code.registers_used(op)).collect();
    let mut places = FxHashMap::default();
    for (cost, [_, writes]) in instructions.iter_mut().zip(&used) {
        let unfinished = writes.iter().filter(|_| is_slow(cost)).map(|register| {
            let next = places.len() as u16;
            *places.entry(register).or_insert(next)
        });
        cost.writes = unfinished.collect();
    }
    for (cost, [reads, _]) in instructions.iter_mut().zip(&used) {
        let awaited = reads.iter().filter_map(|register| places.get(register).copied());
        cost.reads = awaited.collect();
    }
    places.len()
}

impl Pricing<'_> {
    fn cost(&self, inst: &Inst) -> Cost {
        let pipeline = self.pipeline;
        let turn = pipeline.cadence.get();
        let on = |port| Cost { port, busy: turn, hold: turn, ..Cost::default() };
        let mut cost = match inst.op.row().class {
            Class::Salu => Cost { latency: pipeline.scalar_latency.get(), ..on(Port::Scalar) },
            Class::Smem => on(Port::Scalar),
            Class::Branch => Cost {
                activity: Activity::ControlFlow,
                taken: pipeline.branch_latency.get().saturating_sub(turn),
                ..on(Port::Sequencer)
            },
            Class::Control => Cost { hold: self.pause(inst), ..Cost::default() },
            _ if let Op::Matrix(op) = inst.op => self.matrix(op.shape()),
            _ if inst.op == Op::V_FMA_F16
                && let Some(speed) = pipeline.half_fma =>
            {
                self.vector(speed)
            }
            Class::Valu | Class::Interp => self.vector(pipeline.simple),
            Class::Fma => self.vector(pipeline.fma),
            Class::Wide => self.vector(pipeline.wide),
            Class::Multiply => self.vector(pipeline.multiply),
            Class::Trans if pipeline.separate_transcendentals => Cost {
                port: Port::Transcendental,
                hold: self.passes.max(turn),
                ..self.vector(pipeline.transcendental)
            },
            Class::Trans => self.vector(pipeline.transcendental),
            Class::DoubleAdd => self.vector(pipeline.double_add),
            Class::Double => self.vector(pipeline.double),
            Class::DoubleTrans => self.vector(pipeline.double_transcendental),
            Class::Lds => on(Port::LocalMemory),
            Class::Vmem => on(Port::VectorMemory),
            Class::Export => Cost { busy: self.export_cycles, ..on(Port::Export) },
        };
        cost.count(inst.counters(self.generation), |counter| counter.max(self.generation));
        if let Some(counts) = inst.wait_counts(self.generation) {
            cost.waits.extend(Counter::ALL.into_iter().filter_map(|c| Some((c, counts[c]?))));
        }
        cost
    }

    fn vector(&self, speed: Speed) -> Cost {
        let busy = (self.passes * speed.slowdown.get()).max(self.pipeline.cadence.get());
        Cost {
            port: Port::VectorAlu,
            busy,
            hold: busy,
            skips_idle_half: self.pipeline.skips_idle_half && self.passes > 1,
            latency: speed.latency.get(),
            ..Cost::default()
        }
    }

    /// A product takes its multiply-adds at the rate of its factors, and a sparse one skips half.
    fn matrix(&self, shape: &MatrixShape) -> Cost {
        let simple = self.vector(self.pipeline.simple);
        let Some(rates) = self.pipeline.matrix else { return simple };
        let rate = match shape.factors[0] {
            Element::F64 => rates.doubles.unwrap_or(rates.singles).get(),
            Element::F32 => rates.singles.get(),
            Element::Xf32 => rates.halves.get().div_ceil(2),
            Element::F16 | Element::Bf16 => rates.halves.get(),
            Element::I4 => 2 * rates.bytes.get(),
            _ => rates.bytes.get(),
        };
        let work =
            (shape.size * shape.size * shape.depth * shape.blocks) >> u32::from(shape.is_sparse());
        let busy = work.div_ceil(rate).max(simple.busy);
        let Some(unit) = rates.unit else {
            return Cost {
                busy,
                hold: busy,
                latency: busy + simple.latency,
                skips_idle_half: false,
                ..simple
            };
        };
        // An older, shallower shape does not go faster for having less to do.
        let row_cycles =
            if shape.blocks == 1 { unit.row_cycles } else { unit.row_cycles_in_blocks };
        let busy = busy.max(shape.size * row_cycles.get());
        Cost { port: Port::Matrix, busy, latency: busy, ..simple }
    }

    /// The cycles of an instruction that only the wavefront's own front end sees.
    fn pause(&self, inst: &Inst) -> u32 {
        let (turn, operand) = (self.pipeline.cadence.get(), inst.immediate as u32);
        match inst.op {
            Op::S_NOP => turn * ((operand & 0xf) + 1),
            Op::S_SLEEP => turn + SLEEP_CYCLES * (operand & 0x7f),
            Op::S_DELAY_ALU => 0,
            _ => turn,
        }
    }
}
