//! Replaces loads from the memory in which an ABI describes the launch.
//!
//! A load at a known offset becomes the operations for the fields that it covers. A pointer that
//! is used in any other way is made to point to a private copy of its segment.

use cranelift_entity::SecondaryMap;
use wavesim_isa::abi::{self, Abi, ArgumentLayout, LaunchValue, Record};

use crate::CompileError;
use crate::generic::constants;
use crate::generic::edit::replace_each;
use crate::generic::intrinsic_stem;
use crate::generic::{Builder, Opcode, Values, one, segment_abi};
use wavesim_mir::analysis::Cfg;
use wavesim_mir::tables::filled;
use wavesim_mir::{self as mir, AddressSpace, Function, Inst, Module, Operand, Ty, VReg};

/// The most bytes of a segment that may be indexed at run time.
const MAX_COPY_BYTES: u32 = 1 << 16;

/// A piece of memory that an intrinsic points to.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Segment {
    Arguments,
    Implicit,
    Dispatch,
}

impl Segment {
    const ALL: [Self; 3] = [Self::Arguments, Self::Implicit, Self::Dispatch];

    fn intrinsic(self) -> &'static str {
        match self {
            Self::Arguments => "kernarg.segment.ptr",
            Self::Implicit => "implicitarg.ptr",
            Self::Dispatch => "dispatch.ptr",
        }
    }

    /// The segment that an intrinsic of either target points to.
    pub fn named(stem: &str) -> Option<Self> {
        let (_, name) = stem.split_once('.')?;
        Self::ALL.into_iter().find(|segment| segment.intrinsic() == name)
    }

    /// A call of the intrinsic that points to it.
    pub fn pointer(self, build: &mut Builder<'_>) -> VReg {
        let name = build.function.symbols.intern(&format!("llvm.amdgcn.{}", self.intrinsic()));
        build.value(
            Opcode::Intrinsic,
            Ty::pointer(AddressSpace::CONSTANT, 64),
            [Operand::Intrinsic(name)],
        )
    }

    fn defined_by(function: &Function, inst: &Inst) -> Option<Self> {
        match inst.operands[..] {
            [Operand::Reg(_), Operand::Intrinsic(name)] => {
                Self::named(intrinsic_stem(&function[name])?)
            }
            _ => None,
        }
    }
}

#[derive(Clone, Copy)]
enum Content {
    Argument(usize),
    Constant(u16),
    WorkDim,
    Along(Opcode, u8),
    /// This operation on the sizes of the grid and of a work-group along an axis.
    Divided(Opcode, u8),
    /// An address or a size of memory, for which generic MIR has no operation.
    Unknown,
}

impl From<LaunchValue> for Content {
    fn from(value: LaunchValue) -> Self {
        match value {
            LaunchValue::Constant(value) => Self::Constant(value),
            LaunchValue::Dimensions => Self::WorkDim,
            LaunchValue::GridSize(axis) => Self::Along(Opcode::GridSize, axis),
            LaunchValue::GroupSize(axis) => Self::Along(Opcode::GroupSize, axis),
            LaunchValue::GroupCount(axis) => Self::Along(Opcode::GroupCount, axis),
            LaunchValue::GlobalOffset(axis) => Self::Along(Opcode::GlobalOffset, axis),
            LaunchValue::WholeGroups(axis) => Self::Divided(Opcode::UDiv, axis),
            LaunchValue::Remainder(axis) => Self::Divided(Opcode::URem, axis),
            _ => Self::Unknown,
        }
    }
}

/// A field of a segment. The bytes between fields read as zero.
#[derive(Clone, Copy)]
struct Field {
    offset: u32,
    bytes: u32,
    content: Content,
}

impl Field {
    fn end(&self) -> u32 {
        self.offset.saturating_add(self.bytes)
    }

    fn is_known(&self) -> bool {
        !matches!(self.content, Content::Unknown)
    }
}

