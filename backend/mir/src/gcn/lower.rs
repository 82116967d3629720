//! From an instruction of MIR to one of the instruction set, for emission and for execution.

use wavesim_isa::chip::GcnGeneration;
use wavesim_isa::gcn::{
    self as isa, Access, CachePolicy, Controls, Dpp, DppPattern, Export, ExportTarget, Flags, Form,
    Interpolation, Modifiers, Op, Part, Row, Scale, Select, Source, Space, Type, Unused, Width,
};

use super::image::Variant;
use super::irregular::settle_modifiers;
use super::{Field, Machine, SiInst, SourceBits, Tags};
use crate::CompileError;
use crate::{Function, Inst, Line, Operand, PhysReg, Reg, RegClass, RegFile, SubReg};

/// Gives the operands that MIR leaves symbolic: virtual registers, stack objects, symbols,
/// and registers that no instruction can name. For a register it answers with the first
/// dword of the whole, whatever part the operand names.
pub trait Resolve: FnMut(&Operand) -> Result<isa::Operand, CompileError> {}

impl<F: FnMut(&Operand) -> Result<isa::Operand, CompileError>> Resolve for F {}

/// The machine instruction that `inst` is, or is [`equivalent`](super::Opcode::equivalent)
/// to. A branch's distance is left at zero.
pub fn lower(
    function: &Function,
    inst: &Inst,
    generation: GcnGeneration,
    resolve: &mut impl Resolve,
) -> Result<isa::Inst, CompileError> {
    let (opcode, machine) = inst
        .si()
        .and_then(|opcode| Some((opcode, opcode.equivalent()?)))
        .ok_or_else(|| CompileError::internal(inst.line, "not a machine instruction"))?;
    if let Some(variant) = Variant::of(machine) {
        return variant.lower(function, inst, generation, resolve);
    }
    let mut positions = [u8::MAX; Field::COUNT];
    for (position, &field) in opcode.layout().iter().enumerate().rev() {
        positions[field as usize] = position as u8;
    }
    Lowering { function, inst, machine, row: machine.op.row(), positions, generation, resolve }
        .run()
}

/// One operand of type `ty`. Half a register is given as a select.
pub fn lower_operand(
    function: &Function,
    line: Line,
    operand: &Operand,
    ty: Type,
    resolve: &mut (impl Resolve + ?Sized),
) -> Result<Source, CompileError> {
    let reg = match *operand {
        Operand::Imm(value) | Operand::Int { value, .. } => {
            return Ok(isa::Operand::constant(value, ty).into());
        }
        Operand::Float { encoding, .. } => return Ok(isa::Operand::Constant(encoding).into()),
        Operand::Reg(reg) => reg,
        _ => return resolve(operand).map(Source::from),
    };
    let known = match reg.reg {
        Reg::Physical(physical) => hardware_register(physical),
        Reg::Gcn(special) => special.hardware().map(isa::Operand::Special),
        Reg::None => Some(isa::Operand::Off),
        _ => None,
    };
    let whole = known.map_or_else(|| resolve(operand), Ok)?;
    let part = whole.dword(reg.sub.map_or(0, |sub| sub.first_dword().into()));
    let narrow = reg.reg.virtual_reg().is_some_and(|v| function.vregs[v].class == RegClass::Vgpr16);
    Ok(Source {
        operand: part.ok_or_else(|| CompileError::invalid(line, "no such sub-register"))?,
        select: match reg.sub.and_then(SubReg::half) {
            Some(SubReg::HI16) => Select::Word1,
            Some(_) => Select::Word0,
            None if narrow => Select::Word0,
            None => Select::Dword,
        },
        modifiers: Modifiers::empty(),
    })
}

fn hardware_register(reg: PhysReg) -> Option<isa::Operand> {
    let first = match reg.file {
        RegFile::Sgpr => isa::Operand::Sgpr(0),
        RegFile::Vgpr => isa::Operand::Vgpr(0),
        RegFile::Agpr => isa::Operand::Agpr(0),
        RegFile::Ttmp => isa::Operand::Ttmp(0),
        RegFile::Vcc => isa::Operand::VCC,
        RegFile::Exec => isa::Operand::EXEC,
        RegFile::M0 => isa::Operand::M0,
        RegFile::FlatScratch => isa::Operand::Special(isa::Special::FlatScratchLo),
        RegFile::Scc => isa::Operand::Special(isa::Special::Scc),
        RegFile::Gpr => return None,
    };
    first.dword(reg.first.into())
}

/// gfx1250's `scale_offset`, which MIR keeps among the cache bits.
const SCALE_OFFSET: i64 = 1 << 11;

