//! The hazards that AMD's manuals list: nearly all are in the tables of required wait states for GCN
//! and CDNA. Where a condition is uncertain, a rule takes the side that finds no fault.

use wavesim_isa::chip::InstructionSet::{self, *};
use wavesim_isa::gcn::Op::*;
use wavesim_isa::gcn::Unit::{self, Export, Salu, ScalarMemory, Valu, VectorMemory};
use wavesim_isa::gcn::{
    Class, Element, Flags, Form, MatrixKind, Op, Operand, Select, Space, Special,
};

use super::operands::{
    ACCUMULATORS, CLAUSE, EXEC, M0, Operands, SCALARS, SPOILT_CLAUSE, Spans, VCC, VECTORS, overlap,
    within,
};
use super::rule::Cure::{ExportCount, Instruction, Points, States, StatesOf};
use super::rule::*;

const ALL: &[InstructionSet] = &[
    Gfx6, Gfx7, Gfx8, Gfx8_1, Gfx9, Gfx904, Gfx906, Gfx908, Gfx90a, Gfx942, Gfx950, Gfx10, Gfx1011,
    Gfx1013, Gfx10_3, Gfx11, Gfx11_5, Gfx12,
];
const GCN: &[InstructionSet] = ALL.split_at(11).0;
const BEFORE_GFX8: &[InstructionSet] = GCN.split_at(2).0;
const FROM_GFX7: &[InstructionSet] = GCN.split_at(1).1;
const FROM_GFX8: &[InstructionSet] = GCN.split_at(2).1;
const FROM_GFX9: &[InstructionSet] = GCN.split_at(4).1;
const CDNA: &[InstructionSet] = &[Gfx908, Gfx90a, Gfx942, Gfx950];
const FROM_CDNA2: &[InstructionSet] = &[Gfx90a, Gfx942, Gfx950];
const FROM_CDNA3: &[InstructionSet] = &[Gfx942, Gfx950];

#[rustfmt::skip]
pub(super) static RULES: &[Rule] = &[
    rule("a hardware register is read too soon", GCN, (set_register, got_register), States(2)),
    rule("a hardware register is set again too soon", GCN, (set_register, set_register),
        StatesOf(|first| if BEFORE_GFX8.contains(&first.set) { 1 } else { 2 })),
    rule("v_div_fmas reads VCC too soon", GCN,
        (valu_scalars, |i| one(matches!(i.inst.op, V_DIV_FMAS_F32 | V_DIV_FMAS_F64), VCC)), States(4)),
    rule("a lane select is read too soon", GCN, (valu_scalars, lane_select), States(4)),
    rule("vccz or execz is read too soon", GCN, (valu_scalars, zero_flags), States(5)),
    rule(SCALAR_FOR_MEMORY, FROM_GFX8, (valu_scalars, |i| reads(i, VectorMemory, SCALARS)), States(5)),
    Rule {
        standing: Standing::IgnoredByLlvm,
        ..rule(SCALAR_FOR_MEMORY, BEFORE_GFX8, (valu_scalars, |i| reads(i, VectorMemory, SCALARS)), States(5))
    },
    rule("a scalar load reads its address too soon", &[Gfx6],
        (valu_scalars, |i| reads(i, ScalarMemory, SCALARS)), States(4)),
    rule("a scalar load reads its resource too soon", &[Gfx6],
        (|i| writes(i, Salu, SCALARS), scalar_buffer_address), States(4)),
    rule("a store's data is overwritten before a wait for expcnt", &[Gfx6],
        (stored_data, valu_vectors), ExportCount),
    rule("an export's data is overwritten before a wait for expcnt", ALL,
        (|i| reads(i, Export, VECTORS), |i| when(i.inst.op.row().class != Class::Interp, || valu_vectors(i))),
        ExportCount),
    rule("a wide store's data is overwritten too soon", FROM_GFX7, (wide_stored_data, valu_vectors),
        StatesOf(|store| if FROM_CDNA3.contains(&store.set) { 2 } else { 1 })),
    rule("DPP reads a register too soon", FROM_GFX8,
        (valu_vectors, |i| when(is_dpp(i), || i.source(0))), States(2)),
    rule("DPP follows a change of EXEC too soon", FROM_GFX8, (valu_scalars, |i| one(is_dpp(i), EXEC)), States(5)),
    rule(M0_TOO_SOON, FROM_GFX8, (|i| writes(i, Salu, M0), |i| one(sends_m0(i), M0)), States(1)),
    rule(M0_TOO_SOON, FROM_GFX9, (|i| writes(i, Salu, M0), |i| one(indexes_by_m0(i), M0)), States(1)),

    rule("a transcendental result is read too soon", FROM_CDNA3,
        (transcendental_result, |i| when(!is_transcendental(i), || reads(i, Valu, VECTORS))), States(1)),
    rule("a result in part of a register is read too soon", FROM_CDNA3,
        (shifted_result, |i| reads(i, Valu, VECTORS)), States(1)),
    rule("a vector instruction reads a scalar result too soon", FROM_CDNA3,
        (|i| writes(i, Valu, SCALARS.start..VCC.end), |i| reads(i, Valu, SCALARS)), States(2)),
    rule("a lane is read too soon", FROM_CDNA3,
        (valu_vectors, |i| when(reads_a_lane(i), || i.source(0))), States(1)),
    rule("a lane access follows a change of EXEC too soon", FROM_CDNA3,
        (valu_scalars, |i| one(reads_a_lane(i) || i.inst.op == V_WRITELANE_B32, EXEC)), States(4)),
    rule("lanes are swapped too soon", &[Gfx950], (valu_vectors, swapped_lanes), States(2)),

    rule("a matrix instruction reads a register too soon", CDNA,
        (valu_vectors, matrix_sources), StatesOf(before_matrix)),
    rule("a matrix instruction follows a change of EXEC too soon", CDNA,
        (valu_scalars, |i| one(shape(i).is_some(), EXEC)), States(4)),
    rule(MATRIX_RESULT, &[Gfx908],
        (matrix_result, |i| when(shape(i).is_none(), || reads(i, Valu, ACCUMULATORS))),
        StatesOf(|first| passes(first) + 2)),
    rule(MATRIX_RESULT, FROM_CDNA2, (matrix_result, beside_the_accumulator), StatesOf(matrix_latency)),
    rule("a matrix instruction's addend is overwritten too soon", FROM_CDNA2,
        (late_addend, valu_vectors), StatesOf(|first| passes(first) - 1)),
    rule("a dot product is read too soon", FROM_CDNA2,
        (|i| when(is_dot(i), || i.writes()), beside_a_dot_products_addend), States(3)),
    rule("a matrix result is a factor with no vector instruction between", &[Gfx11, Gfx11_5, Gfx12],
        (matrix_result, factors), Instruction(|i| i.is(Valu))),

    replay(ALL, (|i| clause_inputs(i, ScalarMemory), |i| clause_results(i, ScalarMemory)),
        |i| clause_points(i, ScalarMemory)),
    replay(GCN, (|i| clause_inputs(i, VectorMemory), |i| clause_results(i, VectorMemory)),
        |i| clause_points(i, VectorMemory)),
];

