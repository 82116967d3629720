//! Inlines every call. The R600 family has no call stack, and both families gain by it.
//!
//! A call back to a function that is still being flattened stays for the time being. So once that
//! function is flat it calls only itself, and [`recursion`] makes loops of that.

use std::collections::BTreeSet;
use std::mem;
use std::rc::Rc;

use cranelift_entity::{EntityRef, SecondaryMap};
use rustc_hash::FxHashMap;

use super::{indirect, recursion, registers};
use crate::generic::Opcode;
use crate::generic::capabilities::Capabilities;
use crate::generic::edit::make_branches_explicit;
use crate::{CompileError, Context, gcn};
use wavesim_isa::gcn::object::FloatMode;
use wavesim_mir::{
    self as mir, Block, FrameIndex, Function, Inst, Module, Operand, Operands, Reg, Ty, VReg, ir,
};

const MAX_CALL_DEPTH: usize = 200;
/// The most instructions that inlining may copy, which bounds its exponential worst case.
const MAX_COPIED: usize = 2_000_000;

/// Raises the registers of `function` and of all that it calls, and inlines those.
pub(super) fn flatten(function: &mut Function, context: &Context<'_>) -> Result<(), CompileError> {
    let (module, chip) = (context.module, Capabilities::of(context.target));
    Inliner {
        module,
        chip,
        mode: chip.float_mode(function),
        flat: FxHashMap::default(),
        callers: Vec::new(),
        copied: 0,
    }
    .flatten(function)
}

struct Inliner<'m> {
    module: &'m Module,
    chip: Capabilities<'m>,
    /// The mode that all the code will run in.
    mode: FloatMode,
    /// The callees that are flat already.
    flat: FxHashMap<&'m str, Rc<Function>>,
    /// The chain of calls being flattened.
    callers: Vec<String>,
    copied: usize,
}

