//! The dependences between the instructions of a block, which need not be in SSA form.

use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use wavesim_isa::r600::{AluKind, AluOp, PredicateSelect, SCRATCH_BUFFER};

use crate::CompileError;
use crate::r600::edit::operation;
use crate::r600::{Alu, Dest, FetchKind, GLOBAL_BUFFER, Operation, Value, dwords};
use wavesim_mir::{Function, Inst, MemFlags, Opcode, Reg, RegOperand, VReg};

/// How many groups a fetch is worth on the critical path: it ends the clause, so its address
/// should be ready together with the others'.
const FETCH_COST: u32 = 16;

/// What issues an instruction.
pub(super) enum Kind {
    /// Nothing: it will be deleted, or is a copy that allocation should remove.
    Free,
    /// The ALU, in one or more groups.
    Alu(Operation),
    /// A fetch clause.
    Fetch,
    /// A CF instruction of its own.
    Output,
}

#[derive(Clone, Copy)]
pub(super) struct Edge {
    pub to: usize,
    /// Whether `to` needs the result, rather than just having to come later.
    pub needs_result: bool,
}

pub(super) struct Node {
    pub kind: Kind,
    pub successors: SmallVec<[Edge; 4]>,
    pub predecessors: u32,
    /// The length of the longest path from it to the end of the block.
    pub height: u32,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Resource {
    Virtual(VReg, u8),
    Physical(u16),
    /// Global and scratch memory, and the order of kills and exports.
    Global,
    Local,
    Private,
}

#[derive(Default)]
struct Accesses {
    write: Option<usize>,
    reads_since: SmallVec<[usize; 4]>,
}

/// The graph of `insts`; none if they pass values in ways that tie them to their order.
pub(super) fn build(
    function: &Function,
    insts: &[Inst],
) -> Result<Option<Vec<Node>>, CompileError> {
    let mut builder =
        Builder { nodes: Vec::with_capacity(insts.len()), accesses: FxHashMap::default() };
    for inst in insts {
        let operation = match inst.opcode {
            Opcode::Common(_) => None,
            _ => Some(operation(function, inst)?),
        };
        if inst.is_bundled() || matches!(&operation, Some(Operation::Alu(alu)) if is_tied_down(alu))
        {
            return Ok(None);
        }
        builder.add(function, inst, operation);
    }
    let mut nodes = builder.nodes;
    for index in (0..nodes.len()).rev() {
        let cost = if matches!(nodes[index].kind, Kind::Fetch) { FETCH_COST } else { 1 };
        let through =
            |edge: &Edge| nodes[edge.to].height + if edge.needs_result { cost } else { 0 };
        nodes[index].height = nodes[index].successors.iter().map(through).max().unwrap_or(0);
    }
    Ok(Some(nodes))
}

fn is_tied_down(alu: &Alu) -> bool {
    let is_implicit = |value| {
        matches!(
            value,
            Value::Indexed(_) | Value::Previous(_) | Value::QueueHead(_) | Value::QueuePop(_)
        )
    };
    !alu.last
        || alu.predicate != PredicateSelect::Off
        || matches!(alu.dest, Dest::Indexed(_))
        || alu.values().any(is_implicit)
}

struct Builder {
    nodes: Vec<Node>,
    accesses: FxHashMap<Resource, Accesses>,
}

impl Builder {
    fn add(&mut self, function: &Function, inst: &Inst, operation: Option<Operation>) {
        let node = self.nodes.len();
        self.nodes.push(Node {
            kind: Kind::Free,
            successors: SmallVec::new(),
            predecessors: 0,
            height: 0,
        });
        for operand in inst.uses() {
            resources(function, operand).for_each(|resource| self.read(resource));
        }
        if let Some(operation) = &operation {
            self.access_memory(inst, operation);
        }
        for operand in inst.defs() {
            // `undef` on a part says that the other parts' values end here.
            let whole = RegOperand { sub: operand.sub.filter(|_| !operand.is_undef()), ..*operand };
            resources(function, &whole).for_each(|resource| self.write(resource));
        }
        // The test of the branch has to end the block's last clause.
        if matches!(&operation, Some(Operation::Alu(alu)) if alu.op.kind() == AluKind::Predicate) {
            (0..node).for_each(|earlier| self.depend(earlier, false));
        }
        self.nodes[node].kind = match operation {
            None => copy_as_move(function, inst)
                .map_or(Kind::Free, |alu| Kind::Alu(Operation::Alu(alu))),
            Some(Operation::Fetch(_)) => Kind::Fetch,
            Some(Operation::Write(_) | Operation::Export(_)) => Kind::Output,
            Some(operation) => Kind::Alu(operation),
        };
    }

