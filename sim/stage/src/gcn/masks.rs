//! The pseudo-instructions that change exec: structured control flow, kills and a shader's first
//! mask. They are operations on masks, and need not come in pairs.

use wavesim_core::Provenance;
use wavesim_core::gcn::{Action, Builder, Cost, Label};
use wavesim_isa::gcn::{Cond, Op, Operand, Type};
use wavesim_isa::{Stage, WaveSize};
use wavesim_mir::gcn::{Field, Pseudo, SiInst, Tags};
use wavesim_mir::{self as mir, CallingConv, Common, Function, Inst, Line, PhysReg};

use super::places::Bank;
use super::steps::{ALL_LANES, EXEC, MASK, MaskOp, RESULT, SCC, Steps, ZERO, constant};
use super::whole_wave::awaits_helpers;
use super::{Result, Translation};

/// Which lanes are alive, across all the functions of a program.
pub(super) struct Kills {
    /// Whether any instruction reads the two masks.
    is_tracked: bool,
    /// The lanes that were active on entry.
    initial: Operand,
    /// Those of them that have not been killed, whether they are active or not.
    pub(super) live: Operand,
    /// Whether the wavefront records its kills. Elsewhere lowered code could not show one, and a
    /// killed lane merely does nothing more.
    is_pixel_shader: bool,
    has_exports: bool,
    /// Where the wavefront goes once no lane is alive.
    early_exit: Option<Label>,
}

impl Kills {
    pub(super) fn new<'a>(
        entry: &Function,
        functions: impl Iterator<Item = &'a Function>,
        wave: WaveSize,
        builder: &mut Builder,
    ) -> Self {
        use Pseudo::{SI_LIVE_MASK, SI_PS_LIVE, WQM};
        let reads =
            |pseudo: Pseudo| pseudo.kills() || matches!(pseudo, SI_LIVE_MASK | SI_PS_LIVE | WQM);
        let [initial, live] =
            [(); 2].map(|()| builder.scalar(String::new(), Type::Mask.dwords(wave)));
        Self {
            is_tracked: awaits_helpers(entry)
                || functions.flat_map(Function::insts).filter_map(SiInst::pseudo).any(reads),
            initial,
            live,
            is_pixel_shader: entry.signature.convention == CallingConv::Shader(Stage::Pixel),
            has_exports: entry.insts().any(|inst| inst.op() == Some(Op::EXP)),
            early_exit: None,
        }
    }

    /// Appends the early exit, if anything goes there.
    pub(super) fn finish(&self, wave: WaveSize, builder: &mut Builder) {
        let Some(label) = self.early_exit else { return };
        let mut steps = Steps::new(wave);
        steps.mask(MaskOp::MOVE, EXEC, &[ZERO]);
        if self.is_pixel_shader || self.has_exports {
            steps.push(Action::Kill(ALL_LANES));
        }
        steps.machine(Op::S_ENDPGM, Operand::Off, &[]);
        builder.place(label);
        let source = Provenance { text: "; no lane is alive".to_owned(), ..Provenance::default() };
        builder.push(source, Cost::Free, steps.take());
    }
}

/// A block's `SI_ELSE`, and where the lanes that wait for it rejoin: as early as their mask allows.
pub(super) fn else_position<'a>(insts: &[&'a Inst]) -> Option<(usize, &'a Inst)> {
    let index = insts.iter().position(|inst| inst.is(Pseudo::SI_ELSE))?;
    let writer = insts[..index].iter().rposition(|inst| writes_mask_of(inst, insts[index]));
    Some((writer.map_or(0, |last| last + 1), insts[index]))
}

fn writes_mask_of(inst: &Inst, pseudo: &Inst) -> bool {
    let mask = pseudo.field(Field::Src0).and_then(mir::Operand::reg);
    mask.is_some_and(|mask| inst.defs().any(|def| def.reg.overlaps(mask.reg)))
}

/// The `SI_END_CF`s that take effect at the start of their block, and the rest of its `insts`.
pub(super) fn hoist_end_cfs<'a>(
    function: &Function,
    insts: &'a [Inst],
) -> (Vec<&'a Inst>, Vec<&'a Inst>) {
    let (hoists, mut earlier) = (function.producer.hoists_end_cf(), 0);
    insts.iter().partition(|&inst| {
        earlier += 1;
        hoists
            && inst.is(Pseudo::SI_END_CF)
            && !insts[..earlier - 1].iter().any(|other| writes_mask_of(other, inst))
    })
}

/// Whether `inst` is a terminator that only moves a mask. Such a one runs whichever way a
/// pseudo-instruction before it branches.
pub(super) fn precedes_branches(inst: &Inst) -> bool {
    inst.machine().is_some_and(|machine| machine.tags.contains(Tags::TERM))
}

/// Whether `inst` is `SI_END_CF`, or what that is lowered to.
pub(super) fn rejoins_lanes(inst: &Inst) -> bool {
    let is_or = matches!(inst.op(), Some(Op::S_OR_B32 | Op::S_OR_B64));
    let writes_exec = || inst.defs().any(|def| def.reg.overlaps(PhysReg::EXEC.into()));
    inst.is(Pseudo::SI_END_CF) || is_or && writes_exec()
}