impl Inliner<'_> {
    fn flatten(&mut self, function: &mut Function) -> Result<(), CompileError> {
        registers::raise(function, self.mode)?;
        make_branches_explicit(function);
        indirect::resolve(function, self.module)?;
        self.callers.push(function.name.clone());
        // A callee may bring along a call that had to stay when it was flattened.
        while function.insts().any(|inst| self.can_inline(function, inst)) {
            self.inline_all(function)?;
        }
        self.callers.pop();
        recursion::eliminate(function)
    }

    fn can_inline(&self, function: &Function, inst: &Inst) -> bool {
        let is_open = |name| self.callers.iter().any(|caller| caller == name);
        inst.is(Opcode::Call) && !recursion::callee(function, inst).is_some_and(is_open)
    }

    fn inline_all(&mut self, function: &mut Function) -> Result<(), CompileError> {
        let mut ends = Vec::new();
        for block in mem::take(&mut function.layout) {
            function.layout.push(block);
            let successors = mem::take(&mut function[block].successors);
            let mut current = block;
            for inst in mem::take(&mut function[block].insts) {
                if self.can_inline(function, &inst) {
                    let callee = self.callee(function, &inst)?;
                    let kept = save_registers(function, current, &callee);
                    current = splice(function, current, &inst, &callee)?;
                    function[current].insts.extend(kept);
                } else {
                    function[current].insts.push(inst);
                }
            }
            function[current].successors = successors;
            ends.push((block, current));
        }
        for (block, end) in ends.into_iter().filter(|(block, end)| block != end) {
            for successor in function[end].successors.clone() {
                function[successor].rename_predecessor(block, end);
            }
        }
        Ok(())
    }

    /// Whether `callee` computes with floats whose denormals it keeps and the mode does not. A call
    /// does not change the mode, in llc's code either.
    fn loses_denormals(&self, callee: &Function) -> bool {
        use Opcode::{FAbs, FCopySign, FNeg, IsFpClass};
        let general = callee.signature.attribute("denormal-fp-math");
        let single = callee.signature.attribute("denormal-fp-math-f32").or(general);
        let lost = FloatMode(self.chip.float_mode(callee).0 & !self.mode.0);
        let loses = |attribute: Option<&str>, bits: [u32; 2]| {
            !attribute.is_some_and(|it| it.contains("dynamic"))
                && bits.iter().any(|&bit| lost.has(bit))
        };
        let singles =
            loses(single, [FloatMode::F32_DENORMAL_INPUTS, FloatMode::F32_DENORMAL_OUTPUTS]);
        let others =
            loses(general, [FloatMode::F64_DENORMAL_INPUTS, FloatMode::F64_DENORMAL_OUTPUTS]);
        let computes = |inst: &&Inst| {
            inst.generic().is_some_and(|opcode| {
                (Opcode::FAdd..=Opcode::FpTrunc).contains(&opcode)
                    && !matches!(opcode, FNeg | FAbs | FCopySign | IsFpClass)
            })
        };
        let mut floats = callee.insts().filter(computes).filter_map(|inst| inst.sources().next());
        (singles || others)
            && floats
                .any(|value| if callee.ty(value).element_bits() == 32 { singles } else { others })
    }

    fn callee(&mut self, caller: &Function, call: &Inst) -> Result<Rc<Function>, CompileError> {
        let refuse = |what: String| Err(CompileError::not_modelled(call.line, what));
        let Some(name) = recursion::callee(caller, call) else { return refuse("this call".into()) };
        if self.callers.len() > MAX_CALL_DEPTH {
            return refuse(format!("a chain of more than {MAX_CALL_DEPTH} calls"));
        }
        if !self.flat.contains_key(name) {
            let Some(original) = self.module.function(name) else {
                return refuse(format!("the call of `{name}`, which has no body,"));
            };
            if self.loses_denormals(original) {
                let outer = &self.callers[0];
                return refuse(format!(
                    "a call of `{name}`, which keeps denormals that `{outer}` flushes,"
                ));
            }
            let mut callee = original.clone();
            self.flatten(&mut callee)?;
            self.flat.insert(&original.name, Rc::new(callee));
        }
        let callee = self.flat[name].clone();
        self.copied += callee.insts().count() + callee.vregs.len() + callee.layout.len();
        if self.copied > MAX_COPIED {
            return refuse(format!("inlining more than {MAX_COPIED} instructions"));
        }
        Ok(callee)
    }
}

/// Assembly can see that a call preserves certain registers. This reads, at the end of `block`,
/// those that the callee's assembly overwrites, and gives the instructions that put them back.
fn save_registers(caller: &mut Function, block: Block, callee: &Function) -> Vec<Inst> {
    let mut clobbered = BTreeSet::new();
    for inst in callee.insts().filter(|inst| inst.is(Opcode::Assembly)) {
        if let Operand::Other(constraints) = inst.inputs()[1] {
            let constraints = ir::unquoted(&callee[constraints]);
            let codes = constraints.split(',').filter_map(|code| code.strip_prefix('~'));
            clobbered.extend(codes.filter(|code| gcn::survives_calls(code)).map(str::to_owned));
        }
    }
    let mut restores = Vec::new();
    for code in clobbered {
        let value = caller.new_value(Ty::S32);
        let [blank, output, input] = [String::new(), format!("={code}"), code]
            .map(|text| Operand::Other(caller.symbols.intern(&format!("\"{text}\""))));
        caller[block].insts.push(Inst::new(Opcode::Assembly, [Operand::def(value), blank, output]));
        restores.push(Inst::new(Opcode::Assembly, [blank, input, value.into()]));
    }
    restores
}

