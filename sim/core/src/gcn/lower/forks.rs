//! The branches that themselves part a wavefront and bring it together again: GCN's forks and joins,
//! and RDNA's loops over the halves of 64 lanes.
//!
//! Each works out where to go on and with which lanes, and then jumps there. No compiler uses them.

use wavesim_isa::gcn::Op::{self, *};
use wavesim_isa::gcn::{Inst, Operand, Special, Type};

use super::control::BRANCH_DEPTH;
use super::{Lowering, Result, not_modelled, scalar_only};
use crate::engine::micro::{Control, Move, after};
use crate::engine::slots::{EXEC, M0};
use crate::gcn::builder::Draft;
use crate::gcn::meaning::{basic, scalar};
use crate::source::Register;

const LANES: Register = Register::Scalar(EXEC);

pub(in crate::gcn) fn is_fork_or_join(op: Op) -> bool {
    matches!(
        op,
        S_CBRANCH_I_FORK
            | S_CBRANCH_G_FORK
            | S_CBRANCH_JOIN
            | S_SUBVECTOR_LOOP_BEGIN
            | S_SUBVECTOR_LOOP_END
    )
}

/// Some lanes, and the address at which they go on.
type Side = [Register; 2];

impl Lowering<'_> {
    pub(super) fn fork_or_join(&mut self, inst: &Inst, draft: &Draft) -> Result<()> {
        if self.mask_dwords() != 2 {
            return not_modelled(format_args!("{} with 32 lanes", inst.op));
        }
        let next = self.constant(draft.pc);
        let target = match inst.op {
            S_CBRANCH_G_FORK => self.input(inst.src[1].operand, 2)?,
            _ => self.constant(draft.pc.wrapping_add_signed(4 * i64::from(inst.immediate))),
        };
        let address = match inst.op {
            S_CBRANCH_I_FORK | S_CBRANCH_G_FORK => self.fork(inst, target, next)?,
            S_CBRANCH_JOIN => self.join(inst, next)?,
            S_SUBVECTOR_LOOP_BEGIN => self.begin_halves(inst, target, next)?,
            _ => self.end_halves(inst, target, next)?,
        };
        self.wrote(EXEC, 2);
        self.control(Control::Jump(scalar_only(address)?));
        Ok(())
    }

    /// Runs one side, and leaves the other on the stack, unless it is empty.
    fn fork(&mut self, inst: &Inst, target: Register, next: Register) -> Result<Register> {
        let condition = self.input(inst.src[0].operand, 2)?;
        let first = self.compute(scalar::first_side(), &[condition, LANES])?;
        let staying = self.apply(S_ANDN2_B64, &[first, condition])?;
        let first_stays = self.compute(scalar::nonzero(Type::U64), &[staying])?;
        let later = self.apply(S_ANDN2_B64, &[LANES, first])?;
        let parts = self.compute(scalar::nonzero(Type::U64), &[later])?;
        let other_side = [later, self.apply(S_CSELECT_B64, &[target, next, first_stays])?];

        let depth = self.hardware_field(BRANCH_DEPTH)?;
        let frame = self.read_frame(depth)?;
        for (kept, pushed) in frame.into_iter().zip(other_side) {
            self.replace_if(parts, S_CSELECT_B64, kept, pushed)?;
        }
        self.move_frame(depth, frame, true)?;
        let depth = self.compute(basic::add(), &[depth, parts])?;
        self.set_register(BRANCH_DEPTH, depth)?;
        self.scalar(basic::copy_64(), EXEC, &[scalar_only(first)?]);
        self.apply(S_CSELECT_B64, &[next, target, first_stays])
    }

    /// Runs the side that waits, if the stack is deeper than the source says that it was.
    fn join(&mut self, inst: &Inst, next: Register) -> Result<Register> {
        let before = self.input(inst.src[0].operand, 1)?;
        let depth = self.hardware_field(BRANCH_DEPTH)?;
        let waits = self.compute(scalar::unequal(Type::U32), &[depth, before])?;
        let depth = self.apply(S_SUB_U32, &[depth, waits])?;
        self.set_register(BRANCH_DEPTH, depth)?;
        let [lanes, address] = self.read_frame(depth)?;
        self.replace_if(waits, S_CSELECT_B64, LANES, lanes)?;
        self.apply(S_CSELECT_B64, &[address, next, waits])
    }

    /// Puts the high half of the lanes aside, unless the low half is empty.
    fn begin_halves(&mut self, inst: &Inst, end: Register, next: Register) -> Result<Register> {
        let (aside, [low, high]) = self.halves(inst)?;
        let has_any = self.compute(scalar::nonzero(Type::U64), &[LANES])?;
        let has_low = self.compute(scalar::nonzero(Type::U32), &[low])?;
        let waiting = self.apply(S_CSELECT_B32, &[high, low, has_low])?;
        self.replace_if(has_any, S_CSELECT_B32, aside, waiting)?;
        let none = self.constant(0u32);
        self.replace_if(has_low, S_CSELECT_B32, high, none)?;
        self.apply(S_CSELECT_B64, &[next, end, has_any])
    }

    /// After the low half, goes back with the high one. After that, brings the low one back.
    fn end_halves(&mut self, inst: &Inst, start: Register, next: Register) -> Result<Register> {
        let (aside, [low, high]) = self.halves(inst)?;
        let none = self.constant(0u32);
        let was_high = self.compute(scalar::nonzero(Type::U32), &[high])?;
        let waiting = self.apply(S_CSELECT_B32, &[none, aside, was_high])?;
        let repeats = self.compute(scalar::nonzero(Type::U32), &[waiting])?;
        self.replace_if(was_high, S_CSELECT_B32, low, aside)?;
        for (register, value) in [(high, aside), (aside, low), (low, none)] {
            self.replace_if(repeats, S_CSELECT_B32, register, value)?;
        }
        self.apply(S_CSELECT_B64, &[start, next, repeats])
    }

    /// The register that keeps one half of the lanes, and the halves of EXEC.
    fn halves(&mut self, inst: &Inst) -> Result<(Register, [Register; 2])> {
        let high = self.register(Operand::Special(Special::ExecHi), 1)?;
        Ok((self.register(inst.dst, 1)?, [LANES, high]))
    }

    fn apply(&mut self, op: Op, inputs: &[Register]) -> Result<Register> {
        self.compute(self.meaning_of(op)?, inputs)
    }

    fn replace_if(
        &mut self,
        flag: Register,
        select: Op,
        register: Register,
        value: Register,
    ) -> Result<()> {
        let inputs = [scalar_only(value)?, scalar_only(register)?, scalar_only(flag)?];
        self.scalar(self.meaning_of(select)?, inputs[1], &inputs);
        Ok(())
    }

    fn read_frame(&mut self, depth: Register) -> Result<Side> {
        let zero = self.constant(0u64);
        let frame =
            [self.compute(basic::copy_64(), &[zero])?, self.compute(basic::copy_64(), &[zero])?];
        self.move_frame(depth, frame, false)?;
        Ok(frame)
    }

    /// The stack is in the first SGPRs, with four for each frame.
    fn move_frame(&mut self, depth: Register, frame: Side, writes: bool) -> Result<()> {
        let m0 = scalar_only(self.compute(basic::copy(), &[Register::Scalar(M0)])?)?;
        let shift = self.constant_slot(2);
        self.scalar(basic::shift_left(), M0, &[scalar_only(depth)?, shift]);
        for dword in 0..4 {
            let stack = self.register(Operand::Sgpr(dword), 1)?;
            let copy = after(frame[dword as usize / 2], dword % 2);
            let [output, input] = if writes { [stack, copy] } else { [copy, stack] };
            self.lane_move(Move::Indexed {
                output,
                input,
                relative_output: writes,
                relative_input: !writes,
            });
        }
        self.scalar(basic::copy(), M0, &[m0]);
        Ok(())
    }
}
