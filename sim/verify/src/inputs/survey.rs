//! What a look at a function's instructions says about the inputs that would try it hardest.

use std::collections::BTreeSet;

use rustc_hash::FxHashMap;
use wavesim_isa::gcn::{Op, Space, Type};
use wavesim_mir::FloatFormat;
use wavesim_mir::gcn::SiInst;
use wavesim_mir::generic::Opcode as G;
use wavesim_mir::{Function, Inst, InstFlags, MemFlags, Opcode, Operand};

use super::values::Kind;

/// The flags under which a pass may change results that the engine computes exactly.
const LICENCES: InstFlags = InstFlags::NNAN
    .union(InstFlags::NINF)
    .union(InstFlags::NSZ)
    .union(InstFlags::NSW)
    .union(InstFlags::NUW);

/// A half, a single and a double. They are tried only where they must be made quiet or told apart,
/// since IR lets most operations take them for quiet ones.
const SIGNALLING_NANS: [u64; 3] = [0x7c02, 0x7f80_0002, 0x7ff0_0000_0000_0002];

#[derive(Clone, Debug, Default)]
pub(crate) struct Survey {
    pub(super) instructions: u64,
    /// Its constants, as bits.
    pub(super) constants: Vec<u64>,
    /// The kinds of number that it computes with.
    pub(super) kinds: Vec<Kind>,
    /// Those that it may load.
    pub(super) loaded: Vec<Kind>,
    pub(super) loads_pointers: bool,
    pub(super) accesses_memory: bool,
    /// Whether it has an atomic that compares before it exchanges.
    pub has_exchange: bool,
    /// Whether it goes through buffer resources.
    pub uses_resources: bool,
    /// The most that any access assumes.
    pub(super) alignment: u32,
    /// How many machine instructions of each operation promise that some special value does not occur.
    pub licences: FxHashMap<Op, u32>,
    /// Whether it takes some memory for unchanging, so that its pointers must not alias.
    pub(super) has_invariants: bool,
    /// The most bytes that its stack objects and its callees' may take.
    pub frame_bytes: u64,
    /// Whether an instruction names a stack object.
    pub names_frame: bool,
    /// Whether one takes the address of such an object as a value.
    pub copies_frame_address: bool,
    /// Whether it looks at a pointer as a value, so that null may be worth trying.
    pub(super) tests_pointers: bool,
    pub(super) has_atomics: bool,
    pub(super) reads_local_ids: bool,
    pub(super) reads_group_ids: bool,
    /// Whether it calls, or sizes a variable as it runs, so that no size of its stack is fixed.
    pub grows_stack: bool,
    /// Whether IR may set EXEC or end the wavefront by itself.
    pub steers_wavefront: bool,
}

impl Survey {
    /// Of a function and its callees. With none, nothing is known.
    pub fn of(functions: &[Function]) -> Self {
        if functions.is_empty() {
            return Self::default();
        }
        let mut survey = Self { alignment: 1, ..Self::default() };
        let (mut constants, mut kinds, mut loaded_bits) =
            (BTreeSet::new(), BTreeSet::new(), BTreeSet::new());
        let insts = functions
            .iter()
            .flat_map(|function| function.insts().map(move |inst| (function, inst)));
        for (function, inst) in insts {
            survey.instructions += 1;
            survey.note_generic(function, inst, &mut constants);
            constants.extend(inst.operands.iter().filter_map(constant));
            kinds.extend(kinds_of(function, inst));
            let accesses_memory =
                !inst.memory.is_empty() || matches!(inst.op(), Some(Op::Memory(..)));
            survey.accesses_memory |= accesses_memory;
            survey.has_exchange |= is_exchange(function, inst);
            survey.uses_resources |= uses_resource(function, inst);
            if let Some(op) = inst.op().filter(|_| inst.flags.intersects(LICENCES)) {
                *survey.licences.entry(op).or_default() += 1;
            }
            if inst.operands.iter().any(|operand| matches!(operand, Operand::Frame(_))) {
                survey.names_frame = true;
                survey.copies_frame_address |= !accesses_memory;
            }
            for access in &inst.memory {
                survey.has_invariants |= access.flags.contains(MemFlags::INVARIANT);
                survey.alignment = survey.alignment.max(access.align);
                let result =
                    inst.results().first().and_then(Operand::vreg).and_then(|r| function[r].ty);
                if let Some(ty) = result.filter(|_| access.flags.contains(MemFlags::LOAD)) {
                    survey.loads_pointers |= ty.address_space().is_some();
                    loaded_bits.insert(
                        ty.element_bits().min(access.bits).next_power_of_two().clamp(8, 64),
                    );
                }
            }
        }
        let objects = functions.iter().flat_map(|function| function.frame.values());
        survey.frame_bytes =
            objects.map(|object| u64::from(object.size) + u64::from(object.align)).sum();
        if kinds.is_empty() {
            kinds.insert(Kind::Int(32));
        }
        let floats =
            kinds.iter().filter(|kind| kind.is_float() && loaded_bits.contains(&kind.bits()));
        survey.loaded =
            floats.copied().chain(loaded_bits.iter().map(|&bits| Kind::Int(bits))).collect();
        (survey.constants, survey.kinds) = (Vec::from_iter(constants), Vec::from_iter(kinds));
        survey
    }

