//! The costs of R600-family instructions.
//!
//! A group keeps the ALUs for four cycles and its wavefront for eight, so it takes two wavefronts
//! to fill a SIMD. A wavefront leaves a clause only when the clause is complete, as if every CF
//! instruction had its barrier bit set.

use std::collections::{BTreeMap, BTreeSet};

use cranelift_entity::EntityRef;
use wavesim_isa::chip::timing::{Architecture, R600Pipeline};
use wavesim_isa::gcn::Counter;
use wavesim_isa::r600::CfFormat;

use super::cost::{Cost, Costs, Port};
use super::memory::constant_buffer_address;
use super::report::Activity;
use crate::program::Program;
use crate::r600::{Code, Issue};
use crate::source::OpId;

pub(super) fn costs(
    program: &Program,
    architecture: &Architecture,
    pipeline: &R600Pipeline,
) -> Option<Costs> {
    let code: &Code = program.code()?;
    let issues: Vec<_> = program.sources().keys().map(|op| code.issue(op)).collect();
    let cost = |(index, &issue)| match issue {
        Issue::Cf(op) => control_flow(op.format(), architecture, pipeline),
        Issue::Group => Cost {
            port: Port::VectorAlu,
            busy: pipeline.group_cycles.get(),
            hold: pipeline.group_cycles.get() * pipeline.interleave.get(),
            ..Cost::default()
        },
        Issue::Fetch => Cost {
            port: Port::VectorMemory,
            busy: pipeline.cf_interval.get(),
            hold: pipeline.cf_interval.get(),
            counters: &[Counter::Vm],
            blocks: issues.get(index + 1) != Some(&Issue::Fetch),
            ..Cost::default()
        },
        Issue::Pseudo => Cost::default(),
    };
    let mut instructions: Vec<_> = issues.iter().enumerate().map(cost).collect();
    for step in code.routine.steps.iter().filter(|step| step.op_count != 0) {
        let group = &mut instructions[step.op.index()..][..step.op_count as usize];
        group[0].slots = step.op_count;
        group[1..].fill(Cost::default());
    }
    for (head, lines) in kcache_lines(code, &issues, architecture.line_bytes.wide()) {
        let cost = &mut instructions[head.index()];
        (cost.counters, cost.blocks) = (&[Counter::Lgkm], true);
        cost.constant_lines = lines.into_iter().collect();
    }
    let vector_registers = code.config()?.gprs.into();
    Some(Costs { instructions, cadence: 1, vector_registers, ..Costs::default() })
}

fn control_flow(format: CfFormat, architecture: &Architecture, pipeline: &R600Pipeline) -> Cost {
    let sequenced = |hold: u32| Cost {
        port: Port::Sequencer,
        busy: pipeline.cf_interval.get(),
        hold: hold.max(pipeline.cf_interval.get()),
        activity: Activity::ControlFlow,
        ..Cost::default()
    };
    match format {
        CfFormat::Alu | CfFormat::Fetch => sequenced(pipeline.clause_switch.get()),
        CfFormat::Flow => sequenced(pipeline.cf_latency.get()),
        CfFormat::AluExtended => sequenced(0),
        CfFormat::Export | CfFormat::Memory | CfFormat::Rat => {
            let busy = architecture.export_cycles.get();
            let hold = busy.max(pipeline.cf_latency.get());
            let mut cost = Cost { port: Port::Export, busy, hold, ..Cost::default() };
            cost.count(&[Counter::Vs], |_| pipeline.writes_in_flight.get() as u8);
            cost
        }
    }
}

/// The lines of constants that each ALU clause reads, by its CF instruction.
fn kcache_lines(code: &Code, issues: &[Issue], line_bytes: u64) -> BTreeMap<OpId, BTreeSet<u64>> {
    let mut clauses = BTreeMap::<_, BTreeSet<_>>::new();
    for (op, buffer, dword) in code.constants_read() {
        let head = issues[..op.index()].iter().rposition(|issue| matches!(issue, Issue::Cf(_)));
        if let Some(head) = head {
            let line = constant_buffer_address(buffer, dword) / line_bytes;
            clauses.entry(OpId::new(head)).or_default().insert(line);
        }
    }
    clauses
}
