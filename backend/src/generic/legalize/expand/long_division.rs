//! Division of integers of more than 64 bits, in a loop that finds one bit of the quotient a round.

use crate::generic::Opcode::{self, *};
use crate::generic::{Builder, Writer, write_each};
use wavesim_mir::{Function, Inst, IntPredicate, Ty, VReg};

fn is_long(function: &Function, inst: &Inst) -> bool {
    matches!(inst.generic(), Some(UDiv | SDiv | URem | SRem))
        && function.ty(inst.value(0)).bits() > 64
}

pub(super) fn expand(function: &mut Function) {
    if !function.insts().any(|inst| is_long(function, inst)) {
        return;
    }
    write_each(function, |writer, inst| {
        if !is_long(writer.build.function, &inst) {
            return writer.build.insts.push(inst);
        }
        let (ty, [a, b]) = (writer.build.ty(inst.value(0)), [inst.value(1), inst.value(2)]);
        let is_signed = inst.is(SDiv) || inst.is(SRem);
        let sizes = [a, b].map(|x| if is_signed { writer.build.op(Abs, ty, &[x]) } else { x });
        let [quotient, remainder] = divide(writer, sizes);
        let build = &mut writer.build;
        let (mut result, signed_like) = if inst.is(UDiv) || inst.is(SDiv) {
            (quotient, build.op(Xor, ty, &[a, b]))
        } else {
            (remainder, a)
        };
        if is_signed {
            let signs = shifted(build, AShrMod, signed_like, ty.bits() - 1);
            let flipped = build.op(Xor, ty, &[result, signs]);
            result = build.op(Sub, ty, &[flipped, signs]);
        }
        build.copy(inst.value(0), result);
    });
}

fn shifted(build: &mut Builder<'_>, opcode: Opcode, value: VReg, amount: u32) -> VReg {
    let amount = build.constant(Ty::S32, amount.into());
    build.op(opcode, build.ty(value), &[value, amount])
}

/// The dividend moves up into the remainder, and the quotient follows it in from below.
fn divide(writer: &mut Writer<'_>, [dividend, divisor]: [VReg; 2]) -> [VReg; 2] {
    let ty = writer.build.ty(dividend);
    let first = [dividend, writer.build.constant(ty, 0), writer.build.constant(Ty::S32, 0)];
    let [quotient, remainder, _] = writer.repeat(None, first, |build, [digits, rest, round]| {
        let top = shifted(build, LShrMod, digits, ty.bits() - 1);
        let [digits, doubled] = [digits, rest].map(|value| shifted(build, ShlMod, value, 1));
        let rest = build.op(Or, ty, &[doubled, top]);
        let fits = build.compare(IntPredicate::Uge, rest, divisor);
        let (less, digit) = (build.op(Sub, ty, &[rest, divisor]), build.op(ZExt, ty, &[fits]));
        let next = [
            build.op(Or, ty, &[digits, digit]),
            build.op(Select, ty, &[fits, less, rest]),
            build.with_constant(Add, round, 1),
        ];
        let rounds = build.constant(Ty::S32, ty.bits().into());
        (next, build.compare(IntPredicate::Ne, next[2], rounds))
    });
    [quotient, remainder]
}
