//! Prints expressions and conditions. Shift amounts, divisors and indices are masked, so that no
//! operand can make one undefined.

use super::{Printer, Value, compute, emit};
use crate::case::ssa::Definition;
use crate::case::{BinaryOp, Condition, Expression, FloatOp, Operand, UnaryOp, Width};

/// Keeps the operands of a float operation small enough for the result to be exact.
const FLOAT_OPERAND_MASK: u32 = 0x7ff;

impl Printer<'_> {
    pub(super) fn expression(&mut self, expression: Expression, result: Value) {
        match expression {
            Expression::Copy(_) => {}
            Expression::Unary(op, operand) => self.unary(op, operand, result),
            Expression::Binary(op, width, operands) => self.binary(op, width, operands, result),
            Expression::Float(op, operands) => self.float(op, operands, result),
            Expression::Select(condition, arms) => {
                let condition = self.condition(condition);
                let [yes, no] = arms.map(|arm| self.operand(arm));
                emit!(self, "{result} = select i1 {condition}, i32 {yes}, i32 {no}");
            }
            Expression::Load(array, index) => self.load(array, index, result),
        }
    }

    pub(super) fn condition(&mut self, condition: Condition) -> Value {
        if let Condition::Flag(flag) = condition {
            return self.read(self.state.get(flag));
        }
        let result = self.fresh_value();
        self.condition_into(condition, result);
        result
    }

    pub(super) fn condition_into(&mut self, condition: Condition, result: Value) {
        match condition {
            Condition::Flag(_) => {}
            Condition::Compare(predicate, operands) => {
                let [left, right] = operands.map(|operand| self.operand(operand));
                emit!(self, "{result} = icmp {} i32 {left}, {right}", predicate.name());
            }
            Condition::AnyBit(operand, mask) => {
                let bits = self.masked(operand, mask);
                emit!(self, "{result} = icmp ne i32 {bits}, 0");
            }
            Condition::Logic(op, flags) => {
                let [left, right] = flags.map(|flag| self.read(self.state.get(flag)));
                emit!(self, "{result} = {} i1 {left}, {right}", op.name());
            }
        }
    }

    /// `operand & mask`, which costs no instruction if the operand is a constant.
    pub(super) fn masked(&mut self, operand: Operand, mask: u32) -> Value {
        if let Definition::Operand(Operand::Constant(value)) = self.state.resolve(operand) {
            return self.operand(Operand::Constant(value & mask));
        }
        let value = self.operand(operand);
        compute!(self, "and i32 {value}, {}", mask.cast_signed())
    }

    fn unary(&mut self, op: UnaryOp, operand: Operand, result: Value) {
        let (name, value) = (op.name(), self.operand(operand));
        let (parameter, argument) = match op {
            UnaryOp::LeadingZeros | UnaryOp::TrailingZeros | UnaryOp::Abs => (", i1", ", i1 false"),
            UnaryOp::Popcount | UnaryOp::ByteSwap | UnaryOp::BitReverse => ("", ""),
        };
        self.declare(format!("declare i32 @llvm.{name}.i32(i32{parameter})"));
        emit!(self, "{result} = call i32 @llvm.{name}.i32(i32 {value}{argument})");
    }

    fn binary(&mut self, op: BinaryOp, width: Width, [left, right]: [Operand; 2], result: Value) {
        use BinaryOp::*;
        let (name, bits) = (op.name(), width as u32);
        let mut left = self.operand(left);
        let mut right = match op {
            Shl | LShr | AShr => self.masked(right, bits - 1),
            UDiv | URem | SDiv | SRem => {
                let positive = self.masked(right, u32::MAX >> (33 - bits.min(32)));
                compute!(self, "or i32 {positive}, 1")
            }
            _ => self.operand(right),
        };
        if width == Width::I64 {
            left = compute!(self, "sext i32 {left} to i64");
            right = compute!(self, "zext i32 {right} to i64");
        } else if width != Width::I32 {
            left = compute!(self, "trunc i32 {left} to i{bits}");
            right = compute!(self, "trunc i32 {right} to i{bits}");
        }

        let operation = if matches!(op, UMin | UMax | SMin | SMax) {
            self.declare(format!("declare i{bits} @llvm.{name}.i{bits}(i{bits}, i{bits})"));
            format!("call i{bits} @llvm.{name}.i{bits}(i{bits} {left}, i{bits} {right})")
        } else {
            format!("{name} i{bits} {left}, {right}")
        };
        match width {
            Width::I32 => emit!(self, "{result} = {operation}"),
            Width::I64 => {
                let wide = compute!(self, "{operation}");
                let middle = compute!(self, "lshr i64 {wide}, 16");
                emit!(self, "{result} = trunc i64 {middle} to i32");
            }
            Width::I8 | Width::I16 => {
                let narrow = compute!(self, "{operation}");
                let signed = matches!(op, Sub | AShr | SDiv | SRem | SMin | SMax);
                let extend = if signed { "sext" } else { "zext" };
                emit!(self, "{result} = {extend} i{bits} {narrow} to i32");
            }
        }
    }

    fn float(&mut self, op: FloatOp, operands: [Operand; 2], result: Value) {
        let [left, right] = operands.map(|operand| {
            let small = self.masked(operand, FLOAT_OPERAND_MASK);
            compute!(self, "uitofp i32 {small} to float")
        });
        let exact = compute!(self, "{} float {left}, {right}", op.name());
        emit!(self, "{result} = fptosi float {exact} to i32");
    }
}
