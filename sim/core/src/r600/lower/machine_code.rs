//! Lowers machine code: decodes a kernel's words and checks its clauses against the chip's rules.

use thiserror::Error;
use wavesim_isa::Target;
use wavesim_isa::r600::{
    self as isa, AluClause, AluExtension, CfInst, CfOp, CfOperands, DecodeError, FetchClause,
    Object, ObjectError, ResourceIndex,
};

use super::alu::forwarded_to;
use super::{Defect, Lowering, illegal, not_modelled};
use crate::program::Program;
use crate::r600::code::{Fate, Flow, Guard, Issue, Steering};
use crate::source::{Level, Provenance};

/// Why a kernel could not be made into a program.
#[derive(Debug, Error)]
pub enum LoadError {
    /// The object's symbols cannot be resolved.
    #[error(transparent)]
    Object(#[from] ObjectError),
    /// The words hold an instruction that the chip lacks, or are too many.
    #[error(transparent)]
    Decode(DecodeError),
    /// The object has no kernel of this index.
    #[error("the object has no kernel number {0}")]
    NoSuchKernel(usize),
}

/// The program of the `index`th kernel of an object, for a target that has its instruction set.
///
/// Code that no chip could run still loads, and faults when it is run.
pub fn load(object: &Object, index: usize, target: &Target) -> Result<Program, LoadError> {
    let chip = target.chip();
    let chip = chip.r600().ok_or_else(|| ObjectError::WrongFamily(chip.name.clone()))?;
    let image = object.link()?;
    let found = object.kernels.get(index).zip(image.kernels.get(index));
    let (kernel, words) = found.ok_or(LoadError::NoSuchKernel(index))?;

    let mut lowering = Lowering::new(target, chip, kernel.stage);
    lowering.code.config = Some(kernel.config);
    lowering.code.local_bytes = kernel.config.lds_dwords.saturating_mul(4);
    match isa::Code::decode(words, chip.generation) {
        Ok(code) => {
            lowering.cf_program(&code);
            lowering.forbid_running_on();
        }
        Err(error @ (DecodeError::UnknownOpcode(..) | DecodeError::TooLong)) => {
            return Err(LoadError::Decode(error));
        }
        Err(error) => {
            lowering.begin(Issue::Pseudo, false, [source(0, "", kernel.name.clone())]);
            lowering.reject(illegal(error));
        }
    }
    lowering.code.constant_data = image.bytes;
    Ok(lowering.finish(&kernel.name, Level::Wave))
}

fn source(address: u32, mnemonic: &str, text: String) -> Provenance {
    Provenance {
        text,
        mnemonic: mnemonic.to_owned(),
        address: Some(address),
        ..Provenance::default()
    }
}

fn extension_before(cf: &[CfInst], address: usize) -> Option<&AluExtension> {
    match &cf.get(address.checked_sub(1)?)?.operands {
        CfOperands::AluExtended(extension) => Some(extension),
        _ => None,
    }
}

/// The lanes for which an instruction's clause, export or write runs.
fn guard(inst: &CfInst) -> Guard {
    let runs_clause = matches!(inst.operands, CfOperands::Alu(_) | CfOperands::Fetch(_));
    if inst.valid_pixel_mode || inst.op == CfOp::AluValidPixelMode {
        Guard::Valid
    } else if inst.whole_quad_mode && runs_clause {
        Guard::WholeQuad
    } else {
        Guard::Active
    }
}

impl Lowering {
    /// Unlike MIR, machine code must say where it ends.
    fn forbid_running_on(&mut self) {
        let only_line = self.sources.is_empty().then(Provenance::default);
        self.begin(Issue::Pseudo, false, only_line);
        // Padding follows the end of most programs, so this is a fault only where it is reached.
        let defect =
            illegal("the CF program runs past its last instruction, with no end of program");
        self.control(defect);
    }

    /// The label of each CF instruction is its address.
    fn cf_program(&mut self, code: &isa::Code) {
        let (cf, generation) = (&code.cf, self.code.chip.generation);
        for (address, inst) in cf.iter().enumerate() {
            self.labels.push(Some(self.next_step()));
            if code.is_gap(address) {
                // The labels of a gap's words lead to one fault, at the last of them.
                if !code.is_gap(address + 1) {
                    self.begin(
                        Issue::Pseudo,
                        false,
                        [source(address as u32, "", "; no CF instruction".into())],
                    );
                    self.control(illegal("control reaches the words of a clause"));
                }
                continue;
            }
            let is_output = matches!(
                inst.operands,
                CfOperands::Export(_) | CfOperands::Memory(_) | CfOperands::Rat(_)
            );
            self.begin(
                Issue::Cf(inst.op),
                is_output,
                [source(address as u32, inst.mnemonic(), inst.text(generation))],
            );
            self.scope.guard = guard(inst);
            match &inst.operands {
                CfOperands::Flow(flow) => self.attempt(|this| this.flow(inst, flow, cf)),
                CfOperands::Fetch(clause) => self.fetch_clause(inst, clause),
                CfOperands::Alu(clause) => {
                    self.alu_clause(inst, clause, extension_before(cf, address));
                }
                CfOperands::AluExtended(extension) => {
                    self.attempt(|_| check_extension(extension, cf.get(address + 1)));
                }
                _ => self.attempt(|this| this.output(inst)),
            }
            self.ending.ends_program = inst.ends_program();
        }
    }

