//! Single instructions to bits and back: the opcode, and then the fields of its layout.

use std::sync::LazyLock;

use rustc_hash::FxHashMap;

use super::layout::{Layout, Place, Spec, Visitor, bit, bits};
use crate::chip::R600Generation::{self, Cayman, Evergreen, NorthernIslands, R600, R700};
use crate::r600::field::Field;
use crate::r600::{AluInst, AluOp, CfFormat, CfInst, CfOp, Chan, Dest, FetchInst, FetchOp, Gpr};

/// Why one instruction has no encoding, or some bits are no instruction.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum InstError {
    /// The generation lacks the operation.
    #[error("{generation} has no {op}")]
    NoSuchOperation {
        /// The operation's name.
        op: &'static str,
        /// The generation.
        generation: R600Generation,
    },
    /// The encoding has no room for something that the instruction asks for.
    #[error("the {field} of this {op} cannot be encoded on {generation}")]
    Unencodable {
        /// The operation's name.
        op: &'static str,
        /// The field's name.
        field: &'static str,
        /// The generation.
        generation: R600Generation,
    },
    /// No operation has this opcode.
    #[error("{generation} has no {class} instruction with opcode {opcode:#x}")]
    UnknownOpcode {
        /// The kind of instruction.
        class: &'static str,
        /// The value of the opcode field.
        opcode: u32,
        /// The generation.
        generation: R600Generation,
    },
    /// A field holds a value without a meaning.
    #[error("the {field} of this {op} has the reserved value {value}")]
    Reserved {
        /// The operation's name.
        op: &'static str,
        /// The field's name.
        field: &'static str,
        /// Its value.
        value: u32,
    },
}

/// The bit of an ALU instruction that ends its group.
pub(super) const LAST: Place = bit(0, 31);
/// The bit that tells the short opcodes of ALU clauses from other CF opcodes.
const IS_CF_ALU: Place = bit(1, 29);
const CF_ALU_OPCODE: Place = bits(1, 29, 26);
/// The bits that are zero in every two-source opcode and in no three-source one.
const IS_OP3: Place = bits(1, 17, 15);
const OP3_OPCODE: Place = bits(1, 17, 13);
/// The three-source opcode under which all local-memory operations go.
const LDS_IDX_OP: u32 = 0x11;
const LDS_OPCODE: Place = bits(1, 26, 21);
const FETCH_OPCODE: Place = bits(0, 4, 0);

fn op2_opcode(generation: R600Generation) -> Place {
    if generation == R600 { bits(1, 17, 8) } else { bits(1, 17, 7) }
}

fn cf_opcode(generation: R600Generation) -> Place {
    if generation >= Evergreen { bits(1, 29, 22) } else { bits(1, 29, 23) }
}

fn has_short_opcode(op: CfOp) -> bool {
    matches!(op.format(), CfFormat::Alu | CfFormat::AluExtended)
}

/// The three ranges of ALU opcodes.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum AluEncoding {
    Op2,
    Op3,
    Lds,
}

impl AluEncoding {
    fn of(op: AluOp) -> Self {
        match (op.is_lds(), op.is_op3()) {
            (true, _) => Self::Lds,
            (_, true) => Self::Op3,
            _ => Self::Op2,
        }
    }

    fn opcode_place(self, generation: R600Generation) -> Place {
        match self {
            Self::Op2 => op2_opcode(generation),
            Self::Op3 => OP3_OPCODE,
            Self::Lds => LDS_OPCODE,
        }
    }
}

/// The ALU table is long enough to deserve an index.
static ALU_OPS: LazyLock<FxHashMap<(R600Generation, AluEncoding, u32), AluOp>> =
    LazyLock::new(|| {
        let rows = |generation| {
            AluOp::ALL.iter().filter_map(move |&op| {
                Some(((generation, AluEncoding::of(op), op.opcode(generation)?.into()), op))
            })
        };
        [R600, R700, Evergreen, NorthernIslands, Cayman].into_iter().flat_map(rows).collect()
    });

struct Encoder {
    op: &'static str,
    generation: R600Generation,
    bits: Result<u128, InstError>,
}

impl Encoder {
    fn new(op: &'static str, opcode: Option<u8>, place: Place, generation: R600Generation) -> Self {
        let bits = opcode.map(|opcode| place.deposit(opcode.into()));
        Self { op, generation, bits: bits.ok_or(InstError::NoSuchOperation { op, generation }) }
    }

    fn encode(mut self, inst: &mut impl Layout) -> Result<u128, InstError> {
        inst.fields(&mut self);
        self.bits
    }
}

impl Visitor for Encoder {
    fn generation(&self) -> R600Generation {
        self.generation
    }

    fn visit<F: Field>(&mut self, spec: Spec, value: &mut F) {
        let Self { op, generation, bits: Ok(bits) } = self else { return };
        let number = value.get().and_then(|number| number.checked_sub(spec.least));
        match number.filter(|&number| u64::from(number) >> spec.place.width() == 0) {
            Some(number) => *bits |= spec.place.deposit(number),
            None => {
                let (op, generation) = (*op, *generation);
                self.bits = Err(InstError::Unencodable { op, field: spec.name, generation });
            }
        }
    }
}

