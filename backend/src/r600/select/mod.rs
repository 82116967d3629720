//! Instruction selection: legal generic MIR to R600 MIR in SSA form.
//!
//! Blocks and instructions are visited last first, and a pure instruction is selected only if some
//! selected one has asked for its result in a register. So whatever a user folds into its own
//! operands (constants, kernel arguments, negations, comparisons) disappears by itself.
//!
//! A one-bit value is kept as all ones or zero.

mod arithmetic;
mod compare;
mod edges;
mod launch;
mod memory;
mod tables;
mod textures;

use cranelift_entity::{EntitySet, SecondaryMap};
use smallvec::SmallVec;
use wavesim_isa::abi::ArgumentLayout;
use wavesim_isa::chip::R600Generation;
use wavesim_isa::r600::{AluOp, Chan};
use wavesim_isa::{Family, Target};

use super::frame::Frame;
use super::{Alu, Dest, Literal, Pseudo, Source, Special, Value};
use crate::generic::{self, Opcode as G};
use crate::{CompileError, Context};
pub(super) use tables::TABLES_END;
use wavesim_mir::{
    Block, Common, CompileStage, Function, Inst, Line, Operand, Producer, RegClass, SubReg, VReg,
};

/// The instruction that defines each generic value.
type Definitions<'a> = SecondaryMap<VReg, Option<&'a Inst>>;

pub(super) fn run(function: &mut Function, context: &Context<'_>) -> Result<(), CompileError> {
    let generation = super::chip(context)?.generation;
    let frame = Frame::choose(function)?;
    tables::separate(function, context.module);
    edges::store_for_traps(function);
    edges::end_killed_lanes(function);
    edges::split_loop_exits(function);

    let layout = function.layout.clone();
    let blocks: Vec<_> =
        layout.iter().map(|&block| std::mem::take(&mut function[block].insts)).collect();
    let mut definitions = Definitions::with_capacity(function.vregs.len());
    for inst in blocks.iter().flatten() {
        inst.results()
            .iter()
            .filter_map(Operand::vreg)
            .for_each(|vreg| definitions[vreg] = Some(inst));
    }
    let mut selector = Selector {
        target: context.target,
        chip: &context.target.name,
        generation,
        frame,
        arguments: generic::argument_layout(&function.signature, Family::R600),
        function,
        definitions,
        needed: EntitySet::new(),
        inputs: Vec::new(),
        out: Vec::new(),
        line: Line::NONE,
    };
    let mut edge_moves = SecondaryMap::new();
    let phis: Vec<_> = blocks.iter().map(|insts| selector.phis(insts, &mut edge_moves)).collect();
    for ((&block, insts), phis) in layout.iter().zip(&blocks).zip(phis).rev() {
        selector.block(block, insts, phis, std::mem::take(&mut edge_moves[block]))?;
    }
    selector.receive_inputs();
    for vreg in function.vregs.values_mut().filter(|vreg| vreg.class == RegClass::Generic) {
        (vreg.class, vreg.ty) = (RegClass::Gpr(1), None);
    }
    function.stage = CompileStage::SELECTED;
    function.producer = Producer::Wavesim(Family::R600);
    Ok(())
}

struct Selector<'a> {
    function: &'a mut Function,
    target: &'a Target,
    chip: &'a str,
    generation: R600Generation,
    frame: Frame,
    arguments: ArgumentLayout,
    definitions: Definitions<'a>,
    /// The values that selected instructions read from registers.
    needed: EntitySet<VReg>,
    /// The copies from live-in registers, which must come before anything can overwrite those.
    inputs: Vec<Inst>,
    /// What the present instruction has been selected to, in order.
    out: Vec<Inst>,
    line: Line,
}

/// The registers among an instruction's inputs.
fn registers(inst: &Inst) -> SmallVec<[VReg; 4]> {
    inst.sources().collect()
}

/// The immediate that is input `index`.
fn immediate(inst: &Inst, index: usize) -> u32 {
    inst.inputs().get(index).and_then(Operand::imm).unwrap_or(0) as u32
}

impl<'a> Selector<'a> {
    /// Selects the PHIs of a block, before anything that they read is visited. An input that is in
    /// no register is moved into one at the end of its predecessor.
    fn phis(
        &mut self,
        insts: &[Inst],
        edge_moves: &mut SecondaryMap<Block, Vec<Inst>>,
    ) -> Vec<Inst> {
        let mut phis: Vec<Inst> =
            insts.iter().take_while(|inst| inst.is(Common::Phi)).cloned().collect();
        for phi in &mut phis {
            self.line = phi.line;
            for pair in phi.operands[1..].chunks_exact_mut(2) {
                if let (Some(value), Some(from)) = (pair[0].vreg(), pair[1].block()) {
                    pair[0] = self.register_or_undefined(value).into();
                    edge_moves[from].append(&mut self.out);
                }
            }
        }
        phis
    }

