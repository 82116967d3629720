//! Arithmetic, aggregates, addresses and memory.

use std::ops::Range;

use super::Translator;
use crate::generic::{Opcode, Values, align_at, one};
use crate::ir::tree::{Access, Operation, Typed, Value, element_offset};
use crate::ir::types::{Leaf, Type};
use crate::ir::{Error, Problem};
use crate::{AddressSpace, InstFlags, MemOperand, Operand, Operands, Ty, VReg};

impl<'a> Translator<'a, '_, '_> {
    /// Translates an operation and gives its result.
    pub(super) fn operation(&mut self, operation: &Operation<'a>) -> Result<Values, Error> {
        let nothing = |()| Values::new();
        match operation {
            Operation::Plain { opcode, flags, predicate, operands, result } => {
                self.plain(*opcode, *flags, *predicate, operands, result)
            }
            Operation::ElementPointer { element, base, indices, flags } => {
                self.element_pointer(element, base, indices, *flags).map(one)
            }
            Operation::Shuffle(operands) => self.shuffle(operands).map(one),
            Operation::ExtractValue(aggregate, path) => {
                let leaves = self.member_leaves(&aggregate.ty, path)?;
                Ok(self.operand(aggregate)?[leaves].into())
            }
            Operation::InsertValue(aggregate, member, path) => {
                let leaves = self.member_leaves(&aggregate.ty, path)?;
                let mut values = self.operand(aggregate)?;
                values.drain(leaves.clone());
                values.insert_from_slice(leaves.start, &self.operand(member)?);
                Ok(values)
            }
            Operation::Alloca { ty, count, align, space } => {
                self.alloca(ty, count.as_ref(), align.unwrap_or(ty.align() as u32), *space).map(one)
            }
            Operation::Load(ty, pointer, access) => {
                let places = self.places(ty, pointer, *access)?.into_iter();
                Ok(places
                    .map(|(ty, pointer, memory)| self.build.load(ty, pointer, memory))
                    .collect())
            }
            Operation::Store(value, pointer, access) => {
                let values = self.operand(value)?;
                for (value, (_, pointer, memory)) in
                    values.into_iter().zip(self.places(&value.ty, pointer, *access)?)
                {
                    self.build.store(value, pointer, memory);
                }
                Ok(Values::new())
            }
            Operation::Atomic(opcode, operands, access) => self.atomic(opcode, operands, *access),
            Operation::Fence(fence) => {
                self.build.fence(*fence);
                Ok(Values::new())
            }
            Operation::Call(call) => self.call(call),
            Operation::Phi(ty, incoming) => self.phi(ty, incoming),
            Operation::Jump(label) => {
                let target = self.block(*label);
                self.jump(target);
                Ok(Values::new())
            }
            Operation::Branch(condition, labels) => {
                let (condition, targets) = (self.single(condition)?, labels.map(|l| self.block(l)));
                self.branch(condition, targets);
                Ok(Values::new())
            }
            Operation::Switch { value, default, cases } => {
                self.switch(value, *default, cases).map(nothing)
            }
            Operation::Return(value) => self.ret(value.as_ref()).map(nothing),
            Operation::Unreachable => {
                self.build.define(Opcode::Unreachable, &[], []);
                self.end_block(&[]);
                Ok(Values::new())
            }
            Operation::Annotation => Ok(Values::new()),
        }
    }

    fn alloca(
        &mut self,
        ty: &Type,
        count: Option<&Typed<'a>>,
        align: u32,
        space: AddressSpace,
    ) -> Result<VReg, Error> {
        let pointer = self.low_level(&self.outline.types.pointer(space))?;
        if let Some(count) = count.filter(|count| count.integer().is_none()) {
            let count = self.single(count)?;
            let count = self.build.resize(count, 32, Opcode::ZExt);
            let size = self.build.with_constant(Opcode::Mul, count, ty.size() as i64);
            let (opcode, address) =
                (self.opcode("G_DYN_STACKALLOC"), self.build.function.new_value(pointer));
            self.build.define(opcode, &[address], [size.into(), Operand::Imm(align.into())]);
            return Ok(address);
        }
        let size = ty.size().saturating_mul(count.and_then(Typed::integer).unwrap_or(1) as u64);
        let too_large = Problem::TooLarge("a variable", u32::MAX.into(), "bytes");
        let size = size.try_into().map_err(|_| self.at.error(too_large))?;
        Ok(self.build.stack_object(size, align, pointer))
    }

