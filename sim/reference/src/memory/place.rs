//! Finds what lies behind a pointer, and reads or writes it.

use wavesim_isa::abi::Abi;
use wavesim_mir::AddressSpace;

use super::objects::{Area, PRIVATE};
use super::{Store, Terms};
use crate::run::{Expected, Run, Stop};
use crate::step::{Slot, Step};
use crate::value::{Certainty, Scalar, Why, slice};
use crate::wave::Wave;
use crate::{Access, AccessKind, Drift, Problem, ProblemKind, Shared, Site, View};

/// One lane at an instruction that accesses memory.
pub(crate) struct Accessor<'r, 'a> {
    pub run: &'r mut Run<'a>,
    pub wave: &'r mut Wave<'a>,
    pub step: &'a Step,
    pub lane: u32,
}

/// What holds the bytes of an access.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Holder {
    Buffers,
    /// One of the run's objects.
    Object(usize),
    /// This variable of the stack.
    Private(usize),
    /// Memory of a small address space that no object accounts for.
    Stated(Area),
    /// Out of the range of a buffer resource: a load gives zero, and a store is dropped.
    Void,
    /// It cannot be told, or has been reported as out of bounds.
    Unknown,
}

#[derive(Clone, Copy)]
pub(crate) struct Pointer {
    pub holder: Holder,
    pub address: u64,
    /// Why another compilation may access other bytes.
    pub doubt: Option<Why>,
    pub is_atomic: bool,
}

impl Pointer {
    pub fn to(holder: Holder, doubt: Option<Why>) -> Self {
        Self { holder, address: 0, doubt, is_atomic: false }
    }

    pub fn plus(self, bytes: u32) -> Self {
        Self { address: self.address.wrapping_add(bytes.into()), ..self }
    }
}

/// The sum of unsigned terms. If just one is an address in an object, so is the sum.
pub(super) fn sum(width: u32, terms: &[Scalar]) -> Scalar {
    let total = Scalar::exact(
        width,
        terms.iter().fold(0, |total: u64, term| total.wrapping_add(term.bits)),
    );
    let mut others = terms.iter().filter(|term| term.certainty != Certainty::Exact);
    match (others.next().map(|term| term.certainty), others.next()) {
        (Some(address @ Certainty::Address { .. }), None) => total.with(address),
        _ => total.depending_on(terms),
    }
}

impl Accessor<'_, '_> {
    pub(super) fn is_bounded(&self) -> bool {
        self.run.launch.view == View::Bounded
    }

    pub(super) fn site(&self) -> Site {
        self.wave.site(self.run, self.lane)
    }

    pub(super) fn drift(&mut self, drift: Drift, why: Why) -> Result<(), Stop> {
        self.wave.drift(self.run, self.lane, drift, why)
    }

    pub(super) fn out_of_bounds(&mut self, message: String) -> Result<(), Stop> {
        self.run.report(Problem { kind: ProblemKind::OutOfBounds, message, site: self.site() })
    }

    /// Where `bytes` at the pointer in `parts` lie.
    pub fn pointer(
        &mut self,
        parts: &[Scalar],
        slot: Slot,
        terms: Terms,
        bytes: u32,
    ) -> Result<Pointer, Stop> {
        let space = if terms.space == AddressSpace::FLAT { slot.space() } else { terms.space };
        let pointer = match *parts {
            [address] => self.locate(address, space, bytes)?,
            _ => self.through_fat_pointer(parts, slot, bytes)?,
        };
        let is_aligned =
            pointer.address.is_multiple_of(terms.align.into()) || pointer.doubt.is_some();
        if !is_aligned && self.is_bounded() {
            self.drift(Drift::BrokenPromise, Why::Poison)?;
        }
        Ok(Pointer { is_atomic: terms.is_atomic, ..pointer })
    }