    fn block(
        &mut self,
        block: Block,
        insts: &'a [Inst],
        phis: Vec<Inst>,
        edge_moves: Vec<Inst>,
    ) -> Result<(), CompileError> {
        let end = insts.iter().position(|inst| inst.opcode.is_terminator()).unwrap_or(insts.len());
        self.out = edge_moves;
        self.terminators(&insts[end..])?;
        let mut reversed: Vec<Inst> = self.out.drain(..).rev().collect();
        for inst in insts[phis.len()..end].iter().rev() {
            self.line = inst.line;
            self.inst(inst)?;
            reversed.extend(self.out.drain(..).rev());
        }
        self.function[block].insts = phis.into_iter().chain(reversed.into_iter().rev()).collect();
        Ok(())
    }

    fn terminators(&mut self, insts: &[Inst]) -> Result<(), CompileError> {
        let Some(first) = insts.first() else { return Ok(()) };
        self.line = first.line;
        let targets: SmallVec<[Block; 2]> = insts.iter().flat_map(Inst::targets).collect();
        match (first.generic(), &registers(first)[..], &targets[..]) {
            (Some(G::Return), values, []) => self.ret(immediate(first, 0), values)?,
            (Some(G::Br), [], &[target]) => self.push(Inst::new(Pseudo::Jump, [target.into()])),
            (Some(G::BrCond), &[condition], &[yes, no]) => {
                let (taken, not_taken) =
                    if self.branch_test(condition) { (yes, no) } else { (no, yes) };
                self.push(Inst::new(
                    Pseudo::JumpCond,
                    [taken.into(), Special::PredicateBit.into()],
                ));
                self.push(Inst::new(Pseudo::Jump, [not_taken.into()]));
            }
            _ => return Err(self.illegal(first)),
        }
        Ok(())
    }

    fn inst(&mut self, inst: &'a Inst) -> Result<(), CompileError> {
        let opcode = inst.generic().ok_or_else(|| self.illegal(inst))?;
        let result = inst.results().first().and_then(Operand::vreg);
        match (opcode, result) {
            (G::LoadWords, _) => self.load(inst),
            (G::StoreWords, _) => self.store(inst),
            (G::Barrier, _) => self.barrier(),
            // One wavefront's accesses happen in order.
            (G::Fence, _) => Ok(()),
            (G::Kill, _) => self.kill(inst),
            (G::Image, _) => self.image(inst),
            (G::Texture, _) => self.texture(inst),
            (G::WholeQuads, _) => Ok(()),
            (G::Export, _) => self.export(inst),
            (_, Some(result)) if opcode.is_atomic() => self.atomic(opcode, result, inst),
            (_, Some(result)) if opcode.is_pure() && !self.needed.contains(result) => Ok(()),
            (G::LocalId | G::GroupId | G::Input | G::Argument, Some(result)) => {
                self.launch_value(opcode, result, inst)
            }
            (_, Some(result)) => self.arithmetic(opcode, result, inst),
            _ => Err(self.illegal(inst)),
        }
    }

    fn illegal(&self, inst: &Inst) -> CompileError {
        let what = format!("`{}` on {}", self.function.show(inst.opcode), self.chip);
        CompileError::not_modelled(inst.line, what)
    }

    /// Refuses what came with Evergreen on the chips before it.
    fn require_evergreen(&self, feature: &str) -> Result<(), CompileError> {
        match self.is_evergreen() {
            true => Ok(()),
            false => {
                Err(CompileError::refused(self.line, format!("{} has no {feature}", self.chip)))
            }
        }
    }

    fn is_evergreen(&self) -> bool {
        self.generation.traits().has_compute
    }

    /// The operation that defines `value`, with the registers that it reads.
    fn definition(&self, value: VReg) -> Option<(G, SmallVec<[VReg; 4]>)> {
        let inst = self.definitions[value]?;
        Some((inst.generic()?, registers(inst)))
    }

    /// The bits of `value`, if they are known.
    fn constant(&self, value: VReg) -> Option<u32> {
        let inst = self.definitions[value]?;
        match (inst.generic()?, *inst.inputs().first()?) {
            (G::Constant, operand) => operand.imm().map(|bits| bits as u32),
            (G::FrameIndex, Operand::Frame(index)) => Some(self.frame.addresses[index] as u32),
            _ => None,
        }
    }

