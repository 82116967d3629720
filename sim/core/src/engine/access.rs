//! Loads, stores and atomics of one wavefront, lane by lane, for global and local memory alike.

use super::context::Context;
use crate::event::{AccessKind, Space};
use crate::fault::{FaultKind, Stop};
use crate::memory::{Addresses, Buffer, LaneAccess, Location};
use crate::options::OutOfBounds;
use crate::row::{LaneMask, MAX_LANES, Row, Value, lanes, lanes_where};
use crate::script::Sweep;
use crate::simd::specialise;

impl Context<'_> {
    /// Loads a row for each dword, zero-extending a smaller value. Only the lanes of the access
    /// are meaningful in `out`. Returns the lanes in which the data is defined.
    pub(crate) fn load(&mut self, access: &LaneAccess, out: &mut [Row]) -> Result<LaneMask, Stop> {
        self.record(AccessKind::Load, access, &[], &[])?;
        self.watch_global(AccessKind::Load, access, &[])?;
        let defined = self.watch_local(AccessKind::Load, access, &[], &[])?;
        if let Some((buffer, offsets)) = self.within_one_buffer(access) {
            let is_aligned =
                offsets.0.iter().fold(access.bytes, |bits, offset| bits | offset) % 4 == 0;
            for (row, (start, bytes)) in out.iter_mut().zip(access.pieces()) {
                if is_aligned {
                    lanes(access.lanes)
                        .for_each(|lane| row[lane] = buffer.read((offsets[lane] + start) & !3, 4));
                } else {
                    lanes(access.lanes)
                        .for_each(|lane| row[lane] = buffer.read(offsets[lane] + start, bytes));
                }
            }
        } else {
            self.by_lane(AccessKind::Load, access, |location, lane, dword, bytes| {
                out[dword][lane] = location.read(bytes);
            })?;
        }
        Ok(defined & access.addresses.defined)
    }

    /// Loads 1, 2 or a multiple of 4 `bytes` once for the wavefront, through the constant cache.
    /// Compilers widen such loads, so only the first byte need lie in a buffer; the rest read zero.
    pub(crate) fn load_uniform(
        &mut self,
        address: u64,
        address_defined: bool,
        bytes: u32,
        out: &mut [u32],
    ) -> Result<(), Stop> {
        let defined = LaneMask::from(address_defined);
        let addresses = Addresses { base: address, defined, ..Addresses::new(&Row::ZERO) };
        let access = LaneAccess { space: Space::Constant, addresses, lanes: 1, bytes };
        self.record(AccessKind::Load, &access, &[], &[])?;
        let first = self.memory.location(address, 1);
        for (dword, (skipped, size)) in out.iter_mut().zip(access.pieces()) {
            *dword = match first {
                Location::Buffer(buffer, offset) => {
                    match buffer.len.saturating_sub(offset + skipped) {
                        0 => 0,
                        left => buffer.read(offset + skipped, size.min(left)),
                    }
                }
                Location::Undeclared(rest, _) => {
                    Location::Undeclared(rest, address.wrapping_add(skipped.into())).read(size)
                }
                Location::Nowhere => 0,
            };
        }
        match first {
            Location::Nowhere => self.stray_access(AccessKind::Load, &access, 0),
            _ => Ok(()),
        }
    }

    /// Stores a row for each dword, or the low bytes of one row. `defined` has the defined lanes of
    /// each row, or is empty if all are. Of lanes that store to one place, the highest wins.
    pub(crate) fn store(
        &mut self,
        access: &LaneAccess,
        data: &[Row],
        defined: &[LaneMask],
    ) -> Result<(), Stop> {
        self.record(AccessKind::Store, access, data, defined)?;
        // Compilers widen a store over padding, so only a wholly undefined one is reported.
        let any_defined = defined.iter().copied().reduce(|a, b| a | b).unwrap_or(LaneMask::MAX);
        if !(access.space == Space::Local && self.options.shares_unwritten) {
            self.require_defined(access.lanes, any_defined, "a store")?;
        }
        self.watch_local(AccessKind::Store, access, data, defined)?;
        self.check_for_trap(access)?;
        self.watch_global(AccessKind::Store, access, data)?;
        self.save(access);
        if let Some((buffer, offsets)) = self.within_one_buffer(access) {
            for lane in lanes(access.lanes) {
                data.iter().zip(access.pieces()).for_each(|(row, (start, bytes))| {
                    buffer.write(offsets[lane] + start, bytes, row[lane])
                });
            }
            return Ok(());
        }
        self.by_lane(AccessKind::Store, access, |location, lane, dword, bytes| {
            location.write(bytes, data[dword][lane]);
        })
    }

    pub(super) fn save(&mut self, access: &LaneAccess) {
        if let (Some(recording), Space::Global) = (&mut self.recording, access.space)
            && let Some(journal) = &mut recording.recorder.journal
        {
            journal.save(self.memory, access);
        }
    }

    fn check_for_trap(&mut self, store: &LaneAccess) -> Result<(), Stop> {
        let (Some(trap), Space::Global) = (self.setup.trap_address, store.space) else {
            return Ok(());
        };
        match lanes_where(store.lanes, |lane| store.addresses.lane(lane) == trap) {
            0 => Ok(()),
            trapping => Err(self.fault(FaultKind::Trap, trapping, "the program trapped".into())),
        }
    }

    /// Replaces each lane's 4 or 8 bytes by `update(lane, old)`, in lane order, and leaves the old
    /// dwords in `old`. `defined` has the lanes whose operands are; returns those whose `old` is.
    ///
    /// This is not atomic on the host: a launch with global atomics runs on one thread.
    pub(crate) fn atomic(
        &mut self,
        access: &LaneAccess,
        defined: LaneMask,
        old: &mut [Row],
        update: impl Fn(usize, u64) -> u64,
    ) -> Result<LaneMask, Stop> {
        self.require_defined(access.lanes, defined, "an atomic operation")?;
        let old_defined = self.watch_local(AccessKind::Atomic, access, &[], &[])?;
        self.save(access);
        let mut new = [Row::ZERO; 2];
        for lane in lanes(access.lanes) {
            let one_lane = LaneAccess { lanes: 1 << lane, ..*access };
            let mut value = 0;
            self.by_lane(AccessKind::Atomic, &one_lane, |location, _, dword, bytes| {
                old[dword][lane] = location.read(bytes);
                value |= u64::from(old[dword][lane]) << (32 * dword);
            })?;
            let value = update(lane, value);
            self.by_lane(AccessKind::Atomic, &one_lane, |location, _, dword, bytes| {
                new[dword][lane] = (value >> (32 * dword)) as u32;
                location.write(bytes, new[dword][lane]);
            })?;
        }
        let new = &new[..old.len()];
        self.record(AccessKind::Atomic, access, new, &[defined & old_defined; 2])?;
        Ok(old_defined & access.addresses.defined)
    }

    /// Adds an access to the event or the script, if there is one, and checks that its addresses are defined.
    #[inline]
    pub(crate) fn record(
        &mut self,
        kind: AccessKind,
        access: &LaneAccess,
        data: &[Row],
        defined: &[LaneMask],
    ) -> Result<(), Stop> {
        if let Some(event) = &mut self.event {
            let start = event.data.len();
            let defined = defined.iter().copied().chain(std::iter::repeat(LaneMask::MAX));
            event
                .data
                .extend(data.iter().zip(defined).map(|(&row, defined)| Value { row, defined }));
            let data = start..event.data.len();
            specialise!(self.simd, _ => event.add_access(kind, access, data));
        }
        // A scalar load serves several wavefronts, and is recorded where those are known.
        if let Some(recording) = &mut self.recording
            && access.space != Space::Constant
        {
            let wave = self.wave;
            specialise!(self.simd, _ => recording.access(wave, &Sweep::of(kind, access)));
        }
        self.require_defined(access.lanes, access.addresses.defined, "an address")
    }

    /// Shows an access to local memory to the race detector. Returns the lanes that find
    /// defined data there.
    #[inline]
    fn watch_local(
        &mut self,
        kind: AccessKind,
        access: &LaneAccess,
        data: &[Row],
        defined: &[LaneMask],
    ) -> Result<LaneMask, Stop> {
        let seat = &self.seats[self.wave];
        let shadow = self.locals[seat.local as usize].shadow.as_mut();
        let Some(shadow) = shadow.filter(|_| access.space == Space::Local) else {
            return Ok(LaneMask::MAX);
        };
        let seen = shadow.access(kind, access, seat.first_item, self.op, data, defined);
        if let Some(race) = seen.race
            && !self.is_exchange_loop(kind, race.earlier_kind(), race.earlier_op)
        {
            let earlier = self.sources.get(race.earlier_op).cloned().unwrap_or_default();
            self.report(FaultKind::Race, 1 << race.lane, || race.describe(&earlier))?;
        }
        Ok(seen.defined)
    }

    /// What lies behind an address for a wavefront of the gang.
    #[inline(always)]
    pub(super) fn locate(
        &self,
        space: Space,
        wave: usize,
        address: u64,
        bytes: u32,
    ) -> Location<'_> {
        match space {
            Space::Local => self.locals[self.seats[wave].local as usize].location(address, bytes),
            _ => self.memory.location(address, bytes),
        }
    }

    /// The buffer that holds all of an access, if one does, and each lane's offset in it.
    #[inline]
    fn within_one_buffer(&self, access: &LaneAccess) -> Option<(&Buffer, Row)> {
        let first = access.addresses.lane(lanes(access.lanes).next()?);
        let Location::Buffer(buffer, _) = self.locate(access.space, self.wave, first, access.bytes)
        else {
            return None;
        };
        let (offsets, furthest) = specialise!(self.simd, _ => {
            let (addresses, mut offsets, mut furthest) = (access.addresses.all(), Row::ZERO, 0);
            for lane in 0..MAX_LANES {
                let is_active = (access.lanes >> lane & 1).wrapping_neg();
                let offset = addresses[lane].wrapping_sub(buffer.base) & is_active;
                (offsets[lane], furthest) = (offset as u32, furthest.max(offset));
            }
            (offsets, furthest)
        });
        (furthest <= u64::from(buffer.len - access.bytes)).then_some((buffer, offsets))
    }

    /// Calls `visit(location, lane, dword, bytes)` for each dword of each lane, and reports those
    /// that are out of bounds.
    fn by_lane(
        &mut self,
        kind: AccessKind,
        access: &LaneAccess,
        mut visit: impl FnMut(&Location, usize, usize, u32),
    ) -> Result<(), Stop> {
        let mut left = access.lanes;
        while let Some(stray) = self.up_to_stray(access, left, &mut visit) {
            self.stray_access(kind, access, stray)?;
            left &= LaneMask::MAX << stray << 1;
        }
        Ok(())
    }

    /// Visits some lanes, up to the first that is out of bounds, which it returns.
    fn up_to_stray(
        &self,
        access: &LaneAccess,
        mask: LaneMask,
        visit: &mut impl FnMut(&Location, usize, usize, u32),
    ) -> Option<usize> {
        let mut location = Location::Nowhere;
        for lane in lanes(mask) {
            let (start, mut strays) = (access.addresses.lane(lane), false);
            for (dword, (offset, bytes)) in access.pieces().enumerate() {
                let address = start.wrapping_add(offset.into());
                location = match location.moved_to(address, bytes) {
                    Some(nearby) => nearby,
                    None => self.locate(access.space, self.wave, address, bytes),
                };
                visit(&location, lane, dword, bytes);
                strays |= matches!(location, Location::Nowhere);
            }
            if strays {
                return Some(lane);
            }
        }
        None
    }

    #[cold]
    fn stray_access(
        &mut self,
        kind: AccessKind,
        access: &LaneAccess,
        lane: usize,
    ) -> Result<(), Stop> {
        let address = access.addresses.lane(lane);
        let stray = match access.space {
            Space::Local => {
                self.locals[self.seat().local as usize].stray(kind, address, access.bytes)
            }
            _ => self.memory.stray(kind, address, access.bytes),
        };
        self.out_of_bounds(1 << lane, || stray.to_string())
    }

    /// Reports an access outside its memory as the options ask. If this returns, it reads zero
    /// and writes nothing.
    #[cold]
    pub(crate) fn out_of_bounds(
        &mut self,
        concerned: LaneMask,
        message: impl FnOnce() -> String,
    ) -> Result<(), Stop> {
        match self.options.oob {
            OutOfBounds::Fault => Err(self.fault(FaultKind::OutOfBounds, concerned, message())),
            OutOfBounds::Warn => {
                self.warn(FaultKind::OutOfBounds, concerned, message);
                Ok(())
            }
        }
    }
}
