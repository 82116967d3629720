//! The explicit operands of each opcode, by name and in order.

use std::cell::RefCell;

use rustc_hash::FxHashMap;
use tinyvec::ArrayVec;
use wavesim_isa::gcn::{Access, Class, Flags, Form, Op, Part, Row, Space, Type, Unit, Width};

use super::image::Variant;
use super::{Machine, Opcode, Pseudo, Tags};
use Field::*;

/// The name of an explicit operand. Those from [`Src0Mods`] on are settings: plain numbers
/// that are seldom anything but their default.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Field {
    /// The result, or the data of a load.
    #[default]
    Dst,
    /// The second result: a lane mask, or the other register of a swap.
    Carry,
    /// What the unwritten lanes or bits of the result hold.
    Old,
    /// The first source, or the data of a store or atomic.
    Src0,
    /// The second source.
    Src1,
    /// The third source.
    Src2,
    /// The fourth source.
    Src3,
    /// The operation's own immediate.
    Imm,
    /// The block that it branches to.
    Target,
    /// The part of an address that differs by lane.
    VectorAddress,
    /// The scalar pointer or descriptor of an address.
    Base,
    /// The scalar offset of an address.
    ScalarOffset,
    /// The descriptor of an image access's sampler.
    Sampler,
    /// The stack object of a spill.
    Frame,
    /// The number of a tuple's element.
    Index,
    /// The scales of a matrix product's A.
    ScaleA,
    /// Those of its B.
    ScaleB,
    /// The function that is called, if it is known.
    Callee,
    /// The modifiers of the first source.
    Src0Mods,
    /// The modifiers of the second source.
    Src1Mods,
    /// The modifiers of the third source.
    Src2Mods,
    /// Whether the result is clamped.
    Clamp,
    /// The factor on the result.
    Omod,
    /// Unused: the sources' bits hold `op_sel`.
    OpSel,
    /// Unused: the sources' bits hold `op_sel_hi`.
    OpSelHi,
    /// Unused: the sources' bits hold `neg_lo`.
    NegLo,
    /// Unused: the sources' bits hold `neg_hi`.
    NegHi,
    /// SDWA's part of the destination.
    DstSel,
    /// What SDWA does to the other parts.
    DstUnused,
    /// SDWA's part of the first source.
    Src0Sel,
    /// SDWA's part of the second source.
    Src1Sel,
    /// DPP's pattern.
    DppControl,
    /// The rows that DPP writes.
    RowMask,
    /// The banks that DPP writes.
    BankMask,
    /// Whether DPP reads zero from a lane that it cannot read.
    BoundCtrl,
    /// A constant offset, in the encoding's unit.
    Offset,
    /// The second offset of a paired access.
    Offset1,
    /// The format of a `tbuffer` access.
    BufferFormat,
    /// The cache bits.
    CachePolicy,
    /// The request for a status word. Buffer accesses have it only in LLVM 14.
    Tfe,
    /// Whether the buffer is swizzled, which only keeps LLVM from merging accesses.
    Swizzled,
    /// Whether the access goes to the global data share.
    Gds,
    /// Where an export goes.
    ExportTarget,
    /// Whether an export carries the mask of live pixels.
    ValidMask,
    /// Whether an export holds halves.
    Compressed,
    /// The channels that an export has.
    Enabled,
    /// The attribute that is interpolated.
    Attribute,
    /// The channel of that attribute.
    Channel,
    /// Whether the upper half of that channel is meant.
    High,
    /// Whether gfx12's load of a parameter waits for earlier accesses to read their sources.
    WaitForSources,
    /// The channels that an image access transfers.
    Dmask,
    /// The shape of its image.
    Dim,
    /// Whether its coordinates count texels.
    Unorm,
    /// Whether its descriptor has four dwords; on gfx9, whether its address holds halves.
    R128,
    /// Whether its address holds halves.
    A16,
    /// Its request for a warning about the level of detail.
    Lwe,
    /// Whether its image has layers.
    Da,
    /// Whether its data are halves.
    D16,
    /// How many blocks of a matrix product share one A, as a power of two.
    Cbsz,
    /// Which of those blocks has that A.
    Abid,
    /// How the lanes of B are rearranged.
    Blgp,
    /// Which byte holds the scale of A.
    ScaleAMods,
    /// Which holds that of B.
    ScaleBMods,
    /// Whether inactive lanes can be read.
    FetchInactive,
}