    pub fn locate(
        &mut self,
        pointer: Scalar,
        space: AddressSpace,
        bytes: u32,
    ) -> Result<Pointer, Stop> {
        if let Certainty::Address { object, .. } = pointer.certainty {
            return self.locate_in(object, pointer, bytes);
        }
        let is_apertured = |area: &Area| {
            space == AddressSpace::FLAT
                && area.aperture().is_some_and(|high| u64::from(high) == pointer.bits >> 32)
        };
        let area =
            [Area::Local, Area::Private].into_iter().find(is_apertured).unwrap_or(Area::of(space));
        let pointer =
            if area == Area::Global { pointer } else { pointer.field(0, pointer.width.min(32)) };
        let (address, doubt) =
            (pointer.bits, pointer.why().filter(|&why| self.is_bounded() || why >= Why::Lanes));
        if doubt >= Some(Why::Undefined) {
            return Ok(Pointer::to(Holder::Unknown, doubt));
        } else if space == AddressSpace::BUFFER_FAT && self.run.prepared.abi == Abi::R600 {
            return Err(Stop::NotModelled("address space 7 of the R600 family".into()));
        } else if let Some(number) = space.0.checked_sub(AddressSpace::FIRST_CONSTANT_BUFFER.0)
            && self.run.prepared.abi == Abi::R600
        {
            let range = self.run.launch.constant_buffers.get(&number.into());
            return Ok(
                match range.filter(|range| address + u64::from(bytes) <= range.end - range.start) {
                    Some(range) => Pointer {
                        address: range.start + address,
                        ..Pointer::to(Holder::Buffers, doubt)
                    },
                    None => Pointer::to(Holder::Unknown, None),
                },
            );
        }
        let Some(holder) = self.holder(area, address, bytes) else {
            if doubt.is_none() || !self.is_bounded() {
                let place = match area {
                    Area::Global => self.run.buffers.describe(address),
                    Area::Local => {
                        format!("address {address:#x} of local memory, which is in no variable")
                    }
                    Area::Region | Area::Private => {
                        format!("address {address:#x}, which is in no variable")
                    }
                };
                self.out_of_bounds(format!("an access of {bytes} bytes at {place}"))?;
            }
            return Ok(Pointer::to(Holder::Unknown, doubt));
        };
        // An address that has been taken apart and put together again still finds its variable.
        let is_own = matches!(holder, Holder::Object(_) | Holder::Private(_));
        let doubt = doubt.filter(|&why| !(is_own && why == Why::Address));
        Ok(Pointer { address, ..Pointer::to(holder, doubt) })
    }

