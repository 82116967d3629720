//! Instruction selection: from legal generic MIR with a reducible graph to SI MIR.
//!
//! A uniform value stays in an SGPR where the scalar unit can compute it, and a boolean is a lane
//! mask. Divergent branches become `SI_IF` and its relatives as `plan.rs` decides. The wavefront's
//! graph is not the lanes', so `PHI`s become copies at once and the result is not in SSA form.
//!
//! Every instruction is selected, in order. A pattern simply reads the inputs of the instructions
//! that it absorbs, and `dead-mi-elimination` removes those afterwards.

mod alu;
pub(super) mod assembly;
mod conditions;
mod float;
mod flow;
mod graphics;
mod inputs;
mod joins;
mod lifetimes;
mod memory;
mod operands;
mod outputs;
mod plan;
pub(super) mod survey;

use cranelift_entity::{EntitySet, SecondaryMap};
use wavesim_isa::Target;
use wavesim_isa::gcn::Op;

use self::joins::{Joins, Record};
pub(crate) use self::memory::atomic_op;
use self::plan::{Node, Plan};
use self::survey::{Supply, Survey};
use super::asm::{Asm, MaskOp};
use super::{Pseudo, blocks};
use crate::generic::{Fence, Opcode, Scope};
use crate::{Bug, CompileError, Context, Options};
use wavesim_mir::analysis::{Cfg, Cycles, Dominators};
use wavesim_mir::tables::filled;
use wavesim_mir::{Block, CallingConv, Common, Function, Inst, Line, Operand, RegClass, VReg};

pub(super) fn run(function: &mut Function, context: &Context<'_>) -> Result<(), CompileError> {
    if !super::has_backend(context) {
        let what = format_args!("selecting instructions for {}", context.target.name);
        return Err(CompileError::not_modelled(Line::NONE, what));
    }
    let (cfg, asm) = (Cfg::new(function), Asm::new(context.target));
    let (dominators, cycles) = (Dominators::new(&cfg), Cycles::new(&cfg));
    let survey = Survey::new(function, asm.set);
    let plan = Plan::new(function, &cfg, &cycles, &survey.uniformity);
    let mut out = Function::new(function.name.clone(), function.signature.clone());
    (out.frame, out.info, out.symbols) =
        (function.frame.clone(), function.info.clone(), function.symbols.clone());
    let joins = Joins::new(
        &plan,
        (&dominators, &cycles),
        &mut out,
        asm.mask_class(),
        ends_at_once(function),
    );
    let mut selector =
        Selector::new(&survey, (&dominators, &cycles), (&plan, &joins), out, asm, context);
    for node in plan.nodes.keys() {
        selector.node(node)?;
    }
    let out = selector.finish();
    *function = out;
    blocks::split_after_terminators(function);
    function.infer_successors();
    lifetimes::bound(function);
    Ok(())
}

/// Whether a lane that reaches the returning block has nothing left to do. A shader's last exec
/// mask says which of its lanes are alive.
fn ends_at_once(function: &Function) -> bool {
    let mut blocks = function.layout.iter().map(|&block| &function[block].insts[..]);
    function.signature.convention == CallingConv::Kernel
        && blocks.any(|insts| matches!(insts, [only] if only.is(Opcode::Return)))
}

struct Selector<'a> {
    survey: &'a Survey<'a>,
    dominators: &'a Dominators,
    cycles: &'a Cycles,
    plan: &'a Plan,
    joins: &'a Joins,
    target: &'a Target,
    options: &'a Options,
    /// The masks that are copies of each node's exec.
    saved_at: SecondaryMap<Node, Vec<VReg>>,
    out: Function,
    /// The instructions of the last block in `out`'s layout.
    asm: Asm,
    /// The generic block being selected.
    block: Block,
    /// What each generic value has become.
    values: SecondaryMap<VReg, Option<Operand>>,
    /// The register that carries each `PHI`'s value to its block.
    carriers: SecondaryMap<VReg, Option<VReg>>,
    /// The values whose instruction has absorbed another, and so cannot be absorbed in turn.
    fused_values: EntitySet<VReg>,
    moves: operands::Moves,
    /// What SCC says, and how many instructions the block had when it was set.
    scc: Option<(conditions::Scc, usize)>,
}

