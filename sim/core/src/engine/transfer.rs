//! Turns each kind of address into accesses to global, local and private memory.
//!
//! This is the whole meaning of an access, for one wavefront at a time. The runner first offers
//! it to `direct.rs`.

use std::ops::Range;

use smallvec::{SmallVec, smallvec};

use wavesim_isa::gcn::AtomicOp;

use super::context::Context;
use super::gang::Gang;
use super::layout::WaveMask;
use super::micro::{Addressing, Buffer, Direction, Transfer};
use super::registers::RegisterFile;
use super::resource::{Position, Resource};
use super::slots::{M0, PRIVATE_APERTURE, RowIndex, SHARED_APERTURE, Slot};
use crate::event::{AccessKind, Space};
use crate::fault::Stop;
use crate::meaning::atomic::atomic;
use crate::memory::{Addresses, LaneAccess, byte_mask};
use crate::row::{LaneMask, Row, lanes, lanes_where};
use crate::simd::{Vectors, specialise};
use crate::source::Register;

/// More local memory than any chip has: an M0 from here on limits nothing.
const UNLIMITED_LDS: u32 = 1 << 20;

/// A row for each dword of some data.
type Rows = SmallVec<[Row; 4]>;

/// Whether a stored dword is worth comparing: padding may be undefined, but only in whole bytes.
fn is_data(undefined: u32, bytes: u32) -> bool {
    let stored = &undefined.to_le_bytes()[..bytes.min(4) as usize];
    stored.contains(&0) && stored.iter().all(|&byte| byte == 0 || byte == u8::MAX)
}

/// One [`Transfer`] of one wavefront, while it is being made.
struct Port<'a, 'cx> {
    gang: &'a mut Gang,
    cx: &'a mut Context<'cx>,
    wave: usize,
    direction: Direction,
    /// What has been loaded, which is zero where nothing was.
    loaded: Rows,
    /// Its undefined bits, while the sanitizers run.
    doubts: Rows,
}

impl Port<'_, '_> {
    fn rows(&self, first: RowIndex, access: &LaneAccess) -> Rows {
        let rows = first..first + access.bytes.div_ceil(4);
        rows.map(|row| self.gang.registers.row(row, self.wave)).collect()
    }

    /// For each dword of some data, the lanes in which it is defined. None without the sanitizers.
    fn defined(&self, first: RowIndex, access: &LaneAccess) -> SmallVec<[LaneMask; 4]> {
        let Some(shadow) = &self.gang.shadow else { return SmallVec::new() };
        let defined =
            |row| match access.lanes & !self.gang.defined(Register::Vector(row), self.wave) {
                0 => LaneMask::MAX,
                doubtful => {
                    let undefined = shadow.row(row, self.wave);
                    !lanes_where(doubtful, |lane| !is_data(undefined[lane], access.bytes))
                }
            };
        (first..first + access.bytes.div_ceil(4)).map(defined).collect()
    }

    fn note_loaded(&mut self, dwords: Range<usize>, mask: LaneMask, defined: LaneMask) {
        for row in self.doubts.get_mut(dwords).into_iter().flatten() {
            lanes(mask & !defined).for_each(|lane| row[lane] = u32::MAX);
        }
    }

    /// Performs an access that starts at the dword `first` of the transfer's data.
    fn access(&mut self, access: &LaneAccess, first: u32) -> Result<(), Stop> {
        let dwords = first as usize..(first + access.bytes.div_ceil(4)) as usize;
        match self.direction {
            _ if access.lanes == 0 => {}
            _ if access.space == Space::Private => self.private(access)?,
            Direction::Load(_) => {
                let defined = self.cx.load(access, &mut self.loaded[dwords.clone()])?;
                self.note_loaded(dwords, access.lanes, defined);
            }
            Direction::Store(data) => {
                let (rows, defined) =
                    (self.rows(data + first, access), self.defined(data + first, access));
                self.cx.store(access, &rows, &defined)?;
            }
            Direction::Atomic { op: AtomicOp::MaskOr, operands, output: None }
                if access.space == Space::Global =>
            {
                self.store_masked(access, operands)?;
            }
            Direction::Atomic { op, operands, .. } => self.update(access, op, operands)?,
        }
        Ok(())
    }

