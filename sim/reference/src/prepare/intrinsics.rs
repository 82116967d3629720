//! The steps of the intrinsics that are more than one operation on their operands.

use wavesim_isa::abi::LaunchValue;
use wavesim_mir::convention::Linkage;
use wavesim_mir::generic::Opcode;
use wavesim_mir::{
    AddressSpace, FloatPredicate, Inst, InstFlags, IntPredicate, Operand, PhysReg, RegFile, Ty,
};

use super::graphics::is_graphics;
use super::lower::{Lowering, Slots, constant};
use super::opcodes::{operation, plain};
use crate::amdgpu::AcrossLanes;
use crate::float::FloatOp;
use crate::integer::IntegerOp;
use crate::memory::{Action, Atomic, BufferAccess, Filling, Formatting, MemoryOp, Segment, Terms};
use crate::rearrange::Rearrangement;
use crate::step::{Control, Op, Parts, Query, Slot};
use crate::value::{Scalar, Why};

/// LLVM's number for the integer predicate `eq`.
const FIRST_INT_PREDICATE: i64 = 32;

/// The starts of the names of intrinsics that change nothing that a program can see.
const WITHOUT_EFFECT: [&str; 24] = [
    "amdgcn.buffer.wbinvl1",
    "amdgcn.end.cf",
    "amdgcn.iglp.opt",
    "amdgcn.s.barrier.signal",
    "amdgcn.s.buffer.prefetch",
    "amdgcn.s.dcache.",
    "amdgcn.s.decperflevel",
    "amdgcn.s.incperflevel",
    "amdgcn.s.nop",
    "amdgcn.s.prefetch",
    "amdgcn.s.sendmsg",
    "amdgcn.s.setprio",
    "amdgcn.s.sleep",
    "amdgcn.s.ttracedata",
    "amdgcn.s.wait",
    "amdgcn.sched.",
    "amdgcn.unreachable",
    "amdgcn.wave.barrier",
    "debugtrap",
    "fake.use",
    "invariant.",
    "stackrestore",
    "var.annotation",
    "pseudoprobe",
];

/// Those whose results are clocks, or other state of the machine that no program fixes.
const UNPREDICTABLE: [&str; 14] = [
    "amdgcn.dead",
    "amdgcn.dispatch.id",
    "amdgcn.lds.kernel.id",
    "amdgcn.reloc.constant",
    "amdgcn.s.get.waveid.in.workgroup",
    "amdgcn.s.getpc",
    "amdgcn.s.getreg",
    "amdgcn.s.memrealtime",
    "amdgcn.s.memtime",
    "frameaddress",
    "readcyclecounter",
    "readsteadycounter",
    "returnaddress",
    "stacksave",
];

/// What an intrinsic like `amdgcn.workitem.id.x` or `amdgcn.dispatch.ptr` asks of the launch.
fn query(stem: &str) -> Option<Query> {
    let (quantity, last) = stem.rsplit_once('.')?;
    let axis = || ["x", "y", "z"].iter().position(|&letter| letter == last);
    Some(match quantity {
        "amdgcn.workitem.id" | "r600.read.tidig" => Query::LocalId(axis()?),
        "amdgcn.workgroup.id" | "r600.read.tgid" => Query::GroupId(axis()?),
        "r600.read.local.size" => Query::Value(LaunchValue::GroupSize(axis()? as u8)),
        "r600.read.global.size" => Query::Value(LaunchValue::GridSize(axis()? as u8)),
        "r600.read.ngroups" => Query::Value(LaunchValue::GroupCount(axis()? as u8)),
        _ => match stem {
            "amdgcn.wave.id" => Query::WaveId,
            "amdgcn.kernarg.segment.ptr" => Query::Pointer(Segment::Arguments),
            "amdgcn.implicitarg.ptr" | "r600.implicitarg.ptr" => Query::Pointer(Segment::Hidden),
            "amdgcn.dispatch.ptr" => Query::Pointer(Segment::DispatchPacket),
            "amdgcn.queue.ptr" => Query::Pointer(Segment::Queue),
            _ => return None,
        },
    })
}

/// GCN's number for the target that the R600 family gives by a kind and a base.
fn export_target(kind: i64, base: i64) -> Option<i64> {
    match (kind, base) {
        (0, 0..8) => Some(base),
        (0, 61) => Some(8),
        (1, 60..64) => Some(12 + base - 60),
        (2, 0..32) => Some(32 + base),
        _ => None,
    }
}

impl Lowering<'_, '_> {
    /// The value of an operand that is an immediate or a constant.
    pub(super) fn number(&self, operand: &Operand) -> Option<i64> {
        operand.imm().or_else(|| self.constants[operand.vreg()?])
    }

