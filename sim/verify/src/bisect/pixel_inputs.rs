//! A pixel shader gets registers only for the inputs that it uses when its instructions are
//! selected. By then llc may have removed the last use of one, which moves all that follow.

use rustc_hash::FxHashMap;
use wavesim_driver::{InputKind, Source};
use wavesim_isa::{Family, Stage};
use wavesim_mir::convention::{Compiler, Convention, Piece, lane_register};
use wavesim_mir::generic::Opcode;
use wavesim_mir::{CallingConv, Function, Inst, Operand};

use super::Compiled;
use crate::check::Opened;

fn unused(function: &Function) -> Vec<bool> {
    function.signature.params.iter().map(|param| param.passed.is_unused).collect()
}

/// Has `function` read each piece where it is `after`. One that has no register there is undefined.
fn move_inputs(function: &mut Function, before: &[Piece], after: &[Piece]) {
    let moves: FxHashMap<_, _> = before
        .iter()
        .zip(after)
        .flat_map(|(old, new)| old.registers().zip(new.registers()))
        .collect();
    for inst in function.blocks.values_mut().flat_map(|block| &mut block.insts) {
        if inst.is(Opcode::Input) {
            let result = inst.operands[0];
            *inst = match moves.get(&lane_register(Family::Gcn, inst.number(1))) {
                Some(new) => Inst::new(Opcode::Input, [result, Operand::Imm(new.first.into())]),
                None => Inst::new(Opcode::ImplicitDef, [result]),
            };
        }
    }
}

impl Compiled<'_> {
    /// The input file with the registers that `kernel` has in the end, if those are others.
    pub(super) fn with_final_inputs(&self, kernel: &str) -> Option<Opened> {
        let file = &self.subject.file;
        let first = file.source.module()?.function(kernel)?;
        let is_pixel_shader = first.signature.convention == CallingConv::Shader(Stage::Pixel);
        if self.subject.ir.is_none() || !is_pixel_shader || file.source.target().gcn().is_none() {
            return None;
        }
        let steps = self.subject.pipeline.steps(kernel).ok()?;
        let after = |place: usize| self.after(&steps[place], steps.get(place + 1));
        let is_ir =
            |&place: &usize| (*after(place)).as_ref().is_ok_and(|it| it.kind == InputKind::Ir);
        let last = after(Vec::from_iter(0..steps.len()).partition_point(is_ir).checked_sub(1)?);
        let last = (*last).as_ref().ok()?.file.as_ref().ok()?;
        let in_the_end = unused(last.source.module()?.function(kernel)?);
        if in_the_end == unused(first) {
            return None;
        }

        let mut module = file.source.module()?.clone();
        let abi = module.hint.abi();
        let registers = |function: &Function| {
            Convention::new(&function.signature, abi, file.source.target(), Compiler::Wavesim)
                .parameters
        };
        let function = module.functions.iter_mut().find(|function| function.name == kernel)?;
        let before = registers(function);
        for (param, is_unused) in function.signature.params.iter_mut().zip(in_the_end) {
            param.passed.is_unused = is_unused;
        }
        let after = registers(function);
        move_inputs(function, &before, &after);
        let source = Source::of_module(file.source.name(), module, &file.settings).ok()?;
        let reopened = Opened::new(source, &file.file, file.settings.clone(), &file.policy);
        Some(Opened { compilation: file.compilation.clone(), ..reopened })
    }
}
