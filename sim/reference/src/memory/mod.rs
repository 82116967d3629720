//! Loads, stores and atomics in every address space.

mod atomic;
mod buffer;
mod image;
mod objects;
mod place;
mod store;
mod texel;

use wavesim_mir::AddressSpace;

pub(crate) use atomic::{Atomic, Turns};
pub(crate) use buffer::{BufferAccess, Formatting};
pub(crate) use image::{ImageAccess, Naming};
pub(crate) use objects::{Area, Extent, Objects, PRIVATE, Placer, PrivateVariable, Segment};
pub(crate) use place::Accessor;
pub(crate) use store::Store;

use crate::rearrange::{cut, resized};
use crate::run::{Expected, Stop};
use crate::step::{Parts, Slot, part_widths};
use crate::value::{Bits, Certainty, Scalar, slice};
use crate::{AccessKind, Drift};
use place::Pointer;

/// The most bytes that one instruction may copy or fill.
const MAX_TRANSFER_BYTES: u64 = 1 << 24;

/// What an instruction says of one side of its access.
#[derive(Clone, Copy)]
pub(crate) struct Terms {
    /// [`AddressSpace::FLAT`] leaves it to the pointer's type.
    pub space: AddressSpace,
    /// The alignment that the address must have.
    pub align: u32,
    pub is_atomic: bool,
}

/// What fills a register above the bits that are loaded.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Filling {
    Undefined,
    Zeros,
    Sign,
}

/// What is done at an address.
#[derive(Clone, Copy)]
pub(crate) enum Action {
    Load(Filling),
    Store,
    Update(Atomic),
}

#[derive(Clone, Copy)]
pub(crate) enum MemoryOp {
    /// Sources: the pointer, then any data.
    Plain { action: Action, bits: u32, terms: Terms },
    /// Sources: a base, an offset and a displacement, then any data. With no base the sum wraps
    /// at 32 bits.
    Words { action: Action, bits: u32, terms: Terms, has_base: bool },
    /// Sources: a resource, an index, two offsets, a scalar offset and a format, then any data.
    Buffer(BufferAccess),
    /// Sources: as its [`Naming`] says.
    Image(ImageAccess),
    /// Sources: where to, where from, and how many bytes.
    Copy([Terms; 2]),
    /// Sources: where to, the byte, and how many.
    Fill(Terms),
}

impl Accessor<'_, '_> {
    /// Executes `op` for one lane, and gives the bits of its results.
    pub fn execute(&mut self, op: &MemoryOp, sources: &[Parts]) -> Result<Parts, Stop> {
        let slots = &self.step.sources;
        match (*op, sources) {
            (MemoryOp::Plain { action, bits, terms }, [pointer, data @ ..]) => {
                let at = self.pointer(pointer, slots[0], terms, bits.div_ceil(8))?;
                self.act(action, at, bits, data)
            }
            (
                MemoryOp::Words { action, bits, terms, has_base },
                [base, offset, displacement, data @ ..],
            ) => {
                let terms_of_sum = [base, offset, displacement].map(|term| term[0]);
                let address = place::sum(if has_base { 64 } else { 32 }, &terms_of_sum);
                let at = self.pointer(&[address], slots[1], terms, bits.div_ceil(8))?;
                self.act(action, at, bits, data)
            }
            (MemoryOp::Buffer(access), _) => self.access_buffer(access, sources),
            (MemoryOp::Image(access), _) => self.access_image(&access, sources),
            (MemoryOp::Copy([to_terms, from_terms]), [to, from, length]) => {
                let length = self.length(length)?;
                let mut values = Vec::new();
                for (offset, bytes) in dwords(length) {
                    let at = self.piece(from, slots[1], from_terms, offset, bytes)?;
                    values.push(self.load(at, 8 * bytes)?);
                }
                for ((offset, bytes), value) in dwords(length).zip(values) {
                    let at = self.piece(to, slots[0], to_terms, offset, bytes)?;
                    self.store(AccessKind::Store, at, value)?;
                }
                Ok(Parts::new())
            }
            (MemoryOp::Fill(terms), [to, byte, length]) => {
                for (offset, bytes) in dwords(self.length(length)?) {
                    let at = self.piece(to, slots[0], terms, offset, bytes)?;
                    self.store(
                        AccessKind::Store,
                        at,
                        slice(&[slice(byte, 0, 8); 4], 0, 8 * bytes),
                    )?;
                }
                Ok(Parts::new())
            }
            _ => Err(Stop::Malformed),
        }
    }

