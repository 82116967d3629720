//! Repeats an instruction whose scalar operands may differ between lanes.
//!
//! Each round takes the operands of the first lane that is left, and serves all lanes that have
//! the same. No pass that changes the graph may follow, or the instruction could leave the loop.

use wavesim_isa::gcn::{Access, Form, Op, Space, Width};
use wavesim_isa::image::Level;
use wavesim_mir::{Function, Inst, IntPredicate, Operand, Ty, VReg, ir};

use super::Request;
use crate::generic::{
    Builder, ImageCall, Opcode, Uniformity, Values, remove_dead_code, write_each,
};

/// The sources of `inst` that must be in SGPRs, if it accesses an image or is one instruction that
/// was asked for. Derivatives need whole quads, so an access that takes them cannot be repeated.
fn scalar_sources(function: &Function, inst: &Inst) -> Values {
    if inst.is(Opcode::Image)
        && let Some(call) = ImageCall::read(inst)
        && call.operation.level != Level::Implicit
    {
        return call.image.iter().chain(call.sampler).filter_map(Operand::vreg).collect();
    }

    let &[Operand::Other(text), Operand::Other(constraints), ..] = inst.inputs() else {
        return Values::new();
    };
    if !inst.is(Opcode::Assembly) || Request::parse(&ir::unquoted(&function[text])).is_none() {
        return Values::new();
    }
    let (mut sources, mut scalars) = (inst.sources(), Values::new());
    let constraints = ir::unquoted(&function[constraints]);
    for code in constraints.split_terminator(',').filter(|code| !code.starts_with(['=', '~'])) {
        let (code, count) = Request::counted(code);
        let group: Values = sources.by_ref().take(count).collect();
        if code == "s" {
            scalars.extend(group.into_iter().filter(|&value| function.ty(value) == Ty::S32));
        }
    }
    scalars
}

pub(super) fn needed(function: &Function) -> bool {
    let mut candidates =
        function.insts().filter(|inst| inst.is(Opcode::Assembly) || inst.is(Opcode::Image));
    candidates.any(|inst| !scalar_sources(function, inst).is_empty())
}

/// The vector load for `inst`, if that is a scalar load from a buffer whose offset, its last source,
/// differs between lanes.
fn as_vector_load(build: &mut Builder<'_>, inst: &Inst, uniformity: &Uniformity) -> Option<Inst> {
    let &[Operand::Other(text), _, a, b, c, d, offset] = inst.inputs() else { return None };
    let request = Request::parse(&ir::unquoted(&build.function[text]))?;
    let Op::Memory(Space::ScalarBuffer, access) = request.opcode.equivalent()?.op else {
        return None;
    };
    let mut offset = offset.vreg().filter(|&offset| !uniformity.is_uniform(offset))?;
    if matches!(access, Access::Load(Width::Dwords(_), _)) {
        // The scalar unit ignores these bits.
        offset = build.with_constant(Opcode::And, offset, !3);
    }
    let request = Request::in_form(Op::Memory(Space::Buffer, access), Form::Offen);
    let constraints = format!("=v:{},v,s:4,s", inst.results().len());
    let [text, constraints] = [request.to_string(), constraints]
        .map(|text| Operand::Other(build.function.symbols.intern(&format!("\"{text}\""))));
    let inputs = [text, constraints, offset.into(), a, b, c, d, build.constant(Ty::S32, 0).into()];
    Some(Inst::new(Opcode::Assembly, inst.results().iter().copied().chain(inputs)).at(inst.line))
}

pub(super) fn run(function: &mut Function) {
    let uniformity = Uniformity::compute(function);
    write_each(function, |writer, inst| {
        let inst = as_vector_load(&mut writer.build, &inst, &uniformity).unwrap_or(inst);
        let mut varying = scalar_sources(writer.build.function, &inst);
        varying.retain(|&mut value| !uniformity.is_uniform(value));
        if varying.is_empty() {
            return writer.build.insts.push(inst);
        }
        writer.take_turns(inst, |build, inst| {
            let mut all_match: Option<VReg> = None;
            for own in varying {
                let first = build.op(Opcode::ReadFirstLane, Ty::S32, &[own]);
                let matches = build.compare(IntPredicate::Eq, first, own);
                all_match = Some(match all_match {
                    Some(earlier) => build.op(Opcode::And, Ty::S1, &[earlier, matches]),
                    None => matches,
                });
                inst.map_sources(|source| if source == own { first } else { source });
            }
            all_match.expect("some operand varies")
        });
    });
    // An atomic whose old value nothing reads has a form of its own, and on some chips no other.
    remove_dead_code(function);
}