/// The fields of a record that lies at `start`.
fn record_fields(record: Record, start: u32) -> impl Iterator<Item = Field> {
    record.fields().map(move |field| {
        let abi::Field { offset, bytes, value } = field.moved(start);
        Field { offset, bytes, content: value.into() }
    })
}

/// The whole argument segment: the header, the explicit arguments and the hidden ones.
fn argument_fields(function: &Function, abi: Abi) -> Vec<Field> {
    let params = &function.signature.params;
    let layout = ArgumentLayout::of(params.iter().map(|param| (param.size, param.align)));
    let hidden = record_fields(abi.hidden(), abi.hidden_offset(layout.size));
    let explicit = params.iter().zip(layout.offsets).enumerate();
    let explicit = explicit.map(|(index, (param, offset))| Field {
        offset: offset.saturating_add(abi.first_argument_offset()),
        bytes: param.size,
        content: Content::Argument(index),
    });
    record_fields(abi.header(), 0).chain(explicit).chain(hidden).collect()
}

/// Which pointers lie at known offsets in the segments.
struct Pointers {
    places: SecondaryMap<VReg, Option<(Segment, i64)>>,
    escapes: [bool; 3],
}

impl Pointers {
    fn find(function: &Function) -> Self {
        let constants = constants(function);
        let mut places: SecondaryMap<VReg, Option<(Segment, i64)>> = filled(function.vregs.len());
        let cfg = Cfg::new(function);
        for inst in cfg.reverse_post_order().iter().flat_map(|&block| &function[block].insts) {
            let Some(pointer) = inst.values().next() else { continue };
            places[pointer] = match inst.opcode {
                mir::Opcode::COPY | mir::Opcode::Generic(Opcode::Hint | Opcode::AddrSpaceCast) => {
                    places[inst.value(1)]
                }
                mir::Opcode::PHI => {
                    let place = inst.sources().next().and_then(|source| places[source]);
                    if inst.sources().all(|source| places[source] == place) { place } else { None }
                }
                mir::Opcode::Generic(Opcode::PtrAdd) => places[inst.value(1)]
                    .zip(constants[inst.value(2)])
                    .map(|((segment, offset), more)| (segment, offset.wrapping_add(more))),
                _ => Segment::defined_by(function, inst).map(|segment| (segment, 0)),
            };
        }
        let mut escapes = [false; 3];
        for inst in
            function.insts().filter(|inst| inst.values().all(|value| places[value].is_none()))
        {
            for (segment, _) in inst.sources().filter_map(|source| places[source]) {
                escapes[segment as usize] |= !inst.loads_through_pointer();
            }
        }
        Self { places, escapes }
    }
}

pub(super) fn raise(function: &mut Function, module: &Module) -> Result<(), CompileError> {
    if !function.insts().any(|inst| Segment::defined_by(function, inst).is_some()) {
        return Ok(());
    }
    let pointers = Pointers::find(function);
    let abi = segment_abi(function, module);
    let segments = [
        argument_fields(function, abi),
        record_fields(abi.hidden(), 0).collect(),
        record_fields(abi::DISPATCH_PACKET, 0).collect(),
    ];
    replace_each(function, |build, inst| {
        if let Some(segment) = Segment::defined_by(build.function, inst) {
            let ty = build.ty(inst.value(0));
            return Ok(Some(one(match pointers.escapes[segment as usize] {
                true => private_copy(build, &segments[segment as usize], ty)?,
                false => build.op(Opcode::ImplicitDef, ty, &[]),
            })));
        }
        let place =
            if inst.loads_through_pointer() { pointers.places[inst.value(1)] } else { None };
        let Some((segment, offset)) = place else { return Ok(None) };
        let fields = &segments[segment as usize];
        let bytes = inst.memory[0].bytes();
        let Some(offset) = u32::try_from(offset).ok().filter(|&at| is_known(fields, at, bytes))
        else {
            let what = format!("byte {offset} behind `{}`", segment.intrinsic());
            return Err(CompileError::not_modelled(inst.line, what));
        };
        Ok(Some(one(load(build, inst, fields, offset))))
    })
}

