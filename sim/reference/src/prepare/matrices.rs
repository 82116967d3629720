//! The steps of the intrinsics for matrices: their products, the conversions of their elements, and
//! the loads that transpose them or go straight into local memory.
//!
//! The types in these names are part of their meaning, so they are found by the whole name.

use wavesim_isa::chip::GcnFeature;
use wavesim_mir::generic::Opcode;
use wavesim_mir::{AddressSpace, Inst, Operand, Ty};

use super::lower::Lowering;
use super::opcodes::{operation, plain};
use crate::amdgpu::{AcrossLanes, Conversion, Product, Special};
use crate::memory::{Action, BufferAccess, Filling, Formatting, MemoryOp, Terms};
use crate::rearrange::Rearrangement;
use crate::step::{Op, Slot};

pub(super) enum MatrixIntrinsic {
    Product(Product),
    Convert(Conversion),
    /// Each lane loads `dwords`, and so many `columns` of lanes exchange elements of `bits`.
    LoadTransposed {
        dwords: u16,
        bits: u32,
        columns: u32,
    },
    /// From a pointer.
    LoadToLocal,
    LoadBufferToLocal {
        has_index: bool,
    },
}

fn access(action: Action, bits: u32) -> Op {
    let terms = Terms { space: AddressSpace::FLAT, align: 1, is_atomic: false };
    Op::Memory(MemoryOp::Plain { action, bits, terms })
}

impl Lowering<'_, '_> {
    /// The one that is called `name`, with its `llvm.` and its types.
    pub(super) fn matrix_intrinsic_named(&self, name: &str) -> Option<MatrixIntrinsic> {
        use MatrixIntrinsic::*;
        let name = name.strip_prefix("llvm.amdgcn.")?;
        let one_zero = self.linker.prepared.target.gcn()?.has(GcnFeature::Fp8Fnuz);
        let transposed = |dwords, bits, columns| LoadTransposed { dwords, bits, columns };
        Some(match name.split('.').collect::<Vec<_>>()[..] {
            ["ds", "read", "tr4", ..] => transposed(2, 4, 16),
            ["ds", "read", "tr6", ..] => transposed(3, 6, 16),
            ["ds", "read", "tr8", ..] => transposed(2, 8, 16),
            ["ds", "read", "tr16", ..] => transposed(2, 16, 16),
            ["global", "load", "tr", "b64", ..] => transposed(2, 8, 8),
            ["global", "load", "tr", "b128", ..] => transposed(4, 16, 8),
            ["global", "load", "lds"] | ["load", "to", "lds", ..] => LoadToLocal,
            [kind, .., "buffer", "load", "lds"] => {
                LoadBufferToLocal { has_index: kind == "struct" }
            }
            ["cvt", ..] => Convert(Conversion::named(name, one_zero)?),
            _ => Product(crate::amdgpu::Product::named(name, one_zero)?),
        })
    }

    pub(super) fn matrix_intrinsic(
        &mut self,
        intrinsic: MatrixIntrinsic,
        inst: &Inst,
        arguments: &[Operand],
    ) -> Option<()> {
        let sources = self.read_all(arguments)?;
        match (intrinsic, &sources[..]) {
            (MatrixIntrinsic::Product(mut product), _) => {
                let is_zero =
                    |index| arguments.get(index).is_some_and(|scale| self.number(scale) == Some(0));
                product.lacks_scales = is_zero(6) && is_zero(8);
                self.define(Op::Across(AcrossLanes::Product(product)), inst.results(), &sources)
            }
            (MatrixIntrinsic::Convert(conversion), _) => {
                self.define(Op::Special(Special::Convert(conversion)), inst.results(), &sources)
            }
            (MatrixIntrinsic::LoadTransposed { dwords, bits, columns }, &[pointer]) => {
                let load = access(Action::Load(Filling::Undefined), 32 * u32::from(dwords));
                let loaded = self.value(load, Ty::S32.vector(dwords), &[pointer])?;
                self.define(
                    Op::Across(AcrossLanes::Transpose { bits, columns }),
                    inst.results(),
                    &[loaded],
                )
            }
            (MatrixIntrinsic::LoadToLocal, &[pointer, local, _, _, _]) => {
                let (bytes, offset) = (self.number(&arguments[2])?, self.number(&arguments[3])?);
                let (advance, bits) = match pointer.bits() {
                    ..=64 => (plain(Opcode::PtrAdd), pointer.bits() as u16),
                    _ => (Op::Rearrange(Rearrangement::AdvanceFatPointer), 32),
                };
                let step = self.constant(bits, offset)?;
                let pointer = self.value(advance, pointer.ty, &[pointer, step])?;
                let load = |bits| access(Action::Load(Filling::Zeros), bits);
                self.load_to_local(load, &[pointer], local, bytes, offset)
            }
            (
                MatrixIntrinsic::LoadBufferToLocal { has_index },
                &[resource, local, _, ref rest @ .., offset, scalar, _, _],
            ) => {
                let (bytes, more) =
                    (self.number(&arguments[2])?, self.number(&arguments[arguments.len() - 2])?);
                let zero = self.constant(32, 0)?;
                let index = rest.first().copied().unwrap_or(zero);
                let address = [resource, index, offset, self.constant(32, more)?, scalar, zero];
                let (action, formatting) = (Action::Load(Filling::Zeros), Formatting::None);
                let load = |bits| {
                    Op::Memory(MemoryOp::Buffer(BufferAccess {
                        action,
                        bits,
                        has_index,
                        formatting,
                    }))
                };
                self.load_to_local(load, &address, local, bytes, more)
            }
            _ => None,
        }
    }

    /// Each lane's `bytes` go to its own dword after `local` and `offset`, or to its own four.
    fn load_to_local(
        &mut self,
        load: impl FnOnce(u32) -> Op,
        address: &[Slot],
        local: Slot,
        bytes: i64,
        offset: i64,
    ) -> Option<()> {
        let (ty, stride) = match bytes {
            1 | 2 | 4 => (Ty::S32, 4),
            12 | 16 => (Ty::S32.vector(bytes as u16 / 4), 16),
            _ => return None,
        };
        let data = self.value(load(8 * bytes as u32), ty, address)?;
        let (all, mut lane) = (self.constant(32, -1)?, self.constant(32, 0)?);
        for half in ["amdgcn.mbcnt.lo", "amdgcn.mbcnt.hi"] {
            lane = self.value(operation(half)?, Ty::S32, &[all, lane])?;
        }
        let stride = self.constant(32, stride)?;
        let mut pointer = self.value(Op::Across(AcrossLanes::Uniform), local.ty, &[local])?;
        for step in
            [self.value(plain(Opcode::Mul), Ty::S32, &[lane, stride])?, self.constant(32, offset)?]
        {
            pointer = self.value(plain(Opcode::PtrAdd), local.ty, &[pointer, step])?;
        }
        self.emit(access(Action::Store, ty.bits()), &[], &[pointer, data]);
        Some(())
    }
}