    /// This is how the R600 family stores bytes and shorts, so each lane's is executed as the store
    /// that it stands for. It then needs no order among work-groups, and no more than its own
    /// bytes within the buffer.
    fn store_masked(
        &mut self,
        access: &LaneAccess,
        operands @ [value, bits]: [RowIndex; 2],
    ) -> Result<(), Stop> {
        let [values, masks] = operands.map(|row| self.gang.registers.row(row, self.wave));
        let skipped_bytes = |lane: usize| masks[lane].trailing_zeros() / 8 % 4;
        let low =
            &Row::from_fn(|lane| access.addresses.low[lane].wrapping_add(skipped_bytes(lane)));
        let data = Row::from_fn(|lane| values[lane] >> (8 * skipped_bytes(lane)));
        let undefined =
            self.gang.shadow.as_ref().map_or(Row::ZERO, |shadow| shadow.row(value, self.wave));
        let defined = !lanes_where(access.lanes, |lane| undefined[lane] & masks[lane] != 0);
        self.cx.require_defined(
            access.lanes,
            self.gang.defined(Register::Vector(bits), self.wave),
            "an address",
        )?;
        let mut others = access.lanes;
        for bytes in [1, 2, 4] {
            let is_store = |lane: usize| {
                masks[lane] >> (8 * skipped_bytes(lane)) == byte_mask(bytes)
                    && values[lane] & !masks[lane] == 0
            };
            let (lanes, addresses) =
                (lanes_where(others, is_store), Addresses { low, ..access.addresses });
            if lanes != 0 {
                self.cx.store(
                    &LaneAccess { addresses, lanes, bytes, ..*access },
                    &[data],
                    &[defined],
                )?;
            }
            others &= !lanes;
        }
        if others == 0 {
            Ok(())
        } else {
            self.update(&LaneAccess { lanes: others, ..*access }, AtomicOp::MaskOr, operands)
        }
    }

    fn update(
        &mut self,
        access: &LaneAccess,
        op: AtomicOp,
        operands: [RowIndex; 2],
    ) -> Result<(), Stop> {
        let defined = operands.iter().flat_map(|&row| self.defined(row, access));
        let defined = defined.fold(LaneMask::MAX, |all, one| all & one);
        let operands = operands.map(|row| self.rows(row, access));
        let update = |lane: usize, old: u64| {
            let value = |rows: &Rows| {
                rows.iter().rev().fold(0, |value, row| value << 32 | u64::from(row[lane]))
            };
            atomic(op, access.bytes, old, value(&operands[0]), value(&operands[1]))
        };
        match self.direction {
            Direction::Atomic { output: Some(_), .. } if access.space == Space::Global => {
                self.cx.synchronise()
            }
            _ => self.cx.watch_global(AccessKind::Atomic, access, &[])?,
        }
        let defined = self.cx.atomic(access, defined, &mut self.loaded, update)?;
        self.note_loaded(0..self.loaded.len(), access.lanes, defined);
        Ok(())
    }

    /// The lanes of an access that stay within their private memory. The others are reported.
    fn within_scratch(&mut self, kind: AccessKind, access: &LaneAccess) -> Result<LaneMask, Stop> {
        if self.cx.setup.is_unbounded {
            return Ok(access.lanes);
        }
        let (limit, bytes) = (self.cx.setup.scratch_bytes, access.bytes);
        let offset = |lane| access.addresses.lane(lane) as u32;
        let outside = lanes_where(access.lanes, |lane| offset(lane).saturating_add(bytes) > limit);
        if let Some(lane) = lanes(outside).next() {
            self.cx.out_of_bounds(outside, || {
                let (what, offset) = (kind.noun(), offset(lane).cast_signed());
                format!("{what} of {bytes} bytes is out of bounds: offset {offset} of private memory, which has {limit} bytes")
            })?;
        }
        Ok(access.lanes & !outside)
    }