/// Puts a copy of `callee` after `before`, and gives the block that its returns lead to.
fn splice(
    caller: &mut Function,
    before: Block,
    call: &Inst,
    callee: &Function,
) -> Result<Block, CompileError> {
    let copier = Copier::new(caller, callee);
    let after = caller.new_block();
    let entry = copier.blocks[callee.entry()].unwrap_or(after);
    let jump = |to: Block| Inst::new(Opcode::Br, [to.into()]).at(call.line);
    caller[before].insts.push(jump(entry));
    caller[before].successors = [entry][..].into();
    let arguments: Vec<VReg> = call.sources().collect();
    let mismatch =
        || CompileError::invalid(call.line, format!("the call does not match `{}`", callee.name));
    let mut phis: Vec<Operands> =
        call.results().iter().map(|&result| [result][..].into()).collect();
    for &original in &callee.layout {
        let block = copier.blocks[original].unwrap_or(after);
        caller[block].successors =
            callee[original].successors.iter().filter_map(|&s| copier.blocks[s]).collect();
        for inst in &callee[original].insts {
            let mut inst = copier.copy(caller, inst);
            if inst.is(Opcode::Input) {
                let (parameter, argument) = (inst.value(0), arguments.get(inst.number(1) as usize));
                let argument = argument.filter(|&&value| caller.ty(value) == caller.ty(parameter));
                inst = Inst::copy(parameter, *argument.ok_or_else(mismatch)?).at(inst.line);
            } else if inst.is(Opcode::Return) {
                if !call.values().map(|v| caller.ty(v)).eq(inst.sources().map(|v| caller.ty(v))) {
                    return Err(mismatch());
                }
                phis.iter_mut()
                    .zip(inst.sources())
                    .for_each(|(phi, v)| phi.extend([v.into(), block.into()]));
                caller[block].successors.push(after);
                inst = jump(after);
            }
            caller[block].insts.push(inst);
        }
    }
    caller[after].insts =
        phis.into_iter().map(|phi| Inst::new(mir::Opcode::PHI, phi).at(call.line)).collect();
    caller.layout.push(after);
    Ok(after)
}

/// Where a callee's registers, stack objects and blocks lie in its caller.
struct Copier<'a> {
    callee: &'a Function,
    first_value: usize,
    first_object: usize,
    blocks: SecondaryMap<Block, Option<Block>>,
}

impl<'a> Copier<'a> {
    fn new(caller: &mut Function, callee: &'a Function) -> Self {
        let (first_value, first_object) = (caller.vregs.len(), caller.frame.len());
        for value in callee.vregs.keys() {
            caller.new_value(callee.ty(value));
        }
        for &object in callee.frame.values() {
            caller.frame.push(object);
        }
        let mut blocks = SecondaryMap::new();
        callee.layout.iter().for_each(|&block| blocks[block] = Some(caller.append_block()));
        Self { callee, first_value, first_object, blocks }
    }

    fn copy(&self, caller: &mut Function, inst: &Inst) -> Inst {
        let mut inst = inst.clone();
        let mut intern =
            |symbol: &mut mir::Symbol| *symbol = caller.symbols.intern(&self.callee[*symbol]);
        if let mir::Opcode::Unknown(name) = &mut inst.opcode {
            intern(name);
        }
        for operand in &mut inst.operands {
            match operand {
                Operand::Reg(operand) => match &mut operand.reg {
                    Reg::Virtual(value) => *value = VReg::new(self.first_value + value.index()),
                    Reg::Unknown(name) => intern(name),
                    _ => {}
                },
                Operand::Block(block) => *block = self.blocks[*block].unwrap_or(*block),
                Operand::Frame(object) => {
                    *object = FrameIndex::new(self.first_object + object.index())
                }
                Operand::Global { name, flags, .. } => {
                    let mut own = flags.expand();
                    own.iter_mut().chain([name]).for_each(&mut intern);
                    *flags = own.into();
                }
                Operand::Intrinsic(text) | Operand::ShuffleMask(text) | Operand::Other(text) => {
                    intern(text)
                }
                _ => {}
            }
        }
        inst
    }
}
