//! Makes SI MIR executable at any stage, from instruction selection to just before emission.
//!
//! Each instruction becomes one step of the engine. Virtual registers are extra registers, and a
//! pseudo-instruction is given its meaning directly, never through the pass that lowers it, so
//! that code before a pass is a reference for code after it. `docs/hardware-gcn.md` lists those
//! meanings.

mod arithmetic;
mod assembly;
mod calls;
mod copies;
mod entry;
mod frame;
mod instruction;
mod legality;
mod masks;
mod phis;
mod places;
mod steps;
mod symbols;
mod whole_wave;

use cranelift_entity::SecondaryMap;
use wavesim_core::gcn::{Action, Builder, Cost, Label, Preload};
use wavesim_core::{Level, Program, Provenance};
use wavesim_isa::chip::GcnChip;
use wavesim_isa::gcn::{Op, Operand};
use wavesim_isa::{Target, WaveSize};
use wavesim_mir::gcn::{self, SiInst};
use wavesim_mir::{Block, Function, Inst, Line, Module};
use wavesim_mir::{CompileError, ErrorKind};

use calls::Prologue;
use frame::{Frame, Stack};
use masks::Kills;
use phis::Phis;
use places::Registers;
use steps::Steps;
use symbols::Symbols;
use whole_wave::Reaches;

type Result<T = ()> = std::result::Result<T, CompileError>;

/// The program that executes `function`, of `module`, as it stands.
pub fn program(module: &Module, function: &Function, target: &Target) -> Result<Program> {
    let refusal = || CompileError::refused(Line::NONE, format!("{target} cannot run SI MIR"));
    let chip = target.gcn().ok_or_else(refusal)?;
    let callees = callees(module, function);
    let functions = || callees.iter().copied().chain([function]);
    let mut builder = Builder::new(target);
    let mut shared = Shared {
        target,
        chip,
        wave: target.wave(),
        level: if functions().any(copies::mixes_banks) { Level::Lane } else { Level::Wave },
        has_callees: !callees.is_empty(),
        symbols: Symbols::link(module, function, &callees, target)?,
        stack: Stack::new(chip, target.wave(), function, &callees, &mut builder),
        kills: Kills::new(function, functions(), target.wave(), &mut builder),
        preloads: Vec::new(),
        builder,
    };
    let mut entry = Translation::new(&mut shared, function, Role::Entry)?;
    entry.blocks()?;
    let returns = entry.returned_registers();
    for callee in &callees {
        Translation::new(&mut shared, callee, Role::Callee)?.blocks()?;
    }
    shared.kills.finish(shared.wave, &mut shared.builder);
    let interface = entry::interface(module, function, &shared, returns);
    Ok(shared.builder.finish(&function.name, shared.level, interface, shared.symbols.image))
}

/// The functions that `entry` may reach: with any call, every callable one.
fn callees<'a>(module: &'a Module, entry: &Function) -> Vec<&'a Function> {
    let has_calls = entry.insts().filter_map(SiInst::si).any(gcn::Opcode::is_call);
    let is_callee =
        |function: &&Function| has_calls && function.is_callable() && function.family().is_some();
    module.functions.iter().filter(is_callee).collect()
}

/// What the functions of one program have in common.
struct Shared<'a> {
    target: &'a Target,
    chip: &'a GcnChip,
    wave: WaveSize,
    level: Level,
    has_callees: bool,
    builder: Builder,
    symbols: Symbols<'a>,
    stack: Stack,
    kills: Kills,
    /// The initial values of registers that the MIR does not name.
    preloads: Vec<(Operand, Preload)>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Role {
    /// The wavefront starts here, and a return ends it.
    Entry,
    Callee,
}

/// The translation of one function.
struct Translation<'a, 'm> {
    shared: &'a mut Shared<'m>,
    function: &'a Function,
    role: Role,
    registers: Registers,
    frame: Frame,
    phis: Phis<'a>,
    reaches: Reaches,
    /// What stands in for the prologue of a callee that has none yet.
    prologue: Option<Prologue>,
    labels: SecondaryMap<Block, Option<Label>>,
    /// The actions of the instruction at hand.
    steps: Steps,
    /// The branch of an `SI_IF` or a relative, until the terminators that run before it have.
    branch: Option<(Op, Label)>,
    block: Block,
    /// Whether that block still lacks its first step.
    starts_block: bool,
}