    fn note_generic(&mut self, function: &Function, inst: &Inst, constants: &mut BTreeSet<u64>) {
        self.grows_stack |=
            matches!(inst.opcode, Opcode::Unknown(name) if function[name].contains("STACKALLOC"));
        let Opcode::Generic(opcode) = inst.opcode else { return };
        let intrinsic = match inst.inputs() {
            &[Operand::Intrinsic(name), ..] => &function[name],
            _ => "",
        };
        let is_one_of = |words: &[&str]| words.iter().any(|word| intrinsic.contains(word));
        let mut types = inst.inputs().iter().filter_map(|operand| function[operand.vreg()?].ty);
        self.tests_pointers |= matches!(opcode, G::ICmp | G::AddrSpaceCast | G::PtrToInt)
            && types.any(|ty| ty.address_space().is_some());
        self.has_atomics |= opcode.is_atomic() || is_one_of(&["atomic"]);
        self.reads_local_ids |= opcode == G::LocalId || is_one_of(&["workitem.id"]);
        self.reads_group_ids |= opcode == G::GroupId || is_one_of(&["workgroup.id"]);
        self.grows_stack |= matches!(opcode, G::Call | G::SiCall);
        self.steers_wavefront |= opcode == G::Assembly
            || is_one_of(&["endpgm", "exec", "kill", "demote", "write_register", "chain"]);
        if matches!(opcode, G::FCanonicalize | G::IsFpClass) || is_one_of(&["amdgcn.class"]) {
            constants.extend(SIGNALLING_NANS);
        }
    }

    /// The kinds of float that it computes with.
    pub fn floats(&self) -> Vec<Kind> {
        self.kinds.iter().copied().filter(|kind| kind.is_float()).collect()
    }
}

fn constant(operand: &Operand) -> Option<u64> {
    match *operand {
        Operand::Float { encoding, .. } => Some(encoding),
        _ => operand.imm().map(i64::cast_unsigned),
    }
}

/// The kinds of the numbers that `inst` reads.
fn kinds_of(function: &Function, inst: &Inst) -> Vec<Kind> {
    match (inst.opcode, inst.op()) {
        (Opcode::Generic(opcode), _) if inst.memory.is_empty() || opcode.is_atomic() => {
            let types = inst.inputs().iter().filter_map(|operand| function[operand.vreg()?].ty);
            let widths =
                types.filter(|ty| ty.address_space().is_none()).map(|ty| ty.element_bits());
            let widths = widths.filter(|bits| (8..=64).contains(bits));
            // An intrinsic does not say what its operands are.
            let is_intrinsic = matches!(inst.inputs(), [Operand::Intrinsic(_), ..]);
            let is_float = opcode.reads_floats();
            let kinds = widths.flat_map(|bits| {
                let float = match bits {
                    16 if inst.flags.contains(InstFlags::BFLOAT) => {
                        Some(FloatFormat::BFloat.into())
                    }
                    _ => Kind::float(bits),
                };
                [(!is_float).then_some(Kind::Int(bits)), float.filter(|_| is_float || is_intrinsic)]
            });
            kinds.flatten().collect()
        }
        (Opcode::R600(_), _) => vec![Kind::Int(32), Kind::Float(FloatFormat::Single)],
        (_, Some(op)) => op.row().sources().filter_map(kind_of_source).collect(),
        _ => Vec::new(),
    }
}

fn kind_of_source(source: Type) -> Option<Kind> {
    Some(match source {
        Type::I16 | Type::U16 | Type::Pk16 => Kind::Int(16),
        Type::I32 | Type::U32 => Kind::Int(32),
        Type::I64 | Type::U64 => Kind::Int(64),
        Type::F16 | Type::PkF16 => Kind::Float(FloatFormat::Half),
        Type::F32 | Type::PkF32 => Kind::Float(FloatFormat::Single),
        Type::F64 => Kind::Float(FloatFormat::Double),
        _ => return None,
    })
}

fn is_exchange(function: &Function, inst: &Inst) -> bool {
    match (inst.opcode, inst.inputs(), inst.op()) {
        (_, &[Operand::Intrinsic(name), ..], _) => function[name].contains("cmpswap"),
        (Opcode::Generic(opcode), ..) => opcode.name().contains("CMPXCHG"),
        (.., Some(op @ Op::Memory(..))) => op.to_string().contains("cmp"),
        _ => false,
    }
}

fn uses_resource(function: &Function, inst: &Inst) -> bool {
    match (inst.opcode, inst.inputs(), inst.op()) {
        (_, &[Operand::Intrinsic(name), ..], _) => function[name].contains("buffer"),
        (Opcode::Generic(opcode), ..) => opcode.name().contains("BUFFER"),
        (.., Some(Op::Memory(space, _))) => matches!(space, Space::Buffer | Space::ScalarBuffer),
        _ => false,
    }
}