    fn length(&mut self, length: &[Scalar]) -> Result<u64, Stop> {
        let length = *length.first().expected()?;
        if let Some(why) = length.why() {
            self.drift(Drift::Branch, why)?;
        }
        if length.bits > MAX_TRANSFER_BYTES {
            self.out_of_bounds(format!("a copy or fill of {} bytes", length.bits))?;
            return Ok(0);
        }
        Ok(length.bits)
    }

    /// Where the bytes at `offset` of a copy or a fill lie.
    fn piece(
        &mut self,
        start: &[Scalar],
        slot: Slot,
        terms: Terms,
        offset: u32,
        bytes: u32,
    ) -> Result<Pointer, Stop> {
        let mut pointer = Parts::from_slice(start);
        pointer[0] = match slot.bits() {
            ..=64 => place::sum(start[0].width, &[start[0], Scalar::exact(32, offset.into())]),
            _ => place::sum(32, &[start[0].field(0, 32), Scalar::exact(32, offset.into())])
                .below(start[0].field(32, 32)),
        };
        self.pointer(
            &pointer,
            slot,
            Terms { align: if offset == 0 { terms.align } else { 1 }, ..terms },
            bytes,
        )
    }

    /// Does `action` to `bits` bits at a pointer.
    fn act(
        &mut self,
        action: Action,
        at: Pointer,
        bits: u32,
        data: &[Parts],
    ) -> Result<Parts, Stop> {
        let data: Parts = data.iter().flatten().copied().collect();
        let slots = match action {
            Action::Load(_) => &self.step.results[..],
            Action::Store => &self.step.sources[self.step.sources.len() - 1..],
            Action::Update(atomic) => return self.update(atomic, at, bits, &data),
        };
        // Going element by element keeps the range of each float.
        let element = slots.first().expected()?.ty.element_bits();
        let stride = if element.is_multiple_of(8) { element.min(u64::BITS) } else { u64::BITS };
        let whole = bits.next_multiple_of(8);
        let pieces = (0..whole)
            .step_by(stride as usize)
            .map(|offset| (at.plus(offset / 8), stride.min(whole - offset)));
        let Action::Load(filling) = action else {
            let data = cut(&data, 0, bits);
            let mut data = Bits::of(&data);
            for (at, width) in pieces {
                self.store(AccessKind::Store, at, data.take(width))?;
            }
            return Ok(Parts::new());
        };
        let mut parts = Parts::new();
        for (at, width) in pieces {
            parts.push(self.load(at, width)?);
        }
        let result_bits = slots.iter().map(|slot| slot.bits()).sum();
        if bits == whole && bits == result_bits {
            return Ok(parts);
        }
        // IR leaves it open what a load finds where the bits above its type are not as a store of
        // that type would leave them, and compilers take them for zeros.
        if slice(&parts, bits, whole - bits).bits != 0 && self.is_bounded() {
            parts.iter_mut().for_each(|part| *part = part.with(Certainty::Poison));
        }
        Ok(match (filling, slots) {
            (Filling::Zeros | Filling::Sign, [vector]) if vector.elements() > 1 => {
                let size = bits / vector.elements();
                let extend = |index| extended(&cut(&parts, index * size, size), filling, element);
                (0..vector.elements()).flat_map(extend).collect()
            }
            _ => extended(&cut(&parts, 0, bits), filling, result_bits),
        })
    }
}

fn extended(parts: &[Scalar], filling: Filling, bits: u32) -> Parts {
    let (Filling::Sign, Some(top)) = (filling, parts.last()) else {
        return if filling == Filling::Zeros { resized(parts, bits) } else { parts.into() };
    };
    let sign = top.field(top.width - 1, 1);
    let copies = |width| Scalar::exact(width, sign.bits.wrapping_neg()).depending_on(&[sign]);
    parts.iter().copied().chain(part_widths(bits).map(copies)).collect()
}

/// The offset and size of each piece of a copy. Whole dwords keep the ranges of floats.
fn dwords(length: u64) -> impl Iterator<Item = (u32, u32)> {
    (0..length as u32).step_by(4).map(move |offset| (offset, (length as u32 - offset).min(4)))
}