    /// `stem` is the intrinsic's name without `llvm.` and its types.
    pub(super) fn intrinsic(
        &mut self,
        stem: &str,
        inst: &Inst,
        arguments: &[Operand],
    ) -> Option<()> {
        let results = inst.results();
        if UNPREDICTABLE.contains(&stem)
            || WITHOUT_EFFECT.iter().any(|start| stem.starts_with(start))
        {
            return self.define(Op::Constant(Parts::new()), results, &[]);
        } else if is_graphics(stem) {
            return self.graphics_intrinsic(stem, inst, arguments);
        } else if let Some(query) = query(stem) {
            // Only the convention of compute functions hands the ids on.
            let has_ids = self.function.signature.linkage == Linkage::Compute;
            let is_missing = match query {
                Query::LocalId(_) => !has_ids,
                Query::GroupId(_) => !has_ids || !self.linker.prepared.has_group_ids,
                _ => false,
            };
            if is_missing {
                return self.define(Op::Constant(Parts::new()), results, &[]);
            }
            self.linker.prepared.uses.records |= matches!(query, Query::Pointer(_));
            return self.define(Op::Query(query), results, &[]);
        }
        let sources = self.read_all(arguments)?;
        let copy = Op::Rearrange(Rearrangement::Copy);
        let (op, sources): (Op, Slots) = match (stem, &sources[..]) {
            ("amdgcn.s.barrier" | "amdgcn.s.barrier.wait" | "r600.group.barrier", _) => {
                return self.barrier();
            }
            ("amdgcn.endpgm", _) => (Op::Control(Control::Exit), sources),
            ("amdgcn.kill", _) => (Op::Control(Control::Kill(false)), sources),
            ("r600.kill", &[value]) => {
                let zero = self.constant(32, 0)?;
                let is_negative = self.value(
                    Op::Float(FloatOp::Compare(FloatPredicate::Olt)),
                    Ty::S1,
                    &[value, zero],
                )?;
                (Op::Control(Control::Kill(true)), [is_negative][..].into())
            }
            // To nearest, as nothing that could change the mode is modelled.
            ("get.rounding", _) => (constant(32, 1), sources),
            ("amdgcn.implicit.buffer.ptr", _) => {
                (Op::ReadRegister(PhysReg::new(RegFile::Sgpr, 0, 2)), sources)
            }
            ("amdgcn.wavefrontsize", _) => (constant(32, self.mask_type().bits().into()), sources),
            ("amdgcn.groupstaticsize", _) => {
                let size = Scalar::exact(32, self.linker.prepared.laid_out_local_bytes);
                (Op::Constant(Parts::from_elem(size.unreliable(Why::Address), 1)), sources)
            }
            ("amdgcn.init.exec", _) => (Op::Control(Control::Narrow), sources),
            ("amdgcn.init.exec.from.input", &[input, shift]) => {
                (Op::Control(Control::Narrow), [self.counted_lanes(input, shift)?][..].into())
            }
            ("amdgcn.strict.wqm", _) => {
                self.linker.prepared.uses.whole_quads = true;
                (copy, sources)
            }
            ("amdgcn.wqm.vote", _) => {
                self.linker.prepared.uses.whole_quads = true;
                (operation(stem)?, sources)
            }
            ("amdgcn.wwm" | "amdgcn.strict.wwm", _) => {
                self.linker.prepared.uses.whole_wave = true;
                (Op::Rearrange(Rearrangement::EndOfWholeWave), sources)
            }
            // In these, a mask holds only what a lane can know: its own bit.
            ("amdgcn.if" | "amdgcn.else", &[source]) => {
                let op =
                    if stem == "amdgcn.if" { Rearrangement::Copy } else { Rearrangement::FromMask };
                let enters = self.value(Op::Rearrange(op), Ty::S1, &[source])?;
                self.mask_of_others(enters, results.get(1..)?)?;
                return self.define(copy, &results[..1], &[enters]);
            }
            ("amdgcn.if.break", &[leaves, mask]) => {
                let leaving =
                    self.value(Op::Rearrange(Rearrangement::ToMask), mask.ty, &[leaves])?;
                (plain(Opcode::Or), [leaving, mask][..].into())
            }
            ("amdgcn.icmp" | "amdgcn.fcmp", &[a, b, _]) => {
                let holds = self.numbered_comparison(
                    stem == "amdgcn.fcmp",
                    self.number(&arguments[2])?,
                    [a, b],
                )?;
                (Op::Across(AcrossLanes::Ballot), [holds][..].into())
            }
            (
                "amdgcn.inverse.ballot"
                | "amdgcn.s.quadmask"
                | "amdgcn.s.wqm"
                | "amdgcn.s.bitreplicate",
                &[mask],
            ) => (
                operation(stem)?,
                [self.value(Op::Across(AcrossLanes::Uniform), mask.ty, &[mask])?][..].into(),
            ),
            // Compilers differ on what a lane with no source keeps.
            ("amdgcn.mov.dpp", &[value, ..]) => {
                let old = self.temporary(value.ty)?;
                (Op::Across(AcrossLanes::Dpp), [old].into_iter().chain(sources).collect())
            }
            // Each active lane counts one, and all get what the first found.
            ("amdgcn.ds.append" | "amdgcn.ds.consume", &[pointer, ..]) => {
                let change = self.constant(32, if stem.ends_with("append") { 1 } else { -1 })?;
                let pointer =
                    self.value(Op::Across(AcrossLanes::ReadFirstLane), pointer.ty, &[pointer])?;
                let add = self.atomic(Atomic::named("add")?, change, inst);
                (
                    Op::Across(AcrossLanes::ReadFirstLane),
                    [self.value(add, Ty::S32, &[pointer, change])?][..].into(),
                )
            }
            ("amdgcn.exp", [_, _, _, _, _, _, ..]) => (Op::Export, sources[..6].into()),
            ("amdgcn.exp.compr", &[target, mask, low, high, ..]) => {
                let mut channels = Slots::from_slice(&[target, mask]);
                for pair in [low, high] {
                    let halves =
                        self.value(Op::Rearrange(Rearrangement::Copy), Ty::S16.vector(2), &[pair])?;
                    channels.push(self.value(
                        operation("G_FPEXT")?,
                        Ty::S32.vector(2),
                        &[halves],
                    )?);
                }
                (Op::Export, channels)
            }
            ("r600.store.swizzle", &[channels, _, _]) => {
                let target =
                    export_target(self.number(&arguments[2])?, self.number(&arguments[1])?)?;
                (
                    Op::Export,
                    [self.constant(32, target)?, self.constant(32, 0xf)?, channels][..].into(),
                )
            }
            _ if let Some(op) = operation(stem) => (op, sources),
            _ if stem.contains("buffer.") => {
                return self.buffer_intrinsic(stem.strip_prefix("amdgcn.")?, inst, &sources);
            }
            (_, &[pointer, value, ..]) => {
                let prefixes = [
                    "amdgcn.global.atomic.",
                    "amdgcn.flat.atomic.",
                    "amdgcn.atomic.",
                    "amdgcn.ds.",
                ];
                let name = prefixes.iter().find_map(|prefix| stem.strip_prefix(prefix))?;
                (self.atomic(Atomic::named(name)?, value, inst), [pointer, value][..].into())
            }
            _ => return None,
        };
        self.define(op, results, &sources)
    }