    fn holder(&self, area: Area, address: u64, bytes: u32) -> Option<Holder> {
        let (objects, buffers) = (&self.run.objects, &self.run.buffers);
        let is_unbounded = buffers.undeclared(0).is_some();
        let last = address.wrapping_add(u64::from(bytes).saturating_sub(1));
        let object = || {
            let holds = |object: &super::objects::Object<'_>| {
                object.extent.area == area && object.extent.holds(address, bytes)
            };
            objects.list.iter().position(holds).map(Holder::Object)
        };
        match area {
            // The first and the last byte settle it, as buffers have gaps between them.
            Area::Global
                if !is_unbounded
                    && buffers.read(address, &mut [0])
                    && buffers.read(last, &mut [0]) =>
            {
                Some(Holder::Buffers)
            }
            Area::Global => object().or(is_unbounded.then_some(Holder::Buffers)),
            Area::Local => object().or_else(|| {
                let exists = is_unbounded || last < self.run.prepared.target.lds_bytes.into();
                (exists && last < objects.stated_local_bytes).then_some(Holder::Stated(area))
            }),
            Area::Region => object().or(Some(Holder::Stated(area))),
            Area::Private => {
                let stack = &self.wave.stack;
                let variable =
                    stack.iter().rposition(|variable| variable.extent.holds(address, bytes));
                variable.map(Holder::Private).or((is_unbounded
                    && stack.first().is_none_or(|own| last < own.extent.base / 2))
                .then_some(Holder::Stated(area)))
            }
        }
    }

    /// As [`locate`](Self::locate), for a pointer that knows its object.
    fn locate_in(&mut self, object: u32, pointer: Scalar, bytes: u32) -> Result<Pointer, Stop> {
        let index = (object & !PRIVATE) as usize;
        let (holder, name, extent) = match self.wave.stack.get(index) {
            _ if object & PRIVATE == 0 => {
                let object = self.run.objects.list.get(index).expected()?;
                (Holder::Object(index), &*object.name, object.extent)
            }
            Some(variable) => (Holder::Private(index), "a private variable", variable.extent),
            None => {
                self.out_of_bounds(
                    "an access to a variable of a function that has returned".into(),
                )?;
                return Ok(Pointer::to(Holder::Unknown, None));
            }
        };
        let high = u64::from(extent.area.aperture().unwrap_or(0)) << 32;
        let offset = match pointer.bits >> 32 {
            0 => i64::from((pointer.bits as u32).wrapping_sub(extent.base as u32).cast_signed()),
            _ => pointer.bits.wrapping_sub(high | extent.base).cast_signed(),
        };
        let address = extent.base.wrapping_add_signed(offset);
        if extent.holds(address, bytes) {
            return Ok(Pointer { address, ..Pointer::to(holder, None) });
        }
        let size = extent.size;
        self.out_of_bounds(format!(
            "an access of {bytes} bytes at byte {offset} of `{name}`, which has {size} bytes"
        ))?;
        Ok(Pointer::to(Holder::Unknown, None))
    }

    /// The store that keeps what is written at a pointer, and the address in it.
    fn store_of(&mut self, at: Pointer) -> Option<(&mut Store, u64)> {
        let own = u64::from(self.lane) << 32 | at.address;
        Some(match at.holder {
            Holder::Private(index) => (&mut self.wave.stack[index].store, own),
            Holder::Stated(Area::Private) => (&mut self.wave.stated_private, own),
            _ => {
                let area = self.area(at)?;
                (&mut self.run.objects.stores[area as usize], at.address)
            }
        })
    }

    pub(super) fn area(&self, at: Pointer) -> Option<Area> {
        match at.holder {
            Holder::Buffers => Some(Area::Global),
            Holder::Object(index) => Some(self.run.objects.list[index].extent.area),
            Holder::Private(_) => Some(Area::Private),
            Holder::Stated(area) => Some(area),
            Holder::Void | Holder::Unknown => None,
        }
    }

    /// What lies at a pointer, with no word to the observer.
    pub(super) fn peek(&mut self, at: Pointer, width: u32) -> Scalar {
        let mut bytes = [0; 8];
        let wanted = &mut bytes[..width as usize / 8];
        let is_defined = match at.holder {
            Holder::Void => true,
            Holder::Buffers => self.run.buffers.read(at.address, wanted),
            Holder::Object(index) => {
                let object = &self.run.objects.list[index];
                let start = (at.address - object.extent.base) as usize;
                object
                    .contents
                    .get(start..start + wanted.len())
                    .map(|first| wanted.copy_from_slice(first))
                    .is_some()
            }
            Holder::Stated(Area::Local | Area::Private) => {
                (at.address..).zip(wanted).all(|(address, byte)| {
                    let word = self.run.buffers.undeclared(address & !3);
                    word.map(|word| *byte = word.to_le_bytes()[address as usize % 4]).is_some()
                })
            }
            Holder::Private(_) | Holder::Stated(_) | Holder::Unknown => false,
        };
        let first = if is_defined {
            Scalar::exact(width, u64::from_le_bytes(bytes))
        } else {
            Scalar::undefined(width)
        };
        self.store_of(at).map_or(first, |(store, address)| store.read(address, first))
    }

    pub fn load(&mut self, at: Pointer, width: u32) -> Result<Scalar, Stop> {
        let mut value = self.peek(at, width);
        if at.is_atomic && self.is_contended(at) {
            value = value.unreliable(Why::Order);
        }
        if let Some(why) = at.doubt {
            self.drift(Drift::Load, why)?;
            value = value.unreliable(why);
        }
        self.tell(AccessKind::Load, at, value)?;
        Ok(value)
    }

    pub fn store(&mut self, kind: AccessKind, at: Pointer, mut value: Scalar) -> Result<(), Stop> {
        match at.doubt {
            // Unlike one through `undef`, this store is likely to hit something that matters.
            Some(Why::Poison) => self.drift(Drift::BrokenPromise, Why::Poison)?,
            Some(why) => self.drift(Drift::Store(value), why)?,
            None => {}
        }
        if let Some(why) = self.wave.adrift[self.lane as usize].filter(|_| self.is_bounded()) {
            value = value.unreliable(why);
        }
        if at.is_atomic && kind == AccessKind::Store {
            value = self.after_atomic_store(at, value);
        }
        let is_in_buffer = at.holder == Holder::Buffers;
        if is_in_buffer {
            self.run
                .buffers
                .write(at.address, &value.bits.to_le_bytes()[..value.width as usize / 8]);
        }
        if let Some((store, address)) = self.store_of(at)
            && (!is_in_buffer
                || value.certainty != Certainty::Exact
                || store.has_any(address, value.width))
        {
            store.write(address, value);
        }
        if self.run.follower.is_some()
            && let Some(area @ (Area::Private | Area::Local)) = self.area(at)
            && let Some(follower) = &mut self.run.follower
        {
            follower.store(self.lane, area == Area::Private, at.address, value);
        }
        self.tell(kind, at, value)
    }

    /// Whether a pointer leads for certain to memory that nothing writes.
    pub fn is_constant(&self, at: Pointer) -> bool {
        matches!(at.holder, Holder::Object(index) if self.run.objects.list[index].is_constant)
            && at.doubt.is_none()
    }

    fn tell(&mut self, kind: AccessKind, at: Pointer, value: Scalar) -> Result<(), Stop> {
        let space = match (at.holder, self.area(at)) {
            (Holder::Object(index), _) if self.run.objects.list[index].is_constant => return Ok(()),
            (_, Some(Area::Global)) => Shared::Global,
            (_, Some(Area::Local)) => Shared::Local,
            (Holder::Stated(Area::Private), _) => Shared::Private,
            _ => return Ok(()),
        };
        let (group, barriers, site) = (self.wave.group, self.run.barriers, self.site());
        let is_volatile = self.step.is_volatile;
        let access =
            Access { site, group, barriers, kind, is_volatile, space, address: at.address, value };
        Stop::if_told(self.run.observer.access(&access))
    }

    /// A fat pointer has a resource above its offset, and a strided one an index between them.
    fn through_fat_pointer(
        &mut self,
        parts: &[Scalar],
        slot: Slot,
        bytes: u32,
    ) -> Result<Pointer, Stop> {
        let dword = |index: u32| slice(parts, 32 * index, 32);
        let (first, index) = match slot.space() {
            AddressSpace::BUFFER_FAT => (1, None),
            AddressSpace::BUFFER_STRIDED => (2, Some(dword(1))),
            _ => return Err(Stop::Malformed),
        };
        self.in_resource(
            [0, 1, 2, 3].map(|n| dword(first + n)),
            index,
            dword(0),
            Scalar::exact(32, 0),
            bytes,
        )
    }
}
