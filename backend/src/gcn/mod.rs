//! The GCN backend: from generic MIR, or from `llc`'s SI MIR at any stage, to an object.
//!
//! [`PASSES`] is the pipeline and [`emit`] its last step. `docs/backend-gcn.md` says why the
//! hardware demands each pass.

mod abi;
mod asm;
mod blocks;
mod branches;
mod config;
mod control_flow;
mod dead_code;
mod emit;
mod exec_masking;
mod expand;
mod export;
mod finalize_isel;
mod frame;
mod hazards;
mod irreducible;
mod lane_bools;
mod masked;
mod memory_model;
mod phis;
mod query;
mod reg_set;
mod registers;
mod request;
mod schedule;
mod select;
mod shrink;
mod sink;
mod spill;
mod traits;
mod two_address;
mod waitcnt;
mod waterfall;
mod whole_wave;

pub(crate) use abi::survives_calls;
pub use blocks::list_live_ins;
pub use emit::{Emitted, emit};
pub(crate) use request::Request;
pub(crate) use select::atomic_op;
use wavesim_mir::gcn::*;

use self::irreducible::is_irreducible;
use crate::{CompileError, Context, Pass};
use wavesim_mir::{CompileStage, Function};

/// The passes, in order. Those that LLVM also has go by its names.
pub const PASSES: &[Pass] = &[
    Pass {
        name: "fix-irreducible",
        summary: "Give every loop one entry, through the structurizer",
        needed: |function, _| function.is_generic() && is_irreducible(function),
        run: irreducible::run,
    },
    Pass {
        name: "waterfall",
        summary: "Repeat an access for each of the buffer resources that its lanes have",
        needed: |function, _| function.is_generic() && waterfall::needed(function),
        run: |function, _| {
            waterfall::run(function);
            Ok(())
        },
    },
    Pass {
        name: "schedule",
        summary: "Order each block so that loads go out early and results are not waited for",
        needed: |function, _| function.is_generic() && !is_irreducible(function),
        run: schedule::run,
    },
    Pass {
        name: "amdgpu-isel",
        summary: "Select scalar and vector instructions, and SI_IF and its relatives for branches",
        needed: |function, _| {
            !function.stage.contains(CompileStage::SELECTED) && !is_irreducible(function)
        },
        run: select::run,
    },
    Pass {
        name: "finalize-isel",
        summary: "Expand the pseudo-instructions that llc's selector leaves",
        needed: |function, context| has_backend(context) && finalize_isel::needed(function),
        run: finalize_isel::run,
    },
    Pass {
        name: "dead-mi-elimination",
        summary: "Remove instructions whose results nothing needs",
        needed: |function, _| function.has_vregs() && !function.is_generic(),
        run: dead_code::run,
    },
    Pass {
        name: "machine-sink",
        summary: "Move instructions down to the blocks that need them",
        needed: is_before_lowering,
        run: sink::run,
    },
    Pass {
        name: "phi-node-elimination",
        summary: "Replace PHIs by copies",
        needed: |function, _| function.has_phis() && !function.is_generic(),
        run: phis::eliminate,
    },
    Pass {
        name: "si-i1-copies",
        summary: "Keep booleans as lane masks, merged under exec",
        needed: lane_bools::needed,
        run: lane_bools::run,
    },
    Pass {
        name: "si-lower-control-flow",
        summary: "Lower SI_IF, its relatives and kills to operations on exec",
        needed: control_flow::needed,
        run: control_flow::run,
    },
    Pass {
        name: "lower-whole-wave",
        summary: "Enable every lane for the arithmetic that whole-wave mode needs",
        needed: |function, context| {
            whole_wave::needed(function) && awaits_registers(function, context)
        },
        run: whole_wave::run,
    },
    Pass {
        name: "twoaddressinstruction",
        summary: "Build tuples by copies, and tie results to the inputs that they overwrite",
        needed: awaits_registers,
        run: two_address::run,
    },
    Pass {
        name: "si-optimize-exec-masking",
        summary: "Fuse the steps around each change of exec",
        needed: exec_masking::needed,
        run: exec_masking::run,
    },
    Pass {
        name: "register-coalescer",
        summary: "Merge the two sides of copies",
        needed: awaits_registers,
        run: registers::coalesce,
    },
    Pass {
        name: "regalloc",
        summary: "Assign SGPRs and VGPRs, spill what does not fit, and check the result",
        needed: awaits_registers,
        run: |function, context| renaming(registers::allocate, function, context),
    },
    Pass {
        name: "si-lower-sgpr-spills",
        summary: "Keep spilled SGPRs in the lanes of VGPRs",
        needed: |function, context| frame::has_sgpr_spills(function) && is_late(function, context),
        run: |function, context| renaming(frame::lower_sgpr_spills, function, context),
    },
    Pass {
        name: "prologepilog",
        summary: "Lay out the stack frame, and save and restore registers",
        needed: |function, context| frame::needed(function) && is_late(function, context),
        run: |function, context| renaming(frame::run, function, context),
    },
    Pass {
        name: "postrapseudos",
        summary: "Expand copies and other pseudo-instructions",
        needed: |function, context| is_late(function, context) && expand::needed(function),
        run: expand::run,
    },
    Pass {
        name: "si-shrink-instructions",
        summary: "Use 32-bit encodings where they will do",
        needed: is_late,
        run: shrink::run,
    },
    Pass {
        name: "si-memory-legalizer",
        summary: "Give fences and ordered accesses their waits and cache bits",
        needed: |function, context| memory_model::needed(function) && is_late(function, context),
        run: memory_model::run,
    },
    Pass {
        name: "si-late-branch-lowering",
        summary: "End a wavefront whose lanes have all been killed",
        needed: |function, context| {
            branches::has_early_exits(function) && is_late(function, context)
        },
        run: |function, context| renaming(branches::lower_early_exits, function, context),
    },
    Pass {
        name: "branch-folder",
        summary: "Remove empty blocks and needless jumps",
        needed: is_late,
        run: branches::fold,
    },
    Pass {
        name: "si-pre-emit-peephole",
        summary: "Run short arms with no lanes instead of branching over them",
        needed: is_late,
        run: branches::remove_short_skips,
    },
    Pass {
        name: "si-insert-waitcnts",
        summary: "Wait for memory before its results are used",
        needed: is_late,
        run: waitcnt::run,
    },
    Pass {
        name: "post-RA-hazard-rec",
        summary: "Pad the dependences that the hardware does not check",
        needed: |function, context| hazards::needed(context) && is_late(function, context),
        run: hazards::run,
    },
    Pass {
        name: "branch-relaxation",
        summary: "Relay branches that would not reach",
        needed: |function, context| {
            branches::may_be_out_of_reach(function) && is_late(function, context)
        },
        run: |function, context| renaming(branches::relax, function, context),
    },
];