impl<'a, 'm> Translation<'a, 'm> {
    fn new(shared: &'a mut Shared<'m>, function: &'a Function, role: Role) -> Result<Self> {
        let frame = Frame::lay_out(function)?;
        shared.stack.reserve(&frame, role);
        Ok(Self {
            function,
            role,
            registers: Registers::new(function),
            frame,
            phis: Phis::new(function),
            reaches: Reaches::new(function),
            prologue: None,
            labels: SecondaryMap::new(),
            steps: Steps::new(shared.wave),
            branch: None,
            block: function.entry(),
            starts_block: false,
            shared,
        })
    }

    fn blocks(&mut self) -> Result {
        match self.role {
            Role::Entry => self.start_live_mask(),
            Role::Callee => self.enter_callee(),
        }
        let function = self.function;
        for (position, &block) in function.layout.iter().enumerate() {
            let label = self.label(block);
            self.shared.builder.place(label);
            (self.block, self.starts_block) = (block, true);
            self.body(&function[block].insts[function[block].first_non_phi()..])?;
            let is_last = position + 1 == function.layout.len();
            let data = &function[block];
            if data.falls_through() && (is_last || data.successors.is_empty()) {
                self.run_off_end();
            } else if self.starts_block {
                self.push(format!("bb.{}:", data.number), Line::NONE, Cost::Free);
            }
        }
        Ok(())
    }

    fn body(&mut self, insts: &'a [Inst]) -> Result {
        self.receive_phis()?;
        self.initialize_exec(insts)?;
        let (hoisted, rest) = masks::hoist_end_cfs(self.function, insts);
        let insts = [hoisted, rest].concat();
        let rejoining = masks::else_position(&insts);
        let terminators = insts.iter().rposition(|inst| !inst.opcode.is_terminator());
        let terminators = terminators.map_or(0, |last| last + 1);
        for index in 0..=insts.len() {
            if let Some((_, inst)) = rejoining.filter(|&(position, _)| position == index) {
                self.step(inst, |this| this.rejoin_for_else(inst))?;
                self.receive_lane_phis()?;
            }
            if index == terminators {
                self.send_phis(&insts[terminators..])?;
            }
            let Some(&inst) = insts.get(index) else { break };
            let next = insts.get(index + 1);
            self.step(inst, |this| {
                let cost = this.instruction(inst)?;
                if inst.opcode.is_terminator() {
                    this.send_results(inst)?;
                }
                if !next.is_some_and(|next| masks::precedes_branches(next)) {
                    this.take_branch();
                }
                Ok(cost)
            })?;
            if masks::rejoins_lanes(inst) {
                self.receive_lane_phis()?;
            }
        }
        Ok(())
    }

    /// Appends the step that `translate` makes for `inst`. What is not modelled becomes a step
    /// that says so, because only executing it is an error.
    fn step(&mut self, inst: &Inst, translate: impl FnOnce(&mut Self) -> Result<Cost>) -> Result {
        self.registers.begin(inst);
        let cost = match translate(self) {
            Ok(cost) => cost,
            // A function that may never be called does not spoil the program.
            Err(error) if error.kind == ErrorKind::NotModelled || self.role == Role::Callee => {
                let what = match error.message.strip_suffix(" is not modelled") {
                    Some(what) => what.to_owned(),
                    None => format!("this instruction ({})", error.message),
                };
                self.steps.take();
                self.branch = None;
                self.steps.push(Action::NotModelled(what));
                Cost::Plain
            }
            Err(error) => return Err(error),
        };
        self.push_instruction(inst, cost);
        Ok(())
    }

    /// Ends the step at hand, which stands for `inst`.
    fn push_instruction(&mut self, inst: &Inst, cost: Cost) {
        let (text, mnemonic) = (self.function.show(inst), self.function.show(inst.opcode));
        self.push_named(text.to_string(), mnemonic.to_string(), inst.line, cost);
    }

    /// Ends the step at hand, which stands for no instruction.
    fn push(&mut self, text: String, line: Line, cost: Cost) {
        self.push_named(text, String::new(), line, cost);
    }

    /// Block numbers are those of the entry function, so a callee has none.
    fn push_named(&mut self, text: String, mnemonic: String, line: Line, cost: Cost) {
        let block = (self.role == Role::Entry).then(|| self.function[self.block].number);
        let starts_block = std::mem::take(&mut self.starts_block) && block.is_some();
        let source = Provenance {
            text,
            mnemonic,
            line: line.number(),
            block,
            starts_block,
            ..Provenance::default()
        };
        self.shared.builder.push(source, cost, self.steps.take());
    }

    /// Where a branch goes.
    fn target_label(&mut self, branch: &Inst) -> Result<Label> {
        let Some(target) = branch.targets().next() else { return self.invalid("expected a block") };
        Ok(self.label(target))
    }

    fn label(&mut self, block: Block) -> Label {
        *self.labels[block].get_or_insert_with(|| self.shared.builder.label())
    }
}
