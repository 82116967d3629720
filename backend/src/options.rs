//! The switches that change what the backend generates.

use wavesim_isa::Family;
use wavesim_mir::named_enum;

/// How to compile.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Options {
    /// How to size the R600 stack and where to place workarounds.
    pub stack_rule: StackRule,
    /// The hardware workarounds to apply.
    pub workarounds: Workarounds,
    /// Let `machine-sink` sink into cycles, as LLVM's `--sink-insts-to-avoid-spills` does.
    pub sink_into_cycles: bool,
    /// A compiler bug to switch on.
    pub inject: Option<Bug>,
}

impl Options {
    /// Whether `bug` is switched on.
    pub(crate) fn injects(&self, bug: Bug) -> bool {
        self.inject == Some(bug)
    }
}

named_enum! {
    /// A rule for STACK_SIZE and the workarounds: `safe` satisfies every source on the hardware,
    /// `llvm` is LLVM 19's, and `legacy` is LLVM's of 2013, which has no workarounds.
    #[derive(Default)]
    StackRule { #[default] Safe = "safe", Llvm = "llvm", Legacy = "legacy" }
}

bitflags::bitflags! {
    /// Workarounds for bugs of R600-family chips. Each is applied only on the chips that need it.
    #[derive(Clone, Copy, Debug, PartialEq, Eq)]
    pub struct Workarounds: u8 {
        /// Split ALU_PUSH_BEFORE near the boundary between two stack entries.
        const CF_ALU = 1;
        /// Split ALU_PUSH_BEFORE in nested loops on Cayman.
        const CAYMAN_LOOP = 1 << 1;
    }
}

impl Default for Workarounds {
    fn default() -> Self {
        Self::all()
    }
}

named_enum! {
    /// A known kind of compiler bug. Each is a small switch in the pass where it would occur.
    Bug {
        // R600 family.
        StackOneShort = "stack-one-short",
        NoCfAluWorkaround = "no-cf-alu-workaround",
        NoCaymanWorkaround = "no-cayman-workaround",
        ClauseOverflow = "clause-overflow",
        CodeAfterPredSet = "code-after-pred-set",
        JumpIgnoresAluExtended = "jump-ignores-alu-extended",
        DependentFetch = "dependent-fetch",
        JumpWithoutPop = "jump-without-pop",
        StalePv = "stale-pv",
        // GCN.
        UnmaskedBreak = "unmasked-break",
        EarlyExitAfterKill = "early-exit-after-kill",
        KillInactiveLanes = "kill-inactive-lanes",
        CopyBeforeExecRestore = "copy-before-exec-restore",
        CollapseLiveEndCf = "collapse-live-end-cf",
        DroppedSccDef = "dropped-scc-def",
        SinkOutOfDivergentLoop = "sink-out-of-divergent-loop",
        MissingWaitcnt = "missing-waitcnt",
        MissingWaitState = "missing-wait-state",
        CompareReusedAfterLoop = "compare-reused-after-loop",
        ExeczRemoved = "execz-removed",
        // Common passes.
        TemporalDivergence = "temporal-divergence",
        OneBackEdge = "one-back-edge",
        IrreducibleEntry = "irreducible-entry",
        PhiSwap = "phi-swap",
        MissingWholeQuadMode = "missing-whole-quad-mode",
    }
}

impl Bug {
    /// The family whose passes have it; none for one in a common pass.
    pub fn family(self) -> Option<Family> {
        use Bug::*;
        match self {
            StackOneShort
            | NoCfAluWorkaround
            | NoCaymanWorkaround
            | ClauseOverflow
            | CodeAfterPredSet
            | JumpIgnoresAluExtended
            | DependentFetch
            | JumpWithoutPop
            | StalePv => Some(Family::R600),
            UnmaskedBreak
            | EarlyExitAfterKill
            | KillInactiveLanes
            | CopyBeforeExecRestore
            | CollapseLiveEndCf
            | DroppedSccDef
            | SinkOutOfDivergentLoop
            | MissingWaitcnt
            | MissingWaitState
            | CompareReusedAfterLoop
            | ExeczRemoved => Some(Family::Gcn),
            TemporalDivergence | OneBackEdge | IrreducibleEntry | PhiSwap
            | MissingWholeQuadMode => None,
        }
    }
}