/// Whether a function has virtual registers, and its changes of exec are still pseudo-instructions.
fn is_before_lowering(function: &Function, context: &Context<'_>) -> bool {
    function.has_vregs()
        && !function.is_generic()
        && (control_flow::needed(function, context)
            || function.is_ssa()
            || !function.insts().any(|inst| query::is_tagged(inst, Tags::TERM)))
}

fn has_backend(context: &Context<'_>) -> bool {
    context.target.gcn().is_some_and(|chip| chip.instruction_set().is_some())
}

fn awaits_registers(function: &Function, context: &Context<'_>) -> bool {
    has_backend(context)
        && function.stage.contains(CompileStage::SELECTED)
        && !function.stage.contains(CompileStage::ALLOCATED)
        && !function.has_phis()
        && !control_flow::needed(function, context)
}

fn is_late(function: &Function, context: &Context<'_>) -> bool {
    has_backend(context) && function.stage.contains(CompileStage::ALLOCATED)
}

/// Runs a pass that changes which physical registers the blocks need.
fn renaming(
    pass: fn(&mut Function, &Context<'_>) -> Result<(), CompileError>,
    function: &mut Function,
    context: &Context<'_>,
) -> Result<(), CompileError> {
    pass(function, context).map(|()| blocks::forget_live_ins(function))
}
