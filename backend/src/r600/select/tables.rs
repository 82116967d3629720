//! Tells which fetch buffer a pointer to constant memory points into.
//!
//! A `constant` argument lies in global memory, but the program's own tables lie after its code,
//! and a fetch must name one buffer or the other. So a pointer is traced to where it came from.

use cranelift_entity::{EntitySet, SecondaryMap};
use smallvec::SmallVec;

use super::{immediate, registers};
use crate::CompileError;
use crate::generic::Opcode as G;
use crate::mir::{AddressSpace, Common, Function, Inst, Line, Operand, VReg};
use crate::r600::GLOBAL_BUFFER;

/// The fetch buffer that is the program's text section.
const TABLE_BUFFER: u8 = 2;

pub(super) enum Origins {
    /// Every pointer is into this buffer.
    Only(u8),
    /// The values that are computed from a table's address, and from a `constant` argument.
    Traced { tables: EntitySet<VReg>, arguments: EntitySet<VReg> },
}

impl Origins {
    pub fn of<'a>(function: &Function, insts: impl Iterator<Item = &'a Inst> + Clone) -> Self {
        let is_constant_argument = |inst: &&Inst| {
            let param =
                || function.signature.params.get(immediate(inst, 0) as usize)?.ty?.address_space();
            inst.is(G::Argument) && param() == Some(AddressSpace::CONSTANT)
        };
        let result = |inst: &Inst| inst.results().first().and_then(Operand::vreg);
        let tables: Vec<_> =
            insts.clone().filter(|inst| inst.is(G::GlobalValue)).filter_map(result).collect();
        let arguments: Vec<_> =
            insts.clone().filter(is_constant_argument).filter_map(result).collect();
        if tables.is_empty() || arguments.is_empty() {
            return Self::Only(if tables.is_empty() { GLOBAL_BUFFER } else { TABLE_BUFFER });
        }
        let mut derived: SecondaryMap<VReg, SmallVec<[VReg; 2]>> = SecondaryMap::new();
        for inst in insts {
            let operands = registers(inst);
            let pointers = match inst.generic() {
                Some(G::Sub) => operands.get(..1),
                Some(G::Select) => operands.get(1..),
                Some(G::Add | G::And | G::Or) => Some(&operands[..]),
                _ => inst.is(Common::Phi).then_some(&operands[..]),
            };
            pointers
                .into_iter()
                .flatten()
                .for_each(|&pointer| derived[pointer].extend(result(inst)));
        }
        let [tables, arguments] = [tables, arguments].map(|mut pending| {
            let mut reached = EntitySet::new();
            while let Some(value) = pending.pop() {
                if reached.insert(value) {
                    pending.extend(&derived[value]);
                }
            }
            reached
        });
        Self::Traced { tables, arguments }
    }

    pub fn buffer(&self, address: VReg, line: Line) -> Result<u8, CompileError> {
        match self {
            Self::Only(buffer) => Ok(*buffer),
            Self::Traced { tables, arguments } => {
                match (tables.contains(address), arguments.contains(address)) {
                    (true, false) => Ok(TABLE_BUFFER),
                    (false, true) => Ok(GLOBAL_BUFFER),
                    _ => Err(CompileError::refused(
                        line,
                        "this load may be from a constant table or from a constant argument, which an \
                     R600-family chip fetches from different buffers",
                    )),
                }
            }
        }
    }
}