    fn private(&mut self, access: &LaneAccess) -> Result<(), Stop> {
        let (dwords, bytes) = (access.bytes.div_ceil(4), access.bytes.min(4));
        let (shape, wave) = (self.gang.shape, self.wave);
        let offset =
            |lane, dword: u32| (access.addresses.lane(lane) as u32).wrapping_add(4 * dword);
        match self.direction {
            Direction::Load(_) => {
                self.cx.record(AccessKind::Load, access, &[], &[])?;
                let inside = self.within_scratch(AccessKind::Load, access)?;
                let load = |file: &RegisterFile, rows: &mut Rows| {
                    for (dword, row) in (0..).zip(rows) {
                        for lane in lanes(inside) {
                            row[lane] = file.read_scratch(
                                shape.piece(wave, lane),
                                lane,
                                offset(lane, dword),
                                bytes,
                            );
                        }
                    }
                };
                load(&self.gang.registers, &mut self.loaded);
                if let Some(shadow) = &self.gang.shadow {
                    load(shadow, &mut self.doubts);
                }
                self.note_loaded(0..dwords as usize, access.lanes, access.addresses.defined);
            }
            Direction::Store(data) => {
                let (rows, defined) = (self.rows(data, access), self.defined(data, access));
                self.cx.record(AccessKind::Store, access, &rows, &defined)?;
                let inside = self.within_scratch(AccessKind::Store, access)?;
                self.gang.in_both(|file| {
                    for (dword, lane) in
                        (0..dwords).flat_map(|dword| lanes(inside).map(move |lane| (dword, lane)))
                    {
                        let piece = shape.piece(wave, lane);
                        let value = file.piece(data + dword, piece)[lane];
                        file.write_scratch(piece, lane, offset(lane, dword), bytes, value);
                    }
                });
            }
            Direction::Atomic { .. } => {
                return Err(self.cx.not_modelled("an atomic operation on private memory"));
            }
        }
        Ok(())
    }

    /// Splits an access by the aperture that each lane's pointer is in.
    fn flat(&mut self, whole: &LaneAccess, high: &Row) -> Result<(), Stop> {
        let [local, private] = [SHARED_APERTURE, PRIVATE_APERTURE]
            .map(|aperture| lanes_where(whole.lanes, |lane| high[lane] == aperture));
        let within = Addresses {
            base: 0,
            high: None,
            offset: whole.addresses.base as u32,
            ..whole.addresses
        };
        for (space, addresses, lanes) in [
            (Space::Global, whole.addresses, whole.lanes & !local & !private),
            (Space::Local, within, local),
            (Space::Private, within, private),
        ] {
            self.access(&LaneAccess { space, addresses, lanes, bytes: whole.bytes }, 0)?;
        }
        Ok(())
    }