struct Lowering<'a> {
    function: &'a Function,
    inst: &'a Inst,
    machine: Machine,
    row: Row,
    /// The index of each field's operand; the highest number if it has none.
    positions: [u8; Field::COUNT],
    generation: GcnGeneration,
    resolve: &'a mut dyn Resolve,
}

impl<'a> Lowering<'a> {
    fn run(mut self) -> Result<isa::Inst, CompileError> {
        let mut out = isa::Inst::new(self.machine.op, self.machine.form);
        self.results(&mut out)?;
        for (index, ty) in self.row.sources().enumerate() {
            out.src[index] = self.source(index, ty)?;
        }
        out.immediate = i32::from(self.setting(Field::Imm) as u16);
        extend_short_constant(&mut out, &self.row);
        if out.op == Op::V_MAD_U64_U32 {
            narrow_addend(&mut out.src[2].operand, self.generation);
        }
        out.immediate |= (self.setting(Field::WaitForSources) as i32 & 1) << 4;
        out.controls = self.controls()?;
        match out.op {
            Op::EXP => drop_disabled_channels(&mut out),
            _ if self.row.unit() == isa::Unit::VectorMemory && self.row.has(Flags::HINT) => {
                out.immediate = 0;
                out.address.cache = self.cache_bits(Field::Imm);
            }
            _ if self.field(Field::Offset).or(self.field(Field::Base)).is_some() => {
                self.address(&mut out)?;
            }
            _ => self.output(&mut out)?,
        }
        if let Controls::Matrix(controls) = &mut out.controls {
            for (scale, field) in controls.scales.iter_mut().zip([Field::ScaleA, Field::ScaleB]) {
                *scale = self.operand(field, Type::U32)?.operand;
            }
        }
        settle_modifiers(&mut out, |field| SourceBits::from_bits_truncate(self.setting(field)));
        Ok(out)
    }

