//! Cuts loads and stores into the aligned pieces that a chip can access, and writes each address
//! as a base and a 32-bit offset.
//!
//! A 64-bit pointer is its own base. A 32-bit pointer, as the `r600` triple has, is an offset;
//! on GCN, from the argument or variable that it was derived from.

use cranelift_entity::SecondaryMap;

use super::neighbours::{self, Displaced};
use crate::CompileError;
use crate::generic::capabilities::{Capabilities, Features};

use crate::generic::edit::replace_each;
use crate::generic::origin::{Origin, Root, Roots, roots};
use crate::generic::{Builder, Opcode, Values, align_at, one};
use wavesim_mir::{
    self as mir, AddressSpace, Function, Inst, IntPredicate, MemOperand, Module, Operand, Ty, VReg,
};

pub(in crate::generic) fn lower_memory(
    function: &mut Function,
    module: &Module,
    chip: Capabilities<'_>,
) -> Result<(), CompileError> {
    super::loops::expand(function);
    let displaced = neighbours::share_addresses(function, chip);
    super::indices::mark(function);
    let roots = roots(function);

    let has_tables = function.insts().any(|inst| {
        inst.is(Opcode::GlobalValue)
            && function.ty(inst.value(0)).address_space() == Some(AddressSpace::CONSTANT)
    });
    let mut lowering =
        Lowering { chip, roots, displaced, has_tables, offsets: SecondaryMap::new() };
    replace_each(function, |build, inst| lowering.instruction(build, inst))?;
    super::variables::lower(function, module, chip)
}

/// The largest power of two, up to `most`, that fits in `remaining` bytes and that an access at
/// `position` is aligned for. Nothing needs more than a word's alignment.
pub(in crate::generic) fn piece_size(remaining: u32, position: u32, most: u32) -> u32 {
    let aligned = if position.is_multiple_of(4) { most } else { 1 << position.trailing_zeros() };
    aligned.min(1 << remaining.ilog2())
}

/// Adds the next zero-extended piece to the words of a value, `offset` bytes from its start.
pub(super) fn deposit(build: &mut Builder<'_>, words: &mut Values, offset: u32, piece: VReg) {
    match words.get_mut(offset as usize / 4) {
        Some(word) => {
            let placed = build.with_constant(Opcode::Shl, piece, (8 * (offset % 4)).into());
            *word = build.op(Opcode::Or, Ty::S32, &[*word, placed]);
        }
        None => words.push(piece),
    }
}

struct Lowering<'a> {
    chip: Capabilities<'a>,
    roots: Roots,
    displaced: Displaced,
    /// Whether the function names a constant variable.
    has_tables: bool,
    /// How far each pointer lies from its root, where that is a plain sum.
    offsets: SecondaryMap<VReg, Option<VReg>>,
}