    fn atomic(&mut self, atomic: Atomic, value: Slot, inst: &Inst) -> Op {
        let action = Action::Update(atomic);
        let terms = Terms { space: AddressSpace::FLAT, align: value.ty.bytes(), is_atomic: true };
        self.note_access(action, true, inst);
        Op::Memory(MemoryOp::Plain { action, bits: value.bits(), terms })
    }

    /// The mask of as many lanes as seven bits of `input` count; poison for more than there are.
    fn counted_lanes(&mut self, input: Slot, shift: Slot) -> Option<Slot> {
        let wide = Ty::scalar(129);
        let (size, one) = (self.constant(32, 7)?, self.constant(129, 1)?);
        let count = self.value(plain(Opcode::UBfx), Ty::S32, &[input, shift, size])?;
        let possible = Rearrangement::Within([(0, u64::from(self.mask_type().bits()) + 1)].into());
        let count = self.value(Op::Rearrange(possible), Ty::S32, &[count])?;
        let end = self.value(plain(Opcode::Shl), wide, &[one, count])?;
        self.value(plain(Opcode::Sub), wide, &[end, one])
    }

    fn numbered_comparison(
        &mut self,
        of_floats: bool,
        number: i64,
        sources: [Slot; 2],
    ) -> Option<Slot> {
        let op = match of_floats {
            true => Op::Float(FloatOp::Compare(
                *FloatPredicate::ALL.get(usize::try_from(number).ok()?)?,
            )),
            false => {
                let index = usize::try_from(number.checked_sub(FIRST_INT_PREDICATE)?).ok()?;
                Op::Integer(IntegerOp::Compare(*IntPredicate::ALL.get(index)?))
            }
        };
        self.flags = InstFlags::empty();
        self.value(op, Ty::S1, &sources)
    }

