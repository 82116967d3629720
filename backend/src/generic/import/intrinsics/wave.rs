//! The intrinsics about the wavefront that plain operations and ballots can stand for.

use wavesim_isa::WaveSize;
use wavesim_isa::gcn::Op;
use wavesim_mir::{AddressSpace, IntPredicate, Ty, VReg, encode_float};

use super::Call;
use crate::gcn::Request;
use crate::generic::{Builder, Opcode, Values, one};

/// The starts of the names of intrinsics that are only hints, to the hardware or to LLVM.
const HINTS: [&str; 13] = [
    "amdgcn.iglp.opt",
    "amdgcn.s.buffer.prefetch",
    "amdgcn.s.dcache.",
    "amdgcn.s.decperflevel",
    "amdgcn.s.incperflevel",
    "amdgcn.s.prefetch",
    "amdgcn.s.ttracedata",
    "amdgcn.sched.",
    "debugtrap",
    "fake.use",
    "invariant.end",
    "pseudoprobe",
    "var.annotation",
];

pub(super) fn is_hint(stem: &str) -> bool {
    HINTS.iter().any(|start| stem.starts_with(start))
}

/// A lane's own number in its wavefront.
fn own_lane(build: &mut Builder<'_>) -> VReg {
    let [all, none] = [-1, 0].map(|bits| build.constant(Ty::S32, bits));
    let low = build.op(Opcode::MbcntLo, Ty::S32, &[all, none]);
    build.op(Opcode::MbcntHi, Ty::S32, &[all, low])
}

/// Four bits, for the active lanes of a lane's own quad in which `holds` does.
pub(super) fn quad_votes(build: &mut Builder<'_>, holds: VReg, wave: WaveSize) -> VReg {
    let mask = Ty::scalar(wave.lanes() as u16);
    let votes = build.op(Opcode::Ballot, mask, &[holds]);
    let lane = own_lane(build);
    let quad = build.with_constant(Opcode::And, lane, !3);
    let shifted = build.op(Opcode::LShr, mask, &[votes, quad]);
    build.with_constant(Opcode::And, shifted, 0xf)
}

impl Call<'_, '_> {
    pub(super) fn wavefront(&mut self, name: &str) -> Option<Values> {
        let ty = self.result_type(0)?;
        Some(one(match name {
            "wavefrontsize" => self.build.constant(ty, self.target.wave().lanes().into()),
            "is.shared" => self.points_into(AddressSpace::LOCAL)?,
            "is.private" => self.points_into(AddressSpace::PRIVATE)?,
            "inverse.ballot" => {
                let (mask, lane) = (self.value(0)?, own_lane(self.build));
                let shifted = self.build.op(Opcode::LShr, self.build.ty(mask), &[mask, lane]);
                self.build.op(Opcode::Trunc, ty, &[shifted])
            }
            "wqm.vote" => {
                let holds = self.value(0)?;
                let own = quad_votes(self.build, holds, self.target.wave());
                self.is_set(own)
            }
            "mov.dpp8" => {
                let lane = own_lane(self.build);
                let place = self.build.with_constant(Opcode::And, lane, 7);
                let shift = self.build.with_constant(Opcode::Mul, place, 3);
                let choices = self.build.constant(Ty::S32, self.number(1)?);
                let chosen = self.build.op(Opcode::LShr, Ty::S32, &[choices, shift]);
                let mask = self.build.constant(Ty::S32, 7);
                let from = self.build.op(Opcode::BitSelect, Ty::S32, &[mask, chosen, lane]);
                return self.permuted(self.value(0)?, from);
            }
            "wave.shuffle" => return self.shuffled(self.value(0)?, self.value(1)?),
            "wave.reduce.fadd" => self.float_reduction(Opcode::FAdd, -0.0)?,
            "wave.reduce.fmin" => self.float_reduction(Opcode::FMinNum, f64::NAN)?,
            "wave.reduce.fmax" => self.float_reduction(Opcode::FMaxNum, f64::NAN)?,
            "writelane" => {
                let wanted = self.build.op(Opcode::ReadFirstLane, Ty::S32, &[self.value(1)?]);
                let last = self.target.wave().lanes() - 1;
                let wanted = self.build.with_constant(Opcode::And, wanted, last.into());
                let lane = own_lane(self.build);
                let is_chosen = self.build.compare(IntPredicate::Eq, lane, wanted);
                return self.each_word([self.value(0)?, self.value(2)?], |this, [new, old]| {
                    let new = this.build.op(Opcode::ReadFirstLane, Ty::S32, &[new]);
                    Some(this.build.op(Opcode::Select, Ty::S32, &[is_chosen, new, old]))
                });
            }
            _ => self.reduction(name.strip_prefix("wave.reduce.")?, self.value(0)?)?,
        }))
    }

    fn points_into(&mut self, space: AddressSpace) -> Option<VReg> {
        let high = *self.build.unpack(self.value(0)?, Ty::S32).get(1)?;
        let aperture = self.build.constant(Ty::S32, space.aperture()?.into());
        Some(self.build.compare(IntPredicate::Eq, high, aperture))
    }