    fn plain(
        &mut self,
        opcode: Opcode,
        mut flags: InstFlags,
        predicate: Option<Operand>,
        operands: &[Typed<'a>],
        result: &Type,
    ) -> Result<Values, Error> {
        use Opcode::{Bitcast, ExtractVectorElt, FNeg, Freeze, InsertVectorElt, Select};
        let only_moves_bits = flags.is_empty()
            && matches!(
                opcode,
                Bitcast | ExtractVectorElt | InsertVectorElt | FNeg | Freeze | Select
            );
        let has_bfloats =
            result.is_bfloat() || operands.iter().any(|operand| operand.ty.is_bfloat());
        flags.set(InstFlags::BFLOAT, has_bfloats && !only_moves_bits);
        let operands = operands.iter().map(|operand| self.operand(operand));
        let operands = operands.collect::<Result<Vec<_>, _>>()?;
        let mut results = Values::new();
        // Only `select` and `freeze` take aggregates, and apply to each leaf.
        for (leaf, ty) in self.leaf_types(result)?.enumerate() {
            let sources = operands.iter().filter_map(|values| values.get(leaf).or(values.first()));
            let sources: Values = sources.copied().collect();
            results.push(match (opcode, &sources[..]) {
                (Opcode::Bitcast, &[source]) if self.build.ty(source) == ty => source,
                // In MIR, a vector of one element is that element.
                (Opcode::ExtractVectorElt, &[vector, _]) if !self.build.ty(vector).is_vector() => {
                    vector
                }
                (Opcode::InsertVectorElt, &[_, element, _]) if !ty.is_vector() => element,
                _ => {
                    let inputs =
                        predicate.into_iter().chain(sources.into_iter().map(Operand::from));
                    let value = self.build.value(opcode, ty, inputs);
                    self.build.flag(flags);
                    value
                }
            });
        }
        Ok(results)
    }

    fn element_pointer(
        &mut self,
        element: &Type,
        base: &Typed<'a>,
        indices: &[Typed<'a>],
        flags: InstFlags,
    ) -> Result<VReg, Error> {
        let (constant, scaled) = element_offset(element, indices).map_err(|p| self.at.error(p))?;
        let mut pointer = self.single(base)?;
        let mut ty = self.build.ty(pointer);
        let vectors = indices.iter().filter_map(|index| index.ty.low_level());
        if let Some(vector) = vectors.into_iter().find(|index| index.is_vector() && !ty.is_vector())
        {
            ty = ty.vector(vector.elements());
            pointer = self.build.op(Opcode::BuildVector, ty, &vec![pointer; ty.elements().into()]);
        }
        for (index, stride) in scaled {
            let index = self.single(index)?;
            let mut offset = self.build.resize(index, ty.element_bits(), Opcode::SExt);
            if flags.contains(InstFlags::NUSW)
                && self.build.ty(index).element_bits() > ty.element_bits()
            {
                self.build.flag(InstFlags::NSW);
            }
            if stride != 1 {
                offset = self.build.with_constant(Opcode::Mul, offset, stride as i64);
                if flags.contains(InstFlags::NUSW) {
                    self.build.flag(InstFlags::NSW);
                }
            }
            pointer = self.build.op(Opcode::PtrAdd, ty, &[pointer, offset]);
        }
        Ok(self.build.offset_pointer(pointer, constant))
    }

    fn shuffle(&mut self, [first, second, mask]: &[Typed<'a>; 3]) -> Result<VReg, Error> {
        let index =
            |index: &Typed<'a>| index.integer().map_or("undef".to_owned(), |n| n.to_string());
        let length = self.low_level(&mask.ty)?.elements();
        let indices = match &mask.value {
            Value::Members(indices) => indices.iter().map(index).collect(),
            Value::Splat(only) => vec![index(only); length.into()],
            Value::Zero | Value::Undefined | Value::Poison => vec![index(mask); length.into()],
            _ => return Err(self.invalid("a shuffle's mask must be constant")),
        };
        let mask = Operand::ShuffleMask(self.build.function.symbols.intern(&indices.join(", ")));
        let inputs = [self.single(first)?.into(), self.single(second)?.into(), mask];
        Ok(self.build.value(
            Opcode::ShuffleVector,
            self.low_level(&first.ty)?.vector(length),
            inputs,
        ))
    }

    /// Which of an aggregate's leaves belong to the member at `path`.
    fn member_leaves(&self, aggregate: &Type, path: &[u64]) -> Result<Range<usize>, Error> {
        let (mut ty, mut first) = (aggregate.clone(), 0_usize);
        for &index in path {
            let field = ty.member(index).filter(|_| matches!(ty, Type::Aggregate(_)));
            let field = field.ok_or_else(|| self.invalid("an index names no member"))?;
            (ty, first) = (field.ty, first.saturating_add(field.first_leaf));
        }
        Ok(first..first.saturating_add(ty.leaf_count()))
    }

    pub(super) fn space_of(&self, pointer: VReg) -> Result<AddressSpace, Error> {
        self.build.ty(pointer).address_space().ok_or_else(|| self.invalid("expected a pointer"))
    }

    /// The type, address and memory operand of each leaf of a value in memory.
    fn places(
        &mut self,
        ty: &Type,
        pointer: &Typed<'a>,
        access: Access,
    ) -> Result<Vec<(Ty, VReg, MemOperand)>, Error> {
        let pointer = self.single(pointer)?;
        let space = self.space_of(pointer)?;
        let align = access.align.unwrap_or(ty.align() as u32);
        let place = |Leaf { ty, offset, .. }| {
            let align = align_at(align, offset);
            let memory = MemOperand { flags: access.flags, bits: ty.bits(), align, space };
            (ty, self.build.offset_pointer(pointer, offset as i64), memory)
        };
        Ok(ty.leaves().map_err(|problem| self.at.error(problem))?.into_iter().map(place).collect())
    }

    fn atomic(
        &mut self,
        name: &str,
        operands: &[Typed<'a>],
        access: Access,
    ) -> Result<Values, Error> {
        let [(ty, pointer, memory)] = self.places(&operands[1].ty, &operands[0], access)?[..]
        else {
            return Err(self.invalid("expected a scalar or a vector"));
        };
        let mut inputs = Operands::from_slice(&[pointer.into()]);
        for data in &operands[1..] {
            inputs.push(self.single(data)?.into());
        }
        let opcode = self.opcode(name);
        let stored = (opcode == Opcode::AtomicCmpXchgWithSuccess.into()).then_some(Ty::S1);
        let results: Values =
            [ty].into_iter().chain(stored).map(|ty| self.build.function.new_value(ty)).collect();
        let inst = self.build.define(opcode, &results, inputs);
        inst.memory.push(memory);
        inst.flags
            .set(InstFlags::BFLOAT, operands[1].ty.is_bfloat() && !inst.is(Opcode::AtomicXchg));
        Ok(results)
    }
}
