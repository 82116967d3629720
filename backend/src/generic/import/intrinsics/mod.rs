//! Replaces the targets' intrinsics, and the opcodes that stand for two, by plain operations.

mod arithmetic;
mod buffers;
mod fat_pointers;
mod graphics;
mod instructions;
mod matrices;
mod packed;
mod quads;
mod wave;

use cranelift_entity::SecondaryMap;
use wavesim_isa::image::Operation;
use wavesim_isa::{Family, Target};

use super::launch::Segment;
use crate::generic::edit::replace_each;
use crate::generic::{Builder, Opcode, Values, one, verify};
use crate::generic::{TEXTURE_OPERATIONS, constants, intrinsic_stem};
use crate::{Bug, CompileError, Context};
use wavesim_mir::generic::{Fence, Scope};
use wavesim_mir::{FloatPredicate, Function, Inst, IntPredicate, Operand, Ty, VReg};

/// GCN's numbers for the targets of exports.
const DEPTH_TARGET: i64 = 8;
const FIRST_POSITION_TARGET: i64 = 12;
const FIRST_PARAMETER_TARGET: i64 = 32;
/// R600's ARRAY_BASE for the depth and for the first position.
const R600_DEPTH_BASE: i64 = 61;
const R600_FIRST_POSITION_BASE: i64 = 60;
/// LLVM's number for the integer predicate `eq`.
const FIRST_INT_PREDICATE: i64 = 32;

pub(super) fn raise(function: &mut Function, context: &Context<'_>) -> Result<(), CompileError> {
    let family = context.target.family();
    if !context.options.injects(Bug::MissingWholeQuadMode) {
        quads::keep_helpers(function, context.target);
    }
    let constants = constants(function);
    replace_each(function, |build, inst| {
        if family == Family::Gcn && fat_pointers::involves(build, inst) {
            let mut call = Call { build, inst, constants: &constants, target: context.target };
            return call.fat_pointer().map(Some).ok_or_else(|| {
                let what = format!("`{}` on a buffer pointer", build.function.show(inst.opcode));
                CompileError::not_modelled(inst.line, what)
            });
        }
        let [Operand::Intrinsic(name), ..] = *inst.inputs() else {
            return Ok(divide_twice(build, inst));
        };
        let name = build.function[name].to_owned();
        let stem = intrinsic_stem(&name).unwrap_or_default();
        if Segment::named(stem).is_some() {
            return Ok(None);
        }
        if wave::is_hint(stem) && inst.results().is_empty() {
            return Ok(Some(Values::new()));
        }
        let first_new = build.insts.len();
        let mut call = Call { build, inst, constants: &constants, target: context.target };
        let values = match stem.split_once('.') {
            _ if let Some((operation, shape)) = Operation::of_intrinsic(stem) => {
                call.image(operation, shape)
            }
            Some(("amdgcn", name)) if family == Family::Gcn => {
                call.instruction(name).or_else(|| call.amdgcn(name))
            }
            Some(("amdgcn", name)) => call.amdgcn(name),
            Some(("r600", name)) => call.r600(name),
            _ => call.portable(stem).map(one),
        };
        build.insts[first_new..].iter().try_for_each(|inst| verify(build.function, inst))?;
        values
            .map(Some)
            .ok_or_else(|| CompileError::not_modelled(inst.line, format!("the intrinsic `{name}`")))
    })
}

/// The results of `G_UDIVREM` or `G_SDIVREM`. Folding later shares the work of the two.
fn divide_twice(build: &mut Builder<'_>, inst: &Inst) -> Option<Values> {
    let opcodes = match inst.generic()? {
        Opcode::UDivRem => [Opcode::UDiv, Opcode::URem],
        Opcode::SDivRem => [Opcode::SDiv, Opcode::SRem],
        _ => return None,
    };
    let (ty, sources) = (build.ty(inst.value(0)), [inst.value(2), inst.value(3)]);
    Some(opcodes.map(|opcode| build.op(opcode, ty, &sources)).into())
}

/// A call of an intrinsic. Its methods give `None` for one that is unknown or malformed.
struct Call<'a, 'f> {
    build: &'a mut Builder<'f>,
    inst: &'a Inst,
    target: &'a Target,
    constants: &'a SecondaryMap<VReg, Option<i64>>,
}

impl Call<'_, '_> {
    fn value(&self, index: usize) -> Option<VReg> {
        self.inst.inputs().get(index + 1)?.vreg()
    }

    fn number(&self, index: usize) -> Option<i64> {
        self.inst.inputs().get(index + 1)?.imm().or_else(|| self.constants[self.value(index)?])
    }

    fn result_type(&self, index: usize) -> Option<Ty> {
        Some(self.build.ty(self.inst.values().nth(index)?))
    }