    fn access_memory(&mut self, inst: &Inst, operation: &Operation) {
        use AluOp::{
            LdsByteReadRet, LdsReadRet, LdsShortReadRet, LdsUbyteReadRet, LdsUshortReadRet,
        };
        let flagged = |flag| inst.memory.iter().any(|memory| memory.flags.intersects(flag));
        match operation {
            Operation::Alu(alu) => match (alu.op, alu.op.kind()) {
                (
                    LdsReadRet | LdsByteReadRet | LdsUbyteReadRet | LdsShortReadRet
                    | LdsUshortReadRet,
                    _,
                ) => {
                    self.read(Resource::Local);
                }
                (_, AluKind::Lds | AluKind::LdsReturn) => self.write(Resource::Local),
                (_, AluKind::Kill) => self.write(Resource::Global),
                (_, AluKind::Barrier) => {
                    [Resource::Local, Resource::Global].into_iter().for_each(|r| self.write(r))
                }
                _ => {}
            },
            Operation::Fetch(_) if flagged(MemFlags::VOLATILE | MemFlags::ATOMIC) => {
                self.write(Resource::Global)
            }
            Operation::Fetch(fetch) => {
                let is_global = matches!(
                    fetch.kind,
                    FetchKind::Load { buffer: GLOBAL_BUFFER | SCRATCH_BUFFER, .. }
                        | FetchKind::Texture(..)
                );
                if is_global && !flagged(MemFlags::INVARIANT) {
                    self.read(Resource::Global);
                }
            }
            Operation::Write(_) | Operation::Export(_) => self.write(Resource::Global),
            Operation::RegisterLoad { .. } => self.read(Resource::Private),
            Operation::RegisterStore { .. } => self.write(Resource::Private),
            _ => {}
        }
    }

    /// Makes the newest node come after `earlier`.
    fn depend(&mut self, earlier: usize, needs_result: bool) {
        let to = self.nodes.len() - 1;
        if earlier != to {
            self.nodes[earlier].successors.push(Edge { to, needs_result });
            self.nodes[to].predecessors += 1;
        }
    }

    fn read(&mut self, resource: Resource) {
        let accesses = self.accesses.entry(resource).or_default();
        accesses.reads_since.push(self.nodes.len() - 1);
        if let Some(writer) = accesses.write {
            self.depend(writer, true);
        }
    }

    fn write(&mut self, resource: Resource) {
        let now = Accesses { write: Some(self.nodes.len() - 1), reads_since: SmallVec::new() };
        let before = self.accesses.insert(resource, now).unwrap_or_default();
        before
            .reads_since
            .into_iter()
            .chain(before.write)
            .for_each(|earlier| self.depend(earlier, false));
    }
}

/// The dwords of a register. A physical one may lie where private memory will be.
fn resources(function: &Function, operand: &RegOperand) -> impl Iterator<Item = Resource> + use<> {
    let (reg, first) = (operand.reg, operand.sub.map_or(0, |sub| sub.first_dword()));
    let count = match reg {
        Reg::Virtual(_) => dwords(function, operand).unwrap_or(1),
        Reg::Physical(reg) => reg.dwords.saturating_add(1),
        _ => 0,
    };
    (0..count).map(move |index| match reg {
        Reg::Virtual(vreg) => Resource::Virtual(vreg, first + index),
        Reg::Physical(reg) if index < reg.dwords => {
            Resource::Physical(reg.first + u16::from(index))
        }
        _ => Resource::Private,
    })
}

/// The move that a copy of one dword will be, unless a physical register lets allocation drop it.
fn copy_as_move(function: &Function, inst: &Inst) -> Option<Alu> {
    let (to, from) = (inst.defs().next()?, inst.uses().next()?);
    let stays = inst.is(Opcode::COPY) && inst.regs().all(|side| side.reg.physical().is_none());
    (stays && dwords(function, to) == Some(1)).then_some(Alu::mov(Dest::Reg(*to), Value::of(from)?))
}
