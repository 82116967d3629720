//! Buffer accesses that convert: in the resource's format, or for `tbuffer` in their own.

use wavesim_isa::gcn::{BufferFormat, Inst, Packing, Select, Unused};

use super::{Lowering, Result, not_modelled};
use crate::engine::micro::{Addressing, Direction, Lanes, after};
use crate::engine::resource::IN_ORDER;
use crate::engine::slots::RowIndex;
use crate::gcn::meaning::element::{self, Request};
use crate::gcn::meaning::{Meaning, basic};
use crate::source::Register;

/// The dwords of the largest element, and the components of any.
const ELEMENT_DWORDS: u32 = 4;

/// The row and the half that hold a component.
fn position(component: u32, packing: Packing) -> (u32, Select) {
    match packing {
        Packing::Wide => (component, Select::Dword),
        Packing::Narrow => (component, Select::Word0),
        Packing::Pairs => (component / 2, [Select::Word0, Select::Word1][component as usize % 2]),
    }
}

impl Lowering<'_> {
    /// The access's [`Request`], and the most bytes that so many `components` can take.
    fn request(
        &mut self,
        inst: &Inst,
        packing: Packing,
        components: u32,
    ) -> Result<(Register, u32)> {
        let (request, bytes) = if inst.op.is_typed() {
            let code = inst.address.format;
            let Some(format) = BufferFormat::from_code(code, self.generation) else {
                return not_modelled(format_args!("buffer format {code}"));
            };
            let bits: u32 = format.widths.iter().rev().take(components as usize).sum();
            let bits = if bits > 32 { bits.next_multiple_of(32) } else { bits.next_power_of_two() };
            (self.constant(Request::new(Some(format), IN_ORDER).0), bits / 8)
        } else {
            let last = after(Register::Scalar(self.slots(inst.address.base, 4)?), 3);
            (self.compute(element::request(self.generation), &[last])?, 4 * ELEMENT_DWORDS)
        };
        let size = self.constant(if packing == Packing::Wide { 0 } else { Request::D16 });
        Ok((self.compute(basic::or(), &[request, size])?, bytes))
    }

    /// What `meaning` makes of four rows, for one `index` of a `request`.
    fn convert(
        &mut self,
        meaning: Meaning,
        rows: RowIndex,
        request: Register,
        index: u32,
    ) -> Result<Register> {
        let index = self.constant(index << Request::INDEX_SHIFT);
        let request = self.compute(basic::or(), &[request, index])?;
        self.compute(meaning, &[Register::Vector(rows), Register::Vector(rows + 2), request])
    }

    pub(super) fn load_components(
        &mut self,
        inst: &Inst,
        addressing: Addressing,
        destination: RowIndex,
        count: u8,
        packing: Packing,
    ) -> Result<()> {
        let (request, bytes) = self.request(inst, packing, count.into())?;
        let (element, zero) = (self.temporary_rows(ELEMENT_DWORDS)?, self.constant(0u32));
        (bytes.div_ceil(4)..ELEMENT_DWORDS)
            .for_each(|dword| self.copy_rows(Lanes::Active, element + dword, zero, 1));
        self.transfer(
            addressing,
            inst.address.offset,
            bytes,
            Direction::Load(Register::Vector(element)),
        );

        let unused = if packing == Packing::Pairs { Unused::Preserve } else { Unused::Pad };
        for component in 0..count.into() {
            let free_row = self.free_row;
            let mut value = self.convert(element::loaded(), element, request, component)?;
            let (dword, select) = position(component, packing);
            if select != Select::Dword {
                value = self.merge(value, Register::Vector(destination + dword), select, unused)?;
            }
            self.copy_rows(Lanes::Active, destination + dword, value, 1);
            self.free_row = free_row;
        }
        Ok(())
    }

    /// A component that the instruction lacks is stored as 0, and from gfx12 as the first.
    pub(super) fn store_components(
        &mut self,
        inst: &Inst,
        addressing: Addressing,
        data: Register,
        count: u8,
        packing: Packing,
    ) -> Result<()> {
        let (request, bytes) = self.request(inst, packing, ELEMENT_DWORDS)?;
        let components = self.temporary_rows(ELEMENT_DWORDS)?;
        for component in 0..ELEMENT_DWORDS {
            let value = match position(component, packing) {
                _ if component >= count.into()
                    && self.generation.traits().repeats_first_component =>
                {
                    data
                }
                _ if component >= count.into() => self.constant(0u32),
                (dword, Select::Word1) => self.field(after(data, dword), 16, 16, false)?,
                (dword, _) => after(data, dword),
            };
            self.copy_rows(Lanes::Active, components + component, value, 1);
        }
        // Consecutive temporaries make up the element.
        let element = self.free_row;
        for dword in 0..bytes.div_ceil(4) {
            self.convert(element::stored(), components, request, dword)?;
        }
        self.transfer(addressing, inst.address.offset, bytes, Direction::Store(element));
        Ok(())
    }
}