    fn field(&self, field: Field) -> Option<&'a Operand> {
        let position = self.positions[field as usize];
        if position == u8::MAX { None } else { self.inst.operands.get(usize::from(position)) }
    }

    fn setting(&self, field: Field) -> i64 {
        self.field(field).and_then(Operand::imm).unwrap_or(0)
    }

    fn bad(&self, field: Field) -> CompileError {
        let message = format!("the {field:?} operand of {} is out of range", self.machine);
        CompileError::invalid(self.inst.line, message)
    }

    /// The entry of `choices` that a setting numbers.
    fn choice<T: Copy>(&self, field: Field, choices: &[T]) -> Result<T, CompileError> {
        let index = usize::try_from(self.setting(field)).ok();
        index.and_then(|index| choices.get(index).copied()).ok_or_else(|| self.bad(field))
    }

    fn bits(&self, index: usize) -> SourceBits {
        let field = Field::MODIFIERS.get(index);
        SourceBits::from_bits_truncate(field.map_or(0, |&field| self.setting(field)))
    }

    fn lower(&mut self, operand: Option<&Operand>, ty: Type) -> Result<Source, CompileError> {
        let Some(operand) = operand else { return Ok(Source::default()) };
        lower_operand(self.function, self.inst.line, operand, ty, self.resolve)
    }

    /// An operand; if it is a lane mask that the form leaves implicit, VCC.
    fn operand(&mut self, field: Field, ty: Type) -> Result<Source, CompileError> {
        match self.field(field) {
            None if ty == Type::Mask => Ok(isa::Operand::VCC.into()),
            operand => self.lower(operand, ty),
        }
    }

    fn results(&mut self, out: &mut isa::Inst) -> Result<(), CompileError> {
        let Some(ty) = self.row.dst.filter(|_| !self.machine.tags.contains(Tags::NOSDST)) else {
            return Ok(());
        };
        let dst = self.operand(Field::Dst, ty)?;
        out.dst = dst.operand;
        if dst.select != Select::Dword {
            (out.output.select, out.output.unused) = (dst.select, Unused::Preserve);
        }
        if self.row.has(Flags::CARRY) {
            out.carry = self.operand(Field::Carry, Type::Mask)?.operand;
        }
        // An SDWA result that keeps its other bits names them in a tied implicit operand.
        let tied = |operand: &&Operand| {
            self.machine.form == Form::Sdwa
                && operand.reg().is_some_and(|reg| reg.is_implicit() && reg.tied_to() == Some(0))
        };
        let old = self.field(Field::Old).or(self.inst.operands.iter().find(tied));
        out.old =
            Some(self.lower(old, ty)?.operand).filter(|&old| old != out.dst).unwrap_or_default();
        Ok(())
    }

    fn source(&mut self, index: usize, mut ty: Type) -> Result<Source, CompileError> {
        let bits = self.bits(index);
        let has = |bit| bits.contains(bit);
        let mixed = self.row.has(Flags::MIXED);
        let packed = self.row.has(Flags::PACKED) && !mixed;
        if mixed && has(SourceBits::OP_SEL_HI) {
            ty = Type::F16;
        } else if let Op::Matrix(op) = self.machine.op {
            // A constant stands for every element.
            ty = op.shape().result.constant_type();
        }
        let mut source = self.operand(Field::SOURCES[index], ty)?;
        match [Field::Src0Sel, Field::Src1Sel].get(index) {
            Some(&field) if self.machine.form == Form::Sdwa => {
                source.select = self.choice(field, &Select::ALL)?;
            }
            _ if self.row.has(Flags::CROSS_LANE) || (mixed && ty != Type::F16) => {}
            _ if has(SourceBits::OP_SEL) => source.select = Select::Word1,
            _ if mixed => source.select = Select::Word0,
            _ => {}
        }
        let signed = self.row.takes_sign_modifiers(ty);
        let modifiers = &mut source.modifiers;
        modifiers.set(Modifiers::NEG, has(SourceBits::NEG) && signed);
        modifiers.set(Modifiers::SEXT, has(SourceBits::SEXT) || (has(SourceBits::NEG) && !signed));
        modifiers
            .set(if packed { Modifiers::NEG_HIGH } else { Modifiers::ABS }, has(SourceBits::ABS));
        modifiers.set(Modifiers::HIGH_FROM_LOW, packed && !has(SourceBits::OP_SEL_HI));
        Ok(source)
    }

    fn output(&self, out: &mut isa::Inst) -> Result<(), CompileError> {
        let output = &mut out.output;
        output.clamp = self.setting(Field::Clamp) != 0;
        output.scale = self.choice(Field::Omod, &Scale::ALL)?;
        if self.field(Field::DstSel).is_some() {
            output.select = self.choice(Field::DstSel, &Select::ALL)?;
            output.unused = self.choice(Field::DstUnused, &Unused::ALL)?;
        } else if !self.row.has(Flags::PACKED) && self.bits(0).contains(SourceBits::OP_SEL_HI) {
            (output.select, output.unused) = (Select::Word1, Unused::Preserve);
        }
        Ok(())
    }

    fn controls(&self) -> Result<Controls, CompileError> {
        let flag = |field| self.setting(field) != 0;
        let code = |field| u32::try_from(self.setting(field)).ok();
        let nibble = |field| (self.setting(field) & 0xf) as u8;
        Ok(match self.machine.op {
            _ if self.machine.form == Form::Dpp => Controls::Dpp(Dpp {
                pattern: code(Field::DppControl)
                    .and_then(DppPattern::from_control)
                    .ok_or_else(|| self.bad(Field::DppControl))?,
                row_mask: nibble(Field::RowMask),
                bank_mask: nibble(Field::BankMask),
                bound_ctrl: flag(Field::BoundCtrl),
                fetch_inactive: false,
            }),
            Op::V_PERMLANE16_B32
            | Op::V_PERMLANEX16_B32
            | Op::V_PERMLANE16_VAR_B32
            | Op::V_PERMLANEX16_VAR_B32 => Controls::Permlane {
                fetch_inactive: self.bits(0).contains(SourceBits::OP_SEL),
                bound_ctrl: self.bits(1).contains(SourceBits::OP_SEL),
            },
            Op::V_PERMLANE16_SWAP_B32 | Op::V_PERMLANE32_SWAP_B32 => Controls::Permlane {
                fetch_inactive: flag(Field::FetchInactive),
                bound_ctrl: flag(Field::BoundCtrl),
            },
            Op::Matrix(_) => Controls::Matrix(Box::new(isa::Matrix {
                cbsz: nibble(Field::Cbsz) % 8,
                abid: nibble(Field::Abid),
                blgp: nibble(Field::Blgp) % 8,
                ..isa::Matrix::default()
            })),
            Op::EXP => Controls::Export(Export {
                target: code(Field::ExportTarget)
                    .and_then(ExportTarget::from_code)
                    .ok_or_else(|| self.bad(Field::ExportTarget))?,
                enabled: nibble(Field::Enabled),
                compressed: flag(Field::Compressed),
                done: self.machine.tags.contains(Tags::DONE),
                valid_mask: flag(Field::ValidMask),
                row: false,
            }),
            _ if self.field(Field::Attribute).is_some() => Controls::Interpolation(Interpolation {
                attribute: self.setting(Field::Attribute) as u8,
                channel: self.setting(Field::Channel) as u8,
                high: flag(Field::High),
            }),
            _ => Controls::None,
        })
    }

    /// MIR's other bits, such as that for swizzling, are only LLVM's notes.
    fn cache_bits(&self, field: Field) -> CachePolicy {
        let mut bits = CachePolicy::from_bits_truncate(self.setting(field) as u8) - CachePolicy::NV;
        if !self.generation.traits().has_cache_scopes {
            bits -= CachePolicy::SCOPE;
        }
        bits
    }

    /// An offset in bytes. It may be a symbol's address.
    fn offset(&mut self, field: Field, unit: i32) -> Result<i32, CompileError> {
        let units = match self.operand(field, Type::I32)?.operand {
            isa::Operand::Off => Some(0),
            operand => operand.value().map(|bits| bits as i32),
        };
        // SelectionDAG prints the unsigned offsets of local memory with a sign.
        let mask = match self.machine.op.pair_scale() {
            Some(_) => 0xff,
            None if self.row.unit() == isa::Unit::Lds => 0xffff,
            None => -1,
        };
        units.map(|units| (units & mask).wrapping_mul(unit)).ok_or_else(|| self.bad(field))
    }

    fn address(&mut self, out: &mut isa::Inst) -> Result<(), CompileError> {
        let unit = match out.op {
            Op::Memory(Space::Scalar | Space::ScalarBuffer, _) => {
                self.generation.traits().scalar_offset_unit
            }
            op => op.pair_scale().unwrap_or(1),
        };
        out.address = isa::Address {
            vector: self.operand(Field::VectorAddress, Type::U32)?.operand,
            base: self.operand(Field::Base, Type::U32)?.operand,
            scalar_offset: self.operand(Field::ScalarOffset, Type::U32)?.operand,
            offset: self.offset(Field::Offset, unit)?,
            second_offset: self.offset(Field::Offset1, unit)?,
            scaled: self.setting(Field::CachePolicy) & SCALE_OFFSET != 0,
            format: self.setting(Field::BufferFormat) as u8,
            cache: self.cache_bits(Field::CachePolicy),
            gds: self.setting(Field::Gds) != 0,
            ..isa::Address::default()
        };
        if let Op::Memory(space, access) = out.op {
            out.op = Op::Memory(space, self.settle_access(space, access, out));
        }
        Ok(())
    }

    /// Moves into the access what MIR says through its operands: the half of a register
    /// that it fills or takes, and the order of gfx11's compare-and-store.
    fn settle_access(&self, space: Space, access: Access, out: &mut isa::Inst) -> Access {
        let loaded = std::mem::take(&mut out.output).select;
        let stored = std::mem::take(&mut out.src[0].select);
        match access {
            Access::Load(width, _) if loaded != Select::Dword => Access::Load(
                if width == Width::I16 { Width::U16 } else { width },
                if loaded == Select::Word1 { Part::High } else { Part::Low },
            ),
            Access::Store(width, _) if stored == Select::Word1 => Access::Store(width, Part::High),
            Access::Atomic(_) => {
                out.address.cache -= CachePolicy::GLC;
                if space == Space::Lds && self.machine.tags.contains(Tags::ALIAS) {
                    out.src.swap(0, 1);
                }
                access
            }
            _ => access,
        }
    }
}

/// MIR may give the 16 bits of an SOPK constant as a signed or an unsigned number.
fn extend_short_constant(inst: &mut isa::Inst, row: &Row) {
    let Some(index) = inst.op.short_constant_index() else { return };
    let operand = &mut inst.src[index].operand;
    if let (Some(bits), Some(ty)) = (operand.value(), row.src[index]) {
        *operand = isa::Operand::short_constant(bits as u16, ty);
    }
}

/// For a 32-bit multiply-add, llc gives `V_MAD_U64_U32` its addend as a signed number. What it
/// encodes is the low word, which the hardware extends with zeros.
fn narrow_addend(addend: &mut isa::Operand, generation: GcnGeneration) {
    if let isa::Operand::Constant(bits) = addend
        && i32::try_from(bits.cast_signed()).is_ok()
        && !Type::U64.is_inline(bits.cast_signed(), generation)
    {
        *bits &= u64::from(u32::MAX);
    }
}

fn drop_disabled_channels(inst: &mut isa::Inst) {
    let Controls::Export(export) = inst.controls else { return };
    for (index, source) in inst.src.iter_mut().enumerate() {
        if !export.reads(index) {
            *source = Source::default();
        }
    }
}