impl Field {
    /// How many there are.
    pub(super) const COUNT: usize = FetchInactive as usize + 1;
    /// The sources, in order.
    pub const SOURCES: [Self; 4] = [Src0, Src1, Src2, Src3];
    /// The modifiers of the first three sources, in order.
    pub const MODIFIERS: [Self; 3] = [Src0Mods, Src1Mods, Src2Mods];

    /// Whether it is a setting, which [`Opcode::build`] fills in itself.
    pub fn is_setting(self) -> bool {
        self >= Src0Mods
    }
}

/// The explicit operands of an opcode, in order.
pub type Layout = ArrayVec<[Field; 24]>;

/// The gfx8 operations whose successors with `op_sel` have a tag or an alias in their name.
const WITHOUT_OP_SEL: [Op; 7] = [
    Op::V_ADD_U16,
    Op::V_SUB_U16,
    Op::V_MAD_U16,
    Op::V_MAD_I16,
    Op::V_MAD_F16,
    Op::V_FMA_F16,
    Op::V_DIV_FIXUP_F16,
];

/// The operations that lack some of the operands that their types would give them.
const WITHOUT_OUTPUT_MODIFIERS: [Op; 10] = [
    Op::V_CVT_F32_FP8,
    Op::V_CVT_F32_BF8,
    Op::V_CVT_F32_FP8_OP_SEL,
    Op::V_CVT_F32_BF8_OP_SEL,
    Op::V_CVT_PK_F32_FP8,
    Op::V_CVT_PK_F32_BF8,
    Op::V_CVT_PK_FP8_F32,
    Op::V_CVT_PK_BF8_F32,
    Op::V_DOT2_F16_F16,
    Op::V_DOT2_BF16_BF16,
];

impl Opcode {
    /// The explicit operands, in order. A call or return may have more after them.
    pub fn layout(self) -> Layout {
        // Every access to an operand by name comes here, and a function has few distinct opcodes.
        thread_local!(static KNOWN: RefCell<FxHashMap<Opcode, Layout>> = RefCell::default());
        KNOWN.with_borrow_mut(|known| *known.entry(self).or_insert_with(|| self.derive_layout()))
    }

    fn derive_layout(self) -> Layout {
        match self {
            Self::Machine(machine) => machine.layout(),
            Self::Pseudo(pseudo) => {
                let row = pseudo.row();
                row.equivalent.map_or_else(|| row.fields.iter().copied().collect(), Machine::layout)
            }
        }
    }

    /// The layout with `count` operands that another version of LLVM gives the opcode.
    pub(super) fn other_layout(self, count: usize) -> Option<Layout> {
        let layout = self.layout();
        if let Some(at) = layout.iter().position(|&field| field == Swizzled) {
            let mut with_tfe = layout;
            with_tfe.insert(at, Tfe);
            return (with_tfe.len() == count).then_some(with_tfe);
        }
        let omissions: &[&[Field]] = match self {
            Self::END | Self::Machine(Machine { op: Op::BUFFER_WBL2, .. }) => &[&[Imm]],
            Self::Machine(Machine { op, .. }) if WITHOUT_OUTPUT_MODIFIERS.contains(&op) => {
                &[&[DstSel, DstUnused], &[Clamp, Omod], &[Src0Mods, OpSel]]
            }
            Self::Pseudo(Pseudo::V_SET_INACTIVE_B32) => &[&[Src0Mods, Src1Mods, Src2]],
            Self::Machine(Machine { tags, .. }) if tags.intersects(Tags::TRUE16 | Tags::FAKE16) => {
                &[&[OpSel], &[Src1Mods, OpSel], &[Src0Mods, Src1Mods, Src2Mods, OpSel]]
            }
            Self::Machine(Machine { op, .. }) if op.row().is_class_test() => &[&[Src1Mods]],
            _ if layout.contains(&OpSelHi) => &[&[OpSel, OpSelHi]],
            _ if layout.contains(&OpSel) && layout.contains(&DppControl) => {
                &[&[Omod], &[Src0Mods, Src1Mods, Src2Mods]]
            }
            // These are the operations that have gained the operand since LLVM 14.
            _ if layout.contains(&OpSel) || !layout.contains(&Src1) => &[&[Omod]],
            _ => &[],
        };
        let without = |omitted: &&[Field]| -> Layout {
            layout.iter().copied().filter(|field| !omitted.contains(field)).collect()
        };
        omissions.iter().map(without).find(|layout| layout.len() == count)
    }
}

