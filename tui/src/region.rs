//! The stretches of memory that can be looked at: the buffers, and local memory.

use wavesim_core::{Access, Argument, BufferId, LaneMask, Space, lanes};
use wavesim_driver::{Buffer, Element};

use crate::timeline::Wave;

/// An address in global memory, or in the resident work-group's local memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Address {
    pub(crate) is_local: bool,
    pub(crate) byte: u64,
}

impl Address {
    pub(crate) fn plus(self, bytes: u64) -> Self {
        Self { byte: self.byte.wrapping_add(bytes), ..self }
    }

    /// Where a lane of `access` goes.
    pub(crate) fn of(access: &Access, lane: usize) -> Self {
        Self { is_local: access.space == Space::Local, byte: access.addresses[lane] }
    }

    /// The lanes of `access` that touch some of the `bytes` from here.
    pub(crate) fn touched_by(self, bytes: u64, access: &Access) -> LaneMask {
        if access.space == Space::Private || (access.space == Space::Local) != self.is_local {
            return 0;
        }
        let overlaps = |&lane: &usize| {
            let first = access.addresses[lane];
            first.wrapping_sub(self.byte) < bytes
                || self.byte.wrapping_sub(first) < access.bytes.into()
        };
        lanes(access.lanes).filter(overlaps).fold(0, |mask, lane| mask | 1 << lane)
    }

    /// The encodings of `count` elements from here, if they all exist.
    pub(crate) fn read(self, wave: Wave<'_>, element: Element, count: usize) -> Option<Vec<u64>> {
        let mut bytes = vec![0; count * element.bytes()];
        if self.is_local {
            let (local, length) = (wave.local_memory(), bytes.len());
            bytes.copy_from_slice(local.get(usize::try_from(self.byte).ok()?..)?.get(..length)?);
        } else {
            wave.timeline.machine().memory().read(self.byte, &mut bytes).ok()?;
        }
        Some(element.encodings(&bytes).collect())
    }
}

/// A buffer, or local memory.
#[derive(Clone, Debug)]
pub(crate) struct Region {
    /// What commands call it; the first is the one to show.
    pub(crate) names: Vec<String>,
    pub(crate) start: Address,
    pub(crate) element: Element,
    /// In elements.
    pub(crate) length: u64,
}

impl Region {
    /// Those that `wave` can reach. `buffers` has the types of the elements.
    pub(crate) fn all(wave: Wave<'_>, buffers: &[Buffer]) -> Vec<Self> {
        let (machine, dispatch) = (wave.timeline.machine(), wave.timeline.dispatch());
        let memory = machine.memory();
        let global = |id: BufferId| {
            let arguments = dispatch.arguments.iter().enumerate().filter(
                |(_, argument)| matches!(argument, Argument::Buffer { id: passed, .. } if *passed == id),
            );
            let own =
                memory.name(id).replace("argument ", "arg").replace("constant buffer ", "cbuf");
            let mut names = vec![own.replace(' ', "")];
            names.extend(arguments.map(|(index, _)| format!("arg{index}")));
            names.dedup();
            let known = buffers.iter().find(|buffer| buffer.id == id);
            let element = known.map_or(Element::U32, |buffer| buffer.element);
            let start = Address { is_local: false, byte: memory.address(id) };
            Self {
                names,
                start,
                element,
                length: u64::from(memory.size(id)) / element.bytes() as u64,
            }
        };
        let local = Self {
            names: vec!["lds".into()],
            start: Address { is_local: true, byte: 0 },
            element: Element::U32,
            length: if memory.is_unbounded() { 0 } else { u64::from(machine.local_bytes()) / 4 },
        };
        memory.buffers().map(global).chain((local.length > 0).then_some(local)).collect()
    }

    /// The region of `regions` that holds `address`, by its position, and the element in it.
    pub(crate) fn find(regions: &[Self], address: Address) -> Option<(usize, u64)> {
        regions.iter().enumerate().find_map(|(position, region)| {
            let index =
                address.byte.checked_sub(region.start.byte)? / region.element.bytes() as u64;
            (region.start.is_local == address.is_local && index < region.length)
                .then_some((position, index))
        })
    }

    /// `arg0[5]`, or the bare address where no region holds it.
    pub(crate) fn describe(regions: &[Self], address: Address) -> String {
        match Self::find(regions, address) {
            Some((position, index)) => format!("{}[{index}]", regions[position].names[0]),
            None if address.is_local => format!("local address {:#x}", address.byte),
            None => format!("{:#x}", address.byte),
        }
    }

    pub(crate) fn address(&self, index: u64) -> Address {
        self.start.plus(index.wrapping_mul(self.element.bytes() as u64))
    }
}
