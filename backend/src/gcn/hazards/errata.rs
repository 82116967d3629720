//! The hazards of RDNA, which last until a certain kind of instruction comes.
//!
//! AMD's manuals list only that of the matrix products. The others are the errata that LLVM works
//! around, with the same cures. Where a condition is intricate, a rule here takes a wider one.

use wavesim_isa::WaveSize;
use wavesim_isa::gcn::{Class, Flags, Op, Space, Type, Unit};

use super::{
    Hazards, Past, Verdict, feeds_vector, is_matrix, is_transcendental, is_vector, may_run_on,
    op_of, physical, runs_on, scalar_reads,
};
use crate::gcn::asm::{Asm, V_MOV};
use crate::gcn::reg_set::RegSet;
use crate::gcn::{Field, Machine, Opcode, SiInst, Special, abi, query};
use wavesim_mir::{Function, Inst, Operand, PhysReg, RegFile, RegFlags, RegOperand};

/// A search that has not ended after this many instructions is taken to have found its hazard, which
/// keeps the time linear.
const REACH: u8 = 96;

/// The counters of `s_waitcnt_depctr`. One whose bits are clear is waited for.
const SALU_WRITES_SGPR: i64 = 0x0001;
const VALU_WRITES_VCC: i64 = 0x0002;
const MEMORY_READS_SOURCES: i64 = 0x001c;
const VALU_WRITES_SGPR: i64 = 0x0e00;
const VALU_WRITES_VGPR: i64 = 0xf000;

pub(super) struct Errata {
    hazards: Hazards,
    /// The pairs of scalar registers of which the vector unit may hold a copy.
    copied: RegSet,
}

impl Errata {
    pub fn new(function: &Function, asm: &Asm) -> Self {
        let mut hazards = asm.traits.hazards;
        if asm.wave != WaveSize::W64 {
            hazards -= Hazards::HALF_WAVES;
        }
        if hazards.contains(Hazards::TRANSCENDENTAL_USE) && !function.insts().any(is_transcendental)
        {
            hazards -= Hazards::TRANSCENDENTAL_USE;
        }
        let copies = |inst: &&Inst| {
            hazards.contains(Hazards::CACHED_SGPRS) && may_run_on(inst, Unit::Valu)
                || hazards.contains(Hazards::HALF_WAVES) && reads_mask(inst)
        };
        let pair = |reg: PhysReg| {
            let first = reg.first & !1;
            PhysReg::new(reg.file, first, (reg.units().end.next_multiple_of(2) - first) as u8)
        };
        let mut copied: RegSet =
            function.insts().filter(copies).flat_map(scalar_reads).map(pair).collect();
        // Another function may have read any.
        if abi::is_callable(function) || abi::has_calls(function) {
            (0..RegFile::Sgpr.dwords()).for_each(|number| copied.insert(abi::sgprs(number, 1)));
            copied.insert(PhysReg::VCC);
        }
        Self { hazards, copied }
    }

    /// Writes what must come before `inst`.
    pub fn cure(&self, inst: &Inst, past: &Past<'_>, asm: &mut Asm) {
        if self.hazards.contains(Hazards::GCN) {
            return;
        }
        let has = |hazard| self.hazards.contains(hazard);
        let mut counters = 0;
        if has(Hazards::OVERTAKING) {
            counters |= overtaking(inst, past, asm);
        }
        if has(Hazards::CACHED_SGPRS) || has(Hazards::HALF_WAVES) {
            counters |= self.stale_copies(inst, past);
        }
        if may_run_on(inst, Unit::Valu) {
            if has(Hazards::TRANSCENDENTAL_USE) && uses_transcendental(inst, past)
                || has(Hazards::HALF_WAVES) && straddles_exec(inst, past)
            {
                counters |= VALU_WRITES_VGPR;
            }
            if has(Hazards::PERMLANE) {
                permlane(inst, past, asm);
            }
            if has(Hazards::WMMA) && is_matrix(inst) && multiplies_fresh_product(inst, past) {
                asm.push(Opcode::from(Machine::new(Op::V_NOP, V_MOV.form)).build(asm.wave, []));
            }
        }
        if counters != 0 {
            asm.op(Op::S_WAITCNT_DEPCTR, [Operand::Imm(0xffff & !counters)]);
        }
    }

