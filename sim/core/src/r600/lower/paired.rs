//! Lowers the operations on local memory that have two addresses.

use wavesim_isa::gcn::AtomicOp;
use wavesim_isa::r600::{AluInst, AluOp};

use super::Lowering;
use crate::engine::micro::{Addressing, Direction, Micro, Transfer};
use crate::engine::slots::RowIndex;
use crate::source::Register;

/// Whether `op` puts a second value in output queue B.
pub(super) fn fills_both_queues(op: AluOp) -> bool {
    use AluOp::*;
    matches!(op, LdsRead2Ret | LdsReadRelRet | LdsXchg2Ret | LdsXchgRelRet)
}

impl Lowering {
    /// Lowers `inst` if it has two addresses, and says whether it has. `results` are the rows that
    /// join the two queues.
    pub(super) fn paired_access(
        &mut self,
        inst: &AluInst,
        [a, b, c]: [RowIndex; 3],
        results: [RowIndex; 2],
    ) -> bool {
        use AluOp::*;
        let apart = i32::from(inst.lds_offset)
            * if matches!(inst.op, LdsWrite2 | LdsXchg2Ret) { 4 * 64 } else { 4 };
        let load = |index: usize| Direction::Load(Register::Vector(results[index]));
        let swap = |index: usize, data| Direction::Atomic {
            op: AtomicOp::Swap,
            operands: [data; 2],
            output: Some(results[index]),
        };
        let accesses = match inst.op {
            LdsWriteRel | LdsWrite2 => {
                [(a, 0, Direction::Store(b)), (a, apart, Direction::Store(c))]
            }
            LdsXchgRelRet | LdsXchg2Ret => [(a, 0, swap(0, b)), (a, apart, swap(1, c))],
            LdsReadRelRet => [(a, 0, load(0)), (a, apart, load(1))],
            LdsRead2Ret => [(a, 0, load(0)), (b, 0, load(1))],
            LdsReadwriteRet => [(a, 0, load(0)), (b, 0, Direction::Store(c))],
            _ => return false,
        };
        for (address, offset, direction) in accesses {
            let addressing = Addressing::Local { address, limited: false };
            self.emit(Micro::Memory(Box::new(Transfer {
                addressing,
                offset,
                bytes: 4,
                direction,
            })));
        }
        true
    }
}
