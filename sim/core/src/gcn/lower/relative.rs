//! Moves whose registers M0 chooses.

use wavesim_isa::gcn::Op::*;
use wavesim_isa::gcn::{Flags, Form, Inst, Operand};

use super::{Lowering, Result, not_modelled, scalar_only, vector_only};
use crate::engine::micro::{Lanes, Move, after};
use crate::engine::slots::M0;
use crate::gcn::layout::VGPRS;
use crate::gcn::meaning::basic;
use crate::source::Register;

impl Lowering<'_> {
    /// A vector instruction while `s_set_gpr_idx_on` adds M0 to the operands in `modes`. Compilers
    /// use that only for moves.
    pub(super) fn in_index_mode(&mut self, inst: &Inst, modes: i32) -> Result<()> {
        const SOURCE: i32 = 1;
        const DESTINATION: i32 = 8;
        let indexes_source = modes & SOURCE != 0 && inst.src[0].operand.is_vector();
        let op = match (inst.op, inst.form, indexes_source, modes & DESTINATION != 0) {
            (V_MOV_B32, Form::E32 | Form::E64, true, false) => V_MOVRELS_B32,
            (V_MOV_B32, Form::E32 | Form::E64, false, true) => V_MOVRELD_B32,
            (V_MOV_B32, Form::E32 | Form::E64, true, true) => V_MOVRELSD_B32,
            (V_MOV_B32, _, false, false) => return self.valu(inst),
            (op, ..) => return not_modelled(format_args!("{op} after s_set_gpr_idx_on")),
        };
        self.indexed_move(&Inst { op, ..inst.clone() })
    }

    pub(super) fn indexed_move(&mut self, inst: &Inst) -> Result<()> {
        let row = inst.op.row();
        if !matches!(inst.form, Form::Plain | Form::E32 | Form::E64) {
            return not_modelled(format_args!("{} with DPP or SDWA", inst.op));
        }
        let dwords = row.dst.map_or(1, |ty| ty.dwords(self.wave));
        let (relative_output, relative_input) =
            (row.has(Flags::RELATIVE_DST), row.has(Flags::RELATIVE_SRC));
        let output = self.register(inst.dst, dwords)?;
        let input = match relative_input {
            true => self.register(inst.src[0].operand, dwords)?,
            false => self.input(inst.src[0].operand, dwords)?,
        };
        if row.is_vector() {
            vector_only(output)?;
            // The tuple may have elements that nothing else names.
            self.register(Operand::Vgpr(self.vgprs.min(VGPRS) - 1), 1)?;
        } else {
            scalar_only(output).and(scalar_only(input))?;
        }
        if matches!(inst.op, S_MOVRELSD_2_B32 | V_MOVRELSD_2_B32 | V_SWAPREL_B32) {
            return self.move_by_halves(input, output, inst.op == V_SWAPREL_B32);
        }
        for dword in 0..dwords {
            let (output, input) = (after(output, dword), after(input, dword));
            self.lane_move(Move::Indexed { output, input, relative_output, relative_input });
        }
        Ok(())
    }

    /// The low half of M0 is the source's index and the high half the destination's. Each takes its
    /// turn in M0.
    fn move_by_halves(
        &mut self,
        source: Register,
        destination: Register,
        swaps: bool,
    ) -> Result<()> {
        let whole = self.compute(basic::copy(), &[Register::Scalar(M0)])?;
        let mut sides = Vec::new();
        for (register, first_bit) in [(source, 0), (destination, 16)] {
            let index = scalar_only(self.field(whole, first_bit, 10, false)?)?;
            let zero = self.constant(0u32);
            let value = match register {
                Register::Scalar(_) => self.compute(basic::copy(), &[zero])?,
                Register::Vector(_) => {
                    let row = self.temporary_rows(1)?;
                    self.copy_rows(Lanes::Active, row, zero, 1);
                    Register::Vector(row)
                }
            };
            self.scalar(basic::copy(), M0, &[index]);
            self.lane_move(Move::Indexed {
                output: value,
                input: register,
                relative_output: false,
                relative_input: true,
            });
            sides.push((register, index, value));
        }
        for (to, from) in [(1, 0), (0, 1)].into_iter().take(if swaps { 2 } else { 1 }) {
            let ((output, index, _), (.., input)) = (sides[to], sides[from]);
            self.scalar(basic::copy(), M0, &[index]);
            self.lane_move(Move::Indexed {
                output,
                input,
                relative_output: true,
                relative_input: false,
            });
        }
        self.scalar(basic::copy(), M0, &[scalar_only(whole)?]);
        Ok(())
    }
}