    /// The counters to wait for, if `inst` reads a scalar that has changed since it was copied.
    fn stale_copies(&self, inst: &Inst, past: &Past<'_>) -> i64 {
        let is_valu = may_run_on(inst, Unit::Valu);
        if !is_valu && !runs_on(inst, Unit::Salu) {
            return 0;
        }
        let mut counters = 0;
        for reg in scalar_reads(inst).filter(|&reg| self.copied.overlaps(reg)) {
            let mut check = |unit, counter| {
                let is_cause = |it: &Inst| query::writes(it, reg) && may_run_on(it, unit);
                let is_cure = |it: &Inst| waits_for(it, counter) || query::writes(it, reg);
                if counters & counter == 0 && past.finds(is_cause, is_cure) {
                    counters |= counter;
                }
            };
            check(Unit::Salu, SALU_WRITES_SGPR);
            if is_valu && self.hazards.contains(Hazards::CACHED_SGPRS) {
                let is_vcc = reg.file == RegFile::Vcc;
                check(Unit::Valu, if is_vcc { VALU_WRITES_VCC } else { VALU_WRITES_SGPR });
            }
        }
        counters
    }
}

impl Past<'_> {
    /// Whether some path back meets a cause before it meets a cure.
    fn finds(&self, is_cause: impl Fn(&Inst) -> bool, is_cure: impl Fn(&Inst) -> bool) -> bool {
        let judge = |earlier: &Inst, left: u8| match left {
            _ if is_cause(earlier) => Verdict::Hazard,
            _ if is_cure(earlier) => Verdict::Safe,
            0 => Verdict::Hazard,
            _ => Verdict::Onward(left - 1),
        };
        self.search(REACH, judge).is_some()
    }
}

fn waits_for(inst: &Inst, counter: i64) -> bool {
    inst.op() == Some(Op::S_WAITCNT_DEPCTR) && inst.setting(Field::Imm) & counter == 0
}

fn reads_mask(inst: &Inst) -> bool {
    let row = op_of(inst).map(Op::row);
    row.is_some_and(|row| row.has(Flags::READS_VCC) || row.sources().any(|ty| ty == Type::Mask))
}

fn is_vector_access(inst: &Inst) -> bool {
    runs_on(inst, Unit::VectorMemory) || runs_on(inst, Unit::Lds)
}

/// The errata of RDNA 1. Gives the counters to wait for, and writes the other cures.
fn overtaking(inst: &Inst, past: &Past<'_>, asm: &mut Asm) -> i64 {
    let scalar_results = || {
        let written = inst.defs().filter_map(|def| def.reg.physical());
        written.filter(|&reg| !is_vector(reg) && reg != PhysReg::SCC)
    };
    let is_overwritten = |earlier: &Inst| scalar_results().any(|reg| query::reads(earlier, reg));
    let writes_scalar = scalar_results().next().is_some();
    let mut counters = 0;
    if writes_scalar && (may_run_on(inst, Unit::Salu) || runs_on(inst, Unit::ScalarMemory)) {
        let is_cure = |it: &Inst| runs_on(it, Unit::Valu) || waits_for(it, MEMORY_READS_SOURCES);
        if past.finds(|it| is_vector_access(it) && is_overwritten(it), is_cure) {
            counters |= MEMORY_READS_SOURCES;
        }
    }
    if writes_scalar && may_run_on(inst, Unit::Valu) {
        let is_cause = |it: &Inst| runs_on(it, Unit::ScalarMemory) && is_overwritten(it);
        if past.finds(is_cause, |it| runs_on(it, Unit::Salu)) {
            asm.op(Op::S_MOV_B32, [Operand::def(Special::Null), Operand::Imm(0)]);
        }
        let reads_exec = |it: &Inst| !runs_on(it, Unit::Valu) && query::reads(it, PhysReg::EXEC);
        let is_cure = |it: &Inst| {
            let mut written = it.defs().filter_map(|def| def.reg.physical());
            runs_on(it, Unit::Valu) && written.any(|reg| !is_vector(reg))
                || waits_for(it, SALU_WRITES_SGPR)
        };
        if query::writes_exec(inst) && past.finds(reads_exec, is_cure) {
            counters |= SALU_WRITES_SGPR;
        }
    }
    if follows_other_memory_across_branch(inst, past) {
        asm.op(Op::S_WAITCNT_VSCNT, [Operand::read(Special::Null), Operand::Imm(0)]);
    }
    counters
}