/// The float compare that an `ISD::CondCode` numbers: its four low bits make it true for equal,
/// greater, less and unordered operands. Those from 16 leave a NaN open; the hardware's compare
/// for "not equal" is the one that takes it for true.
fn float_condition(code: i64) -> Option<Cond> {
    use Cond::*;
    const NOT_EQUAL: i64 = 22;
    let conditions =
        [False, Eq, Gt, Ge, Lt, Le, Lg, Ordered, Unordered, Nlg, Nle, Nlt, Nge, Ngt, Neq, True];
    match code {
        NOT_EQUAL => Some(Neq),
        0..NOT_EQUAL => Some(conditions[code as usize % conditions.len()]),
        _ => None,
    }
}

impl Translation<'_, '_> {
    pub(super) fn mask(&mut self, inst: &Inst, field: Field) -> Result<Operand> {
        self.field(inst, field, Type::Mask)
    }

    /// Has the step at hand, or a later one of the block, end in the branch `op` of `inst`.
    pub(super) fn branch(&mut self, inst: &Inst, op: Op) -> Result {
        self.branch = Some((op, self.target_label(inst)?));
        Ok(())
    }

    pub(super) fn take_branch(&mut self) {
        self.branch.take().into_iter().for_each(|(op, label)| self.steps.branch(op, label));
    }

    pub(super) fn structured(&mut self, pseudo: Pseudo, inst: &Inst) -> Result {
        let (result, mask) = (self.mask(inst, Field::Dst)?, self.mask(inst, Field::Src0)?);
        let broken = self.mask(inst, Field::Src1)?;
        let steps = &mut self.steps;
        let branch = match pseudo {
            Pseudo::SI_IF => {
                steps.mask(MaskOp::AND, MASK, &[EXEC, mask]);
                steps.mask(MaskOp::AND_NOT, result, &[EXEC, mask]);
                steps.mask(MaskOp::MOVE, EXEC, &[MASK]);
                Op::S_CBRANCH_EXECZ
            }
            Pseudo::SI_ELSE => {
                let first_arm = self.first_arm();
                self.steps.mask(MaskOp::AND, result, &[EXEC, first_arm]);
                self.steps.mask(MaskOp::XOR, EXEC, &[EXEC, result]);
                Op::S_CBRANCH_EXECZ
            }
            Pseudo::SI_IF_BREAK => {
                steps.mask(MaskOp::AND, MASK, &[EXEC, mask]);
                steps.mask(MaskOp::OR, result, &[MASK, broken]);
                return Ok(());
            }
            Pseudo::SI_LOOP => {
                steps.mask(MaskOp::AND_NOT, EXEC, &[EXEC, mask]);
                Op::S_CBRANCH_EXECNZ
            }
            Pseudo::SI_END_CF => {
                steps.mask(MaskOp::OR, EXEC, &[EXEC, mask]);
                return Ok(());
            }
            Pseudo::SI_BR_UNDEF => {
                steps.push(Action::Undefine(SCC));
                Op::S_CBRANCH_SCC1
            }
            Pseudo::SI_NON_UNIFORM_BRCOND_PSEUDO => {
                steps.machine(steps.sized(MaskOp::AND), MASK, &[EXEC, mask]);
                Op::S_CBRANCH_SCC1
            }
            _ => Op::S_CBRANCH_EXECNZ,
        };
        self.branch(inst, branch)
    }

    /// Where the two parts of an `SI_ELSE` keep the lanes that come from the first arm.
    fn first_arm(&mut self) -> Operand {
        let dwords = self.steps.mask_dwords();
        let known = self.registers.first_arm;
        let mask = known.unwrap_or_else(|| self.hidden(Bank::Scalar, dwords));
        *self.registers.first_arm.insert(mask)
    }

    /// The part of `SI_ELSE` that takes effect at the start of its block.
    pub(super) fn rejoin_for_else(&mut self, inst: &Inst) -> Result<Cost> {
        let (first_arm, waiting) = (self.first_arm(), self.mask(inst, Field::Src0)?);
        self.steps.mask(MaskOp::MOVE, first_arm, &[EXEC]);
        self.steps.mask(MaskOp::OR, EXEC, &[EXEC, waiting]);
        Ok(Cost::Free)
    }

    pub(super) fn start_live_mask(&mut self) {
        if self.shared.kills.is_tracked {
            self.set_live_mask();
            self.push("; the active lanes are alive".to_owned(), Line::NONE, Cost::Free);
        }
    }

    fn set_live_mask(&mut self) {
        let Kills { is_tracked, initial, live, .. } = self.shared.kills;
        for mask in [initial, live].into_iter().filter(|_| is_tracked) {
            self.steps.mask(MaskOp::MOVE, mask, &[EXEC]);
        }
        if self.runs_helpers() {
            self.steps.mask(MaskOp::QUADS, EXEC, &[EXEC]);
        }
    }