    /// The operation that takes the same operands.
    fn same(&mut self, opcode: Opcode) -> Option<VReg> {
        let sources: Values = self.inst.sources().collect();
        Some(self.build.op(opcode, self.result_type(0)?, &sources))
    }

    fn effect(&mut self, opcode: Opcode, inputs: &[Operand]) -> Option<Values> {
        self.build.define(opcode, &[], inputs.iter().copied());
        Some(Values::new())
    }

    /// An intrinsic like `workitem.id.x`, which `opcode_of` knows without its last part.
    fn along_axis(&mut self, name: &str, opcode_of: fn(&str) -> Option<Opcode>) -> Option<VReg> {
        let (quantity, axis) = name.rsplit_once('.')?;
        let axis = ["x", "y", "z"].iter().position(|&letter| letter == axis)?;
        Some(self.build.along(opcode_of(quantity)?, axis as u32))
    }

    /// An intrinsic of no target that has no generic operation.
    fn portable(&mut self, name: &str) -> Option<VReg> {
        let ty = self.result_type(0)?;
        match name {
            "ushl.sat" => self.saturating_shift(Opcode::LShr),
            "sshl.sat" => self.saturating_shift(Opcode::AShr),
            "powi" => self.whole_power(),
            "readcyclecounter" => self.clock(false),
            "readsteadycounter" => self.clock(true),
            // To nearest, as nothing that could change the mode is compiled.
            "get.rounding" => Some(self.build.constant(ty, 1)),
            // LangRef's answer where there is no frame to tell of.
            "returnaddress" | "frameaddress" => Some(self.build.constant(ty, 0)),
            _ => self.rounded_integer(name),
        }
    }

    fn rounded_integer(&mut self, name: &str) -> Option<VReg> {
        let rounding = match name {
            "lround" | "llround" => Opcode::FRound,
            "lrint" | "llrint" => Opcode::FRint,
            _ => return None,
        };
        let source = self.value(0)?;
        let whole = self.build.op(rounding, self.build.ty(source), &[source]);
        Some(self.build.op(Opcode::FpToSi, self.result_type(0)?, &[whole]))
    }

    fn r600(&mut self, name: &str) -> Option<Values> {
        let value = match name {
            "group.barrier" => return self.effect(Opcode::Barrier, &[]),
            "kill" => {
                let (less, zero) = (FloatPredicate::Olt, self.build.constant(Ty::S32, 0));
                let inputs = [Operand::FloatPredicate(less), self.value(0)?.into(), zero.into()];
                let negative = self.build.value(Opcode::FCmp, Ty::S1, inputs);
                return self.effect(Opcode::Kill, &[negative.into()]);
            }
            "store.swizzle" => {
                let target = match (self.number(2)?, self.number(1)?) {
                    (0, base @ 0..8) => base,
                    (0, R600_DEPTH_BASE) => DEPTH_TARGET,
                    (1, base @ 60..64) => FIRST_POSITION_TARGET + base - R600_FIRST_POSITION_BASE,
                    (2, base @ 0..32) => FIRST_PARAMETER_TARGET + base,
                    _ => return None,
                };
                let channels = self.build.unpack(self.value(0)?, Ty::S32);
                return self.export(target, 0b1111, &channels);
            }
            _ if TEXTURE_OPERATIONS.contains(&name) => self.texture(name)?,
            "dot4" => self.dot_product()?,
            "recipsqrt.ieee" => self.same(Opcode::Rsq)?,
            "recipsqrt.clamped" => self.clamped_rsq()?,
            _ => self.along_axis(name, |quantity| match quantity {
                "read.tidig" => Some(Opcode::LocalId),
                "read.tgid" => Some(Opcode::GroupId),
                "read.local.size" => Some(Opcode::GroupSize),
                "read.global.size" => Some(Opcode::GridSize),
                "read.ngroups" => Some(Opcode::GroupCount),
                _ => None,
            })?,
        };
        Some(one(value))
    }

    fn export(&mut self, target: i64, mask: i64, channels: &[VReg]) -> Option<Values> {
        let channels = channels.iter().map(|&channel| channel.into());
        let inputs: Vec<_> = [target, mask].map(Operand::Imm).into_iter().chain(channels).collect();
        self.effect(Opcode::Export, &inputs)
    }