    fn flow(&mut self, inst: &CfInst, flow: &isa::Flow, cf: &[CfInst]) -> Result<(), Defect> {
        use CfOp::*;
        let jumps = match inst.op {
            // No fetch subroutine can be bound, and every write is acknowledged at once.
            Nop | CfEnd | CallFs | WaitAck | LdsDealloc => return Ok(()),
            Push | Pop | Return | Kill => false,
            Jump | Else | Call | LoopBreak | LoopContinue | LoopEnd => true,
            LoopStart | LoopStartDx10 | LoopStartNoAl => true,
            op => return Err(not_modelled(op.name())),
        };
        let target = flow.target;
        if jumps && target.index() > cf.len() {
            return Err(illegal(format!("the target {target} lies outside the CF program")));
        }
        if jumps && extension_before(cf, target.index()).is_some() {
            return Err(illegal(format!(
                "the target {target} skips the ALU_EXTENDED of its clause"
            )));
        }
        self.ending.label = jumps.then_some(target.0);
        self.ending.steering = Some(Steering::Flow(Flow {
            cond: flow.cond,
            cf_const: flow.cf_const,
            call_count: flow.count,
            valid_pixel_mode: inst.valid_pixel_mode,
            whole_quad_mode: inst.whole_quad_mode,
            ..Flow::new(inst.op, flow.pop_count)
        }));
        Ok(())
    }

    fn fetch_clause(&mut self, head: &CfInst, clause: &FetchClause) {
        let violation = clause.check(&self.code.chip).err();
        let addresses = (clause.address.unwrap_or_default().0..).step_by(2);
        for (position, (inst, address)) in clause.insts.iter().zip(addresses).enumerate() {
            self.begin(
                Issue::Fetch,
                true,
                [source(address, inst.op.name(), inst.text(self.code.chip.generation))],
            );
            self.scope.guard = if inst.whole_quad { Guard::WholeQuad } else { guard(head) };
            self.attempt(|this| match violation.filter(|broken| broken.position == position) {
                Some(violation) => Err(illegal(violation)),
                None => this.fetch(inst),
            });
        }
    }

    fn alu_clause(&mut self, head: &CfInst, clause: &AluClause, extension: Option<&AluExtension>) {
        let (op, head_op) = (head.op, self.op);
        if matches!(
            op,
            CfOp::AluPushBefore | CfOp::AluElseAfter | CfOp::AluBreak | CfOp::AluContinue
        ) {
            self.ending.steering =
                Some(Steering::OpenClause { op, whole_quad_mode: head.whole_quad_mode });
        }
        let [third, fourth] = extension.map(|extension| extension.kcache).unwrap_or_default();
        self.clause.clear();
        self.clause.kcache = [clause.kcache[0], clause.kcache[1], third, fourth];
        self.clause.guard = guard(head);
        self.clause.fate = Some(match op {
            CfOp::AluBreak => Fate::Break,
            CfOp::AluContinue => Fate::Continue,
            _ => Fate::Wait,
        });
        let checked = clause.check(self.code.chip.generation);
        if let Some(dispute) = checked.as_ref().ok().and_then(|legal| legal.disputed) {
            self.reject(Defect::Disputed(dispute.to_string()));
        }

        let mut address = clause.address.unwrap_or_default().0;
        for (position, group) in clause.groups.iter().enumerate() {
            let lines = (address..)
                .zip(group.texts(self.code.chip.generation))
                .zip(&group.insts)
                .map(|((at, text), inst)| source(at, inst.op.name(), text));
            self.begin(Issue::Group, true, lines);
            address += group.size() as u32;
            let forwarded = forwarded_to(clause.groups.get(position + 1));
            self.attempt(|this| match &checked {
                Ok(legal) => this.group(group, &legal.groups[position], forwarded),
                Err(violation) if violation.position == position => Err(illegal(violation)),
                Err(_) => Ok(()),
            });
        }
        self.close_clause(op, head_op);
    }
}

fn check_extension(extension: &AluExtension, next: Option<&CfInst>) -> Result<(), Defect> {
    if !next.is_some_and(|next| matches!(next.operands, CfOperands::Alu(_))) {
        return Err(illegal("ALU_EXTENDED is not followed by an ALU clause"));
    }
    if extension.bank_index != [ResourceIndex::None; 4] {
        return Err(not_modelled("an indexed kcache bank"));
    }
    Ok(())
}