/// Whether `inst` accesses local memory after a branch after an access to global memory, or the
/// other way round.
fn follows_other_memory_across_branch(inst: &Inst, past: &Past<'_>) -> bool {
    let memory = |inst: &Inst| match inst.op()? {
        Op::Memory(Space::Flat, _) => None,
        op => Some(op.row().class).filter(|class| matches!(class, Class::Lds | Class::Vmem)),
    };
    let Some(own) = memory(inst) else { return false };
    let judge = |earlier: &Inst, (left, has_branched): (u8, bool)| match memory(earlier) {
        Some(other) if other != own && has_branched => Verdict::Hazard,
        Some(_) => Verdict::Safe,
        None if earlier.op() == Some(Op::S_WAITCNT_VSCNT) && earlier.setting(Field::Imm) == 0 => {
            Verdict::Safe
        }
        None if left == 0 => Verdict::Hazard,
        None => Verdict::Onward((left - 1, has_branched || earlier.opcode.is_terminator())),
    };
    past.search((REACH, false), judge).is_some()
}

/// `v_nop` does not separate `v_permlane` from `v_cmpx`, so its source is moved to itself.
fn permlane(inst: &Inst, past: &Past<'_>, asm: &mut Asm) {
    use Op::*;
    let permutes = matches!(
        inst.op(),
        Some(V_PERMLANE16_B32 | V_PERMLANEX16_B32 | V_PERMLANE16_VAR_B32 | V_PERMLANEX16_VAR_B32)
    );
    let is_cause = |it: &Inst| query::writes_exec(it) && may_run_on(it, Unit::Valu);
    if permutes
        && let Some(source) = inst.field(Field::Src0).and_then(physical)
        && past.finds(is_cause, |it| runs_on(it, Unit::Valu) && it.op() != Some(V_NOP))
    {
        asm.op(V_MOV, [Operand::def(source), RegOperand::new(source, RegFlags::UNDEF).into()]);
    }
}

fn multiplies_fresh_product(inst: &Inst, past: &Past<'_>) -> bool {
    let factors = [Field::Src0, Field::Src1].map(|field| inst.field(field).and_then(physical));
    let is_cause =
        |it: &Inst| is_matrix(it) && factors.iter().flatten().any(|&reg| query::writes(it, reg));
    past.finds(is_cause, |it| runs_on(it, Unit::Valu))
}

/// Whether the vector unit has written all its results once `inst` has issued.
fn drains_vector_unit(inst: &Inst) -> bool {
    is_vector_access(inst) || runs_on(inst, Unit::Export) || waits_for(inst, VALU_WRITES_VGPR)
}

/// Whether `inst` reads a transcendental result with at most five vector instructions between.
fn uses_transcendental(inst: &Inst, past: &Past<'_>) -> bool {
    let judge = |earlier: &Inst, (left, vector): (u8, u8)| {
        if left == 0 || is_transcendental(earlier) && feeds_vector(earlier, inst) {
            return Verdict::Hazard;
        }
        match vector + u8::from(runs_on(earlier, Unit::Valu)) {
            vector if vector > 5 || drains_vector_unit(earlier) => Verdict::Safe,
            vector => Verdict::Onward((left - 1, vector)),
        }
    };
    past.search((REACH, 0), judge).is_some()
}

/// Whether `inst` reads two recent results, between which the scalar unit has changed exec.
fn straddles_exec(inst: &Inst, past: &Past<'_>) -> bool {
    /// What has been met so far, on the way back.
    #[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
    enum Met {
        Nothing,
        Result,
        ResultAndExec,
    }
    let judge = |earlier: &Inst, (left, vector, met): (u8, u8, Met)| {
        let is_valu = may_run_on(earlier, Unit::Valu);
        let met = match (met, is_valu && feeds_vector(earlier, inst)) {
            _ if left == 0 => return Verdict::Hazard,
            (Met::ResultAndExec, true) => return Verdict::Hazard,
            (_, true) => Met::Result,
            (Met::Result, _) if !is_valu && query::writes_exec(earlier) => Met::ResultAndExec,
            _ => met,
        };
        match vector + u8::from(is_valu) {
            vector if vector > 8 || drains_vector_unit(earlier) => Verdict::Safe,
            vector => Verdict::Onward((left - 1, vector, met)),
        }
    };
    let vector_inputs = inst.inputs().iter().filter_map(physical).filter(|&reg| is_vector(reg));
    vector_inputs.count() > 1 && past.search((REACH, 0, Met::Nothing), judge).is_some()
}
