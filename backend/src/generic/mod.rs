//! Generic MIR: the portable form of a kernel, and the passes that both families share.
//!
//! # Legal MIR
//!
//! The common passes leave a function in the form that both selectors take.
//!
//! - **Graph.** SSA, with blocks in reverse post-order; it may be irreducible. Nothing leads to
//!   the entry. Each block ends in `G_BR`, in `G_BRCOND` and `G_BR` to two different blocks, or,
//!   in at most one block, in `G_GPU_RETURN`.
//! - **Types.** s1 comes from comparisons, logic and PHIs, and goes to those, selects, branches
//!   and kills. All else is s32. On GCN, an s64 is made by `G_MERGE_VALUES` or by an operation that
//!   the chip has in 64 bits, and is read by such operations and `G_UNMERGE_VALUES`.
//! - **Operations.** Only those that the chip has, as `capabilities` describes it. Shifts are
//!   `G_GPU_SHL` and its kind. No flag makes poison.
//! - **Leaves.** Constants (floats too, as bits), arguments, ids, sizes and addresses of variables
//!   are in the entry block, each once. A constant is the second operand where there is a choice.
//!   An argument is read in pieces that stay within a word of the family's layout.
//! - **Memory.** `G_GPU_LOAD` and `G_GPU_STORE`, within the chip's limits, and atomics with one
//!   integer address. Local variables have constant addresses, and `ldsSize` is set. Only the stack
//!   objects that are indexed at run time remain.
//! - **Copies.** On GCN a `COPY` gives each lane its own version of a value that it reads after a
//!   divergent loop. There are no others.

pub mod bounds;
mod capabilities;
mod dead_code;
mod edit;
mod fold;
mod import;
mod legalize;
mod optimize;
mod origin;
mod ssa;
mod uniformity;
mod writer;

pub(crate) use dead_code::remove_dead_code;
pub(crate) use legalize::{copy_values_leaving_loops, may_loop};
pub(crate) use optimize::fold_operations;
pub(crate) use ssa::restore_ssa;
pub(crate) use uniformity::Uniformity;
pub(crate) use wavesim_mir::generic::*;
pub(crate) use writer::{Writer, write_each};

use self::capabilities::{Capabilities, Features};
use crate::{Context, Pass};
use wavesim_mir::{self as mir, Function};

/// Whether it is generic code with nothing of a target: no instruction and no register.
fn is_neutral(function: &Function, _: &Context<'_>) -> bool {
    let is_portable = |inst: &mir::Inst| {
        (inst.generic().is_some() || matches!(inst.opcode, mir::Opcode::COPY | mir::Opcode::PHI))
            && inst.regs().all(|operand| operand.reg.virtual_reg().is_some())
    };
    function.is_generic() && (function.is_portable || function.insts().all(is_portable))
}

/// The passes that take generic MIR to the legal form that both families select from.
pub(crate) const PASSES: &[Pass] = &[
    Pass {
        name: "inline-calls",
        summary: "Replace the registers of the calling convention by values, and inline every call",
        needed: |function, _| function.is_generic(),
        run: import::inline_calls,
    },
    Pass {
        name: "expand-intrinsics",
        summary: "Write the targets' intrinsics as plain operations, and keep the helper lanes that they need",
        needed: is_neutral,
        run: import::expand_intrinsics,
    },
    Pass {
        name: import::RAISE_ABI,
        summary: "Read arguments and sizes through neutral operations instead of the ABI's memory",
        needed: is_neutral,
        run: |function, context| import::raise_abi(function, context.module),
    },
    Pass {
        name: "import",
        summary: "Settle the address space of each access; run alone, also do the passes before it",
        needed: |function, _| function.is_generic(),
        run: import::import,
    },
    Pass {
        name: "unify-exits",
        summary: "Leave one block that returns",
        needed: is_neutral,
        run: |function, _| legalize::unify_exits(function),
    },
    Pass {
        name: "nest-barrier-loops",
        summary: "Take apart loops that share a header, where only the outer one has a barrier",
        needed: |function, context| {
            function.insts().any(|inst| inst.is(Opcode::Barrier)) && is_neutral(function, context)
        },
        run: |function, _| {
            legalize::nest_barrier_loops(function);
            Ok(())
        },
    },
    Pass {
        name: "mark-unwritten",
        summary: "Flag the loads of memory that the kernel never writes, or has not written yet",
        needed: is_neutral,
        run: |function, _| {
            optimize::mark_unwritten(function);
            Ok(())
        },
    },
    Pass {
        name: "unroll-loops",
        summary: "Unroll short loops whose loads can then be in flight together",
        needed: |function, context| function.layout.len() > 1 && is_neutral(function, context),
        run: |function, _| {
            optimize::unroll_loops(function);
            Ok(())
        },
    },
    Pass {
        name: "lower-memory",
        summary: "Cut accesses into aligned words, narrow addresses, and lay out local memory",
        needed: is_neutral,
        run: |function, context| {
            legalize::lower_memory(function, context.module, Capabilities::of(context.target))
        },
    },
    Pass {
        name: "scalarize",
        summary: "Replace vectors by their elements and pointers by integers",
        needed: is_neutral,
        run: |function, _| legalize::scalarize(function),
    },
    Pass {
        name: "expand-operations",
        summary: "Write the operations that the chip lacks in terms of those it has",
        needed: is_neutral,
        run: |function, context| {
            legalize::expand_operations(function, Capabilities::of(context.target))
        },
    },
    Pass {
        name: "split-integers",
        summary: "Put integers of every width into 32-bit words",
        needed: is_neutral,
        run: |function, context| {
            legalize::split_integers(function, Capabilities::of(context.target))
        },
    },
    Pass {
        name: "promote-private",
        summary: "Keep private variables in registers, unless they are indexed at run time",
        needed: |function, context| !function.frame.is_empty() && is_neutral(function, context),
        run: |function, _| optimize::promote_private(function),
    },
    Pass {
        name: "simplify-branches",
        summary: "Merge blocks, and turn short branches into selects",
        needed: |function, context| function.layout.len() > 1 && is_neutral(function, context),
        run: |function, context| optimize::simplify(function, Capabilities::of(context.target)),
    },
    Pass {
        name: "hoist-loads",
        summary: "Move loads above the branches that every lane passes on its way to them",
        needed: |function, context| function.layout.len() > 2 && is_neutral(function, context),
        run: |function, _| {
            optimize::hoist_loads(function);
            Ok(())
        },
    },
    Pass {
        name: "combine",
        summary: "Fold constants into addresses, join accesses, and fuse operations",
        needed: is_neutral,
        run: |function, context| optimize::combine(function, Capabilities::of(context.target)),
    },
    Pass {
        name: "hoist-invariants",
        summary: "Move operations out of the loops in which they do not change",
        needed: |function, context| function.layout.len() > 1 && is_neutral(function, context),
        run: |function, _| {
            optimize::hoist_invariants(function);
            Ok(())
        },
    },
    Pass {
        name: "lower-temporal-divergence",
        summary: "Copy into each lane the uniform values that it reads after a divergent loop",
        needed: |function, context| {
            Capabilities::of(context.target).has(Features::SCALAR_UNIT)
                && function.layout.len() > 1
                && is_neutral(function, context)
        },
        run: |function, context| {
            copy_values_leaving_loops(function, context.options);
            Ok(())
        },
    },
];