/// The end of the last field whose content is known.
fn size(fields: &[Field]) -> u32 {
    fields.iter().rfind(|field| field.is_known()).map_or(0, Field::end)
}

/// Whether generic MIR can say what a load of `bytes` at `offset` gives.
fn is_known(fields: &[Field], offset: u32, bytes: u32) -> bool {
    let is_read =
        |field: &&Field| field.offset < offset.saturating_add(bytes) && offset < field.end();
    offset < size(fields) && fields.iter().filter(is_read).all(Field::is_known)
}

fn private_copy(build: &mut Builder<'_>, fields: &[Field], ty: Ty) -> Result<VReg, CompileError> {
    if size(fields) > MAX_COPY_BYTES {
        return Err(CompileError::not_modelled(
            build.line,
            format!("indexing over {MAX_COPY_BYTES} bytes of arguments"),
        ));
    }
    let copy = build.stack_object(size(fields).next_multiple_of(4), 16, ty);
    for offset in (0..size(fields)).step_by(4) {
        let word = word(build, fields, offset, 4);
        build.store_private(word, copy, offset);
    }
    Ok(copy)
}

fn load(build: &mut Builder<'_>, inst: &Inst, fields: &[Field], offset: u32) -> VReg {
    let (ty, bytes) = (build.ty(inst.value(0)), inst.memory[0].bytes());
    let end = offset.saturating_add(bytes);
    let holds_all = |field: &&Field| field.offset <= offset && end <= field.end();
    if let Some(&Field { offset: start, content: Content::Argument(index), .. }) =
        fields.iter().find(holds_all)
        && !inst.is(Opcode::SExtLoad)
    {
        return build.argument(ty, index, offset - start, bytes);
    }
    let words: Values =
        (offset..end).step_by(4).map(|at| word(build, fields, at, (end - at).min(4))).collect();
    build.extend_loaded(inst, &words, 8 * bytes)
}

/// Up to four bytes from `offset`, zero-extended to s32.
fn word(build: &mut Builder<'_>, fields: &[Field], offset: u32, bytes: u32) -> VReg {
    let mut word = build.constant(Ty::S32, 0);
    for field in fields {
        let start = field.offset.max(offset);
        let end = field.end().min(offset.saturating_add(bytes));
        if start < end {
            let part = field_bytes(build, field.content, start - field.offset, end - start);
            let placed = build.with_constant(Opcode::Shl, part, (8 * (start - offset)).into());
            word = build.op(Opcode::Or, Ty::S32, &[word, placed]);
        }
    }
    word
}

fn field_bytes(build: &mut Builder<'_>, content: Content, offset: u32, bytes: u32) -> VReg {
    let whole = match content {
        Content::Argument(index) => return build.argument(Ty::S32, index, offset, bytes),
        _ if offset >= 4 => return build.constant(Ty::S32, 0),
        Content::Constant(value) => build.constant(Ty::S32, value.into()),
        Content::WorkDim => build.op(Opcode::WorkDim, Ty::S32, &[]),
        Content::Along(opcode, axis) => build.along(opcode, axis.into()),
        Content::Divided(opcode, axis) => {
            let sizes = [Opcode::GridSize, Opcode::GroupSize];
            let sizes = sizes.map(|size| build.along(size, axis.into()));
            build.op(opcode, Ty::S32, &sizes)
        }
        Content::Unknown => build.op(Opcode::ImplicitDef, Ty::S32, &[]),
    };
    let shifted = build.with_constant(Opcode::LShr, whole, (8 * offset).into());
    build.with_constant(Opcode::And, shifted, (1 << (8 * bytes)) - 1)
}