    /// `SI_PS_LIVE` and `SI_LIVE_MASK`.
    pub(super) fn read_live_mask(&mut self, inst: &Inst) -> Result {
        let Kills { initial, live, .. } = self.shared.kills;
        let result = self.mask(inst, Field::Dst)?;
        let mask = if inst.is(Pseudo::SI_PS_LIVE) { initial } else { live };
        self.steps.mask(MaskOp::MOVE, result, &[mask]);
        Ok(())
    }

    pub(super) fn kill(&mut self, inst: &Inst) -> Result<Cost> {
        let code = inst.setting(Field::Imm);
        if inst.field(Field::Src1).is_some() {
            let Some(keeps) = float_condition(code) else {
                return self.invalid(format!("{code} is no condition for a kill"));
            };
            let left = self.field(inst, Field::Src0, Type::F32)?;
            let right = self.field(inst, Field::Src1, Type::F32)?;
            self.steps.machine(Op::VCmp(keeps.inverse(Type::F32), Type::F32), MASK, &[left, right]);
        } else {
            let condition = self.mask(inst, Field::Src0)?;
            let op = if code == 0 { MaskOp::AND_NOT } else { MaskOp::AND };
            self.steps.mask(op, MASK, &[EXEC, condition]);
        }
        let (live, early_exit) = (self.shared.kills.live, self.early_exit());
        if self.shared.kills.is_pixel_shader {
            self.steps.push(Action::Kill(MASK));
        }
        self.steps.mask(MaskOp::AND_NOT, live, &[live, MASK]);
        if self.runs_helpers() && inst.is(Pseudo::SI_DEMOTE_I1) {
            self.steps.mask(MaskOp::QUADS, MASK, &[live]);
            self.steps.mask(MaskOp::NOT, MASK, &[MASK]);
        }
        self.steps.mask(MaskOp::AND_NOT, EXEC, &[EXEC, MASK]);
        self.steps.replace_exec(live);
        self.steps.branch(Op::S_CBRANCH_EXECZ, early_exit);
        self.steps.restore_exec();
        Ok(Cost::LaneWise)
    }

    pub(super) fn early_exit(&mut self) -> Label {
        *self.shared.kills.early_exit.get_or_insert_with(|| self.shared.builder.label())
    }

    /// Executes the `SI_INIT_EXEC` and its relatives among a block's `insts`, ahead of the rest.
    pub(super) fn initialize_exec(&mut self, insts: &[Inst]) -> Result {
        let is_wanted = |inst: &&Inst| inst.pseudo().is_some_and(Pseudo::initializes_exec);
        for inst in insts.iter().filter(is_wanted) {
            self.step(inst, |this| {
                match inst.pseudo() {
                    Some(Pseudo::SI_INIT_EXEC) => {
                        let lanes = this.mask(inst, Field::Imm)?;
                        this.steps.mask(MaskOp::MOVE, EXEC, &[lanes]);
                    }
                    Some(Pseudo::SI_INIT_EXEC_FROM_INPUT) => this.exec_from_input(inst, insts)?,
                    _ => this.save_and_widen_exec(inst, MaskOp::MOVE, ALL_LANES)?,
                }
                this.set_live_mask();
                Ok(Cost::Plain)
            })?;
        }
        Ok(())
    }

    /// `Dst = exec`, then `exec = op(lanes)`.
    pub(super) fn save_and_widen_exec(
        &mut self,
        inst: &Inst,
        op: MaskOp,
        lanes: Operand,
    ) -> Result {
        let saved = self.mask(inst, Field::Dst)?;
        self.steps.mask(MaskOp::MOVE, saved, &[EXEC]);
        self.steps.mask(op, EXEC, &[lanes]);
        Ok(())
    }

    fn exec_from_input(&mut self, inst: &Inst, insts: &[Inst]) -> Result {
        const COUNT_BITS: u32 = 7;
        // The input is copied from its live-in register by an instruction that has not run yet.
        let input = inst.field(Field::Src0).and_then(mir::Operand::vreg);
        let defines =
            |other: &&Inst| other.defs().any(|def| input.map(Into::into) == Some(def.reg));
        let input = match insts.iter().find(defines) {
            None => self.field(inst, Field::Src0, Type::U32)?,
            Some(copy) => match copy.uses().next().filter(|_| copy.is(Common::Copy)) {
                Some(source) => self.place(source)?.first,
                None => return self.not_modelled("a lane count that is no input of the shader"),
            },
        };
        let position = constant(inst.setting(Field::Imm) as u32 & 0x7f | COUNT_BITS << 16);
        let lanes = constant(self.shared.wave.lanes());
        self.steps.scalar(Op::S_BFE_U32, RESULT, &[input, position]);
        self.steps.mask(MaskOp::FIELD, MASK, &[RESULT, ZERO]);
        self.steps.machine(Op::SCmp(Cond::Eq, Type::U32), Operand::Off, &[RESULT, lanes]);
        self.steps.mask(MaskOp::SELECT, EXEC, &[ALL_LANES, MASK]);
        Ok(())
    }
}
