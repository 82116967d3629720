//! LLVM's opcodes for image instructions, such as `IMAGE_SAMPLE_V4_V2_nsa_gfx10`.
//!
//! The name gives the dwords of the data and of the address, and the encoding, which decides what
//! operands there are. All that is kept among the opcode's [other tags](Tags::OTHER).

use std::fmt;

use wavesim_isa::chip::GcnGeneration;
use wavesim_isa::gcn::{
    self as isa, CachePolicy, Controls, Flags, Form, ImageFlags, ImageOp, Op, Type,
};

use super::Field::{self, *};
use super::{Layout, Machine, Resolve, SiInst, Tags, lower_operand};
use crate::{CompileError, Function, Inst, Operand};

/// The ends of the names, each with the first generation that has its operands, and whether each
/// dword of the address is an operand of its own.
const ENCODINGS: [(&str, GcnGeneration, bool); 9] = {
    use GcnGeneration::*;
    [
        ("", Gfx6, false),
        ("_si", Gfx6, false),
        ("_vi", Gfx6, false),
        ("_gfx90a", Gfx9, false),
        ("_gfx10", Gfx10_1, false),
        ("_nsa_gfx10", Gfx10_1, true),
        ("_gfx11", Gfx11, false),
        ("_nsa_gfx11", Gfx11, true),
        ("_gfx12", Gfx12, true),
    ]
};

/// The most dwords of an address in a tuple, and in operands of their own.
const MAX_ADDRESS_DWORDS: [u32; 2] = [16, 12];

/// What the name of an image opcode says beyond its operation.
#[derive(Clone, Copy)]
pub(super) struct Variant {
    op: ImageOp,
    data_dwords: u32,
    address_dwords: u32,
    /// An index into [`ENCODINGS`].
    encoding: u32,
    /// Whether it is an atomic with no result.
    is_silent: bool,
}

impl Variant {
    const FIRST_BIT: u32 = Tags::OTHER.bits().trailing_zeros();

    pub(super) fn of(machine: Machine) -> Option<Self> {
        let Op::Image(op) = machine.op else { return None };
        let bits = machine.tags.bits() >> Self::FIRST_BIT;
        let [data_dwords, address_dwords, encoding] = [bits & 7, bits >> 3 & 31, bits >> 8 & 15];
        Some(Self { op, data_dwords, address_dwords, encoding, is_silent: bits >> 12 & 1 != 0 })
    }

    fn machine(self) -> Machine {
        let bits = self.data_dwords
            | self.address_dwords << 3
            | self.encoding << 8
            | u32::from(self.is_silent) << 12;
        Machine::new(Op::Image(self.op), Form::Plain)
            .with(Tags::from_bits_retain(bits << Self::FIRST_BIT))
    }

    pub(super) fn parse(name: &str) -> Option<Machine> {
        let (rest, tail) = name.rsplit_once("_V")?;
        let (base, data) = rest.rsplit_once("_V")?;
        let (address, ending) = tail.split_at(tail.find('_').unwrap_or(tail.len()));
        let encoding = ENCODINGS.iter().position(|row| row.0 == ending)?;
        let silent = base.strip_suffix("_NORTN").filter(|base| base.starts_with("IMAGE_ATOMIC"));
        let Op::Image(op) = Op::named(silent.unwrap_or(base))? else { return None };
        let (data_dwords, address_dwords) = (data.parse().ok()?, address.parse().ok()?);
        let most = MAX_ADDRESS_DWORDS[usize::from(ENCODINGS[encoding].2)];
        let fits = (1..=5).contains(&data_dwords) && (1..=most).contains(&address_dwords);
        let variant = Self {
            op,
            data_dwords,
            address_dwords,
            encoding: encoding as u32,
            is_silent: silent.is_some(),
        };
        (fits && !Op::Image(op).row().has(Flags::CODE_ONLY)).then(|| variant.machine())
    }

    fn row(self) -> (&'static str, GcnGeneration, bool) {
        ENCODINGS[self.encoding as usize % ENCODINGS.len()]
    }

    /// How many operands hold the address. The last takes what the encoding has no field for.
    fn address_operands(self) -> u32 {
        match self.row() {
            (_, _, false) => 1,
            (_, GcnGeneration::Gfx10_1, _) => self.address_dwords,
            (_, GcnGeneration::Gfx12, _) if self.op.goes_to_sampler() => self.address_dwords.min(4),
            _ => self.address_dwords.min(5),
        }
    }