impl<'a> Selector<'a> {
    fn new(
        survey: &'a Survey<'a>,
        (dominators, cycles): (&'a Dominators, &'a Cycles),
        (plan, joins): (&'a Plan, &'a Joins),
        out: Function,
        asm: Asm,
        &Context { target, options, .. }: &Context<'a>,
    ) -> Self {
        let mut saved_at: SecondaryMap<Node, Vec<VReg>> = SecondaryMap::new();
        for join in joins.joins.values().flatten() {
            if let Record::SavedAt(fork) = join.record {
                saved_at[fork].push(join.mask);
            }
        }
        let count = survey.function.vregs.len();
        Self {
            survey,
            dominators,
            cycles,
            plan,
            joins,
            target,
            options,
            saved_at,
            out,
            asm,
            block: survey.function.entry(),
            values: filled(count),
            carriers: filled(count),
            fused_values: EntitySet::with_capacity(count),
            moves: operands::Moves::new(survey.function),
            scc: None,
        }
    }

    /// Goes on in another block.
    fn open(&mut self, block: Block) {
        self.close();
        self.out.layout.push(block);
    }

    fn close(&mut self) {
        if let Some(&last) = self.out.layout.last() {
            // The buffer is kept, and each block gets just the room that it needs.
            self.out[last].insts.reserve_exact(self.asm.insts.len());
            self.out[last].insts.append(&mut self.asm.insts);
        }
        self.scc = None;
    }

    fn node(&mut self, node: Node) -> Result<(), CompileError> {
        let data = &self.plan.nodes[node];
        if data.repeats.is_some() {
            if data.awaited_from.is_some() {
                self.enter(node);
                self.leave(node, None);
            }
            return Ok(());
        }
        self.block = data.block;
        self.enter(node);
        if self.block == self.survey.function.entry() {
            self.enter_whole_quads();
            self.receive_inputs()?;
            self.receive_parameters()?;
        }
        let (insts, mut condition) = (&self.survey.function[self.block].insts, None);
        for (index, inst) in insts.iter().enumerate() {
            self.asm.line = inst.line;
            match inst.generic() {
                Some(Opcode::BrCond) => condition = Some(inst.value(0)),
                Some(Opcode::Br) => {}
                Some(Opcode::Fence) => self.fence(insts, index),
                // Inputs are received first, and a load may have gone with an earlier one.
                _ if inst.values().any(|value| self.values[value].is_some()) => {}
                Some(Opcode::LoadWords) => self.load_or_pair(&insts[index..])?,
                _ => self.inst(inst)?,
            }
        }
        self.supply_phis(node, None);
        self.moves.body_ends[self.block] = self.asm.insts.len();
        self.leave(node, condition);
        Ok(())
    }

    fn inst(&mut self, inst: &'a Inst) -> Result<(), CompileError> {
        use Opcode::*;
        let done = match inst.generic() {
            None if inst.is(Common::Phi) => self.receive_phi(inst.value(0)),
            None => self.keep_for_each_lane(inst),
            Some(Constant) => self.alias(inst.value(0), inst.operands[1].imm().map(Operand::Imm)),
            Some(ImplicitDef) => self.alias(inst.value(0), Some(Operand::Imm(0))),
            Some(Freeze) => self.alias(inst.value(0), Some(self.value(inst.value(1)))),
            Some(ICmp | FCmp | IsFpClass) => self.compare(inst),
            Some(And | Or | Xor) if self.survey.is_bool(inst.value(0)) => self.logic(inst),
            Some(Select) => self.select(inst),
            Some(StoreWords) => self.store(inst),
            Some(Barrier) => {
                self.barrier();
                Some(())
            }
            Some(Return) => return self.end(inst),
            Some(Image) => return self.image(inst),
            Some(Assembly) => return self.assembly(inst),
            Some(Kill | Export | GlobalValue | FrameIndex | Trap) => self.interface(inst),
            Some(opcode) => self
                .atomic(opcode, inst)
                .or_else(|| self.float(opcode, inst))
                .or_else(|| self.integer(opcode, inst)),
        };
        done.ok_or_else(|| self.unsupported(inst))
    }

    fn unsupported(&self, inst: &Inst) -> CompileError {
        CompileError::not_modelled(
            inst.line,
            format_args!("selecting `{}`", self.survey.function.show(inst)),
        )
    }

    /// The register that carries a `PHI`'s value. A boolean's must merge the lanes that come by
    /// different ways, unless each way brings all the lanes that go on at once: as into a simple loop.
    fn carrier(&mut self, phi: VReg) -> VReg {
        if let Some(carrier) = self.carriers[phi] {
            return carrier;
        }
        let is_simple = |(def, block): (&Inst, Block)| {
            let comes_once = |(_, from)| self.cycles.left(from, block).next().is_none();
            self.cycles.headed_by(block).is_some()
                && def.incoming().count() == 2
                && def.incoming().all(comes_once)
        };
        let merges = self.survey.is_bool(phi)
            && !self.survey.uniformity.is_uniform(phi)
            && !self.survey.def(phi).is_some_and(is_simple);
        let class = if merges { RegClass::LaneBool } else { self.class_of(phi) };
        let swaps = self.options.injects(Bug::PhiSwap) && !merges;
        let carrier = self.out.new_vreg(class);
        self.values[phi] = swaps.then(|| carrier.into());
        *self.carriers[phi].insert(carrier)
    }