struct Decoder {
    op: &'static str,
    generation: R600Generation,
    bits: u128,
    error: Option<InstError>,
}

impl Visitor for Decoder {
    fn generation(&self) -> R600Generation {
        self.generation
    }

    fn visit<F: Field>(&mut self, spec: Spec, value: &mut F) {
        let number = spec.place.extract(self.bits) + spec.least;
        if value.set(number).is_none() {
            self.error = Some(InstError::Reserved { op: self.op, field: spec.name, value: number });
        }
    }
}

fn decode_fields<I: Layout>(
    mut inst: I,
    op: &'static str,
    bits: u128,
    generation: R600Generation,
) -> Result<I, InstError> {
    let mut decoder = Decoder { op, generation, bits, error: None };
    inst.fields(&mut decoder);
    decoder.error.map_or(Ok(inst), Err)
}

/// The bits of an ALU instruction, without [`LAST`].
pub(in crate::r600) fn encode_alu(
    mut inst: AluInst,
    generation: R600Generation,
) -> Result<u128, InstError> {
    let (op, encoding) = (inst.op, AluEncoding::of(inst.op));
    let place = encoding.opcode_place(generation);
    let bits =
        Encoder::new(op.name(), op.opcode(generation), place, generation).encode(&mut inst)?;
    Ok(if encoding == AluEncoding::Lds { bits | OP3_OPCODE.deposit(LDS_IDX_OP) } else { bits })
}

pub(super) fn decode_alu(bits: u128, generation: R600Generation) -> Result<AluInst, InstError> {
    let encoding = if IS_OP3.extract(bits) == 0 {
        AluEncoding::Op2
    } else if generation >= Evergreen && OP3_OPCODE.extract(bits) == LDS_IDX_OP {
        AluEncoding::Lds
    } else {
        AluEncoding::Op3
    };
    let opcode = encoding.opcode_place(generation).extract(bits);
    let unknown = InstError::UnknownOpcode { class: "ALU", opcode, generation };
    let op = *ALU_OPS.get(&(generation, encoding, opcode)).ok_or(unknown)?;
    decode_fields(AluInst::new(op, Dest::masked(Chan::X), &[]), op.name(), bits, generation)
}

pub(in crate::r600) fn encode_fetch(
    mut inst: FetchInst,
    generation: R600Generation,
) -> Result<u128, InstError> {
    Encoder::new(inst.op.name(), inst.op.opcode(generation), FETCH_OPCODE, generation)
        .encode(&mut inst)
}

pub(super) fn decode_fetch(bits: u128, generation: R600Generation) -> Result<FetchInst, InstError> {
    let opcode = FETCH_OPCODE.extract(bits);
    let op = FetchOp::ALL.iter().find(|op| op.opcode(generation) == Some(opcode as u8));
    let op = *op.ok_or(InstError::UnknownOpcode { class: "fetch", opcode, generation })?;
    decode_fields(FetchInst::new(op, Gpr::new(0), Gpr::new(0)), op.name(), bits, generation)
}

/// The bits of a CF instruction, without the length of its clause, which is taken to be at
/// address 0 if it has not been placed.
pub(in crate::r600) fn encode_cf(
    inst: &CfInst,
    generation: R600Generation,
) -> Result<u128, InstError> {
    let op = inst.op;
    let place = if has_short_opcode(op) { CF_ALU_OPCODE } else { cf_opcode(generation) };
    let mut head = inst.without_clause();
    if let Some(address) = head.clause_address_mut() {
        address.get_or_insert_default();
    }
    Encoder::new(op.name(), op.opcode(generation), place, generation).encode(&mut head)
}

/// A CF instruction, with an empty clause.
pub(super) fn decode_cf(bits: u128, generation: R600Generation) -> Result<CfInst, InstError> {
    let short = IS_CF_ALU.extract(bits) == 1;
    let opcode = if short { CF_ALU_OPCODE } else { cf_opcode(generation) }.extract(bits);
    let op = CfOp::ALL
        .iter()
        .find(|&&op| op.opcode(generation) == Some(opcode as u8) && has_short_opcode(op) == short);
    let op = *op.ok_or(InstError::UnknownOpcode { class: "CF", opcode, generation })?;
    decode_fields(CfInst::new(op), op.name(), bits, generation)
}

/// The length of an ALU clause in 64-bit words, less one.
pub(super) const ALU_COUNT: Place = bits(1, 24, 18);

/// The number of instructions in a fetch clause, less one.
pub(super) fn fetch_count(generation: R600Generation) -> Place {
    match generation {
        R600 => bits(1, 12, 10),
        R700 => Place::Scattered(&[42, 43, 44, 51]),
        _ => bits(1, 15, 10),
    }
}
