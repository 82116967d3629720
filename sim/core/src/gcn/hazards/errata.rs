//! The hazards of RDNA that its manuals do not list, and that LLVM and Mesa's compiler both work
//! around. Where those two differ, a rule takes the side that finds no fault.

use wavesim_isa::chip::InstructionSet::{self, *};
use wavesim_isa::gcn::Flags;
use wavesim_isa::gcn::Op::*;
use wavesim_isa::gcn::Unit::{Export, Lds, Salu, ScalarMemory, Valu, VectorMemory};

use super::operands::{
    EXEC, LAST_INSTRUCTION, Operands, SCALARS, Spans, VCC, VECTORS, overlap, within,
};
use super::rule::Cure::{Instruction, Points};
use super::rule::*;
use crate::gcn::code::Code;

const RDNA1: &[InstructionSet] = &[Gfx10, Gfx1011, Gfx1013];
const FROM_RDNA3: &[InstructionSet] = &[Gfx11, Gfx11_5, Gfx12];

// The fields of `s_waitcnt_depctr`, which gfx12 calls `s_wait_alu`. All ones wait for nothing.
const SA_SDST: i32 = 0x0001;
const VA_VCC: i32 = 0x0002;
const VM_VSRC: i32 = 0x001c;
const VA_SDST: i32 = 0x0e00;
const VA_VDST: i32 = 0xf000;

const MSG_DEALLOC_VGPRS: i32 = 3;

#[rustfmt::skip]
pub(super) static RULES: &[Rule] = &[
    rule("v_permlane follows v_cmpx with no vector instruction between", RDNA1,
        (valu_scalars, |i| one(matches!(i.inst.op, V_PERMLANE16_B32 | V_PERMLANEX16_B32), EXEC)),
        Instruction(|i| i.is(Valu) && i.inst.op != V_NOP)),
    rule("a scalar register is written while a memory access may still read it", RDNA1,
        (scalars_of_an_access, |i| when(i.is(Salu) || i.is(ScalarMemory), || i.results())),
        Instruction(|i| i.is(Valu) || i.inst.op.is_wait() || waits_for(i, VM_VSRC))),
    rule("a vector instruction writes what a scalar load may still read", RDNA1,
        (|i| reads(i, ScalarMemory, SCALARS), valu_scalars),
        Instruction(|i| i.is(Salu) || i.inst.op.is_wait())),
    rule("a transcendental result is read too soon", &[Gfx11],
        (transcendental_result, |i| reads(i, Valu, VECTORS)), Points(6, after_a_transcendental)),
    Rule {
        standing: Standing::Conditional,
        ..rule("the VGPRs are given back with no s_nop before", FROM_RDNA3,
            (|i| one(i.inst.op != S_NOP, LAST_INSTRUCTION), |i| one(gives_vgprs_back(i), LAST_INSTRUCTION)),
            Instruction(|_| true))
    },
    stale_copy((|i| writes(i, Salu, SCALARS), |i| when(!i.is(ScalarMemory) && !is_access(i), || read_scalars(i))),
        Points(10, after_a_scalar_result)),
    stale_copy((valu_scalars, |i| when(i.is(Valu), || read_scalars(i))), Instruction(settles_vector_results)),
];

/// gfx12's vector unit keeps copies of the SGPRs that it has read, and after a write they are stale
/// for a while. LLVM 19 does not know that, so only code that ever waits for it is held to it.
const fn stale_copy(registers: (Registers, Registers), cure: Cure) -> Rule {
    let what = "a scalar that the vector unit has read is rewritten, and read before s_wait_alu";
    Rule { binds: waits_for_scalars, needs_copy: true, ..rule(what, &[Gfx12], registers, cure) }
}

fn waits_for_scalars(code: &Code) -> bool {
    let mut all = (0..code.instructions.len()).filter_map(|step| code.operands(step as _));
    all.any(|i| waits_for(i, SA_SDST | VA_SDST | VA_VCC))
}

fn waits_for(i: Operands<'_>, fields: i32) -> bool {
    i.inst.op == S_WAITCNT_DEPCTR && i.inst.immediate & fields != fields
}

fn is_access(i: Operands<'_>) -> bool {
    i.is(VectorMemory) || i.is(Lds)
}

fn scalars_of_an_access(i: Operands<'_>) -> Spans {
    when(is_access(i) && !i.has(Flags::HINT), || {
        within(SCALARS, i.reads()).into_iter().chain([EXEC]).collect()
    })
}

fn gives_vgprs_back(i: Operands<'_>) -> bool {
    i.inst.op == S_SENDMSG && i.inst.immediate == MSG_DEALLOC_VGPRS
}

/// It takes six vector instructions, or two transcendental ones.
fn after_a_transcendental(i: Operands<'_>) -> u32 {
    match is_access(i) || i.is(Export) || waits_for(i, VA_VDST) {
        true => ENOUGH,
        false if is_transcendental(i) => 3,
        false => i.is(Valu).into(),
    }
}

fn read_scalars(i: Operands<'_>) -> Spans {
    let condition = one(i.has(Flags::READS_VCC), VCC.start..VCC.start + 1);
    within(SCALARS, i.reads()).into_iter().chain(condition).collect()
}

fn writes_vcc(i: Operands<'_>) -> bool {
    overlap(&i.writes(), &[VCC])
}

/// It takes ten scalar instructions.
fn after_a_scalar_result(i: Operands<'_>) -> u32 {
    let goes_to_memory = i.is(ScalarMemory) || i.is(VectorMemory);
    match goes_to_memory || waits_for(i, SA_SDST) || i.is(Valu) && writes_vcc(i) {
        true => ENOUGH,
        false => i.is(Salu).into(),
    }
}

/// The scalar unit waits for the vector unit's results before it reads any register.
fn settles_vector_results(i: Operands<'_>) -> bool {
    let goes_to_memory = i.is(ScalarMemory) || i.is(VectorMemory);
    let is_scalar_use = !i.is(Valu) && (!read_scalars(i).is_empty() || writes_vcc(i));
    goes_to_memory || is_scalar_use || waits_for(i, VA_SDST | VA_VCC)
}
