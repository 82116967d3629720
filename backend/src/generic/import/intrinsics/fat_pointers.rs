//! Buffer pointers, which are a resource of 128 bits above an offset of 32.
//!
//! A sum changes only the offset, and an access becomes the intrinsics for a raw buffer. What is
//! left only moves the 160 bits about.

use wavesim_isa::gcn::{Access, Atomic, Form, Op, Part, Space};
use wavesim_mir::gcn::Field;
use wavesim_mir::generic::{Fence, Scope};
use wavesim_mir::{AddressSpace, Inst, IntPredicate, Ty, VReg};

use super::Call;
use super::buffers::width;
use crate::gcn::{Request, atomic_op};
use crate::generic::legalize::piece_size;
use crate::generic::{Builder, Opcode, Values, align_at, one};

/// The cache bit that takes an access past the first level, or makes an atomic return its value.
const GLC: i64 = 1;

/// Whether `inst` computes or uses a buffer pointer in a way that must be written out.
pub(super) fn involves(build: &Builder<'_>, inst: &Inst) -> bool {
    let gives_one = || build.ty(inst.value(0)) == Ty::pointer(AddressSpace::BUFFER_FAT, 160);
    inst.memory.iter().any(|memory| memory.space == AddressSpace::BUFFER_FAT)
        || (inst.is(Opcode::PtrAdd) || inst.is(Opcode::AddrSpaceCast)) && gives_one()
}

impl Call<'_, '_> {
    pub(super) fn fat_pointer(&mut self) -> Option<Values> {
        let (inst, opcode) = (self.inst, self.inst.generic()?);
        let mut words = match opcode {
            Opcode::Store => self.build.unpack(inst.value(1), Ty::S32),
            _ => self.build.unpack(inst.sources().next()?, Ty::S32),
        };
        match opcode {
            Opcode::AddrSpaceCast if words.len() == 4 => {
                words.insert(0, self.build.constant(Ty::S32, 0));
            }
            Opcode::PtrAdd => {
                let more = self.build.resize(inst.value(2), 32, Opcode::SExt);
                words[0] = self.build.op(Opcode::Add, Ty::S32, &[words[0], more]);
            }
            _ if words.len() == 5 && inst.memory.len() == 1 => {
                let resource = self.build.pack(&words[1..], Ty::S32.vector(4));
                let address = [words[0], resource, self.build.constant(Ty::S32, 0)];
                return match opcode {
                    Opcode::Load => self.load_from_buffer(address).map(one),
                    Opcode::Store => self.store_in_buffer(address),
                    _ => self.update_buffer(opcode, address),
                };
            }
            _ => return None,
        }
        Some(one(self.build.pack(&words, self.result_type(0)?)))
    }

    /// The pieces of the access: where each starts, its type, and the request for it.
    fn buffer_pieces(&mut self, is_store: bool) -> Option<Vec<(usize, Ty, Request)>> {
        let memory = self.inst.memory[0];
        let (mut pieces, mut start) = (Vec::new(), 0);
        while start < memory.bytes() {
            let bytes =
                piece_size(memory.bytes() - start, align_at(memory.align, start.into()), 16);
            let ty = Ty::scalar(8 * bytes as u16);
            let access = if is_store { Access::Store } else { Access::Load };
            let request = raw(access(width(ty)?, Part::Whole)).with(Field::Offset, start.into());
            let cache = if memory.is_ordered() { GLC } else { 0 };
            pieces.push((start as usize, ty, request.with(Field::CachePolicy, cache)));
            start += bytes;
        }
        Some(pieces)
    }

    fn load_from_buffer(&mut self, address: [VReg; 3]) -> Option<VReg> {
        let mut bytes = Values::new();
        for (_, ty, request) in self.buffer_pieces(false)? {
            let loaded = self.write(&request, "=v,v,s,s", &address, &[ty])?;
            bytes.extend(self.build.unpack(loaded[0], Ty::S8));
        }
        Some(self.build.pack(&bytes, self.result_type(0)?))
    }

    fn store_in_buffer(&mut self, [offset, resource, zero]: [VReg; 3]) -> Option<Values> {
        let bytes = self.build.unpack(self.inst.value(0), Ty::S8);
        for (start, ty, request) in self.buffer_pieces(true)? {
            let data = self.build.pack(bytes.get(start..start + ty.bytes() as usize)?, ty);
            self.write(&request, "v,v,s,s", &[data, offset, resource, zero], &[])?;
        }
        Some(Values::new())
    }

    fn update_buffer(
        &mut self,
        opcode: Opcode,
        [offset, resource, zero]: [VReg; 3],
    ) -> Option<Values> {
        let tells_success = opcode == Opcode::AtomicCmpXchgWithSuccess;
        let op = atomic_op(if tells_success { Opcode::AtomicCmpXchg } else { opcode })?;
        let ty = self.result_type(0).filter(|ty| matches!(ty.bits(), 32 | 64))?;
        let mut values: Values = self.inst.sources().skip(1).collect();
        let expected = values[0];
        values.reverse();
        let atomic = Atomic { op, dwords: (ty.bits() / 32) as u8, returns: true };
        let request = raw(Access::Atomic(atomic)).with(Field::CachePolicy, GLC);
        let sources = [self.joined(&values)?, offset, resource, zero];
        // The instruction has no memory operand to say how it is ordered.
        self.build.fence(Fence::full(Scope::Agent));
        let mut results = self.write(&request, "=v,v,v,s,s", &sources, &[ty])?;
        self.build.fence(Fence::full(Scope::Agent));
        if tells_success {
            results.push(self.build.compare(IntPredicate::Eq, results[0], expected));
        }
        Some(results)
    }
}

fn raw(access: Access) -> Request {
    Request::in_form(Op::Memory(Space::Buffer, access), Form::Offen)
}