    /// `name` is like `struct.ptr.tbuffer.load` or `raw.buffer.atomic.add`. The arguments are any
    /// data, the resource, any index, the offset, the scalar offset, any format, and cache controls.
    fn buffer_intrinsic(&mut self, name: &str, inst: &Inst, arguments: &[Slot]) -> Option<()> {
        let (addressing, kind) = name.split_once("buffer.")?;
        let (action, data) = match kind {
            "load" | "load.format" | "load.u8" | "load.u16" | "load.ptr" => {
                (Action::Load(Filling::Undefined), 0)
            }
            "store" | "store.format" => (Action::Store, 1),
            _ => (
                Action::Update(Atomic::named(kind.strip_prefix("atomic.")?)?),
                1 + usize::from(kind == "atomic.cmpswap"),
            ),
        };
        let formatting = match () {
            () if addressing.ends_with('t') => Formatting::Instruction,
            () if kind.ends_with("format") => Formatting::Resource,
            () => Formatting::None,
        };
        let ((data, rest), zero) = (arguments.split_at_checked(data)?, self.constant(32, 0)?);
        let has_index = addressing.starts_with("struct.");
        let address = match (addressing.split('.').next()?, rest) {
            ("s", &[resource, offset, _]) => [resource, zero, offset, zero, zero, zero],
            ("raw", &[resource, offset, scalar, format, ..]) => {
                [resource, zero, offset, zero, scalar, format]
            }
            ("struct", &[resource, index, offset, scalar, format, ..]) => {
                [resource, index, offset, zero, scalar, format]
            }
            _ => return None,
        };
        // A second result is the status of a partly resident texture.
        (inst.results().len() <= 1).then_some(())?;
        let bits = data
            .first()
            .map(|data| data.bits())
            .or_else(|| Some(self.function.ty(inst.values().next()?).bits()))?;
        self.note_access(action, false, inst);
        let op = Op::Memory(MemoryOp::Buffer(BufferAccess { action, bits, has_index, formatting }));
        self.define(op, inst.results(), &[&address, data].concat())
    }

    /// `name` is like `BUFFER_LOAD_UBYTE`. The operands are any data, the resource, the index, the
    /// offset, the scalar offset, a constant offset, any format, cache controls, and whether the
    /// index counts.
    pub(super) fn legalized_buffer_access(&mut self, name: &str, inst: &Inst) -> Option<()> {
        let (addressing, kind) = name.split_once("BUFFER_")?;
        // Where a chip gives each half a dword to itself, the data's type does not say so.
        let has_halves = self.function.ty(inst.operands.first()?.vreg()?).element_bits() == 16;
        let (action, data, size) = match kind {
            "LOAD" | "LOAD_FORMAT" => (Action::Load(Filling::Undefined), 0, None),
            "LOAD_UBYTE" => (Action::Load(Filling::Zeros), 0, Some(8)),
            "LOAD_USHORT" => (Action::Load(Filling::Zeros), 0, Some(16)),
            "LOAD_SBYTE" => (Action::Load(Filling::Sign), 0, Some(8)),
            "LOAD_SSHORT" => (Action::Load(Filling::Sign), 0, Some(16)),
            "STORE" | "STORE_FORMAT" => (Action::Store, 1, None),
            "LOAD_FORMAT_D16" if has_halves => (Action::Load(Filling::Undefined), 0, None),
            "STORE_FORMAT_D16" if has_halves => (Action::Store, 1, None),
            "STORE_BYTE" => (Action::Store, 1, Some(8)),
            "STORE_SHORT" => (Action::Store, 1, Some(16)),
            _ => {
                let atomic =
                    Atomic::named(&kind.strip_prefix("ATOMIC_")?.to_lowercase().replace('_', "."))?;
                (Action::Update(atomic), 1 + usize::from(kind == "ATOMIC_CMPSWAP"), None)
            }
        };
        let formatting = match () {
            () if addressing == "T" => Formatting::Instruction,
            () if kind.contains("FORMAT") => Formatting::Resource,
            () => Formatting::None,
        };
        let (sources, zero) = (self.read_all(inst.inputs())?, self.constant(32, 0)?);
        let (data, rest) = sources.split_at_checked(data)?;
        let (address, has_index) = match (addressing, rest) {
            ("S_", &[resource, offset, _]) => ([resource, zero, offset, zero, zero, zero], false),
            (_, &[resource, index, offset, scalar, more, format, ..]) => {
                ([resource, index, offset, more, scalar, format], inst.inputs().last()?.imm()? != 0)
            }
            _ => return None,
        };
        let bits = size
            .or(data.first().map(|data| data.bits()))
            .or_else(|| Some(self.function.ty(inst.values().next()?).bits()))?;
        self.note_access(action, false, inst);
        let op = Op::Memory(MemoryOp::Buffer(BufferAccess { action, bits, has_index, formatting }));
        self.define(op, inst.results(), &[&address, data].concat())
    }
}
