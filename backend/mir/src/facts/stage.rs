//! How far compilation has come, and how that is inferred for a function that was just read.

use wavesim_isa::chip::R600Generation;
use wavesim_isa::gcn::Op;

use crate::gcn::{SiInst, Tags};
use crate::r600::{self, Special};
use crate::{Function, Inst, PhysReg, Reg};

bitflags::bitflags! {
    /// The steps of compilation that a function has behind it; none while it is generic.
    ///
    /// It is a set, because compilers differ in their order: llc marks R600 clauses before it
    /// structurizes, and we do so afterwards.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub struct CompileStage: u8 {
        /// Its instructions are a family's own.
        const SELECTED = 1 << 0;
        /// Its registers are physical.
        const ALLOCATED = 1 << 1;
        /// R600: it is one block, whose only terminator is its `RETURN`.
        const STRUCTURED = 1 << 2;
        /// R600: markers cut its ALU code into clauses.
        const CLAUSES = 1 << 3;
        /// R600: its ALU instructions are packed into groups.
        const PACKED = 1 << 4;
        /// R600: it is a CF program followed by its clauses, ready to be emitted.
        const FINALIZED = 1 << 5;
        /// GCN: it waits for memory itself, so that a missing wait is a fault.
        const WAITS = 1 << 6;
        /// GCN: it has its wait states, so that a hazard is a fault. One function alone never shows
        /// that; an earlier form of it may.
        const WAIT_STATES = 1 << 7;
    }
}

/// The last of our own passes that a function has been through.
///
/// It is printed in a comment, so that a build stopped after a pass resumes there.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Progress {
    /// The pass.
    pub pass: String,
    /// The chip that it was run for.
    pub chip: String,
}

impl Progress {
    /// How that comment starts.
    pub(crate) const COMMENT: &str = "# wavesim: after ";

    /// The progress that a line of a file records, if it is that comment.
    pub(crate) fn parse(line: &str) -> Option<Self> {
        let (pass, chip) = line.strip_prefix(Self::COMMENT)?.trim().split_once(" for ")?;
        Some(Self { pass: pass.to_owned(), chip: chip.to_owned() })
    }

    fn has_waits(&self) -> bool {
        matches!(&*self.pass, "si-insert-waitcnts" | "post-RA-hazard-rec" | "branch-relaxation")
    }
}

/// Whether `pass` is the one with which llc inserts waits, or one that runs only after it.
pub(super) fn llc_has_waits_after(pass: &str) -> bool {
    const LATE_PASSES: [&str; 17] = [
        "si-insert-waitcnts",
        "si-mode-register",
        "si-insert-hard-clauses",
        "si-late-branch-lowering",
        "amdgpu-set-wave-priority",
        "si-pre-emit-peephole",
        "post-RA-hazard-rec",
        "amdgpu-wait-sgpr-hazards",
        "amdgpu-lower-vgpr-encoding",
        "amdgpu-insert-delay-alu",
        "branch-relaxation",
        "RegUsageInfoCollector",
        "funclet-layout",
        "stackmap-liveness",
        "livedebugvalues",
        "machine-sanmd",
        "amdgpu-preload-kern-arg-prolog",
    ];
    LATE_PASSES.contains(&pass.split_once(',').map_or(pass, |(name, _)| name))
}

impl CompileStage {
    /// The stage of a function that was just read, from its content and its [`Progress`].
    pub(crate) fn infer(function: &Function) -> Self {
        if function.is_generic() {
            return Self::empty();
        }
        let is_allocated = !function.has_vregs();
        let has_waits = match &function.progress {
            Some(progress) => progress.has_waits(),
            None => is_allocated && most_loads_are_waited_for(function),
        };
        let mut stage = Self::SELECTED;
        stage.set(Self::ALLOCATED, is_allocated);
        stage.set(Self::STRUCTURED, r600::is_straight_line(function));
        stage.set(Self::CLAUSES, function.insts().any(r600::is_clause_marker));
        stage.set(Self::PACKED, shows_packing(function));
        stage.set(Self::FINALIZED, function.insts().any(|inst| inst.is(r600::Pseudo::End)));
        stage.set(Self::WAITS, has_waits);
        stage
    }
}

/// Whether a packetizer has been at work: some result is forwarded, or some bundle is more than
/// the slots of one wide operation. Cayman has every wide operation that any chip has.
fn shows_packing(function: &Function) -> bool {
    let is_forwarded = |inst: &Inst| {
        inst.uses().any(|source| matches!(source.reg, Reg::R600(Special::Previous(_))))
    };
    let is_packed = |pair: &[Inst]| {
        let (previous, inst) = (&pair[0], &pair[1]);
        let continues_previous =
            inst.opcode == previous.opcode && r600::is_wide(inst, R600Generation::Cayman);
        inst.is_bundled() && inst.alu_op().is_some() && !continues_previous
    };
    let mut blocks = function.layout.iter().map(|&block| &function[block].insts);
    function.insts().any(is_forwarded) || blocks.any(|insts| insts.windows(2).any(is_packed))
}

/// Source code may have a few waits of its own, so one wait proves nothing. This goes by whether
/// most loads are waited for before their use, and no wait is still one that llc may drop.
fn most_loads_are_waited_for(function: &Function) -> bool {
    let is_soft = |inst: &Inst| inst.machine().is_some_and(|m| m.tags.contains(Tags::SOFT));
    if function.insts().any(is_soft) {
        return false;
    }
    let (mut waited, mut unwaited) = (0, 0);
    for &block in &function.layout {
        let insts = &function[block].insts;
        // Each load whose result is unused so far, and whether a wait has followed it.
        let mut loads: Vec<(PhysReg, bool)> = Vec::new();
        for (index, inst) in insts.iter().enumerate() {
            let is_used =
                |load: &mut (PhysReg, bool)| inst.uses().any(|u| u.reg.overlaps(load.0.into()));
            for (_, has_wait) in loads.extract_if(.., is_used) {
                *(if has_wait { &mut waited } else { &mut unwaited }) += 1;
            }
            match inst.op() {
                Some(Op::Memory(..) | Op::Image(_)) => {
                    let results = inst.results().iter().filter_map(|def| def.reg()?.reg.physical());
                    loads.extend(results.map(|reg| (reg, false)));
                }
                Some(op) if op.is_wait() && !guards_barrier(&insts[index..]) => {
                    loads.iter_mut().for_each(|load| load.1 = true);
                }
                _ => {}
            }
        }
    }
    waited > 2 * unwaited
}

/// Whether a barrier comes before the next access to memory, so that the wait at the start of
/// `insts` may be the source's own.
fn guards_barrier(insts: &[Inst]) -> bool {
    let mut ops =
        insts.iter().filter_map(SiInst::op).take_while(|op| !matches!(op, Op::Memory(..)));
    ops.any(|op| matches!(op, Op::S_BARRIER | Op::S_BARRIER_SIGNAL_IMM))
}