    /// An access through a buffer resource. `whole` has the offsets from the buffer's base.
    fn buffer(&mut self, whole: &LaneAccess, buffer: Buffer) -> Result<(), Stop> {
        let Some(resources) = self.cx.setup.resources else {
            return Err(self.cx.not_modelled("a buffer resource on this family"));
        };
        let (generation, resource) =
            (resources.generation, self.gang.resource(buffer.resource, self.wave));
        let Addresses { low, offset, .. } = whole.addresses;
        let base =
            resource.base() + u64::from(self.gang.registers.slot(buffer.scalar_offset, self.wave));
        if buffer.addr64 {
            self.note_limit(|| whole.lanes != 0 && !resource.is_bound(generation));
            let base = resource.addr64_base(base + u64::from(offset));
            let addresses = Addresses { base, offset: 0, ..whole.addresses };
            return self.access(&LaneAccess { addresses, ..*whole }, 0);
        }
        if resource.base() >> 32 == u64::from(resources.scratch) {
            self.note_limit(|| whole.lanes != 0 && !resource.adds_lane());
            // The scalar offset counts the bytes of all lanes.
            let frame = base as u32 / self.cx.setup.routine.wave_lanes;
            let addresses = Addresses { offset: offset.wrapping_add(frame), ..whole.addresses };
            return self.access(&LaneAccess { space: Space::Private, addresses, ..*whole }, 0);
        }
        let checked = !self.cx.memory.is_unbounded();
        let is_store = matches!(self.direction, Direction::Store(_));
        if checked && buffer.formatted && is_store && !resource.keeps_order(generation) {
            return Err(self.cx.not_modelled("a formatted store that reorders its components"));
        }
        let whole = &LaneAccess {
            bytes: if buffer.formatted { resource.element_bytes(generation) } else { whole.bytes },
            ..*whole
        };
        if whole.bytes == 0 {
            return Ok(());
        }
        let indices = buffer.index.map(|row| self.gang.registers.row(row, self.wave));
        let position = |lane: usize, start: u32| Position {
            lane: lane as u32,
            index: indices.as_ref().map(|row| row[lane]),
            offset: low[lane].wrapping_add(offset).saturating_add(start),
        };
        self.note_limit(|| {
            lanes(whole.lanes & whole.addresses.defined).any(|lane| {
                !resource.is_bound(generation)
                    || !resource.holds(position(lane, 0), whole.bytes, generation)
            })
        });
        let in_range = |start: u32, bytes: u32| {
            // An undefined address goes on, to be reported.
            whole.lanes & !whole.addresses.defined
                | lanes_where(whole.lanes, |lane| {
                    !checked || resource.holds(position(lane, start), bytes, generation)
                })
        };
        // Out of range, each dword by itself reads zero and is not written. An atomic and a
        // formatted element are in range or out of it as a whole.
        let last = (whole.bytes - 1) / 4 * 4;
        let is_one_piece = buffer.formatted
            || matches!(self.direction, Direction::Atomic { .. })
            || !resource.is_swizzled(generation)
                && in_range(last, whole.bytes - last) == whole.lanes;
        let bytes = if is_one_piece { whole.bytes } else { whole.bytes.min(4) };
        for start in (0..whole.bytes).step_by(bytes as usize) {
            let low =
                &Row::from_fn(|lane| resource.displacement(position(lane, start), generation));
            let addresses = Addresses { base, low, offset: 0, ..whole.addresses };
            self.access(
                &LaneAccess { addresses, lanes: in_range(start, bytes), bytes, ..*whole },
                start / 4,
            )?;
        }
        Ok(())
    }

    /// Tells the stepper's caller if an access to unbounded memory `passes` a limit.
    fn note_limit(&mut self, passes: impl FnOnce() -> bool) {
        if self.cx.memory.is_unbounded()
            && let Some(event) = &mut self.cx.event
        {
            event.passes_limit |= passes();
        }
    }

    /// An access to local memory by the lanes that stay below `limit`. The others are reported.
    fn local(&mut self, access: &LaneAccess, limit: u32) -> Result<(), Stop> {
        if limit >= UNLIMITED_LDS {
            return self.access(access, 0);
        }
        let beyond = lanes_where(access.lanes, |lane| access.addresses.lane(lane) >= limit.into());
        // Where every address exists, M0 may be any chosen number. Only zero suits no address.
        if self.cx.memory.is_unbounded() && limit != 0 {
            self.note_limit(|| beyond & access.addresses.defined != 0);
            return self.access(access, 0);
        }
        if beyond != 0 {
            let message = || {
                format!("an access to local memory is out of bounds: M0 limits it to {limit} bytes")
            };
            self.cx.out_of_bounds(beyond, message)?;
        }
        self.access(&LaneAccess { lanes: access.lanes & !beyond, ..*access }, 0)
    }