    fn receive_phi(&mut self, phi: VReg) -> Option<()> {
        let carrier = self.carrier(phi);
        let result = self.define(phi);
        self.asm.push(Inst::new(Common::Copy, [result, carrier.into()]));
        Some(())
    }

    /// The edge on which the copy for `supply` is made, if not before the branch. There it would
    /// also run when a uniform branch goes the other way, and hold a register meanwhile.
    fn edge_for(&self, node: Node, supply: Supply) -> Option<Node> {
        let (data, to) = (&self.plan.nodes[node], self.plan.node_of[supply.to]);
        (data.edges.len() == 2 && !data.is_divergent && to > node).then_some(to)
    }

    /// Writes the copies for `PHI`s that belong on `edge`, or before the branch.
    fn supply_phis(&mut self, node: Node, edge: Option<Node>) {
        for &supply in &self.survey.outgoing[self.block] {
            if self.edge_for(node, supply) != edge {
                continue;
            }
            let Supply { phi, value, .. } = supply;
            let carrier = self.carrier(phi);
            if !self.survey.def(value).is_some_and(|(def, _)| def.is(Opcode::ImplicitDef)) {
                self.assign(carrier, self.value(value));
            } else if self.out[carrier].class != RegClass::LaneBool {
                self.asm.push(Inst::new(Common::ImplicitDef, [Operand::def(carrier)]));
            }
        }
    }

    /// A `COPY`: each lane keeps the value that it had in its own last iteration.
    fn keep_for_each_lane(&mut self, inst: &Inst) -> Option<()> {
        let (result, source) = (inst.value(0), inst.sources().next()?);
        let is_bool = self.survey.is_bool(result);
        let merges = is_bool && !self.options.injects(Bug::CompareReusedAfterLoop);
        let kept =
            self.out.new_vreg(if merges { RegClass::LaneBool } else { self.class_of(result) });
        self.assign(kept, self.value(source));
        self.alias(result, Some(kept.into()))
    }

    /// `to = from`, for any class and any operand.
    fn assign(&mut self, to: VReg, mut from: Operand) {
        let class = self.out[to].class;
        if class == RegClass::LaneBool {
            if from.imm().is_some() {
                let mask = self.new_mask();
                self.asm.mask(MaskOp::Move, [Operand::def(mask), from]);
                from = mask.into();
            }
            // The merge that this copy becomes will write SCC.
            self.scc = None;
        }
        self.asm.push(operands::move_to(&self.asm, to, class, from));
    }

    /// A barrier is a fence for its work-group, so such a fence beside one adds nothing.
    fn fence(&mut self, insts: &[Inst], index: usize) {
        let fence = Fence::of(&insts[index]);
        let mut neighbours = insts[index.saturating_sub(1)..].iter().take(2 + index.min(1));
        if fence.scope != Scope::WorkGroup || !neighbours.any(|inst| inst.is(Opcode::Barrier)) {
            self.asm.push(Inst::new(Pseudo::ATOMIC_FENCE, fence.operands()));
        }
    }

    fn barrier(&mut self) {
        const WORK_GROUP: Operand = Operand::Imm(-1);
        if self.asm.has(Op::S_BARRIER) {
            self.asm.op(Op::S_BARRIER, []);
        } else {
            self.asm.op(Op::S_BARRIER_SIGNAL_IMM, [WORK_GROUP]);
            self.asm.op(Op::S_BARRIER_WAIT, [WORK_GROUP]);
        }
        self.asm.invalidate(Scope::WorkGroup);
    }

    fn finish(mut self) -> Function {
        self.close();
        for (block, hoisted) in self.moves.hoisted.iter_mut().filter(|(_, insts)| !insts.is_empty())
        {
            let (code, end) =
                (self.joins.of(self.plan.node_of[block]).code, self.moves.body_ends[block]);
            self.out[code].insts.splice(end..end, hoisted.drain(..));
        }
        for &(block, mask) in &self.joins.cleared {
            self.asm.mask(MaskOp::Move, [Operand::def(mask), Operand::Imm(0)]);
            self.out[block].insts.splice(..0, self.asm.finish());
        }
        self.out
    }
}