/// Collects the fields whose condition holds.
pub(super) fn present<const N: usize>(fields: [(Field, bool); N]) -> impl Iterator<Item = Field> {
    fields.into_iter().filter_map(|(field, present)| present.then_some(field))
}

impl Machine {
    fn layout(self) -> Layout {
        let row = self.op.row();
        match (self.op, row.unit()) {
            _ if let Some(variant) = Variant::of(self) => variant.layout(),
            (Op::Memory(space, access), _) => self.memory_layout(space, access, &row),
            _ if let Some(layout) = self.irregular_layout() => layout,
            (Op::GLOBAL_LOAD_TR_B64 | Op::GLOBAL_LOAD_TR_B128, _) => {
                self.memory_layout(Space::Global, Access::Load(Width::Dwords(1), Part::Whole), &row)
            }
            (_, Unit::Lds) => self.lds_layout(&row),
            (_, Unit::Export) => {
                [ExportTarget, Src0, Src1, Src2, Src3, ValidMask, Compressed, Enabled]
                    .into_iter()
                    .collect()
            }
            (_, Unit::Valu) if row.class == Class::Interp => self.interpolation_layout(&row),
            (_, Unit::Valu) => self.vector_layout(&row),
            _ => scalar_layout(&row),
        }
    }

    /// Whether a load fills half a register and names the other half's value.
    fn merges(self, row: &Row) -> bool {
        row.has(Flags::MERGES) && !self.tags.contains(Tags::TRUE16)
    }

    fn lds_layout(self, row: &Row) -> Layout {
        present([
            (Dst, row.dst.is_some()),
            (VectorAddress, self.op.has_lds_address()),
            (Src0, row.src[0].is_some()),
            (Src1, row.src[1].is_some()),
            (Offset, true),
            (Offset1, self.op.pair_scale().is_some()),
            (Gds, self.op.has_gds()),
            (Old, self.merges(row)),
        ])
        .collect()
    }

    fn memory_layout(self, space: Space, access: Access, row: &Row) -> Layout {
        let has = |tags| self.tags.intersects(tags);
        let (dst, data) = ((Dst, row.dst.is_some()), (Src0, row.src[0].is_some()));
        let mut layout: Layout = match space {
            Space::Lds => return self.lds_layout(row),
            Space::Scalar | Space::ScalarBuffer => {
                present([dst, data, (Base, true), (ScalarOffset, has(Tags::SGPR))]).collect()
            }
            Space::Buffer => {
                let vector = (VectorAddress, self.form != Form::Offset);
                present([dst, data, vector, (Base, true), (ScalarOffset, true)]).collect()
            }
            Space::Flat | Space::Global => match (data.1, (Base, has(Tags::SADDR))) {
                (true, base) => present([dst, (VectorAddress, true), data, base]).collect(),
                (false, base) => present([dst, base, (VectorAddress, true)]).collect(),
            },
            Space::Scratch => {
                let vector = (VectorAddress, !has(Tags::SADDR | Tags::ST));
                present([dst, data, vector, (Base, has(Tags::SADDR | Tags::SVS))]).collect()
            }
        };
        layout.extend(present([
            (Offset, has(Tags::IMM) || !has(Tags::SGPR)),
            (BufferFormat, self.op.is_typed()),
            (CachePolicy, true),
            (Swizzled, space == Space::Buffer && !matches!(access, Access::Atomic(_))),
            (Old, self.merges(row)),
        ]));
        layout
    }

    /// Whether it has VOP3's operands, so that its lane masks are explicit.
    pub(super) fn is_wide(self) -> bool {
        matches!(self.form, Form::E64 | Form::Plain) || self.tags.contains(Tags::VOP3)
    }

    /// Whether the name has no tag but that of VOP3's DPP form.
    fn is_untagged(self) -> bool {
        Tags::VOP3.contains(self.tags)
    }

    /// Whether it is one of the tagged `v_align`s, which have `op_sel` and an idle clamp.
    fn aligns_halves(self) -> bool {
        matches!(self.op, Op::V_ALIGNBIT_B32 | Op::V_ALIGNBYTE_B32) && !self.is_untagged()
    }