    /// Makes the transfer in some `lanes`. `defined` has those whose address is.
    fn make(
        &mut self,
        transfer: &Transfer,
        lanes: LaneMask,
        defined: LaneMask,
    ) -> Result<(), Stop> {
        let (file, wave) = (&self.gang.registers, self.wave);
        let low = transfer.addressing.low_row();
        let is_pointer = match transfer.addressing {
            Addressing::Global(_) | Addressing::Flat(_) => true,
            Addressing::Buffer(buffer) => buffer.addr64,
            _ => false,
        };
        let high = low.filter(|_| is_pointer).map(|low| file.row(low + 1, wave));
        let low = &low.map_or(Row::ZERO, |low| file.row(low, wave));
        let narrow = Addresses {
            base: 0,
            high: high.as_ref(),
            low,
            offset: transfer.offset as u32,
            defined,
        };
        let from = |base: u64| Addresses {
            base: base.wrapping_add_signed(transfer.offset.into()),
            offset: 0,
            ..narrow
        };
        let access =
            |space, addresses| LaneAccess { space, addresses, lanes, bytes: transfer.bytes };
        match (transfer.addressing, &high) {
            (Addressing::Local { limited, .. }, _) => self.local(
                &access(Space::Local, narrow),
                if limited { file.slot(M0, wave) } else { u32::MAX },
            ),
            (Addressing::Private(_), _) => self.access(&access(Space::Private, narrow), 0),
            (Addressing::Narrow { base, .. }, _) => self.access(
                &access(Space::Global, Addresses { base: file.slots(base, 2, wave), ..narrow }),
                0,
            ),
            (Addressing::Based { base, .. }, _) => {
                self.access(&access(Space::Global, from(file.slots(base, 2, wave))), 0)
            }
            (Addressing::Flat(_), Some(high)) => self.flat(&access(Space::Global, from(0)), high),
            (Addressing::Buffer(buffer), _) => self.buffer(&access(Space::Global, narrow), buffer),
            _ => self.access(&access(Space::Global, from(0)), 0),
        }
    }
}

impl Gang {
    #[inline(never)]
    pub(super) fn transfer(&mut self, transfer: &Transfer, cx: &mut Context<'_>) {
        if let Direction::Load(Register::Scalar(output)) = transfer.direction {
            return specialise!(cx.simd, vectors => self.load_scalars(vectors, transfer, output, cx));
        }
        let mut left = self.selected.pieces;
        if !cx.simd.is_plain() && cx.event.is_none() && !self.is_watched(transfer, cx) {
            left = match cx.recording {
                None => self.transfer_directly(transfer, cx),
                Some(_) => self.transfer_on_record(transfer, cx),
            };
        }
        self.for_each_wave(self.shape.waves_of(left), cx, |gang, wave, cx| {
            let lanes = gang.selected_in(wave) & gang.shape.lanes_of_pieces(left, wave);
            gang.transfer_in_wave(transfer, wave, lanes, cx)
        });
    }

    /// The resource in four slots.
    #[inline(always)]
    pub(super) fn resource(&self, first: Slot, wave: usize) -> Resource {
        let dword = |index| self.registers.slot(first + index, wave);
        Resource([dword(0), dword(1), dword(2), dword(3)])
    }

    /// The lanes in which every register of an address is defined.
    fn address_defined(&self, addressing: Addressing, wave: usize) -> LaneMask {
        let mut defined = LaneMask::MAX;
        if self.shadow.is_some() {
            addressing.visit(|place, _| defined &= self.defined(place, wave));
        }
        defined
    }