    pub(super) fn layout(self) -> Layout {
        let row = Op::Image(self.op).row();
        let mut layout = Layout::new();
        layout.extend((row.has(Flags::LOADS) && !self.is_silent).then_some(Dst));
        layout.extend(row.has(Flags::STORES).then_some(Src0));
        layout.extend((0..self.address_operands()).map(|_| VectorAddress));
        layout.push(Base);
        layout.extend(self.op.has_sampler().then_some(Sampler));
        layout.extend_from_slice(match self.row().1 {
            GcnGeneration::Gfx6 => &[Dmask, Unorm, Field::CachePolicy, R128, Tfe, Lwe, Da],
            GcnGeneration::Gfx9 => &[Dmask, Unorm, Field::CachePolicy, R128, Lwe, Da],
            GcnGeneration::Gfx12 if !self.op.goes_to_sampler() => {
                &[Dmask, Dim, Field::CachePolicy, R128, A16, Tfe]
            }
            _ => &[Dmask, Dim, Unorm, Field::CachePolicy, R128, A16, Tfe, Lwe],
        });
        layout.extend(self.op.takes_d16().then_some(D16));
        layout
    }

    /// The instruction of the instruction set. Its immediate is the size of the address, where no
    /// dimensions say it.
    pub(super) fn lower(
        self,
        function: &Function,
        inst: &Inst,
        generation: GcnGeneration,
        resolve: &mut dyn Resolve,
    ) -> Result<isa::Inst, CompileError> {
        let mut lower = |operand: Option<&Operand>| match operand {
            Some(operand) => {
                lower_operand(function, inst.line, operand, Type::U32, resolve).map(|it| it.operand)
            }
            None => Ok(isa::Operand::Off),
        };
        let mut out = isa::Inst::new(Op::Image(self.op), Form::Plain);
        let mut image = isa::Image {
            sampler: lower(inst.field(Sampler))?,
            dmask: inst.setting(Dmask) as u8,
            dimensions: inst.setting(Dim) as u8,
            ..isa::Image::default()
        };
        let in_r128 =
            if generation.traits().has_a16_for_r128 { ImageFlags::A16 } else { ImageFlags::R128 };
        for (field, flag) in [
            (Unorm, ImageFlags::UNORM),
            (R128, in_r128),
            (A16, ImageFlags::A16),
            (Tfe, ImageFlags::TFE),
            (Lwe, ImageFlags::LWE),
            (Da, ImageFlags::DA),
            (D16, ImageFlags::D16),
        ] {
            if inst.setting(field) != 0 {
                image.flags |= flag;
            }
        }
        let layout = self.layout();
        let mut addresses =
            layout.iter().zip(&inst.operands).filter(|(field, _)| **field == VectorAddress);
        out.address.vector = lower(addresses.next().map(|(_, operand)| operand))?;
        for (_, operand) in addresses {
            let isa::Operand::Vgpr(number) = lower(Some(operand))? else {
                return Err(CompileError::invalid(
                    inst.line,
                    "an image's address must be in VGPRs",
                ));
            };
            image.scattered.push(number);
        }
        out.address.base = lower(inst.field(Base))?;
        out.address.cache =
            CachePolicy::from_bits_truncate(inst.setting(Field::CachePolicy) as u8 & 7);
        out.dst = lower(inst.field(Dst).or(inst.field(Src0)))?;
        let tied = |operand: &&Operand| {
            operand.reg().is_some_and(|reg| reg.is_implicit() && reg.tied_to() == Some(0))
        };
        let apart = |operand| if operand == out.dst { isa::Operand::Off } else { operand };
        out.old = apart(lower(inst.operands.iter().find(tied))?);
        out.src[0] = apart(lower(inst.field(Src0))?).into();
        if !generation.traits().states_image_shape {
            out.immediate = self.address_dwords as i32;
        }
        out.controls = Controls::Image(Box::new(image));
        Ok(out)
    }
}

impl Machine {
    /// The opcode for `op` on `generation` whose address is one tuple, or on gfx12, which has no
    /// such form, as many operands as its layout says.
    pub fn image(
        op: ImageOp,
        generation: GcnGeneration,
        data_dwords: u32,
        address_dwords: u32,
    ) -> Self {
        let first =
            if generation.traits().states_image_shape { generation } else { GcnGeneration::Gfx6 };
        let newest = ENCODINGS.iter().map(|row| row.1).filter(|&own| own <= first).max();
        let encoding = ENCODINGS.iter().position(|row| Some(row.1) == newest).unwrap_or(0) as u32;
        Variant { op, data_dwords, address_dwords, encoding, is_silent: false }.machine()
    }
}

impl fmt::Display for Variant {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let silent = if self.is_silent { "_NORTN" } else { "" };
        write!(
            f,
            "{}{silent}_V{}_V{}{}",
            self.op,
            self.data_dwords,
            self.address_dwords,
            self.row().0
        )
    }
}