    fn has_op_sel(self, row: &Row) -> bool {
        let legacy = self.is_untagged() && WITHOUT_OP_SEL.contains(&self.op);
        self.tags.intersects(Tags::OPSEL | Tags::TRUE16)
            || self.aligns_halves()
            || (row.has(Flags::OP_SEL) && !legacy)
    }

    fn vector_layout(self, row: &Row) -> Layout {
        let compare = row.dst == Some(Type::Mask);
        let explicit_mask =
            (self.is_wide() || self.form == Form::Sdwa) && !self.tags.contains(Tags::NOSDST);
        let names_old = self.is_wide() || !row.has(Flags::ACCUMULATES);
        let mut layout: Layout = present([
            (Dst, row.dst.is_some() && (!compare || explicit_mask)),
            (Carry, (row.has(Flags::CARRY) && self.is_wide()) || row.has(Flags::SWAPS)),
            (Old, self.form == Form::Dpp && row.has_vector_dst() && names_old),
        ])
        .collect();
        for (index, ty) in row.sources().enumerate() {
            if ty != Type::Mask && self.has_modifiers(row, index) {
                layout.push(Field::MODIFIERS[index]);
            }
            if ty != Type::Mask || (self.is_wide() && !row.has(Flags::READS_VCC)) {
                layout.push(Field::SOURCES[index]);
            }
        }
        if row.dst.is_some() {
            self.push_settings(row, &mut layout);
        }
        layout
    }

    fn has_modifiers(self, row: &Row, index: usize) -> bool {
        let accumulates = row.has(Flags::ACCUMULATES);
        let takes = row.takes_modifiers() || accumulates || self.tags.contains(Tags::TRUE16);
        match self.form {
            Form::Plain => row.has(Flags::PACKED),
            Form::E32 => false,
            _ if !self.is_wide() => {
                (takes || self.form == Form::Sdwa) && !(accumulates && index == 2)
            }
            _ if index == 1 && row.is_class_test() => !self.is_untagged(),
            _ => takes || self.has_op_sel(row),
        }
    }

    /// Adds what follows the sources of a vector ALU instruction.
    fn push_settings(self, row: &Row, layout: &mut Layout) {
        let compare = row.dst == Some(Type::Mask);
        let old = (Old, row.has(Flags::MERGES | Flags::SWAPS));
        let idle_clamp =
            self.aligns_halves() || self.tags.contains(Tags::OPSEL) || row.has(Flags::ACCUMULATES);
        let converts_float = row.has_floats() && row.src[1].is_none();
        match self.form {
            Form::Plain if row.has(Flags::PACKED) => {
                layout.extend(present([(Clamp, true), old, (OpSel, true), (OpSelHi, true)]));
                if !row.has(Flags::MIXED) {
                    layout.extend([NegLo, NegHi]);
                }
            }
            Form::Plain => layout.extend(present([old])),
            Form::Sdwa => layout.extend(present([
                (Clamp, !self.tags.contains(Tags::NOSDST)),
                (Omod, row.takes_scale()),
                (DstSel, !compare),
                (DstUnused, !compare),
                (Src0Sel, true),
                (Src1Sel, row.src[1].is_some()),
            ])),
            _ if self.is_wide() => layout.extend(present([
                old,
                (Clamp, row.takes_clamp() || idle_clamp),
                (Omod, row.takes_scale() || converts_float),
                (Imm, row.has(Flags::IMM)),
                (OpSel, self.has_op_sel(row)),
            ])),
            _ => {}
        }
        if self.form == Form::Dpp {
            layout.extend([DppControl, RowMask, BankMask, BoundCtrl]);
        }
    }
}

fn scalar_layout(row: &Row) -> Layout {
    let mut layout: Layout = present([(Dst, row.dst.is_some())]).collect();
    layout.extend(Field::SOURCES.into_iter().take(row.sources().count()));
    layout.extend(present([
        // A conditional move does not name the value that it may keep.
        (Old, row.has(Flags::MERGES) && !row.has(Flags::READS_SCC)),
        (Imm, row.has(Flags::IMM)),
        (Target, row.has(Flags::TARGET)),
    ]));
    layout
}