    #[inline(never)]
    fn transfer_in_wave(
        &mut self,
        transfer: &Transfer,
        wave: usize,
        lanes: LaneMask,
        cx: &mut Context<'_>,
    ) -> Result<(), Stop> {
        let (output, dwords) = match transfer.direction {
            Direction::Load(Register::Vector(output)) => (Some(output), transfer.bytes.div_ceil(4)),
            Direction::Atomic { output, .. } => (output, transfer.bytes.div_ceil(4)),
            _ => (None, 0),
        };
        let defined = self.address_defined(transfer.addressing, wave);
        let loaded: Rows = smallvec![Row::ZERO; dwords as usize];
        let doubts = if self.shadow.is_some() { loaded.clone() } else { Rows::new() };
        let mut port = Port { gang: self, cx, wave, direction: transfer.direction, loaded, doubts };
        port.make(transfer, lanes, defined)?;
        let Some(output) = output else { return Ok(()) };
        let Gang { registers, shadow, .. } = port.gang;
        for (file, rows) in
            [Some((registers, &port.loaded)), shadow.as_mut().zip(Some(&port.doubts))]
                .into_iter()
                .flatten()
        {
            (output..).zip(rows).for_each(|(row, value)| file.write_row(row, wave, value, lanes));
        }
        Ok(())
    }

    /// Loads once for each run of wavefronts that have the same address.
    #[inline(always)]
    fn load_scalars(
        &mut self,
        vectors: impl Vectors,
        transfer: &Transfer,
        output: Slot,
        cx: &mut Context<'_>,
    ) {
        let slots = output..output + transfer.bytes.div_ceil(4);
        let mut waves = self.cohort;
        while waves & self.cohort != 0 {
            let leader = waves.trailing_zeros() as usize;
            let mut run = self.alike(vectors, transfer.addressing, waves);
            if let Some(shadow) = &self.shadow {
                let doubts = transfer
                    .addressing
                    .slots()
                    .map(|slots| shadow.doubting_waves(vectors, slots.start, slots.len() as u32));
                if (doubts[0] | doubts[1]) & run != 0 {
                    run = 1 << leader;
                }
            }
            waves &= !run;
            cx.wave = leader;
            let defined = self.address_defined(transfer.addressing, leader) != 0;
            let values = match self.load_uniform(transfer, run, defined, cx) {
                Ok(values) => values,
                Err(stop) => return self.fail(leader, stop),
            };
            for (slot, &value) in slots.clone().zip(&values) {
                self.registers.fill_slot(vectors, slot, run, value);
                if let Some(shadow) = &mut self.shadow {
                    shadow.fill_slot(vectors, slot, run, if defined { 0 } else { u32::MAX });
                }
            }
        }
    }

    fn load_uniform(
        &self,
        transfer: &Transfer,
        waves: WaveMask,
        defined: bool,
        cx: &mut Context<'_>,
    ) -> Result<SmallVec<[u32; 16]>, Stop> {
        let (file, wave) = (&self.registers, waves.trailing_zeros() as usize);
        let (address, bytes) = match transfer.addressing {
            Addressing::Uniform { base, offset } => {
                let base = file.slots(base, 2, wave).wrapping_add(file.slot(offset, wave).into());
                (base.wrapping_add_signed(transfer.offset.into()), transfer.bytes)
            }
            Addressing::UniformBuffer { resource, offset } => {
                let resource = self.resource(resource, wave);
                let offset = file.slot(offset, wave).wrapping_add_signed(transfer.offset);
                let available = if cx.memory.is_unbounded() {
                    u32::MAX
                } else {
                    resource.size().saturating_sub(offset)
                };
                let bytes =
                    if available < transfer.bytes { available / 4 * 4 } else { transfer.bytes };
                (resource.base().wrapping_add(offset.into()), bytes)
            }
            _ => (0, 0),
        };
        let mut values = smallvec![0; transfer.bytes.div_ceil(4) as usize];
        // With no lane active, a compiler may let a load run whose address is not ready.
        if bytes != 0 && (defined || self.exec_of(wave) != 0) {
            let address = address & !(u64::from(bytes.min(4)) - 1);
            cx.load_uniform(address, defined, bytes, &mut values[..bytes.div_ceil(4) as usize])?;
            cx.watch_uniform(address, bytes, self.exec_of(wave))?;
            if let Some(recording) = &mut cx.recording {
                recording.load_uniform(waves, address, bytes);
            }
        }
        Ok(values)
    }
}