impl Lowering<'_> {
    fn instruction(
        &mut self,
        build: &mut Builder<'_>,
        inst: &Inst,
    ) -> Result<Option<Values>, CompileError> {
        if let Some(memory) = inst.memory.first() {
            self.check(inst, *memory)?;
        }
        Ok(match inst.generic() {
            Some(Opcode::Load | Opcode::ZExtLoad | Opcode::SExtLoad) => {
                self.check_reach(build, inst)?;
                Some(one(self.load(build, inst)))
            }
            Some(Opcode::Store) => {
                self.check_reach(build, inst)?;
                self.store(build, inst);
                Some(Values::new())
            }
            Some(opcode) if opcode.is_atomic() => Some(self.atomic(build, inst, opcode)),
            Some(Opcode::PtrAdd) => {
                self.follow_sum(build, inst);
                None
            }
            _ => {
                if inst.is(mir::Opcode::COPY) || inst.is(Opcode::Hint) {
                    self.offsets[inst.value(0)] = self.offsets[inst.value(1)];
                }
                None
            }
        })
    }

    fn check(&self, inst: &Inst, memory: MemOperand) -> Result<(), CompileError> {
        let chip = self.chip.target;
        let is_atomic = inst.generic().is_some_and(Opcode::is_atomic);
        let lacking = match memory.space {
            AddressSpace::LOCAL if chip.lds_bytes == 0 => "local memory (LDS)",
            _ if is_atomic && !self.chip.has(Features::ATOMICS) => "atomics",
            _ if is_atomic && memory.bits == 64 && !self.chip.has(Features::WIDE_INTEGERS) => {
                "64-bit atomics"
            }
            space
                if is_atomic
                    && (!matches!(memory.bits, 32 | 64)
                        || !matches!(space, AddressSpace::GLOBAL | AddressSpace::LOCAL)) =>
            {
                let what =
                    format!("an atomic on {} bits in address space {}", memory.bits, space.0);
                return Err(CompileError::not_modelled(inst.line, what));
            }
            space if space > AddressSpace::PRIVATE && chip.r600().is_none() => {
                "R600 constant buffers"
            }
            _ => return Ok(()),
        };
        Err(CompileError::refused(inst.line, format!("{} has no {lacking}", chip.name)))
    }

    /// A pointer narrower than the chip's addresses reaches a table only through its root.
    fn check_reach(&self, build: &Builder<'_>, inst: &Inst) -> Result<(), CompileError> {
        let memory = inst.memory[0];
        let is_lost = |pointer: VReg| {
            build.ty(pointer).bytes() * 8 < self.chip.address_bits(memory.space)
                && self.root(build, pointer).is_none()
        };
        if self.has_tables && memory.space == AddressSpace::CONSTANT && is_lost(inst.value(1)) {
            let message = format!(
                "a 32-bit `constant` pointer that may point into any of several tables cannot be \
                 followed on {}; compile for the amdgcn triple",
                self.chip.target.name
            );
            return Err(CompileError::refused(inst.line, message));
        }
        Ok(())
    }

    /// The root of a pointer that is narrower than the chip's addresses.
    fn root(&self, build: &Builder<'_>, pointer: VReg) -> Option<Root> {
        let is_narrow = build.ty(pointer).bits() < self.chip.address_bits(AddressSpace::GLOBAL);
        match self.roots[pointer] {
            Origin::One(root) if is_narrow => root,
            _ => None,
        }
    }

    fn base(build: &mut Builder<'_>, root: Root) -> VReg {
        match root {
            Root::Argument(index, ty) => build.argument(Ty::S64, index as usize, 0, ty.bytes()),
            Root::Variable(global) => build.value(Opcode::GlobalValue, Ty::S64, [global]),
        }
    }

    fn offset(&self, build: &mut Builder<'_>, pointer: VReg, root: Root) -> VReg {
        self.offsets[pointer].unwrap_or_else(|| {
            let base = Self::base(build, root);
            let ends =
                [pointer, base].map(|address| build.op(Opcode::PtrToInt, Ty::S32, &[address]));
            build.op(Opcode::Sub, Ty::S32, &ends)
        })
    }

    fn follow_sum(&mut self, build: &mut Builder<'_>, sum: &Inst) {
        let (result, pointer) = (sum.value(0), sum.value(1));
        if let Some(root) = self.root(build, pointer).filter(|_| !build.ty(result).is_vector()) {
            let parts =
                [self.offset(build, pointer, root), build.resize(sum.value(2), 32, Opcode::SExt)];
            self.offsets[result] = Some(build.op(Opcode::Add, Ty::S32, &parts));
        }
    }

    /// The base and offset operands for a pointer.
    fn address(&self, build: &mut Builder<'_>, pointer: VReg, space: AddressSpace) -> [Operand; 2] {
        let is_device = matches!(space, AddressSpace::GLOBAL | AddressSpace::CONSTANT);
        let is_wide = is_device && build.ty(pointer).bits() == 64;
        match self.root(build, pointer) {
            _ if self.chip.address_bits(space) == 32 && !is_wide => {
                [Operand::Imm(0), build.op(Opcode::PtrToInt, Ty::S32, &[pointer]).into()]
            }
            Some(root) => {
                [Self::base(build, root).into(), self.offset(build, pointer, root).into()]
            }
            None => [
                build.op(Opcode::PtrToInt, Ty::S64, &[pointer]).into(),
                build.constant(Ty::S32, 0).into(),
            ],
        }
    }

    /// The pieces of an access: where each starts within it, its address and its memory operand.
    fn pieces(&self, build: &mut Builder<'_>, inst: &Inst) -> Vec<(u32, [Operand; 3], MemOperand)> {
        let memory = inst.memory[0];
        let limits = self.chip.limits(memory);
        let (pointer, distance) = self.displaced[inst.value(1)].unwrap_or((inst.value(1), 0));
        let [base, offset] = self.address(build, pointer, memory.space);
        let (mut pieces, mut start) = (Vec::new(), 0);
        while start < memory.bytes() {
            let align = align_at(memory.align, start.into());
            let bytes = piece_size(memory.bytes() - start, align, limits.most_bytes);
            let displacement = distance + start;
            let address = match offset.vreg() {
                Some(offset) if displacement > limits.max_displacement => [
                    base,
                    build.with_constant(Opcode::Add, offset, displacement.into()).into(),
                    Operand::Imm(0),
                ],
                _ => [base, offset, Operand::Imm(displacement.into())],
            };
            pieces.push((start, address, MemOperand { bits: 8 * bytes, align, ..memory }));
            start += bytes;
        }
        pieces
    }

    fn load(&self, build: &mut Builder<'_>, inst: &Inst) -> VReg {
        let (ty, memory) = (build.ty(inst.value(0)), inst.memory[0]);
        let mut words = Values::new();
        for (start, address, piece) in self.pieces(build, inst) {
            let loaded: Values =
                (0..piece.bits.div_ceil(32)).map(|_| build.function.new_value(Ty::S32)).collect();
            build.define(Opcode::LoadWords, &loaded, address).memory.push(piece);
            for (word, at) in loaded.into_iter().zip((start..).step_by(4)) {
                deposit(build, &mut words, at, word);
            }
        }
        if memory.bits >= ty.bits() {
            return build.pack(&words, ty);
        }
        build.extend_loaded(inst, &words, memory.bits)
    }

    fn store(&self, build: &mut Builder<'_>, inst: &Inst) {
        let words = build.unpack(inst.value(0), Ty::S32);
        for (start, address, piece) in self.pieces(build, inst) {
            let data = words[start as usize / 4..].iter().take(piece.bits.div_ceil(32) as usize);
            let data: Values = data
                .map(|&word| match start % 4 {
                    0 => word,
                    byte => build.with_constant(Opcode::LShr, word, (8 * byte).into()),
                })
                .collect();
            let inputs = address.into_iter().chain(data.into_iter().map(Operand::from));
            build.define(Opcode::StoreWords, &[], inputs).memory.push(piece);
        }
    }

    fn atomic(&self, build: &mut Builder<'_>, inst: &Inst, opcode: Opcode) -> Values {
        let (memory, ty) = (inst.memory[0], build.ty(inst.value(0)));
        let sources: Values = inst.sources().collect();
        let address = match self.address(build, sources[0], memory.space).map(|part| part.vreg()) {
            [Some(base), Some(offset)] => {
                let offset = build.op(Opcode::ZExt, Ty::S64, &[offset]);
                build.op(Opcode::Add, Ty::S64, &[base, offset])
            }
            [_, offset] => offset.unwrap_or(sources[0]),
        };
        let data: Values = sources[1..]
            .iter()
            .map(|&data| build.reinterpret(data, Ty::scalar(ty.bits() as u16)))
            .collect();
        let tells_success = opcode == Opcode::AtomicCmpXchgWithSuccess;
        let old = build.atomic(
            if tells_success { Opcode::AtomicCmpXchg } else { opcode },
            address,
            &data,
            memory,
        );
        let stored = tells_success.then(|| build.compare(IntPredicate::Eq, old, data[0]));
        [build.reinterpret(old, ty)].into_iter().chain(stored).collect()
    }
}