    fn amdgcn(&mut self, name: &str) -> Option<Values> {
        match name {
            "s.barrier" | "s.barrier.wait" => self.effect(Opcode::Barrier, &[]),
            _ if name == "wave.barrier" || name.starts_with("s.wait") => {
                self.build.fence(Fence::full(Scope::WorkGroup));
                Some(Values::new())
            }
            _ if name.starts_with("buffer.wbinvl1") => {
                self.build.fence(Fence { acquires: true, releases: false, scope: Scope::Agent });
                Some(Values::new())
            }
            "s.barrier.signal" | "s.sleep" | "s.nop" | "s.setprio" | "end.cf" | "unreachable" => {
                Some(Values::new())
            }
            // Where no derivative is taken, a demoted lane does no more than a killed one.
            "kill" | "wqm.demote" => {
                let dies = self.build.with_constant(Opcode::Xor, self.value(0)?, -1);
                self.effect(Opcode::Kill, &[dies.into()])
            }
            "exp" => {
                let channels = (2..6).map(|index| self.value(index)).collect::<Option<Values>>()?;
                self.export(self.number(0)?, self.number(1)?, &channels)
            }
            "exp.compr" => {
                let pairs = [self.value(2)?, self.value(3)?];
                let halves = pairs.map(|pair| self.build.unpack(pair, Ty::S16)).concat();
                let widened =
                    halves.iter().map(|&half| self.build.op(Opcode::FpExt, Ty::S32, &[half]));
                let channels: Values = widened.collect();
                self.export(self.number(0)?, self.number(1)?, &channels)
            }
            _ if name.starts_with("interp.") => self.interpolation(name).map(one),
            "if" | "else" => self.enter_branch(name == "if"),
            _ => {
                let value = self
                    .arithmetic(name)
                    .or_else(|| self.lanes(name))
                    .or_else(|| self.atomic(name));
                value.map(one).or_else(|| self.wavefront(name))
            }
        }
    }

    /// `if` or `else`. As in the other intrinsics of structured control flow, a mask has only
    /// the bit of the work-item itself, which is what they mean to a wavefront of one lane.
    fn enter_branch(&mut self, is_if: bool) -> Option<Values> {
        let enters = if is_if { self.value(0)? } else { self.is_set(self.value(0)?) };
        let waits = self.build.with_constant(Opcode::Xor, enters, -1);
        Some([enters, self.build.op(Opcode::ZExt, self.result_type(1)?, &[waits])].into())
    }

    fn is_set(&mut self, mask: VReg) -> VReg {
        let zero = self.build.constant(self.build.ty(mask), 0);
        self.build.compare(IntPredicate::Ne, mask, zero)
    }

    fn lanes(&mut self, name: &str) -> Option<VReg> {
        let ty = self.result_type(0)?;
        Some(match name {
            "if.break" => {
                let leaves = self.build.op(Opcode::ZExt, ty, &[self.value(0)?]);
                self.build.op(Opcode::Or, ty, &[leaves, self.value(1)?])
            }
            "loop" => self.is_set(self.value(0)?),
            "addrspacecast.nonnull" => self.same(Opcode::AddrSpaceCast)?,
            "wqm" | "softwqm" => self.value(0)?,
            "ps.live" | "live.mask" => self.build.constant(ty, 1),
            "mbcnt.lo" => self.same(Opcode::MbcntLo)?,
            "mbcnt.hi" => self.same(Opcode::MbcntHi)?,
            "ballot" => self.same(Opcode::Ballot)?,
            "icmp" | "fcmp" => {
                let number = self.number(2)?;
                let (opcode, predicate) = if name == "icmp" {
                    let index = usize::try_from(number.checked_sub(FIRST_INT_PREDICATE)?).ok()?;
                    (Opcode::ICmp, Operand::IntPredicate(*IntPredicate::ALL.get(index)?))
                } else {
                    (
                        Opcode::FCmp,
                        Operand::FloatPredicate(*FloatPredicate::ALL.get(number as usize)?),
                    )
                };
                let inputs = [predicate, self.value(0)?.into(), self.value(1)?.into()];
                let holds = self.build.value(opcode, Ty::S1, inputs);
                self.build.op(Opcode::Ballot, ty, &[holds])
            }
            "readfirstlane" | "readlane" => {
                let lane = self.value(1);
                let words =
                    self.build.unpack(self.value(0)?, Ty::S32).into_iter().map(|word| match lane {
                        Some(lane) => self.build.op(Opcode::ReadLane, Ty::S32, &[word, lane]),
                        None => self.build.op(Opcode::ReadFirstLane, Ty::S32, &[word]),
                    });
                let words: Values = words.collect();
                self.build.pack(&words, ty)
            }
            _ => self.along_axis(name, |quantity| match quantity {
                "workitem.id" => Some(Opcode::LocalId),
                "workgroup.id" => Some(Opcode::GroupId),
                _ => None,
            })?,
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_stem_loses_its_types_and_keeps_its_name() {
        assert_eq!(intrinsic_stem("llvm.scmp.i8.i24"), Some("scmp"));
        assert_eq!(intrinsic_stem("llvm.amdgcn.mul.i24.i32"), Some("amdgcn.mul.i24"));
    }
}