    /// The operand that stands for `value` without any instruction.
    fn folded(&self, value: VReg) -> Option<Value> {
        let inst = self.definitions[value]?;
        match (inst.generic()?, inst.inputs()) {
            (G::Constant | G::FrameIndex, _) => self.constant(value).map(Value::bits),
            (G::ImplicitDef, _) => Some(Value::bits(0)),
            // The hardware starts the helper lanes, and drops what they write.
            (G::WholeQuads, _) => Some(Value::bits(u32::MAX)),
            (G::GlobalValue, &[Operand::Global { name, offset, .. }]) => {
                Some(Value::Literal(Literal::Address(name, offset), Chan::X))
            }
            (G::LoadWords, _) => self.constant_load(inst).map(Value::Constant),
            (opcode, _) => self.launch_constant(opcode, inst).map(Value::Constant),
        }
    }

    /// `value` as an operand of an ALU instruction.
    fn value(&mut self, value: VReg) -> Value {
        let value = self.widened_condition(value, u32::MAX).unwrap_or(value);
        self.folded(value).unwrap_or_else(|| {
            self.needed.insert(value);
            Value::reg(value)
        })
    }

    /// `value` in a register.
    fn register(&mut self, value: VReg) -> VReg {
        let value = self.value(value);
        self.in_register(value)
    }

    fn register_or_undefined(&mut self, value: VReg) -> VReg {
        if !matches!(self.definition(value), Some((G::ImplicitDef, _))) {
            return self.register(value);
        }
        let undefined = self.function.new_vreg(RegClass::Gpr(1));
        self.push(Inst::new(Common::ImplicitDef, [Operand::def(undefined)]));
        undefined
    }

    fn in_register(&mut self, value: Value) -> VReg {
        match value {
            Value::Reg(operand) if let Some(vreg) = operand.reg.virtual_reg() => vreg,
            _ => self.temporary(AluOp::Mov, [value]),
        }
    }

    /// A register of `dwords` channels, with these in their places and the others undefined.
    fn tuple(&mut self, dwords: u8, parts: impl IntoIterator<Item = (u8, VReg)>) -> VReg {
        let tuple = self.function.new_vreg(RegClass::Gpr(dwords));
        let parts = parts
            .into_iter()
            .flat_map(|(at, part)| [part.into(), Operand::SubReg(SubReg::dword(at))]);
        let operands: Vec<_> = std::iter::once(Operand::def(tuple)).chain(parts).collect();
        let opcode = if operands.len() > 1 { Common::RegSequence } else { Common::ImplicitDef };
        self.push(Inst::new(opcode, operands));
        tuple
    }

    fn push(&mut self, inst: Inst) {
        self.out.push(inst.at(self.line));
    }

    /// Adds an ALU instruction, first moving to registers the operands that it has no room for: a
    /// constant from a third half-vector, and an address beyond its one literal operand.
    fn alu(&mut self, mut alu: Alu) {
        const CONSTANT_PORTS: usize = 2;
        let mut halves: SmallVec<[_; CONSTANT_PORTS]> = SmallVec::new();
        let mut addresses = usize::from(!alu.op.is_lds());
        for source in &mut alu.sources {
            let fits = match source.value {
                Value::Constant(constant) => {
                    let half = (constant.buffer, constant.index, constant.chan.index() / 2);
                    if !halves.contains(&half) && halves.len() < CONSTANT_PORTS {
                        halves.push(half);
                    }
                    halves.contains(&half)
                }
                Value::Literal(Literal::Address(..), _) => std::mem::take(&mut addresses) > 0,
                _ => true,
            };
            if !fits {
                source.value = Value::reg(self.in_register(source.value));
            }
        }
        self.push(alu.to_inst());
    }

    fn define(&mut self, result: VReg, op: AluOp, sources: impl IntoIterator<Item: Into<Source>>) {
        self.alu(Alu::new(op, Dest::reg(result), sources));
    }

    fn temporary(&mut self, op: AluOp, sources: impl IntoIterator<Item: Into<Source>>) -> VReg {
        let result = self.function.new_vreg(RegClass::Gpr(1));
        self.define(result, op, sources);
        result
    }

    /// `op` of a value and a constant.
    fn apply(&mut self, op: AluOp, value: Value, constant: u32) -> Value {
        Value::reg(self.temporary(op, [value, Value::bits(constant)]))
    }
}