/// With XNACK on, a page fault replays a whole run of loads of one kind. Unless a load stands alone,
/// none may therefore overwrite what any of them reads.
const fn replay(
    sets: &'static [InstructionSet],
    registers: (Registers, Registers),
    points: fn(Operands<'_>) -> u32,
) -> Rule {
    let what = "a clause that XNACK may replay overwrites its own input";
    Rule {
        standing: Standing::Conditional,
        binds: |code| code.interface.allows_xnack,
        ..rule(what, sets, registers, Points(4, points))
    }
}

const SCALAR_FOR_MEMORY: &str = "a memory access reads a scalar result too soon";
const M0_TOO_SOON: &str = "M0 is read too soon";
const MATRIX_RESULT: &str = "a matrix result is used too soon";

fn set_register(i: Operands<'_>) -> Spans {
    when(matches!(i.inst.op, S_SETREG_B32 | S_SETREG_IMM32_B32), || i.hardware_register())
}

fn got_register(i: Operands<'_>) -> Spans {
    when(i.inst.op == S_GETREG_B32, || i.hardware_register())
}

fn lane_select(i: Operands<'_>) -> Spans {
    when(matches!(i.inst.op, V_READLANE_B32 | V_WRITELANE_B32), || i.source(1))
}

fn reads_a_lane(i: Operands<'_>) -> bool {
    matches!(i.inst.op, V_READLANE_B32 | V_READFIRSTLANE_B32)
}

fn swapped_lanes(i: Operands<'_>) -> Spans {
    let swaps = matches!(i.inst.op, V_PERMLANE16_SWAP_B32 | V_PERMLANE32_SWAP_B32);
    when(swaps, || i.reads().into_iter().chain(i.writes()).collect())
}

fn zero_flags(i: Operands<'_>) -> Spans {
    let mask = |operand| match operand {
        Operand::Special(Special::Vccz) => Some(VCC),
        Operand::Special(Special::Execz) => Some(EXEC),
        _ => None,
    };
    when(i.is(Valu), || i.inst.src.iter().filter_map(|source| mask(source.operand)).collect())
}

fn scalar_buffer_address(i: Operands<'_>) -> Spans {
    when(matches!(i.inst.op, Op::Memory(Space::ScalarBuffer, _)), || i.reads())
}

fn stored_data(i: Operands<'_>) -> Spans {
    when(i.is(VectorMemory) && i.has(Flags::STORES), || i.source(0))
}

/// A buffer store with an offset in a register reads its data in time.
fn wide_stored_data(i: Operands<'_>) -> Spans {
    let offset = i.inst.address.scalar_offset;
    let has_register = offset != Operand::Off && offset.value().is_none();
    let mut data = when(!has_register, || stored_data(i));
    data.retain(|span| span.len() > 2);
    data
}

fn is_dpp(i: Operands<'_>) -> bool {
    i.inst.form == Form::Dpp
}

fn sends_m0(i: Operands<'_>) -> bool {
    matches!(i.inst.op, S_SENDMSG | S_SENDMSGHALT | S_TTRACEDATA) || i.inst.address.gds
}

fn indexes_by_m0(i: Operands<'_>) -> bool {
    i.is(Salu) && i.has(Flags::RELATIVE_SRC | Flags::RELATIVE_DST)
        || i.inst.op.bypasses_registers()
        || matches!(i.inst.op, DS_READ_ADDTID_B32 | DS_WRITE_ADDTID_B32)
}

/// The result of SDWA in part of a register, or of `op_sel` in its high half.
fn shifted_result(i: Operands<'_>) -> Spans {
    let select = i.inst.output.select;
    let is_shifted = match i.inst.form {
        Form::Sdwa => select != Select::Dword,
        form => form == Form::E64 && select == Select::Word1,
    };
    when(is_shifted, || valu_vectors(i))
}

fn matrix_sources(i: Operands<'_>) -> Spans {
    when(shape(i).is_some(), || i.reads())
}

fn before_matrix(first: Operands<'_>) -> u32 {
    if first.set == Gfx908 && first.inst.op == V_ACCVGPR_WRITE_B32 { 1 } else { 2 }
}

/// Every use of a vector register but as the addend and result of a matrix instruction.
fn beside_the_accumulator(i: Operands<'_>) -> Spans {
    match shape(i) {
        Some(_) => factors(i),
        None => within(VECTORS, i.reads()).into_iter().chain(valu_vectors(i)).collect(),
    }
}

/// The passes of four cycles that a matrix instruction takes.
fn passes(i: Operands<'_>) -> u32 {
    let Some(shape) = shape(i) else { return 0 };
    let is_doubled =
        FROM_CDNA3.contains(&i.set) && shape.blocks == 1 && shape.factors[0] != Element::F32;
    if is_doubled { shape.size / 4 } else { shape.size / 2 }
}

fn matrix_latency(first: Operands<'_>) -> u32 {
    match shape(first).map(|shape| (shape.factors[0], shape.size)) {
        Some((Element::F64, 4)) => 6,
        Some((Element::F64, _)) => 11,
        Some((Element::F32 | Element::Xf32, _)) if first.set != Gfx90a => passes(first) + 2,
        _ => passes(first) + 3,
    }
}

/// The addend that a dense product reads pass by pass. CDNA 3 reads that of singles at once.
fn late_addend(i: Operands<'_>) -> Spans {
    let is_late = shape(i).is_some_and(|shape| match shape.factors[0] {
        Element::F64 => false,
        Element::F32 => i.set == Gfx90a,
        _ => shape.kind == MatrixKind::Mfma,
    });
    when(is_late, || within(VECTORS, i.source(2)))
}

fn is_dot(i: Operands<'_>) -> bool {
    matches!(
        i.inst.op,
        V_DOT2_F32_F16
            | V_DOT2_F32_BF16
            | V_DOT2_I32_I16
            | V_DOT2_U32_U16
            | V_DOT4_I32_I8
            | V_DOT4_U32_U8
            | V_DOT8_I32_I4
            | V_DOT8_U32_U4
            | V_DOT2C_F32_F16
            | V_DOT2C_F32_BF16
            | V_DOT2C_I32_I16
            | V_DOT4C_I32_I8
            | V_DOT8C_I32_I4
    )
}

fn beside_a_dot_products_addend(i: Operands<'_>) -> Spans {
    match is_dot(i) {
        true => i.source(0).into_iter().chain(i.source(1)).collect(),
        false => when(shape(i).is_none(), || within(VECTORS, i.reads())),
    }
}

fn is_load(i: Operands<'_>, unit: Unit) -> bool {
    i.is(unit) && matches!(i.inst.op, Memory(..)) && !i.has(Flags::STORES) && !i.writes().is_empty()
}

fn overwrites_its_address(i: Operands<'_>) -> bool {
    overlap(&i.address(), &i.writes())
}

/// A load that overwrites its own address must be neither the first of a clause, nor a later one.
fn clause_inputs(i: Operands<'_>, unit: Unit) -> Spans {
    when(is_load(i, unit), || {
        let spoilt = one(overwrites_its_address(i), SPOILT_CLAUSE);
        i.address().into_iter().chain([CLAUSE]).chain(spoilt).collect()
    })
}

fn clause_results(i: Operands<'_>, unit: Unit) -> Spans {
    let mark = || if overwrites_its_address(i) { CLAUSE } else { SPOILT_CLAUSE };
    when(is_load(i, unit), || i.writes().into_iter().chain([mark()]).collect())
}

/// Compilers look only a few loads back.
fn clause_points(i: Operands<'_>, unit: Unit) -> u32 {
    if is_load(i, unit) { 1 } else { ENOUGH }
}