    fn ballot(&mut self, holds: VReg) -> VReg {
        self.build.op(Opcode::Ballot, Ty::scalar(self.target.wave().lanes() as u16), &[holds])
    }

    /// `value` of the lane `from`, which RDNA 1 to 3 look for in the lane's own 32.
    fn permuted(&mut self, value: VReg, from: VReg) -> Option<Values> {
        let address = self.build.with_constant(Opcode::Shl, from, 2);
        self.each_word([value], |this, [word]| {
            this.word(Request::new(Op::DS_BPERMUTE_B32), "=v,v,v", &[address, word])
        })
    }

    fn shuffled(&mut self, value: VReg, from: VReg) -> Option<Values> {
        let lanes = self.target.wave().lanes();
        let is_rdna = self.has(Op::V_PERMLANE16_B32);
        if self.has(Op::DS_BPERMUTE_B32) && (lanes == 32 || !is_rdna) {
            return self.permuted(value, from);
        }
        let mut result = value;
        for lane in 0..lanes {
            let lane = self.build.constant(Ty::S32, lane.into());
            let is_chosen = self.build.compare(IntPredicate::Eq, from, lane);
            let theirs = self.of_lane(value, lane)?;
            result =
                self.build.op(Opcode::Select, self.result_type(0)?, &[is_chosen, theirs, result]);
        }
        Some(one(result))
    }

    fn of_lane(&mut self, value: VReg, lane: VReg) -> Option<VReg> {
        let read = |this: &mut Self, [word]: [VReg; 1]| {
            Some(this.build.op(Opcode::ReadLane, Ty::S32, &[word, lane]))
        };
        self.each_word([value], read)?.first().copied()
    }

    /// Takes in the lanes one by one, with `identity` for those that are not active.
    fn float_reduction(&mut self, opcode: Opcode, identity: f64) -> Option<VReg> {
        let (value, ty) = (self.value(0)?, self.result_type(0)?);
        let identity = self.build.constant(ty, encode_float(identity, ty.bits()) as i64);
        let all = self.build.constant(Ty::S1, 1);
        let (active, mut result) = (self.ballot(all), identity);
        for lane in 0..self.target.wave().lanes() {
            let bit = self.build.with_constant(Opcode::And, active, 1 << lane);
            let (is_active, lane) = (self.is_set(bit), self.build.constant(Ty::S32, lane.into()));
            let theirs = self.of_lane(value, lane)?;
            let term = self.build.op(Opcode::Select, ty, &[is_active, theirs, identity]);
            result = self.build.op(opcode, ty, &[result, term]);
        }
        Some(result)
    }

    /// Combines the active lanes' values one bit at a time, so that no inactive lane is needed.
    fn reduction(&mut self, name: &str, value: VReg) -> Option<VReg> {
        let ty = self.build.ty(value);
        let sign = 1 << ty.bits().checked_sub(1).filter(|&top| top < 64)?;
        // Flipping these bits before and after makes one of four reductions of each.
        let (kind, flipped) = match name {
            "umax" => (Opcode::UMax, 0),
            "umin" => (Opcode::UMax, -1),
            "max" => (Opcode::UMax, sign),
            "min" => (Opcode::UMax, !sign),
            "or" => (Opcode::Or, 0),
            "and" => (Opcode::Or, -1),
            "xor" => (Opcode::Xor, 0),
            "add" => (Opcode::Add, 0),
            "sub" => (Opcode::Sub, 0),
            _ => return None,
        };
        let value = self.build.with_constant(Opcode::Xor, value, flipped);
        let mask = Ty::scalar(self.target.wave().lanes() as u16);
        let mut result = self.build.constant(ty, 0);
        let mut is_candidate = self.build.constant(Ty::S1, 1);
        for position in (0..ty.bits().into()).rev() {
            let bit = self.build.with_constant(Opcode::And, value, 1 << position);
            let has_bit = self.is_set(bit);
            let counts = self.build.op(Opcode::And, Ty::S1, &[is_candidate, has_bit]);
            let lanes = self.ballot(counts);
            let any = self.is_set(lanes);
            if kind == Opcode::UMax {
                is_candidate = self.build.op(Opcode::Select, Ty::S1, &[any, counts, is_candidate]);
            }
            let digit = match kind {
                Opcode::UMax | Opcode::Or => any,
                _ => self.build.op(Opcode::CtPop, mask, &[lanes]),
            };
            let digit = if kind == Opcode::Xor {
                self.build.with_constant(Opcode::And, digit, 1)
            } else {
                digit
            };
            let digit = self.build.resize(digit, ty.bits(), Opcode::ZExt);
            let term = self.build.with_constant(Opcode::Shl, digit, position);
            let combine = if kind == Opcode::Sub { Opcode::Sub } else { Opcode::Add };
            result = self.build.op(combine, ty, &[result, term]);
        }
        Some(self.build.with_constant(Opcode::Xor, result, flipped))
    }
}
